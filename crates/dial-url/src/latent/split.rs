//! Proposals that double the hidden states.

use super::cue::find_cue;
use super::dataset::{Dataset, FIRST_OBSERVED};
use super::model::Model;
use rand::RngExt;
use rungs_stats::Stream;

/// A state with fewer expected visits is not split.
const MIN_VISITS: f32 = 4.0;
/// The initial probability that a step changes a persistent bit.
const SWITCH_PROBABILITY: f32 = 0.01;
/// The largest initial relative difference of an edge's probability from its original one.
const MAX_TILT: f32 = 0.8;

/// The initial relation between the two copies of each state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum SplitKind {
    /// The copies are the values of a bit that rarely changes, which can learn a long dependence.
    Persistent,
    /// The same, but an unusual reward draws the bit again, as at the end of a trial.
    PerTrial,
    /// Each transition leads mostly to a random copy, which can learn a short dependence.
    Transient,
}

/// Returns `model` with two copies of each state, as far as `max_states` per context allows.
pub(super) fn split_states(
    model: &Model,
    data: &Dataset,
    kind: SplitKind,
    max_states: usize,
    stream: &mut Stream,
) -> Model {
    // The original state of each new state, and its bit if that state is split.
    let mut sources: Vec<Vec<(usize, Option<bool>)>> = Vec::new();
    for (context, visits) in model.count_visits(data).iter().enumerate() {
        let mut order: Vec<usize> = (0..visits.len()).collect();
        order.sort_by(|&a, &b| visits[b].total_cmp(&visits[a]));
        let mut states = Vec::new();
        for (rank, &state) in order.iter().enumerate() {
            let has_capacity = context >= FIRST_OBSERVED && visits.len() + rank < max_states;
            if has_capacity && visits[state] >= MIN_VISITS {
                states.extend([(state, Some(false)), (state, Some(true))]);
            } else {
                states.push((state, None));
            }
        }
        sources.push(states);
    }
    let mut switch_probabilities = vec![SWITCH_PROBABILITY; data.edges.len()];
    if kind == SplitKind::PerTrial {
        let edges = switch_probabilities.iter_mut().zip(data.find_rewarded_edges());
        edges.filter(|edge| edge.1).for_each(|edge| *edge.0 = 0.5);
    }
    // How much more probable each edge is if the bit is set, in every state of its context.
    let tilts: Vec<f32> = match kind {
        SplitKind::Transient => data.edges.iter().map(|_| stream.random_range(-0.3..0.3)).collect(),
        _ => find_cue(model, data, &switch_probabilities, stream),
    };
    let mut split = Model::new(data, sources.iter().map(Vec::len).collect());
    for (index, edge) in data.edges.iter().enumerate() {
        let (tilt, switch_probability) = (MAX_TILT * tilts[index], switch_probabilities[index]);
        for (state, &(source, bit)) in sources[edge.from].iter().enumerate() {
            let (counts, start) =
                (model.get_counts(data, index, source), split.locate_row(index, state));
            let weight = bit.map_or(1.0, |bit| 0.5 + if bit { 0.5 * tilt } else { -0.5 * tilt });
            let true_fraction = match (kind, bit) {
                (SplitKind::Transient, _) => stream.random_range(0.05..0.95),
                (_, Some(true)) => 1.0 - switch_probability,
                (_, Some(false)) => switch_probability,
                (_, None) => 0.5 + 0.5 * tilt,
            };
            for (count, &(target, target_bit)) in
                split.counts[start..].iter_mut().zip(&sources[edge.to])
            {
                let fraction = target_bit
                    .map_or(1.0, |bit| if bit { true_fraction } else { 1.0 - true_fraction });
                *count = counts[target] * weight * fraction * stream.random_range(0.9..1.1);
            }
        }
    }
    split.normalize_counts(data);
    split
}
