//! The prior of one categorical distribution: the best of three Dirichlet distributions.

/// The concentrations that suit a deterministic distribution, a sparse one, and one that is close
/// to its base measure.
const CONCENTRATIONS: [f64; 3] = [0.03, 1.5, 40.0];
/// The description length of the choice of a component, in nats.
pub(super) const COMPONENT_LENGTH: f64 = 0.3;

/// Returns the maximum log-likelihood of `entries` minus their log marginal likelihood under the
/// best component of the prior. Each entry is a positive count and its base probability.
pub(super) fn compute_description_length(entries: &[(f64, f64)]) -> f64 {
    if entries.is_empty() {
        return 0.0;
    }
    let total: f64 = entries.iter().map(|entry| entry.0).sum();
    // A fractional count is charged in proportion, as the probability that it occurred at all.
    let compute_term = |count: f64, concentration: f64| {
        let n = count.max(1.0);
        let term =
            n * libm::log(n) - n - libm::lgamma(n + concentration) + libm::lgamma(concentration);
        count.min(1.0) * term
    };
    let lengths = CONCENTRATIONS.map(|concentration| {
        let terms = entries.iter().map(|&(count, base)| compute_term(count, concentration * base));
        terms.sum::<f64>() - compute_term(total, concentration)
    });
    lengths.into_iter().fold(f64::INFINITY, f64::min).max(0.0) + COMPONENT_LENGTH * total.min(1.0)
}

/// Returns the log marginal likelihood of `entries`, as in [`compute_description_length`].
pub(super) fn compute_log_evidence(entries: &[(f64, f64)]) -> f64 {
    let total: f64 = entries.iter().map(|entry| entry.0).sum();
    let terms = entries.iter().map(|&(count, _)| count * libm::log(count / total));
    terms.sum::<f64>() - compute_description_length(entries)
}
