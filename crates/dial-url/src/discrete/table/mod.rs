//! The history gain of one feature, from a contingency table in each context.
//!
//! The estimate is the plug-in conditional mutual information minus its mean under permutations of
//! the outcome within each context. It is biased downwards on sparse tables, so it gives the lower
//! bound. The upper bound also uses pairs of visits, whose estimate has no such bias.

mod bounds;
mod null;
mod repeats;
mod statistics;
mod variance;

pub(super) use bounds::{Allowance, BoundCalculator};
pub(super) use repeats::RepeatCounts;
pub(super) use statistics::TableStatistics;
