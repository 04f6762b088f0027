//! OPTIC certifies each clause of a compound probe's contract on separate evidence.
//!
//! Each clause has its own scripts and yields one or more rates that must exceed a threshold.
//! The variants differ in how they collect and evaluate evidence, and all test the same contract.
//! If no probe is registered, the search variants propose one first.
//!
//! This crate must not depend on a world, the hidden regime, a policy or another component.

mod contract;
mod error;
mod exact;
pub mod routes;
mod sampled;
mod search;
mod sequential;
mod settings;
mod variants;

pub use error::Error;
pub use settings::{Settings, Thresholds, ValidatedSettings, Variant};
