//! Boundaries that spend an error rate over the looks of a sequential experiment.
//!
//! A decision uses only the current sample, so it does not depend on the order of the values.

mod binary;
mod function;
mod normal;

pub use binary::{BinaryBoundary, Pairing};
pub use normal::{NormalBoundary, compute_unlimited_z_threshold};
