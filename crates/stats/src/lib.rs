//! Confidence intervals, permutation and sequential tests, and seeded random streams.
//!
//! This crate is purely numerical. It must not depend on packets, components or worlds.

mod anova;
mod frequency;
mod interval;
mod level;
mod moments;
mod multiplicity;
pub mod permutation;
pub mod sequential;
pub mod spending;
mod stream;
mod support;
pub mod trials;

pub use anova::Anova;
pub use frequency::FrequencyTable;
pub use interval::{Interval, estimate_paired_difference, estimate_unpaired_difference, wilson};
pub use level::{Level, LevelError, compute_normal_tail};
pub use moments::Moments;
pub use multiplicity::{count_pairs, run_step_down};
pub use stream::{Seed, Stream};
pub use support::Support;
