//! Tests that stay valid at any stopping time, for values from 0 to 1.
//!
//! Each test is a wealth process that starts at 1 and is a supermartingale under the null. By
//! Ville's inequality, it ever reaches `1 / alpha` with probability at most `alpha`. *Evidence* is
//! the logarithm of that wealth.
//!
//! Every bet is fixed in advance, so wealth can be computed from a [`Sample`]'s summary statistics.
//! The result is independent of the order of the values, and valid under any adaptive sampling
//! rule that does not depend on future values.

mod bets;
mod contrast;
mod convex;
mod cusum;
mod mean;
mod sample;
mod wealth;

pub use bets::BetMixture;
pub use contrast::Contrast;
pub use cusum::Cusum;
pub use mean::MeanTest;
pub use sample::{Histogram, Sample};

/// The `method` name of these tests in packets.
pub const METHOD: &str = "betting";

/// Returns the evidence needed to reject a null with an error rate of at most `alpha`.
pub fn compute_threshold(alpha: f64) -> f64 {
    -libm::log(alpha)
}

/// Returns the error rate allocated to the `n`th test (from 1) of an unbounded sequence. The
/// allocations are 1/2, 1/6, 1/12 and so on of `alpha`, and sum to `alpha`.
pub fn allocate_alpha(alpha: f64, n: u32) -> f64 {
    alpha / (f64::from(n) * (f64::from(n) + 1.0))
}
