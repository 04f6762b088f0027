//! The error-spending function: a power of the fraction of the horizon.

/// Of the exponents from 0.4 to 2, this one needed the fewest trials on simulated pairs of success
/// rates and on planned effects, with an undecided experiment counted as twice its horizon.
const SPENDING_EXPONENT: f64 = 0.75;

/// Returns the fraction of the error rate that may be spent by `count` of `horizon` observations.
pub(super) fn compute_spent_fraction(count: u64, horizon: u64) -> f64 {
    libm::pow(count as f64 / horizon as f64, SPENDING_EXPONENT)
}

/// The exponent for the error rate that a step-down passes on from decided pairs to the others,
/// which are closer and take longer. Of 0.75 to 3, it was the best on simulated sets of four agents.
const RECYCLED_EXPONENT: f64 = 3.0;

/// Returns the same fraction for the part of the error rate that a step-down has freed.
pub(super) fn compute_recycled_fraction(count: u64, horizon: u64) -> f64 {
    libm::pow(count as f64 / horizon as f64, RECYCLED_EXPONENT)
}
