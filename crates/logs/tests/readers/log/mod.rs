//! Tests of reading logs of episodes.

mod alternatives;
mod axes;
mod buffers;
mod column_semantics;
mod errors;
mod layouts;
mod roles;
