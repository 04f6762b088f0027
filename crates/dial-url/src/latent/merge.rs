//! Merges of hidden states whose distinction does not repay its parameters.

use super::dataset::Dataset;
use super::inference::estimate_merge_changes;
use super::model::Model;

/// A pair of states of one context.
#[derive(Debug, Clone, Copy)]
pub(super) struct Merge {
    context: usize,
    states: [usize; 2],
    /// The estimated loss of log-likelihood, divided by the description length that is saved.
    pub loss_ratio: f64,
}

/// Returns disjoint pairs whose `loss_ratio` is below `max_ratio`, best first, and the work spent.
pub(super) fn find_merges(model: &Model, data: &Dataset, max_ratio: f64) -> (Vec<Merge>, u64) {
    let (changes, work) = estimate_merge_changes(model, data, &model.count_visits(data));
    let mut merges = Vec::new();
    for (context, costs) in model.compute_state_costs(data).iter().enumerate() {
        let size = costs.len();
        for (i, j) in (0..size).flat_map(|i| (0..i).map(move |j| (i, j))) {
            // The state's incoming transitions save at least one more parameter.
            let saving = costs[i].min(costs[j]).max(0.0) + 2.0;
            let loss_ratio = -changes[context][i * size + j].to_sum() / saving;
            if loss_ratio < max_ratio {
                merges.push(Merge { context, states: [j, i], loss_ratio });
            }
        }
    }
    merges.sort_by(|a, b| a.loss_ratio.total_cmp(&b.loss_ratio));
    let mut used = vec![0u32; model.sizes.len()];
    merges.retain(|&Merge { context, states: [i, j], .. }| {
        let mask = 1 << i | 1 << j;
        let is_free = used[context] & mask == 0;
        used[context] |= if is_free { mask } else { 0 };
        is_free
    });
    (merges, work)
}

/// Returns `model` with the counts of each of the disjoint pairs in `merges` added together.
pub(super) fn merge_states(model: &Model, data: &Dataset, merges: &[Merge]) -> Model {
    let mut targets: Vec<Vec<usize>> = model.sizes.iter().map(|&n| (0..n).collect()).collect();
    for &Merge { context, states: [kept, removed], .. } in merges {
        targets[context][removed] = kept;
    }
    let renumber = |targets: &mut Vec<usize>| {
        let mut size = 0;
        for state in 0..targets.len() {
            let is_kept = targets[state] == state;
            targets[state] = if is_kept { size } else { targets[targets[state]] };
            size += usize::from(is_kept);
        }
        size
    };
    let mut merged = Model::new(data, targets.iter_mut().map(renumber).collect());
    for (index, edge) in data.edges.iter().enumerate() {
        for (state, &target) in targets[edge.from].iter().enumerate() {
            let start = merged.locate_row(index, target);
            for (count, next) in model.get_counts(data, index, state).iter().zip(&targets[edge.to])
            {
                merged.counts[start + next] += count;
            }
        }
    }
    merged.normalize_counts(data);
    merged
}
