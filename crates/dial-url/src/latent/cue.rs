//! Finds the outcomes that a persistent hidden bit would explain best.
//!
//! Let `u` be a step's weight, by edge, minus its expectation under the model. A missing bit makes
//! `u` correlate with the `u` of earlier steps. Power iteration finds the weights that maximise that
//! correlation: the direction in which expectation-maximisation would leave a symmetric split, but
//! in a few cheap passes, and without the noise that hides a rare cue.

use super::dataset::{Dataset, START};
use super::inference::visit_predictions;
use super::model::Model;
use rand::RngExt;
use rungs_stats::Stream;

const ITERATION_COUNT: usize = 10;
/// A step whose edge has a larger predicted probability carries no information.
const MAX_PROBABILITY: f32 = 0.99;
/// At most the latest episodes with this many steps are read.
pub(super) const MAX_STEPS: usize = 30_000;

/// A step whose outcome was uncertain.
struct Event {
    /// The probability that the bit is unchanged since the previous event.
    persistence: f32,
    /// The end of this event's range of residuals.
    end: usize,
}

/// Returns a weight in [-1, 1] for each edge, whose sign is the value of the bit that it suggests.
/// `switch_probabilities` has the probability that each edge changes the bit.
pub(super) fn find_cue(
    model: &Model,
    data: &Dataset,
    switch_probabilities: &[f32],
    stream: &mut Stream,
) -> Vec<f32> {
    let (mut events, mut residuals) = (Vec::new(), Vec::new());
    let mut variances = vec![1.0f32; data.edges.len()];
    let first = data.episodes.partition_point(|e| e.end + MAX_STEPS < data.steps.len());
    let mut persistence = 0.0;
    visit_predictions(model, data, &data.episodes[first..], |step, edges, probabilities| {
        let taken = data.steps[step] as usize;
        if data.edges[taken].from == START {
            persistence = 0.0;
        }
        if probabilities[taken - edges.start] < MAX_PROBABILITY {
            for (edge, &probability) in edges.zip(probabilities) {
                let residual = f32::from(edge == taken) - probability;
                if residual.abs() > 1.0 - MAX_PROBABILITY {
                    residuals.push((edge, residual));
                    variances[edge] += probability.max(residual * residual);
                }
            }
            events.push(Event { persistence, end: residuals.len() });
            persistence = 1.0;
        }
        persistence *= 1.0 - 2.0 * switch_probabilities[taken];
    });
    let get_residuals = |index: usize| {
        &residuals
            [index.checked_sub(1).map_or(0, |previous| events[previous].end)..events[index].end]
    };

    let mut weights: Vec<f32> = variances.iter().map(|_| stream.random_range(-1.0..1.0)).collect();
    let (mut innovations, mut neighbors) = (vec![0.0; events.len()], vec![0.0; events.len()]);
    for iteration in 0..ITERATION_COUNT {
        let mut trace = 0.0;
        for (index, event) in events.iter().enumerate() {
            innovations[index] = get_residuals(index).iter().map(|&(e, r)| weights[e] * r).sum();
            neighbors[index] = trace * event.persistence;
            trace = neighbors[index] + innovations[index];
        }
        let mut products = vec![0.0; weights.len()];
        trace = 0.0;
        for (index, event) in events.iter().enumerate().rev() {
            for &(edge, residual) in get_residuals(index) {
                products[edge] += residual * (neighbors[index] + trace);
            }
            trace = (trace + innovations[index]) * event.persistence;
        }
        // A negative correlation has an eigenvalue of the same size; adding the previous weights
        // makes the positive one dominate.
        products.iter_mut().zip(&variances).for_each(|(product, variance)| *product /= variance);
        normalize_weights(&mut products, &variances);
        normalize_weights(&mut weights, &variances);
        let previous_weight = if iteration == 0 { 0.0 } else { 0.7 };
        weights
            .iter_mut()
            .zip(products)
            .for_each(|(w, product)| *w = previous_weight * *w + product);
    }
    // An edge that is seen rarely has a noisy weight, which is shrunk.
    weights.iter_mut().zip(&variances).for_each(|(w, variance)| *w *= variance / (variance + 5.0));
    let max_weight = weights.iter().fold(f32::MIN_POSITIVE, |max, weight| max.max(weight.abs()));
    weights.iter().map(|weight| (1.5 * weight / max_weight).clamp(-1.0, 1.0)).collect()
}

fn normalize_weights(weights: &mut [f32], variances: &[f32]) {
    let squares: f32 = weights.iter().zip(variances).map(|(w, variance)| w * w * variance).sum();
    let scale = 1.0 / squares.sqrt().max(1e-20);
    weights.iter_mut().for_each(|weight| *weight *= scale);
}
