//! DIAL-URL's role in `extend`: fits a finite-state model of the episodes so far.
//!
//! Each observation has a few hidden states (a clone-structured hidden Markov model, as in George
//! et al., 2021). The search alternates splits and merges of states (Petrov et al., 2006), and
//! keeps the model with the best approximate marginal likelihood. Where a history feature, such as
//! a long lag, explains more than any such model, the feature becomes part of the observation.

mod component;
mod conversion;
mod cue;
mod dataset;
mod history;
mod inference;
mod merge;
mod model;
mod prior;
mod round;
mod search;
mod settings;
mod shared;
mod split;
mod tying;

pub use component::MemoryLearner;
pub use settings::{Settings, Variant};

#[cfg(test)]
mod tests;
