//! Measures the gain of the selected terms on the test examples.

use super::history::{Feature, Regressor, Term};
use super::matrix::{Matrix, compute_mean, compute_mean_product, compute_mean_square, get_row};
use super::neighbors::{Neighbors, SharedFraction};
use super::problem::{Problem, convert_to_gain};
use super::residuals::Target;
use super::scan::{Scan, scan_history};
use super::selection::{Covariances, SelectedTerm, select_terms};
use crate::batches::estimate_total_variance;
use rayon::prelude::*;
use rungs_packet::extension::ColumnRole;
use rungs_stats::{Interval, Level};
use std::sync::OnceLock;

/// The neighbor control is uninformative if it would reveal less of a model error than this.
const MIN_SENSITIVITY: f64 = 0.25;

/// The settings of one measurement.
#[derive(Clone, Copy)]
pub(super) struct Limits<'a> {
    pub level: Level,
    /// Targets whose whole variance is worth less than half of this gain are not scanned.
    pub threshold: f64,
    pub max_lag: usize,
    /// The columns that are part of the context but not of the history.
    pub derived_columns: &'a [String],
}

/// The gain of one target, before the controls for model error.
#[derive(Clone)]
pub(super) struct TargetGain {
    pub target: Target,
    /// The gain in nats per step.
    pub gain: Interval,
    pub terms: Vec<SelectedTerm>,
    pub shared_fraction: SharedFraction,
    /// The fraction of the gain in steps that have no close neighbor.
    pub isolated_fraction: f64,
    /// The target's variance on the fit examples, including its noise floor.
    pub total_variance: f64,
    /// The correlation of the target with its previous value.
    pub autocorrelation: f64,
    /// The gain of each test example.
    pub example_gains: Vec<f32>,
}

pub(super) struct Measurement {
    pub scan: Scan,
    pub covariances: Covariances,
    pub gains: Vec<TargetGain>,
    /// The log row of each test example.
    pub test_rows: Vec<usize>,
}

