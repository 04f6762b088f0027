//! Predicts the outcomes from the context alone, by least squares and then a neural network.

use super::dataset::{Dataset, NOISE_FLOOR};
use super::matrix::{
    Basis, Matrix, build_matrix, compute_mean, compute_mean_product, compute_mean_square,
    gather_columns, gather_values, get_row, multiply_matrices, standardize_values,
};
use super::network::{Network, TrainingData};
use ndarray::s;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use rungs_packet::extension::ColumnRole;
use rungs_stats::{Moments, Seed};

/// The number of updates in each training stage, relative to the first.
pub(super) const STAGE_LENGTHS: [usize; 3] = [1, 2, 4];
/// The limit of a whitened network input, in standard deviations.
const MAX_INPUT: f32 = 8.0;
/// The z-score that a network output must reach on the validation examples to be used.
const MIN_VALIDATION_SCORE: f64 = 2.0;

/// The predictions for one outcome, by example.
pub(super) struct OutcomeFit {
    /// The standardized predictions.
    pub means: Vec<f32>,
    pub errors: Vec<f32>,
    /// The predicted variances of `errors`, including the noise floor.
    pub variances: Vec<f32>,
    /// The fraction of the linear model's squared error that the network removes.
    pub nonlinearity: f64,
    /// The mean squared error on held-out examples, as a fraction of the variance in one step.
    pub unexplained_fraction: f64,
    /// The Gaussian log loss on the validation examples, in nats.
    pub validation_loss: f64,
    pub uses_network: bool,
}

/// The predictions of one training stage.
pub(super) struct Fit {
    pub outcomes: Vec<OutcomeFit>,
    /// Functions of the context by example: 1, the whitened context and the network's features.
    pub basis: Matrix,
}

pub(super) struct Predictor<'a> {
    dataset: &'a Dataset<'a>,
    linear_basis: Basis,
    linear_means: Matrix,
    linear_errors: Matrix,
    /// The linear model of each outcome: an intercept, and a weight for each context signal.
    pub linear_weights: Matrix,
    /// The standardized part of each outcome's linear prediction that is due to the action.
    pub action_effects: Matrix,
    /// The unit in which the network predicts each outcome.
    scales: Vec<f32>,
    /// The network's input for each example.
    inputs: Matrix,
    training_data: TrainingData,
    network: Network,
}

impl<'a> Predictor<'a> {
    pub(super) fn new(dataset: &'a Dataset<'a>) -> Self {
        let (outcome_count, example_count) = dataset.outcome_values.dim();
        let context =
            build_matrix(dataset.context_count + 1, example_count, |row, values| match row {
                0 => values.fill(1.0),
                _ => gather_values(get_row(&dataset.values, row - 1), &dataset.examples, values),
            });
        let linear_basis = Basis::new(&context, dataset.fit_count);
        let mut linear_errors = dataset.outcome_values.clone();
        let mut coefficients = Matrix::zeros((outcome_count, context.nrows()));
        // Each iteration imputes the masked outcomes with the previous iteration's predictions.
        for _ in 0..4 {
            coefficients += &linear_basis.subtract_projection(&mut linear_errors);
            linear_errors *= &dataset.mask;
        }
        let linear_means = multiply_matrices(coefficients.view(), linear_basis.values.view());
        let linear_weights = coefficients.dot(&linear_basis.transform);
        let first_action =
            1 + dataset.signals.partition_point(|signal| signal.role == ColumnRole::Observation);
        let effects = multiply_matrices(
            linear_weights.slice(s![.., first_action..]),
            context.slice(s![first_action.., ..]),
        );
        let action_effects = build_matrix(outcome_count, example_count, |outcome, values| {
            values.copy_from_slice(get_row(&effects, outcome));
            standardize_values(values, dataset.fit_count);
        });

        let scales: Vec<_> = (0..outcome_count)
            .map(|outcome| &get_row(&linear_errors, outcome)[..dataset.fit_count])
            .map(|errors| (compute_mean_square(errors) as f32 + NOISE_FLOOR).sqrt())
            .collect();
        let mut order: Vec<_> = (0..dataset.training_count).collect();
        order.shuffle(&mut Seed::new("dial-url").derive_child("batches").to_stream());
        let transpose = |matrix: &Matrix| matrix.t().as_standard_layout().into_owned();
        let shuffle_examples =
            |matrix: &Matrix| transpose(&gather_columns(matrix, matrix.nrows(), &order));
        let clamp_inputs = |inputs: Matrix| inputs.mapv_into(|x| x.clamp(-MAX_INPUT, MAX_INPUT));
        let inputs = clamp_inputs(transpose(&linear_basis.values));
        let training_data = TrainingData {
            inputs: clamp_inputs(shuffle_examples(&linear_basis.values)),
            outcomes: shuffle_examples(&linear_errors) / ndarray::aview1(&scales),
            mask: shuffle_examples(&dataset.mask),
            floors: scales.iter().map(|scale| NOISE_FLOOR / (scale * scale)).collect(),
        };
        let network = Network::new(context.nrows(), outcome_count);
        Self {
            dataset,
            linear_basis,
            linear_means,
            linear_errors,
            linear_weights,
            action_effects,
            scales,
            inputs,
            training_data,
            network,
        }
    }

    /// Returns the predictions of the linear model.
    pub(super) fn fit_linear_model(&self) -> Fit {
        self.build_fit(None)
    }

