//! Normalized prediction errors: the targets that history is tested against.

use super::dataset::{Dataset, NOISE_FLOOR, OutcomeKind};
use super::matrix::{Matrix, build_matrix, compute_mean, compute_mean_product, get_row};
use super::predictor::Fit;
use rungs_packet::extension::ColumnRole;

/// The limit of a normalized error, in predicted standard deviations.
const MAX_RESIDUAL: f32 = 3.0;
/// An error of more predicted standard deviations than this may be a sensor glitch.
const SPIKE_THRESHOLD: f32 = 5.0;
/// The maximum duration of a glitch, in steps.
const MAX_GLITCH_DURATION: usize = 8;
/// Magnitudes are targets only above this unexplained fraction, where noise dominates model error.
const MIN_NOISE_FRACTION: f64 = 0.1;
/// The maximum number of context signals for which a magnitude is a square root. The root amplifies
/// model error in quiet steps, which only close neighbors can reveal.
const MAX_ROOT_CONTEXT_COUNT: usize = 4;
/// The minimum offset under the square root of a magnitude.
const MIN_MAGNITUDE_OFFSET: f32 = 0.05;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Target {
    pub outcome: usize,
    /// Whether the target is the magnitude of the error, which reveals a hidden volatility.
    pub is_magnitude: bool,
}

pub(super) struct Residuals {
    pub targets: Vec<Target>,
    /// The value of each target by example.
    pub values: Matrix,
    /// The noise floor in the unit of `values`, or 0 where a value is masked.
    pub floors: Matrix,
}

impl Residuals {
    pub(super) fn new(dataset: &Dataset, fit: &Fit) -> Self {
        let (outcome_count, example_count) = dataset.outcome_values.dim();
        let has_magnitude = |&outcome: &usize| {
            matches!(dataset.outcomes[outcome].kind, OutcomeKind::Change | OutcomeKind::Value)
                && dataset.get_outcome_signal(outcome).is_numeric()
                && fit.outcomes[outcome].unexplained_fraction > MIN_NOISE_FRACTION
        };
        let errors = (0..outcome_count).map(|outcome| Target { outcome, is_magnitude: false });
        let magnitudes = (0..outcome_count).filter(has_magnitude);
        let targets: Vec<_> = errors
            .chain(magnitudes.map(|outcome| Target { outcome, is_magnitude: true }))
            .collect();
        let floors = build_matrix(targets.len(), example_count, |target, floors| {
            let outcome = targets[target].outcome;
            let inputs =
                get_row(&dataset.mask, outcome).iter().zip(&fit.outcomes[outcome].variances);
            for (floor, (mask, variance)) in floors.iter_mut().zip(inputs) {
                *floor = mask * NOISE_FLOOR / variance;
            }
            mask_glitch_ends(dataset, fit, outcome, floors);
        });
        let values = build_matrix(targets.len(), example_count, |target, values| {
            let Target { outcome, is_magnitude } = targets[target];
            let fit = &fit.outcomes[outcome];
            let mask: Vec<_> =
                get_row(&floors, target).iter().map(|&floor| f32::from(floor > 0.0)).collect();
            for (value, (error, variance)) in
                values.iter_mut().zip(fit.errors.iter().zip(&fit.variances))
            {
                let residual = (error / variance.sqrt()).clamp(-MAX_RESIDUAL, MAX_RESIDUAL);
                *value = match is_magnitude {
                    false => residual,
                    true if dataset.context_count > MAX_ROOT_CONTEXT_COUNT => residual.abs(),
                    true => compute_root_magnitude(residual, NOISE_FLOOR / variance),
                };
            }
            let fit_mask = &mask[..dataset.fit_count];
            let mean = compute_mean_product(&values[..dataset.fit_count], fit_mask)
                / compute_mean(fit_mask).max(f64::EPSILON);
            values
                .iter_mut()
                .zip(mask)
                .for_each(|(value, mask)| *value = mask * (*value - mean as f32));
        });
        Self { targets, values, floors }
    }
}

/// Returns a square root of the absolute value of `residual`, which gives quiet and noisy steps a
/// similar variance. An offset keeps it from amplifying variation below the noise `floor`.
fn compute_root_magnitude(residual: f32, floor: f32) -> f32 {
    let offset = floor.sqrt().max(MIN_MAGNITUDE_OFFSET);
    2.0 * ((residual.abs() + offset).sqrt() - offset.sqrt())
}

/// Masks each spike in an observation's error that closely follows another. The end of a glitch is
/// predictable from its start, but is not memory of the environment.
fn mask_glitch_ends(dataset: &Dataset, fit: &Fit, outcome: usize, floors: &mut [f32]) {
    let (signal, fit) = (dataset.get_outcome_signal(outcome), &fit.outcomes[outcome]);
    if signal.role != ColumnRole::Observation || !signal.is_numeric() {
        return;
    }
    let spikes: Vec<_> = (0..floors.len())
        .filter(|&example| {
            fit.errors[example].abs() > SPIKE_THRESHOLD * fit.variances[example].sqrt()
        })
        .collect();
    let mut is_spike = dataset.has_next_outlier.clone();
    spikes.iter().for_each(|&example| is_spike[dataset.examples[example]] = true);
    for example in spikes {
        let index = dataset.examples[example];
        let start = index - dataset.steps[index].history_length.min(MAX_GLITCH_DURATION);
        if is_spike[start..index].contains(&true) {
            floors[example] = 0.0;
        }
    }
}
