//! The exact variant: computes the process type from a known step distribution.

use crate::{Error, Settings, durations, verdict};
use rungs_packet::dial::{Diagnosis, Estimator, StepDistribution, Window};
use rungs_stats::Interval;
use rustc_hash::FxHashMap;

/// Diagnoses an exact `distribution`. The gain is the conditional mutual information between the
/// previous step and the outcome, given the context.
///
/// # Errors
/// If `settings` is invalid, or the probabilities are out of range or do not sum to 1.
pub fn diagnose_distribution(
    distribution: &StepDistribution,
    settings: &Settings,
) -> Result<Diagnosis, Error> {
    let settings = settings.validate_settings()?;
    let probabilities = distribution.windows.iter().map(|window| window.probability);
    let in_range = probabilities
        .clone()
        .chain(distribution.unusual_durations)
        .all(|p| (0.0..1.000_001).contains(&p));
    if !in_range || (probabilities.sum::<f64>() - 1.0).abs() > 1e-6 {
        return Err(Error::InvalidDistribution);
    }
    let get_context_marginal = compute_marginal(distribution, |window| window.context);
    let get_history_marginal =
        compute_marginal(distribution, |window| (window.context, window.previous));
    let get_outcome_marginal =
        compute_marginal(distribution, |window| (window.context, window.outcome));
    let gain =
        distribution.windows.iter().filter(|window| window.probability > 0.0).map(|window| {
            let (with_history, base) = (
                window.probability / get_history_marginal(window),
                get_outcome_marginal(window) / get_context_marginal(window),
            );
            window.probability * libm::log(with_history / base)
        });
    let gain = Interval::from_point(gain.sum::<f64>().max(0.0));
    let memory = verdict::build_single_lag_memory(gain, Estimator::Exact, settings);
    let holding_times = distribution
        .unusual_durations
        .map(|rate| durations::build_holding_times(Interval::from_point(rate), 1.0, settings));
    let process = verdict::infer_process_type(&memory, holding_times.as_ref());
    let abstention = process.is_none().then(|| verdict::explain_wide_interval(&memory));
    Ok(Diagnosis {
        process,
        memory,
        holding_times,
        level: 1.0,
        episodes: 0,
        transitions: 0,
        more_episodes: None,
        repair: None,
        abstention,
    })
}

/// Returns a function from a window to the total probability of the windows with the same `key`.
fn compute_marginal<K: Eq + std::hash::Hash>(
    distribution: &StepDistribution,
    key: fn(&Window) -> K,
) -> impl Fn(&Window) -> f64 {
    let mut totals = FxHashMap::<K, f64>::default();
    distribution
        .windows
        .iter()
        .for_each(|window| *totals.entry(key(window)).or_default() += window.probability);
    move |window| totals[&key(window)]
}
