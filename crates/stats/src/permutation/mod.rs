//! One-sided permutation tests, for a sample size that was fixed in advance.
//!
//! A p-value is enumerated when that is feasible, and otherwise estimated from random permutations
//! of a fixed stream, which is an exact test too (Besag and Clifford, 1991). Only samples too large
//! for both use a normal approximation.

mod discrete;
mod monte_carlo;
mod sign_flip;
mod two_sample;

pub use discrete::compute_boschloo_p_value;
pub use sign_flip::compute_sign_flip_p_value;
pub use two_sample::compute_permutation_p_value;

#[cfg(test)]
mod tests;
