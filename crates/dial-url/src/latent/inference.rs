//! The forward-backward algorithm.

use super::dataset::Dataset;
use super::model::Model;
use std::ops::Range;

/// From this row width, states with a negligible probability are skipped.
const MIN_SPARSE_WIDTH: usize = 8;
const NEGLIGIBLE_PROBABILITY: f32 = 1e-4;

/// Calls the function with the model's row width as its constant parameter.
macro_rules! call_with_width {
    ($width:expr, $function:ident($($argument:expr),*)) => {
        match $width {
            4 => $function::<4>($($argument),*),
            8 => $function::<8>($($argument),*),
            16 => $function::<16>($($argument),*),
            _ => $function::<32>($($argument),*),
        }
    };
}

/// A sum of logarithms that takes one logarithm per many terms.
#[derive(Debug, Clone, Copy)]
pub(super) struct LogSum {
    product: f64,
    sum: f64,
}

impl LogSum {
    const ZERO: Self = Self { product: 1.0, sum: 0.0 };

    #[inline(always)]
    fn add_log(&mut self, value: f32) {
        self.product *= f64::from(value);
        if !(1e-200..1e200).contains(&self.product) {
            *self = Self { product: 1.0, sum: self.to_sum() };
        }
    }

    pub(super) fn to_sum(self) -> f64 {
        self.sum + libm::log(self.product)
    }
}

/// Sums `values` in an order that suits vector instructions.
#[inline(always)]
fn sum_lanes<const W: usize>(values: &[f32; W]) -> f32 {
    let mut lanes = [0.0; 4];
    for chunk in values.as_chunks::<4>().0 {
        lanes = std::array::from_fn(|lane| lanes[lane] + chunk[lane]);
    }
    (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])
}

/// Calls `visit` with the index of each set bit of `mask`.
#[inline(always)]
fn for_each_bit(mut mask: u32, mut visit: impl FnMut(usize)) {
    while mask != 0 {
        visit(mask.trailing_zeros() as usize);
        mask &= mask - 1;
    }
}

/// Calls `visit` with each state in `mask`. For the narrowest rows it visits all states, which avoids
/// unpredictable branches: the other states have probability 0, so their rows have no effect.
#[inline(always)]
fn for_each_state<const W: usize>(mask: u32, visit: impl FnMut(usize)) {
    if W < MIN_SPARSE_WIDTH { (0..W).for_each(visit) } else { for_each_bit(mask, visit) }
}

/// The forward pass's state before one step.
#[derive(Clone, Copy)]
struct Filtered<const W: usize> {
    belief: [f32; W],
    /// The states that are not skipped, as bits.
    active: u32,
    /// The reciprocal of the step's probability.
    scale: f32,
}

/// Fills `trace` for `steps`, with a last entry for the state after them. Returns the number of
/// rows that were read.
#[inline(always)]
fn run_forward<const W: usize>(
    model: &Model,
    steps: &[u32],
    is_sparse: bool,
    trace: &mut Vec<Filtered<W>>,
) -> u64 {
    let rows = model.probabilities.as_chunks::<W>().0;
    let mut belief = [0.0; W];
    let (mut active, mut row_count) = (1, 0);
    belief[0] = 1.0;
    trace.clear();
    for &edge in steps {
        let [start, end] = [0, 1].map(|side| model.row_offsets[edge as usize + side] as usize);
        if !is_sparse {
            active = u32::MAX >> (32 - (end - start));
        }
        let mut next = [0.0; W];
        let rows = &rows[start..start + W];
        row_count += u64::from(active.count_ones());
        for_each_state::<W>(
            active,
            #[inline(always)]
            |state| {
                let (weight, row) = (belief[state % W], &rows[state % W]);
                next = std::array::from_fn(|index| next[index] + weight * row[index]);
            },
        );
        let scale = 1.0 / sum_lanes(&next);
        trace.push(Filtered { belief, active, scale });
        belief = next.map(|value| value * scale);
        if is_sparse {
            let bits = belief.iter().enumerate();
            active =
                bits.fold(0, |mask, (i, &p)| mask | u32::from(p > NEGLIGIBLE_PROBABILITY) << i);
        }
    }
    trace.push(Filtered { belief, active, scale: 1.0 });
    row_count
}