impl Measurement {
    /// Scans for terms that predict the targets that satisfy `is_tested`, and measures their gains.
    /// `neighbors` caches the neighbors of the examples of `problem`.
    pub(super) fn new(
        problem: &Problem,
        is_tested: impl Fn(Target) -> bool,
        neighbors: &OnceLock<Neighbors>,
        limits: Limits,
    ) -> Self {
        let (dataset, targets) = (problem.history.dataset, &problem.history.residuals.targets);
        let variance_bounds: Vec<_> = (0..targets.len())
            .map(|target| {
                if is_tested(targets[target]) {
                    bound_by_variance(problem, target, limits.level)
                } else {
                    0.0
                }
            })
            .collect();
        let scanned: Vec<_> = (0..targets.len())
            .filter(|&target| variance_bounds[target] > limits.threshold / 2.0)
            .collect();
        let scan = if scanned.is_empty() {
            Scan { lag_count: limits.max_lag, ..Scan::default() }
        } else {
            scan_history(problem, &scanned, limits.max_lag, |signal| {
                limits.derived_columns.iter().all(|name| name != dataset.signals[signal].column)
            })
        };
        let terms: Vec<_> = scan.candidates.iter().map(|candidate| candidate.term).collect();
        let design = problem.build_design(&terms);
        let covariances = Covariances::new(&design, &problem.residuals, problem.fit_count);
        let selections: Vec<_> = (0..targets.len())
            .into_par_iter()
            .map(|target| match scanned.contains(&target) {
                true => {
                    let (variance, _) = problem.compute_variance_and_floor(target);
                    select_terms(
                        &covariances,
                        &scan.candidates,
                        target,
                        variance,
                        problem.fit_count,
                    )
                }
                false => Vec::new(),
            })
            .collect();
        // Memory is present if any lower bound exceeds the threshold, so those share the level.
        let joint_level =
            limits.level.jointly(selections.iter().filter(|terms| !terms.is_empty()).count());
        let results = selections.into_par_iter().enumerate().map(|(target, terms)| {
            let predictions = predict_residuals(problem, &design, &terms, target);
            let (mut gain, example_gains) =
                measure_gain(problem, target, &predictions, [joint_level, limits.level]);
            let (variance, floor) = problem.compute_variance_and_floor(target);
            let total_variance = variance + floor;
            gain.high = if scanned.contains(&target) {
                let candidates = (0..scan.candidates.len()).map(|term| {
                    covariances.compute_explained_variance(term, target) / total_variance
                });
                let explained = candidates.fold(scan.max_explained_fractions[target], f64::max);
                let radius = limits.level.z()
                    * (variance / total_variance / scan.example_count as f64).sqrt();
                let correlation = explained.sqrt() + radius;
                let estimation_loss = 0.5 * terms.len() as f64 / problem.fit_count as f64;
                (gain.high + estimation_loss)
                    .max(convert_to_gain(correlation * correlation))
                    .min(variance_bounds[target].max(gain.estimate))
            } else {
                variance_bounds[target]
            };
            let autocorrelation = compute_autocovariance(problem, target) / total_variance;
            let target = targets[target];
            (
                TargetGain {
                    target,
                    gain,
                    terms,
                    shared_fraction: SharedFraction::default(),
                    isolated_fraction: 1.0,
                    total_variance,
                    autocorrelation,
                    example_gains,
                },
                predictions,
            )
        });
        let results: Vec<_> = results.collect();
        let gains = results.into_iter().enumerate().map(|(target, (mut result, predictions))| {
            if result.gain.high > limits.threshold && !result.terms.is_empty() {
                let neighbors = neighbors.get_or_init(|| Neighbors::new(problem));
                let [predictions, residuals] =
                    [&predictions[..], get_row(&problem.residuals, target)]
                        .map(|values| &values[problem.fit_count..]);
                result.isolated_fraction = neighbors.compute_isolated_fraction(predictions);
                let shared = &mut result.shared_fraction;
                *shared = neighbors.estimate_shared_fraction(predictions, residuals);
                let first_term = scan.candidates[result.terms[0].candidate].term;
                if result.autocorrelation > 0.2
                    && (dataset.is_refined || is_own_reward_history(problem, target, first_term))
                {
                    let sensitivity = neighbors.estimate_sensitivity(predictions, residuals);
                    shared.closest = if sensitivity < MIN_SENSITIVITY {
                        1.0
                    } else {
                        shared.closest / sensitivity
                    };
                }
            }
            result
        });
        let gains = gains.collect();
        let test_rows = problem.indexes[problem.fit_count..]
            .iter()
            .map(|&index| dataset.steps[index].row)
            .collect();
        Self { scan, covariances, gains, test_rows }
    }

    pub(super) fn get_term(&self, selected: &SelectedTerm) -> Term {
        self.scan.candidates[selected.candidate].term
    }
}

/// Whether `target` is a reward's, and `term` is its own recent value. A reward that varies sharply
/// with a slowly changing state looks the same, so only close neighbors can show memory there.
fn is_own_reward_history(problem: &Problem, target: usize, term: Term) -> bool {
    let dataset = problem.history.dataset;
    let own_signal = dataset.outcomes[problem.history.residuals.targets[target].outcome].signal;
    let is_own = match term.feature {
        Feature::Lag { signal, lag: 1 } | Feature::Sum { signal, .. } => signal == own_signal,
        Feature::PreviousResidual { .. }
        | Feature::RunningFit { regressor: Regressor::Constant, .. } => true,
        _ => false,
    };
    is_own && dataset.signals[own_signal].role == ColumnRole::Reward
}

/// Returns the covariance of `target` with its previous value, over the fit examples.
fn compute_autocovariance(problem: &Problem, target: usize) -> f64 {
    let (indexes, mut previous) =
        (&problem.indexes[..problem.fit_count], vec![0.0; problem.fit_count]);
    problem.history.evaluate_term(
        Feature::PreviousResidual { target }.into(),
        indexes,
        &mut previous,
    );
    compute_mean_product(&previous, &get_row(&problem.residuals, target)[..problem.fit_count])
}

