//! The parameters of a model, their estimation from expected counts, and their description length.

use super::dataset::Dataset;
use super::prior::compute_description_length;

/// The pseudo-count that keeps every transition of an edge possible.
const SMOOTHING_COUNT: f32 = 0.02;
/// A smaller expected count is no transition.
const MIN_COUNT: f32 = 0.01;

/// A model of one [`Dataset`]. Each edge has one row per hidden state of its source context, and
/// each row has `width` entries, of which one per hidden state of the target context is used.
#[derive(Debug, Clone)]
pub(super) struct Model {
    /// The number of hidden states of each context.
    pub sizes: Vec<usize>,
    /// A power of two from 4, so that each row is a whole number of vector registers.
    pub width: usize,
    /// The index of each edge's first row, followed by the number of rows.
    pub row_offsets: Vec<u32>,
    pub probabilities: Vec<f32>,
    pub counts: Vec<f32>,
}

impl Model {
    /// Creates a model whose counts and probabilities are all 0.
    pub(super) fn new(data: &Dataset, sizes: Vec<usize>) -> Self {
        let width = sizes.iter().fold(4, |width, &size| size.next_power_of_two().max(width));
        let mut row_offsets = vec![0];
        for (index, edge) in data.edges.iter().enumerate() {
            row_offsets.push(row_offsets[index] + sizes[edge.from] as u32);
        }
        // The padding lets the inference read `width` rows from any edge.
        let counts = vec![0.0; (row_offsets[data.edges.len()] as usize + width) * width];
        Self { sizes, width, row_offsets, probabilities: counts.clone(), counts }
    }

    /// Creates the model with one hidden state per context.
    pub(super) fn new_markov(data: &Dataset) -> Self {
        let mut model = Self::new(data, vec![1; data.contexts.len()]);
        for &edge in &data.steps {
            model.counts[edge as usize * model.width] += 1.0;
        }
        model.normalize_counts(data);
        model
    }

    /// Returns the index of the first entry of the row of `state` in `edge`.
    pub(super) fn locate_row(&self, edge: usize, state: usize) -> usize {
        (self.row_offsets[edge] as usize + state) * self.width
    }

    /// Returns the counts of `edge` from `state`, one per hidden state of the target context.
    pub(super) fn get_counts(&self, data: &Dataset, edge: usize, state: usize) -> &[f32] {
        &self.counts[self.locate_row(edge, state)..][..self.sizes[data.edges[edge].to]]
    }

    /// Returns the expected number of visits to each hidden state of each context.
    pub(super) fn count_visits(&self, data: &Dataset) -> Vec<Vec<f32>> {
        let mut visits: Vec<_> = self.sizes.iter().map(|&size| vec![0.0; size]).collect();
        for (index, edge) in data.edges.iter().enumerate() {
            for state in 0..self.sizes[edge.from] {
                let counts = self.get_counts(data, index, state);
                visits[edge.to].iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
            }
        }
        visits
    }

    /// Sets the probabilities to the smoothed relative frequencies of the counts.
    pub(super) fn normalize_counts(&mut self, data: &Dataset) {
        self.blend_counts(data, 0.0, 0.0);
    }

    /// Averages the counts with the current probabilities, which weigh as `inertia` observations.
    ///
    /// Within each row, about `discount` is taken from every count and given to the others in
    /// proportion. That removes transitions which the data do not require, and keeps the frequency
    /// of each observable outcome.
    pub(super) fn blend_counts(&mut self, data: &Dataset, inertia: f32, discount: f32) {
        let apply_discount = |&count: &f32| count * count / (count + discount + 1e-9);
        for group in &data.groups {
            for state in 0..self.sizes[data.edges[group.start].from] {
                let counts = group.clone().flat_map(|edge| self.get_counts(data, edge, state));
                let total: f32 = counts.sum();
                if inertia > 0.0 && total < 1e-3 {
                    continue;
                }
                let scale = 1.0 / (total + inertia + SMOOTHING_COUNT);
                for index in group.clone() {
                    let (edge, start) = (&data.edges[index], self.locate_row(index, state));
                    let size = self.sizes[edge.to];
                    let smoothing = SMOOTHING_COUNT * edge.frequency / size as f32;
                    let counts = &self.counts[start..start + size];
                    let retained: f32 = counts.iter().map(apply_discount).sum();
                    let factor = counts.iter().sum::<f32>() / (retained + 1e-20);
                    for (probability, count) in self.probabilities[start..].iter_mut().zip(counts) {
                        let count = factor * apply_discount(count);
                        *probability = (inertia * *probability + count + smoothing) * scale;
                    }
                }
            }
        }
    }

    /// Returns the description length of the parameters, in nats, attributed to each hidden state
    /// of each context. Subtracted from the log-likelihood, their sum gives the approximation of the
    /// marginal likelihood by Cheeseman and Stutz (1996).
    pub(super) fn compute_state_costs(&self, data: &Dataset) -> Vec<Vec<f64>> {
        let mut costs: Vec<_> = self.sizes.iter().map(|&size| vec![0.0; size]).collect();
        let (mut outcomes, mut next_states) = (Vec::new(), Vec::new());
        for group in &data.groups {
            let from = data.edges[group.start].from;
            for (state, cost) in costs[from].iter_mut().enumerate() {
                outcomes.clear();
                for index in group.clone() {
                    let counts = self.get_counts(data, index, state);
                    let used = counts.iter().filter(|&&count| count > MIN_COUNT);
                    let base = 1.0 / counts.len() as f64;
                    next_states.clear();
                    next_states.extend(used.map(|&count| (f64::from(count), base)));
                    if counts.len() > 1 {
                        *cost += compute_description_length(&next_states);
                    }
                    let total: f64 = next_states.iter().map(|entry| entry.0).sum();
                    if total > 0.0 {
                        outcomes.push((total, data.edges[index].frequency.into()));
                    }
                }
                if group.len() > 1 {
                    *cost += compute_description_length(&outcomes);
                }
            }
        }
        costs
    }
}
