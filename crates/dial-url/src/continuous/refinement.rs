//! Finds memory below the noise floor, in nearly deterministic systems.
//!
//! The predictor's smallest errors are rescaled and become the outcomes of a second analysis. Model
//! error and rounding dominate at that scale, so only a large gain counts, and only if neighbors
//! are close enough to reveal model error.

use super::dataset::{Dataset, NOISE_FLOOR, OutcomeKind};
use super::estimate::{Estimate, Goal, estimate_gain};
use super::gain::{Limits, TargetGain};
use super::matrix::{build_matrix, compute_mean_square, gather_values, get_row};
use crate::settings::ValidatedSettings;
use ndarray::{Axis, s};
use rungs_packet::dial::Finding;
use std::ops::Range;

/// The error variances that are refined, as fractions of an outcome's variance in one step. Smaller
/// errors may be rounding in single precision, and memory in larger ones shows above the floor.
const REFINED_VARIANCES: Range<f64> = 1e-8..0.2 * NOISE_FLOOR as f64;
/// The minimum estimate of a gain that counts: 70% of an error's variance.
const MIN_GAIN: f64 = 0.6;
/// The gain that rounding a column can cause, which a lower bound must exceed.
const MAX_ROUNDING_GAIN: f64 = std::f64::consts::LN_2 / 2.0;
/// A gain is not analyzed further if neighbors share more than this fraction of it.
const MAX_SHARED_FRACTION: f64 = 0.75;
const MAX_STEP_COUNT: usize = 12_000;
const MAX_LAG: usize = 8;

/// Returns the refined dataset and its estimate, if history explains most of an error of `estimate`
/// that is below the noise floor. The finding is `Present` or `Undecided`.
pub(super) fn find_small_memory<'a>(
    dataset: Dataset<'a>,
    estimate: &Estimate,
    limits: Limits,
    settings: ValidatedSettings,
) -> Option<(Dataset<'a>, Estimate)> {
    let outcomes: Vec<_> = (0..dataset.outcomes.len())
        .filter(|&outcome| {
            let variance = compute_mean_square(&estimate.errors[outcome][dataset.training_count..]);
            matches!(dataset.outcomes[outcome].kind, OutcomeKind::Change | OutcomeKind::Value)
                && dataset.get_outcome_signal(outcome).is_numeric()
                && REFINED_VARIANCES.contains(&variance)
        })
        .collect();
    if outcomes.is_empty() {
        return None;
    }
    let dataset = refine_dataset(dataset, &outcomes, &estimate.errors);
    let limits = Limits { max_lag: limits.max_lag.min(MAX_LAG), ..limits };
    let is_large = |result: &TargetGain| {
        !result.target.is_magnitude
            && result.gain.estimate > MIN_GAIN
            && result.gain.low > MAX_ROUNDING_GAIN.max(limits.threshold)
            && result.shared_fraction.closest < MAX_SHARED_FRACTION
    };
    let estimate_large_gain = |goal| {
        estimate_gain(&dataset, goal, limits, settings)
            .filter(|refined| refined.all_steps.measurement.gains.iter().any(is_large))
    };
    estimate_large_gain(Goal::Screen)?;
    let mut refined = estimate_large_gain(Goal::Detect)?;
    // An extension refers to the log's columns, and so needs the model of the original outcomes.
    refined.linear_weights = estimate.linear_weights.select(Axis(0), &outcomes);
    matches!(refined.finding, Finding::Present | Finding::Undecided).then_some((dataset, refined))
}

/// Returns the first steps of `dataset`, with the standardized `errors` of `outcomes` as outcomes.
fn refine_dataset<'a>(
    mut dataset: Dataset<'a>,
    outcomes: &[usize],
    errors: &[Vec<f32>],
) -> Dataset<'a> {
    let step_count = dataset.steps.len().min(MAX_STEP_COUNT);
    let kept: Vec<_> = (0..dataset.examples.len())
        .filter(|&example| dataset.examples[example] < step_count)
        .collect();
    dataset.steps.truncate(step_count);
    dataset.has_next_outlier.truncate(step_count);
    let [training_count, fit_count] = [dataset.training_count, dataset.fit_count]
        .map(|count| kept.partition_point(|&example| example < count));
    Dataset {
        values: dataset.values.slice(s![.., ..step_count]).as_standard_layout().into_owned(),
        examples: kept.iter().map(|&example| dataset.examples[example]).collect(),
        outcomes: outcomes.iter().map(|&outcome| dataset.outcomes[outcome]).collect(),
        outcome_values: build_matrix(outcomes.len(), kept.len(), |row, values| {
            gather_values(&errors[outcomes[row]], &kept, values);
            let deviation = (compute_mean_square(values) + REFINED_VARIANCES.start).sqrt() as f32;
            values.iter_mut().for_each(|value| *value /= deviation);
        }),
        mask: build_matrix(outcomes.len(), kept.len(), |row, values| {
            gather_values(get_row(&dataset.mask, outcomes[row]), &kept, values);
        }),
        training_count,
        fit_count,
        is_refined: true,
        ..dataset
    }
}