/// Bounds the gain of any function of the history, by the variance that the predictor leaves.
fn bound_by_variance(problem: &Problem, target: usize, level: Level) -> f64 {
    let [residuals, floors] = [&problem.residuals, &problem.floors]
        .map(|matrix| &get_row(matrix, target)[problem.fit_count..]);
    let squares: Vec<_> = residuals.iter().map(|residual| residual * residual).collect();
    let variance = compute_mean_square(residuals) + compute_radius(problem, &squares, level);
    0.5 * libm::log1p((variance / compute_mean(floors).max(f64::EPSILON)).min(1e12))
}

/// Predicts `target` from `terms` for all examples. The prediction of a masked value is 0.
fn predict_residuals(
    problem: &Problem,
    design: &Matrix,
    terms: &[SelectedTerm],
    target: usize,
) -> Vec<f32> {
    let mut predictions = vec![0.0; design.ncols()];
    for term in terms {
        for (prediction, value) in predictions.iter_mut().zip(get_row(design, term.candidate)) {
            *prediction += term.coefficient as f32 * value;
        }
    }
    let floors = get_row(&problem.floors, target);
    predictions
        .iter_mut()
        .zip(floors)
        .for_each(|(prediction, &floor)| *prediction *= f32::from(floor > 0.0));
    predictions
}

/// Returns half the log ratio of the squared errors without and with `predictions`, and each test
/// example's contribution to it. `levels` are those of the lower and the upper bound.
fn measure_gain(
    problem: &Problem,
    target: usize,
    predictions: &[f32],
    levels: [Level; 2],
) -> (Interval, Vec<f32>) {
    let [residuals, floors, predictions] =
        [get_row(&problem.residuals, target), get_row(&problem.floors, target), predictions]
            .map(|values| &values[problem.fit_count..]);
    let compute_losses = |weight: f32| -> Vec<f32> {
        let errors = residuals
            .iter()
            .zip(predictions)
            .map(|(residual, prediction)| residual - weight * prediction);
        errors.zip(floors).map(|(error, floor)| error * error + floor).collect()
    };
    let (before, after) = (compute_losses(0.0), compute_losses(1.0));
    let [mean_before, mean_after] = [&before, &after].map(|losses| compute_mean(losses) + 1e-12);
    let estimate = 0.5 * libm::log(mean_before / mean_after);
    let pairs =
        || before.iter().zip(&after).map(|(&before, &after)| (f64::from(before), f64::from(after)));
    // The delta method linearizes the log ratio.
    let influences: Vec<_> = pairs()
        .map(|(before, after)| (0.5 * (before / mean_before - after / mean_after)) as f32)
        .collect();
    let [lower_radius, upper_radius] =
        levels.map(|level| compute_radius(problem, &influences, level));
    let scale = if mean_before > mean_after { estimate / (mean_before - mean_after) } else { 0.0 };
    let example_gains = pairs().map(|(before, after)| (scale * (before - after)) as f32).collect();
    let gain = Interval {
        estimate: estimate.max(0.0),
        low: (estimate - lower_radius).max(0.0),
        high: estimate.max(0.0) + upper_radius,
    };
    (gain, example_gains)
}

/// Returns the radius of Student's interval for the mean of the test examples' `values`, with a
/// variance that is clustered by unit. It is infinite for fewer than two units.
fn compute_radius(problem: &Problem, values: &[f32], level: Level) -> f64 {
    let steps = &problem.history.dataset.steps;
    let mut remaining = values;
    let units =
        problem.indexes[problem.fit_count..].chunk_by(|&a, &b| steps[a].unit == steps[b].unit);
    let totals: Vec<_> = units
        .map(|unit| {
            let unit_values;
            (unit_values, remaining) = remaining.split_at(unit.len());
            (compute_mean(unit_values) * unit.len() as f64, unit.len() as f64)
        })
        .collect();
    level.compute_t_critical_value(totals.len() as u64 - 1)
        * estimate_total_variance(totals.iter().copied()).sqrt()
        / values.len() as f64
}
