//! A multilayer perceptron that predicts the mean and the variance of each outcome.
//!
//! Unlike the other modules, this one stores one example per matrix row.

use super::matrix::{Matrix, get_elements, get_elements_mut, get_row, get_row_mut};
use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Axis, s};
use rand::RngExt;
use rayon::prelude::*;
use rungs_stats::Seed;

pub(super) const MAX_HIDDEN_WIDTH: usize = 64;
/// Up to this many inputs, the hidden layers have half of `MAX_HIDDEN_WIDTH` units.
const MAX_NARROW_INPUT_COUNT: usize = 5;
const HIDDEN_LAYER_COUNT: usize = 3;
/// Each batch is divided into this many shards, whose gradients are computed in parallel.
const SHARD_COUNT: usize = 2;
/// The peak learning rate for a batch of 256. It scales with the square root of the batch size.
const PEAK_LEARNING_RATE: f32 = 0.015;
const WARMUP_UPDATE_COUNT: f32 = 20.0;
/// Adam's decay rates for the first and the second moment.
const MOMENT_DECAYS: [f32; 2] = [0.9, 0.99];
/// The error, in standard deviations, beyond which the loss of a mean is linear.
const HUBER_THRESHOLD: f32 = 4.0;

/// The examples that a network is trained on, in random order. Batches are consecutive rows.
pub(super) struct TrainingData {
    pub inputs: Matrix,
    pub outcomes: Matrix,
    /// 1 where an outcome is known, and otherwise 0.
    pub mask: Matrix,
    /// The noise floor of each outcome, which is added to its predicted variance.
    pub floors: Vec<f32>,
}

/// The outputs of a network, with one example per row.
pub(super) struct Predictions {
    pub means: Matrix,
    pub variances: Matrix,
    /// The activations of the last hidden layer.
    pub features: Matrix,
}

pub(super) struct Network {
    /// The weights of each layer. The last row of a matrix is the bias.
    layers: Vec<Matrix>,
    /// Adam's first and second moments for each layer.
    moments: Vec<[Matrix; 2]>,
    /// The second moment's bias correction: the total weight of the gradients so far.
    moment_weight: f32,
    /// A moving average of each outcome's squared error, which normalizes its loss.
    mean_squared_errors: Vec<f32>,
    /// The first example of the next batch.
    next_example: usize,
}

/// The buffers of a forward and a backward pass.
struct Shard {
    examples: Vec<usize>,
    /// The input of each layer, and then the output of the last.
    activations: Vec<Matrix>,
    /// The derivative of each hidden layer's activation function.
    slopes: Vec<Matrix>,
    /// The gradient of the loss with respect to each layer's linear output.
    deltas: Vec<Matrix>,
    gradients: Vec<Matrix>,
    squared_errors: Vec<f32>,
}

impl Network {
    pub(super) fn new(input_count: usize, outcome_count: usize) -> Self {
        let mut stream = Seed::new("dial-url").derive_child("network").to_stream();
        let mut layers = Vec::new();
        let is_narrow = input_count <= MAX_NARROW_INPUT_COUNT;
        let width = if is_narrow { MAX_HIDDEN_WIDTH / 2 } else { MAX_HIDDEN_WIDTH };
        for layer in 0..HIDDEN_LAYER_COUNT {
            let fan_in = if layer == 0 { input_count } else { width };
            layers.push(Matrix::from_shape_fn((fan_in + 1, width), |(row, _)| {
                let limit = if row == fan_in { 0.5 } else { (3.0 / fan_in as f32).sqrt() };
                stream.random_range(-limit..limit)
            }));
        }
        layers.push(Matrix::zeros((width + 1, 2 * outcome_count)));
        let moments =
            layers.iter().map(|layer| [(); 2].map(|()| Matrix::zeros(layer.raw_dim()))).collect();
        let mean_squared_errors = vec![1.0; outcome_count];
        Self { layers, moments, moment_weight: 0.0, mean_squared_errors, next_example: 0 }
    }