/// The result of one pass over some episodes.
pub(super) struct Pass {
    pub log_likelihood: f64,
    /// The computation spent, in a unit of about one vector operation.
    pub work: u64,
}

fn measure_work(width: usize, step_count: usize, row_count: u64) -> u64 {
    step_count as u64 * (4 + width as u64 / 4) + row_count * (1 + width as u64 / 4)
}

/// Sets the counts of `model` to their expectation in `episodes`.
pub(super) fn compute_counts(model: &mut Model, data: &Dataset, episodes: &[Range<usize>]) -> Pass {
    call_with_width!(model.width, compute_counts_with_width(model, data, episodes))
}

fn compute_counts_with_width<const W: usize>(
    model: &mut Model,
    data: &Dataset,
    episodes: &[Range<usize>],
) -> Pass {
    model.counts.fill(0.0);
    let (mut trace, mut surprise) = (Vec::new(), LogSum::ZERO);
    let mut work = model.counts.len() as u64 / 4;
    for episode in episodes {
        let steps = &data.steps[episode.clone()];
        let row_count = run_forward::<W>(model, steps, W >= MIN_SPARSE_WIDTH, &mut trace);
        work += measure_work(W, steps.len(), row_count);
        let rows = model.probabilities.as_chunks::<W>().0;
        let counts = model.counts.as_chunks_mut::<W>().0;
        let mut backward = [1.0; W];
        for (&edge, filtered) in steps.iter().zip(&trace).rev() {
            surprise.add_log(filtered.scale);
            let start = model.row_offsets[edge as usize] as usize;
            let scaled = backward.map(|value| value * filtered.scale);
            backward = [0.0; W];
            let (rows, counts) = (&rows[start..start + W], &mut counts[start..start + W]);
            for_each_state::<W>(
                filtered.active,
                #[inline(always)]
                |state| {
                    let (row, counts) = (&rows[state % W], &mut counts[state % W]);
                    let products: [f32; W] =
                        std::array::from_fn(|index| row[index] * scaled[index]);
                    let weight = filtered.belief[state % W];
                    *counts = std::array::from_fn(|index| counts[index] + weight * products[index]);
                    // A state that does not exist must not accumulate the values of other edges' rows.
                    backward[state % W] = if weight > 0.0 { sum_lanes(&products) } else { 0.0 };
                },
            );
        }
    }
    Pass { log_likelihood: -surprise.to_sum(), work }
}

/// Calls `visit` for each step of `episodes`, with its index, the edges that its context and action
/// have, and the predicted probability of each of those.
pub(super) fn visit_predictions(
    model: &Model,
    data: &Dataset,
    episodes: &[Range<usize>],
    visit: impl FnMut(usize, Range<usize>, &[f32]),
) {
    call_with_width!(model.width, visit_predictions_with_width(model, data, episodes, visit));
}

fn visit_predictions_with_width<const W: usize>(
    model: &Model,
    data: &Dataset,
    episodes: &[Range<usize>],
    mut visit: impl FnMut(usize, Range<usize>, &[f32]),
) {
    let rows = model.probabilities.as_chunks::<W>().0;
    let mut emissions = vec![[0.0; W]; data.edges.len()];
    for ((edge, &offset), emission) in data.edges.iter().zip(&model.row_offsets).zip(&mut emissions)
    {
        let rows = &rows[offset as usize..][..model.sizes[edge.from]];
        emission.iter_mut().zip(rows).for_each(|(total, row)| *total = sum_lanes(row));
    }
    let (mut trace, mut probabilities) = (Vec::new(), Vec::new());
    for episode in episodes {
        run_forward::<W>(model, &data.steps[episode.clone()], W >= MIN_SPARSE_WIDTH, &mut trace);
        for (step, Filtered { belief, .. }) in episode.clone().zip(&trace) {
            let edges = data.groups[data.edges[data.steps[step] as usize].group].clone();
            probabilities.clear();
            probabilities.extend(emissions[edges.clone()].iter().map(|emission| {
                sum_lanes::<W>(&std::array::from_fn(|state| belief[state] * emission[state]))
            }));
            visit(step, edges, &probabilities);
        }
    }
}

