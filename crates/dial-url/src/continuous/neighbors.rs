//! The nearest-neighbor control for model error.
//!
//! Model error is a function of the context, so steps of other episodes with a similar context
//! share it. Hidden state is independent between episodes. Only test examples are compared, since
//! the predictor may have memorized the others.

use super::matrix::{Matrix, build_matrix, gather_values, get_row, get_row_mut};
use super::problem::Problem;
use super::sample::{Step, select_evenly};
use ndarray::Axis;
use rayon::prelude::*;
use rungs_stats::Moments;

const MAX_QUERY_COUNT: usize = 3000;
/// The number of distances that are compared with the current minimum at once.
const BLOCK_LENGTH: usize = 64;
/// Episodes often start in similar states, where the context also reveals the hidden state.
const MIN_QUERY_STEP_INDEX: usize = 6;
/// The maximum number of signals in the metric. The slowest are used.
const MAX_SIGNAL_COUNT: usize = 24;
/// Added to a signal's change variance, to limit the weight of a constant.
const MIN_CHANGE_VARIANCE: f64 = 1e-3;
/// Below this many episodes, a neighbor may be a distant step of the same episode.
const MIN_EPISODE_COUNT: usize = 8;
/// The minimum distance in steps to a neighbor in the same episode.
const MIN_STEP_DISTANCE: usize = 64;
/// The fractions of the closest pairs on which the shared fraction is estimated.
const PAIR_FRACTIONS: [f64; 4] = [0.03, 0.1, 0.3, 1.0];
const MIN_PAIR_COUNT: usize = 40;
/// With fewer pairs than this, the shared fraction is too noisy to replace the other controls.
const MIN_COVERAGE_PAIR_COUNT: usize = 400;
/// The squared distance from which a neighbor is not close: half of one step's change.
const ISOLATED_DISTANCE: f32 = 0.25;
/// The maximum number of steps between the examples of a pair within an episode.
const MAX_PAIR_LAG: usize = 200;

/// The fraction of a gain that neighbors share: 0 for hidden state, and up to 1 for model error.
#[derive(Clone, Copy, Default)]
pub(super) struct SharedFraction {
    /// The estimate over all pairs, which is too low where neighbors are distant.
    pub overall: f64,
    /// The largest estimate over subsets of the closest pairs, which may not be representative.
    pub closest: f64,
}

/// Pairs of examples, which are numbered from the first test example.
pub(super) struct Neighbors {
    /// A query and its nearest example in another episode, closest first.
    pairs: Vec<[usize; 2]>,
    /// The squared distance of each of `pairs`, in units of the signals' changes in one step.
    distances: Vec<f32>,
    /// A query and the latest earlier step of its episode that is as distant as a close neighbor.
    episode_pairs: Vec<[usize; 2]>,
}