    /// Runs `update_count` Adam updates, with a learning rate that decays linearly to 0.
    /// `weights` holds the weight of each outcome's loss.
    pub(super) fn run_updates(
        &mut self,
        data: &TrainingData,
        weights: &[f32],
        update_count: usize,
        batch_size: usize,
    ) {
        let mut shards =
            [(); SHARD_COUNT].map(|()| Shard::new(&self.layers, batch_size / SHARD_COUNT));
        let peak_learning_rate = PEAK_LEARNING_RATE * (batch_size as f32 / 256.0).sqrt();
        for update in 0..update_count {
            for example in shards.iter_mut().flat_map(|shard| &mut shard.examples) {
                *example = self.next_example;
                self.next_example = (self.next_example + 1) % data.inputs.nrows();
            }
            // The loss of a mean is relative to its current error, down to a part of the floor.
            let scales: Vec<_> = (self.mean_squared_errors.iter().zip(&data.floors))
                .map(|(error, floor)| 1.0 / (error + 0.3 * floor).sqrt())
                .collect();
            let [first, second] = &mut shards;
            let compute_gradients = |shard: &mut Shard| {
                shard.run_forward(&self.layers, &data.inputs);
                shard.compute_output_deltas(data, &scales, weights);
                shard.run_backward(&self.layers);
            };
            rayon::join(|| compute_gradients(first), || compute_gradients(second));
            for (outcome, error) in self.mean_squared_errors.iter_mut().enumerate() {
                let total = first.squared_errors[outcome] + second.squared_errors[outcome];
                *error += 0.05 * (total / batch_size as f32 - *error);
            }
            let schedule = ((update + 1) as f32 / WARMUP_UPDATE_COUNT)
                .min(1.0 - update as f32 / update_count as f32);
            self.apply_gradients(
                &first.gradients,
                &second.gradients,
                peak_learning_rate * schedule,
            );
        }
    }

    fn apply_gradients(&mut self, left: &[Matrix], right: &[Matrix], learning_rate: f32) {
        let [first_rate, second_rate] = MOMENT_DECAYS.map(|decay| 1.0 - decay);
        self.moment_weight += second_rate * (1.0 - self.moment_weight);
        let step_size = learning_rate * self.moment_weight.sqrt();
        for (layer, (weights, [first, second])) in
            self.layers.iter_mut().zip(&mut self.moments).enumerate()
        {
            let gradients = get_elements(&left[layer]).iter().zip(get_elements(&right[layer]));
            let moments = get_elements_mut(first).iter_mut().zip(get_elements_mut(second));
            for ((weight, (first, second)), (left, right)) in
                get_elements_mut(weights).iter_mut().zip(moments).zip(gradients)
            {
                // The offset keeps the moments of an inactive unit from becoming subnormal.
                let gradient = left + right + 1e-15;
                *first += first_rate * (gradient - *first);
                *second += second_rate * (gradient * gradient - *second);
                *weight -= step_size * *first / (second.sqrt() + 1e-6);
            }
        }
    }

    pub(super) fn compute_predictions(&self, inputs: &Matrix) -> Predictions {
        const CHUNK_LENGTH: usize = 256;
        let (example_count, outcome_count) = (inputs.nrows(), self.mean_squared_errors.len());
        let width = self.layers[0].ncols();
        let mut outputs = Matrix::zeros((example_count, 2 * outcome_count));
        let mut features = Matrix::zeros((example_count, width));
        let chunks = (get_elements_mut(&mut outputs)
            .par_chunks_mut(CHUNK_LENGTH * 2 * outcome_count))
        .zip(get_elements_mut(&mut features).par_chunks_mut(CHUNK_LENGTH * width));
        chunks.enumerate().for_each_init(
            || Shard::new(&self.layers, CHUNK_LENGTH),
            |shard, (chunk, (outputs, features))| {
                for (offset, example) in shard.examples.iter_mut().enumerate() {
                    *example = (chunk * CHUNK_LENGTH + offset).min(example_count - 1);
                }
                shard.run_forward(&self.layers, inputs);
                for (output, layer) in
                    [(features, HIDDEN_LAYER_COUNT), (outputs, self.layers.len())]
                {
                    output
                        .copy_from_slice(&get_elements(&shard.activations[layer])[..output.len()]);
                }
            },
        );
        Predictions {
            means: outputs.slice(s![.., ..outcome_count]).to_owned(),
            variances: outputs.slice(s![.., outcome_count..]).mapv(convert_to_variance),
            features,
        }
    }
}

impl Shard {
    fn new(layers: &[Matrix], example_count: usize) -> Self {
        let create_buffer = |width| Matrix::zeros((example_count, width));
        let deltas: Vec<_> = layers.iter().map(|layer| create_buffer(layer.ncols())).collect();
        Self {
            examples: vec![0; example_count],
            activations: [create_buffer(layers[0].nrows() - 1)]
                .into_iter()
                .chain(deltas.clone())
                .collect(),
            slopes: deltas[..HIDDEN_LAYER_COUNT].to_vec(),
            gradients: layers.to_vec(),
            squared_errors: vec![0.0; layers[HIDDEN_LAYER_COUNT].ncols() / 2],
            deltas,
        }
    }