    /// Continues the network's training by the given `stage`, and returns its predictions.
    /// `weights` holds the weight of each outcome's loss.
    pub(super) fn train_stage(&mut self, stage: usize, weights: &[f32]) -> Fit {
        let training_count = self.dataset.training_count;
        let batch_size = match training_count {
            ..1000 => 64,
            8000.. if stage > 0 => 256,
            _ => 128,
        };
        let update_count = (training_count / 8).clamp(200, 800) * STAGE_LENGTHS[stage];
        self.network.run_updates(&self.training_data, weights, update_count, batch_size);
        self.build_fit(Some(&self.network))
    }

    fn build_fit(&self, network: Option<&Network>) -> Fit {
        let (dataset, example_count) = (self.dataset, self.dataset.examples.len());
        let predictions = network.map(|network| network.compute_predictions(&self.inputs));
        let outcomes: Vec<_> = (0..dataset.outcomes.len())
            .into_par_iter()
            .map(|outcome| {
                let scale = self.scales[outcome];
                let outputs = predictions.as_ref().map(|predictions| {
                    let read_output = |outputs: &Matrix, scale: f32| {
                        outputs.column(outcome).iter().map(|value| value * scale).collect()
                    };
                    [
                        read_output(&predictions.means, scale),
                        read_output(&predictions.variances, scale * scale),
                    ]
                });
                self.fit_outcome(outcome, outputs)
            })
            .collect();

        let linear_count = self.linear_basis.values.nrows();
        let features = predictions
            .filter(|_| outcomes.iter().any(|fit| fit.uses_network))
            .map(|predictions| predictions.features);
        let mut basis = Matrix::zeros((
            linear_count + features.as_ref().map_or(0, Matrix::ncols),
            example_count,
        ));
        basis.slice_mut(s![..linear_count, ..]).assign(&self.linear_basis.values);
        if let Some(features) = features {
            // The transposition is blocked to stay in the cache.
            for start in (0..example_count).step_by(64) {
                let examples = start..example_count.min(start + 64);
                let block = features.slice(s![examples.clone(), ..]);
                basis.slice_mut(s![linear_count.., examples]).assign(&block.t());
            }
        }
        Fit { outcomes, basis }
    }

    /// Combines the linear model with those of the network's `outputs` (means and variances) that
    /// improve on it in validation.
    fn fit_outcome(&self, outcome: usize, outputs: Option<[Vec<f32>; 2]>) -> OutcomeFit {
        let Dataset { training_count, fit_count, .. } = *self.dataset;
        let validation = training_count..fit_count;
        let is_improvement = |compute_difference: &dyn Fn(usize) -> f64| {
            let differences: Moments = validation.clone().map(compute_difference).collect();
            differences.mean() > MIN_VALIDATION_SCORE * differences.compute_standard_error()
        };
        let (linear_errors, mask) =
            (get_row(&self.linear_errors, outcome), get_row(&self.dataset.mask, outcome));
        let (mut errors, mut uses_network) = (linear_errors.to_vec(), false);
        let mut means = get_row(&self.linear_means, outcome).to_vec();
        if let Some([corrections, _]) = &outputs
            && is_improvement(&|index| f64::from(errors[index] * corrections[index]))
        {
            let known: Vec<_> =
                corrections.iter().zip(mask).map(|(value, mask)| value * mask).collect();
            let weight =
                compute_mean_product(&errors[validation.clone()], &known[validation.clone()])
                    / compute_mean_square(&known[validation.clone()]);
            let weight = weight.min(1.0) as f32;
            errors.iter_mut().zip(known).for_each(|(error, value)| *error -= weight * value);
            means.iter_mut().zip(corrections).for_each(|(mean, value)| *mean += weight * value);
            uses_network = true;
        }
        let known_fraction = compute_mean(mask).max(f64::EPSILON);
        let pooled_variance =
            (compute_mean_square(&errors[..fit_count]) / known_fraction) as f32 + NOISE_FLOOR;
        let mut variances = vec![pooled_variance; errors.len()];
        if let Some([_, mut predicted]) = outputs {
            predicted.iter_mut().for_each(|variance| *variance = variance.max(NOISE_FLOOR));
            if is_improvement(&|index| {
                let compute_loss = |variance| compute_log_loss(errors[index], variance);
                f64::from(mask[index])
                    * (compute_loss(pooled_variance) - compute_loss(predicted[index]))
            }) {
                (variances, uses_network) = (predicted, true);
            }
        }
        let [error, linear_error] = [&errors[..], linear_errors]
            .map(|errors| compute_mean_square(&errors[training_count..]) / known_fraction);
        standardize_values(&mut means, fit_count);
        let losses =
            validation.clone().map(|index| compute_log_loss(errors[index], variances[index]));
        OutcomeFit {
            validation_loss: losses.sum::<f64>() / validation.len() as f64,
            means,
            errors,
            variances,
            nonlinearity: ((linear_error - error) / (linear_error + f64::from(NOISE_FLOOR)))
                .max(0.0),
            unexplained_fraction: error,
            uses_network,
        }
    }
}

/// Returns a Gaussian log loss with the noise floor, limited so that no example dominates a sum.
fn compute_log_loss(error: f32, variance: f32) -> f64 {
    let ratio = (error * error + NOISE_FLOOR) / variance;
    0.5 * f64::from(libm::logf(variance) + ratio.min(16.0))
}