impl Neighbors {
    pub(super) fn new(problem: &Problem) -> Self {
        let dataset = problem.history.dataset;
        let steps: Vec<Step> = problem.indexes[problem.fit_count..]
            .iter()
            .map(|&index| dataset.steps[index])
            .collect();
        let points = build_points(problem);
        let norms = (&points * &points).sum_axis(Axis(0)).to_vec();
        let episode_count = dataset.steps.chunk_by(|a, b| a.episode == b.episode).count();
        let are_independent = |left: Step, right: Step| {
            left.episode != right.episode
                || episode_count < MIN_EPISODE_COUNT
                    && left.row.abs_diff(right.row) > MIN_STEP_DISTANCE
        };
        let min_step_index = MIN_QUERY_STEP_INDEX.min(dataset.steps.len() / episode_count / 3);
        let queries: Vec<_> =
            (0..steps.len()).filter(|&query| steps[query].step_index >= min_step_index).collect();
        let queries = select_evenly(&queries, MAX_QUERY_COUNT);
        let find_neighbors = |queries: &[usize]| {
            // The squared distances, without the query's norm.
            let mut distances = Matrix::zeros((queries.len(), steps.len()));
            (0..queries.len())
                .for_each(|row| get_row_mut(&mut distances, row).copy_from_slice(&norms));
            let query_points = points.select(Axis(1), queries);
            ndarray::linalg::general_mat_mul(-2.0, &query_points.t(), &points, 1.0, &mut distances);
            let pairs = queries.iter().enumerate().filter_map(|(row, &query)| {
                let (mut min_distance, mut nearest) = (f32::INFINITY, None);
                for (block, distances) in get_row(&distances, row).chunks(BLOCK_LENGTH).enumerate()
                {
                    // This test has no early exit, so that it is vectorized.
                    if !distances
                        .iter()
                        .fold(false, |found, &distance| found | (distance < min_distance))
                    {
                        continue;
                    }
                    for (other, &distance) in (block * BLOCK_LENGTH..).zip(distances) {
                        if distance < min_distance && are_independent(steps[query], steps[other]) {
                            (min_distance, nearest) = (distance, Some(other));
                        }
                    }
                }
                Some((min_distance + norms[query], [query, nearest?]))
            });
            pairs.collect::<Vec<_>>()
        };
        let mut pairs: Vec<_> = queries.par_chunks(32).flat_map_iter(find_neighbors).collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));

        let close_distance = pairs.get(pairs.len() / 10).map_or(f32::INFINITY, |pair| pair.0);
        let episode_pairs = queries.par_iter().filter_map(|&query| {
            let earlier = (0..query).rev().take(MAX_PAIR_LAG);
            let other = earlier.take_while(|&other| steps[other].unit == steps[query].unit).find(
                |&other| {
                    let differences = points.rows().into_iter().map(|row| row[query] - row[other]);
                    differences.map(|difference| difference * difference).sum::<f32>()
                        >= close_distance
                },
            )?;
            Some([query, other])
        });
        Self {
            episode_pairs: episode_pairs.collect(),
            distances: pairs.iter().map(|pair| pair.0).collect(),
            pairs: pairs.into_iter().map(|pair| pair.1).collect(),
        }
    }

    /// Estimates the fraction of the covariance of the test examples' `predictions` and `residuals`
    /// that neighbors share. The estimates are reduced by their standard errors.
    pub(super) fn estimate_shared_fraction(
        &self,
        predictions: &[f32],
        residuals: &[f32],
    ) -> SharedFraction {
        let estimates = PAIR_FRACTIONS.map(|fraction| {
            let pairs = &self.pairs[..(fraction * self.pairs.len() as f64) as usize];
            // The maximum over the subsets would otherwise mostly select sampling error.
            let error_count = if fraction < 1.0 { 2.0 } else { 1.0 };
            bound_shared_fraction(pairs, predictions, residuals, error_count)
        });
        SharedFraction {
            overall: estimates[PAIR_FRACTIONS.len() - 1],
            closest: estimates.into_iter().fold(0.0, f64::max),
        }
    }

    /// Returns the fraction of the variance of the test examples' `predictions` that is in steps
    /// without a close neighbor. Elsewhere, neighbors share any model error that outlasts a step.
    pub(super) fn compute_isolated_fraction(&self, predictions: &[f32]) -> f64 {
        let (mut isolated, mut total) = (0.0, 0.0);
        for (&[query, _], &distance) in self.pairs.iter().zip(&self.distances) {
            let weight = f64::from(predictions[query] * predictions[query]);
            isolated += weight * f64::from(distance / ISOLATED_DISTANCE).clamp(0.0, 1.0);
            total += weight;
        }
        if self.pairs.len() < MIN_COVERAGE_PAIR_COUNT || total <= 0.0 {
            1.0
        } else {
            isolated / total
        }
    }

    /// Estimates the fraction that close neighbors would share if the whole gain were model error:
    /// the fraction that is shared at the same distance within an episode. If it is near 0, the
    /// neighbors are too distant to serve as a control.
    pub(super) fn estimate_sensitivity(&self, predictions: &[f32], residuals: &[f32]) -> f64 {
        bound_shared_fraction(&self.episode_pairs, predictions, residuals, 1.0)
    }
}

/// Returns the test examples' contexts, with each signal in units of its change in one step.
/// History can reveal model error only along the signals that change slowly.
fn build_points(problem: &Problem) -> Matrix {
    let (dataset, indexes) = (problem.history.dataset, &problem.indexes[problem.fit_count..]);
    let mut weights: Vec<_> = (0..dataset.context_count)
        .map(|signal| {
            let values = get_row(&dataset.values, signal);
            let changes = indexes.iter().map(|&index| f64::from(values[index] - values[index - 1]));
            let variance =
                changes.map(|change| change * change).sum::<f64>() / indexes.len() as f64;
            (signal, 1.0 / (variance + MIN_CHANGE_VARIANCE).sqrt() as f32)
        })
        .collect();
    weights.sort_by(|a, b| b.1.total_cmp(&a.1));
    weights.truncate(MAX_SIGNAL_COUNT);
    build_matrix(weights.len(), indexes.len(), |row, values| {
        let (signal, weight) = weights[row];
        gather_values(get_row(&dataset.values, signal), indexes, values);
        values.iter_mut().for_each(|value| *value *= weight);
    })
}

/// Returns the covariance of `predictions` and `residuals` across `pairs`, relative to that within
/// each example, minus `error_count` standard errors. Returns 0 if `pairs` cannot estimate it.
fn bound_shared_fraction(
    pairs: &[[usize; 2]],
    predictions: &[f32],
    residuals: &[f32],
    error_count: f64,
) -> f64 {
    let multiply = |left: usize, right: usize| f64::from(predictions[left] * residuals[right]);
    let covariances = pairs.iter().map(|&[left, right]| {
        (
            multiply(left, right) + multiply(right, left),
            multiply(left, left) + multiply(right, right),
        )
    });
    let shared: Moments = covariances.clone().map(|pair| pair.0).collect();
    let own: Moments = covariances.clone().map(|pair| pair.1).collect();
    if pairs.len() < MIN_PAIR_COUNT || own.mean() <= 3.0 * own.compute_standard_error() {
        return 0.0;
    }
    let ratio = shared.mean() / own.mean();
    let errors: Moments = covariances.map(|(shared, own)| shared - ratio * own).collect();
    (ratio - error_count * errors.compute_standard_error() / own.mean()).clamp(0.0, 1.0)
}