    fn run_forward(&mut self, layers: &[Matrix], inputs: &Matrix) {
        for (row, &example) in self.examples.iter().enumerate() {
            get_row_mut(&mut self.activations[0], row).copy_from_slice(get_row(inputs, example));
        }
        for (layer, weights) in layers.iter().enumerate() {
            let (inputs, outputs) = self.activations.split_at_mut(layer + 1);
            let (bias, output) = (get_row(weights, weights.nrows() - 1), &mut outputs[0]);
            let rows = get_elements_mut(output).chunks_exact_mut(bias.len());
            rows.for_each(|row| row.copy_from_slice(bias));
            general_mat_mul(1.0, &inputs[layer], &weights.slice(s![..-1, ..]), 1.0, output);
            if let Some(slopes) = self.slopes.get_mut(layer) {
                // The activation function is a hard swish: x * clamp(x / 4 + 1 / 2, 0, 1).
                for (value, slope) in
                    get_elements_mut(output).iter_mut().zip(get_elements_mut(slopes))
                {
                    let gate = (0.25 * *value + 0.5).clamp(0.0, 1.0);
                    *slope = gate + if value.abs() < 2.0 { 0.25 * *value } else { 0.0 };
                    *value *= gate;
                }
            }
        }
    }

    /// Differentiates a Huber loss for the means and a Gaussian log loss for the variances.
    fn compute_output_deltas(&mut self, data: &TrainingData, scales: &[f32], weights: &[f32]) {
        let count = scales.len();
        let weights = &weights[..count];
        let (floors, squared_errors) = (&data.floors[..count], &mut self.squared_errors[..count]);
        squared_errors.fill(0.0);
        let outputs =
            get_elements(&self.activations[HIDDEN_LAYER_COUNT + 1]).chunks_exact(2 * count);
        let deltas =
            get_elements_mut(&mut self.deltas[HIDDEN_LAYER_COUNT]).chunks_exact_mut(2 * count);
        for ((&example, outputs), deltas) in self.examples.iter().zip(outputs).zip(deltas) {
            let [outcomes, mask] = [&data.outcomes, &data.mask]
                .map(|matrix| &get_elements(matrix)[example * count..][..count]);
            let (means, log_variances) = (&outputs[..count], &outputs[count..][..count]);
            let (mean_deltas, variance_deltas) = deltas.split_at_mut(count);
            let variance_deltas = &mut variance_deltas[..count];
            for index in 0..count {
                let error = mask[index] * (means[index] - outcomes[index]);
                let ratio =
                    (error * error + floors[index]) / convert_to_variance(log_variances[index]);
                mean_deltas[index] = weights[index]
                    * scales[index]
                    * (scales[index] * error).clamp(-HUBER_THRESHOLD, HUBER_THRESHOLD);
                variance_deltas[index] =
                    weights[index] * mask[index] * 0.5 * (1.0 - ratio).max(-8.0);
                squared_errors[index] += error * error;
            }
        }
    }

    fn run_backward(&mut self, layers: &[Matrix]) {
        for (layer, weights) in layers.iter().enumerate().rev() {
            let (earlier, later) = self.deltas.split_at_mut(layer);
            let (delta, gradient) = (&later[0], &mut self.gradients[layer]);
            let inputs = self.activations[layer].t();
            general_mat_mul(1.0, &inputs, delta, 0.0, &mut gradient.slice_mut(s![..-1, ..]));
            let bias_gradient: Array1<f32> = delta.sum_axis(Axis(0));
            gradient.row_mut(weights.nrows() - 1).assign(&bias_gradient);
            if let Some(previous) = earlier.last_mut() {
                general_mat_mul(1.0, delta, &weights.slice(s![..-1, ..]).t(), 0.0, previous);
                let slopes = get_elements(&self.slopes[layer - 1]);
                get_elements_mut(previous)
                    .iter_mut()
                    .zip(slopes)
                    .for_each(|(delta, slope)| *delta *= slope);
            }
        }
    }
}

/// Approximates `exp(output)` by `(1 + output / 16)^16`, which vectorizes and is portable.
#[inline]
fn convert_to_variance(output: f32) -> f32 {
    let mut power = 1.0 + output.clamp(-12.0, 8.0) / 16.0;
    for _ in 0..4 {
        power *= power;
    }
    power
}