/// Returns the log-likelihood of the rewards and observations, without the feature values, and that
/// of the rewards alone.
pub(super) fn compute_log_likelihoods(model: &Model, data: &Dataset) -> [f64; 2] {
    let mut likelihoods = [LogSum::ZERO; 2];
    visit_predictions(model, data, &data.episodes, |step, edges, probabilities| {
        let taken = &data.edges[data.steps[step] as usize];
        let mut totals = [0.0; 2];
        for (edge, &probability) in data.edges[edges].iter().zip(probabilities) {
            totals[0] += if edge.outcome == taken.outcome { probability } else { 0.0 };
            totals[1] += if edge.level == taken.level { probability } else { 0.0 };
        }
        likelihoods
            .iter_mut()
            .zip(totals)
            .for_each(|(likelihood, total)| likelihood.add_log(total));
    });
    likelihoods.map(LogSum::to_sum)
}

/// Estimates the change in log-likelihood from merging each pair of states, as the sum over steps
/// of the change from merging them at that step only. Entry `i * size + j` of a context is for its
/// states `i` and `j`, where `j < i`. Also returns the work spent.
pub(super) fn estimate_merge_changes(
    model: &Model,
    data: &Dataset,
    visits: &[Vec<f32>],
) -> (Vec<Vec<LogSum>>, u64) {
    call_with_width!(model.width, estimate_merge_changes_with_width(model, data, visits))
}

fn estimate_merge_changes_with_width<const W: usize>(
    model: &Model,
    data: &Dataset,
    visits: &[Vec<f32>],
) -> (Vec<Vec<LogSum>>, u64) {
    let rows = model.probabilities.as_chunks::<W>().0;
    let mut changes: Vec<_> = model.sizes.iter().map(|n| vec![LogSum::ZERO; n * n]).collect();
    let (mut trace, mut work) = (Vec::new(), 0);
    for steps in data.episodes.iter().map(|episode| &data.steps[episode.clone()]) {
        work += measure_work(W, steps.len(), run_forward::<W>(model, steps, false, &mut trace));
        let mut backward = [1.0; W];
        for (&edge, Filtered { belief, scale, .. }) in steps.iter().zip(&trace).rev() {
            let context = data.edges[edge as usize].from;
            let (size, start) = (model.sizes[context], model.row_offsets[edge as usize] as usize);
            let scaled = backward.map(|value| value * scale);
            let mut relevant = 0u32;
            for (state, row) in rows[start..start + size].iter().enumerate() {
                backward[state] = sum_lanes::<W>(&std::array::from_fn(|i| row[i] * scaled[i]));
                relevant |= u32::from(belief[state] * backward[state].max(1.0) > 1e-3) << state;
            }
            let (visits, changes) = (&visits[context], &mut changes[context]);
            for_each_bit(relevant, |i| {
                // A pair of two relevant states is handled with its larger index as `i`.
                let others = (u32::MAX >> (32 - size)) & !(relevant >> i << i);
                work += u64::from(others.count_ones());
                for_each_bit(others, |j| {
                    let separate = belief[i] * backward[i] + belief[j] * backward[j];
                    let mean = (visits[i] * backward[i] + visits[j] * backward[j])
                        / (visits[i] + visits[j] + f32::MIN_POSITIVE);
                    let ratio = 1.0 - separate + (belief[i] + belief[j]) * mean;
                    changes[i.max(j) * size + i.min(j)].add_log(ratio.clamp(1e-6, 1e6));
                });
            });
        }
    }
    (changes, work)
}
