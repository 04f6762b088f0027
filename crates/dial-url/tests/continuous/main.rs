//! Tests the rule for logs with a continuous column, on simulated systems of known type.

mod abstentions;
mod causes;
mod markov;
mod simulation;
