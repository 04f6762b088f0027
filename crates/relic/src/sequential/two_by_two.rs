//! Two contexts by two actions, where the error budget need not be halved between the contexts.
//!
//! Suppose one action is at least as good in both, so that no policy should be admitted. A false
//! policy deviates from it in the context with either the smaller or the larger gap. The first case
//! requires a sign error in a context that the world fixed in advance, and gets most of the budget.
//! The second also requires misordering the two gaps. Both contexts provide evidence against that,
//! so its small budget rarely adds trials.

use rungs_stats::sequential::{Contrast, compute_threshold};

const SIGN_ALPHA_FRACTION: f64 = 0.85;
/// A case that needs more subintervals than this is borderline, and a few more trials decide it.
const MAX_SUBINTERVALS: u32 = 20;

/// Returns the log-wealth threshold for the sign of each context's mean difference.
pub(super) fn compute_sign_threshold(alpha: f64) -> f64 {
    compute_threshold(SIGN_ALPHA_FRACTION * alpha)
}

/// Returns whether the data exclude every world in which the true difference of `current` is `-g`
/// for some gap `g`, while that of `other` is at most `g`.
///
/// For a gap `g` the wealth is `current(-g) * (1 + other(g)) / 2`. The first factor increases with
/// `g` and the second decreases, so on a subinterval each is bounded by its value at one endpoint.
pub(super) fn certify_gap_order(current: Contrast, other: Contrast, alpha: f64) -> bool {
    let required = compute_threshold((1.0 - SIGN_ALPHA_FRACTION) * alpha / 2.0);
    let compute_other_evidence = |gap: f64| libm::log1p(libm::exp(other.compute_evidence(gap)));
    // Gaps below `min_gap` are excluded. The stride grows on success, and halves on failure.
    let (mut min_gap, mut current_evidence) = (0.0, current.compute_evidence(0.0));
    let mut stride = other.estimate_standard_error() / 2.0;
    for _ in 0..MAX_SUBINTERVALS {
        if current_evidence >= required {
            return true;
        }
        if current_evidence + compute_other_evidence(min_gap + stride) >= required {
            min_gap += stride;
            current_evidence = current.compute_evidence(-min_gap);
            stride *= 1.5;
        } else {
            stride /= 2.0;
        }
    }
    false
}
