//! Converts between a model and its packet.

use super::dataset::{Dataset, END, Edge, FIRST_OBSERVED, START};
use super::model::Model;
use super::shared::SharedDataset;
use rungs_features::find_reward_level;
use rungs_packet::extend::{ACTION_COLUMN, REWARD_COLUMN};
use rungs_packet::extension::{
    BeliefModel, Context, Definition, Feature, StateExtension, Transition,
};
use rustc_hash::FxHashMap;

/// Returns the extension of `data`, with `model` and one feature per hidden state.
pub(super) fn export_model(model: &Model, data: &Dataset) -> StateExtension {
    let edges = data.edges.iter().enumerate();
    let blocks = edges.map(|(index, edge)| (*edge, collect_counts(model, data, index, 1.0)));
    build_extension(data, &model.sizes, blocks)
}

/// Returns the extension of `plain` in which every context has the states of `model`, a model of
/// `shared`, and a part of its counts in proportion to the context's visits.
pub(super) fn export_shared_model(
    model: &Model,
    shared: &SharedDataset,
    plain: &Dataset,
) -> StateExtension {
    let mut fractions = vec![0.0; plain.contexts.len()];
    let step_weight = 1.0 / plain.steps.len() as f64;
    plain.steps.iter().for_each(|&edge| fractions[plain.edges[edge as usize].to] += step_weight);
    fractions[START] = 1.0;
    let contexts = fractions.iter().enumerate().filter(|&(context, _)| context != END);
    let blocks = contexts.flat_map(|(from, &fraction)| {
        let edges = shared.data.edges.iter().zip(&shared.targets).enumerate();
        edges.filter(move |(_, (edge, _))| edge.from == from.min(FIRST_OBSERVED)).map(
            move |(index, (edge, &to))| {
                (Edge { from, to, ..*edge }, collect_counts(model, &shared.data, index, fraction))
            },
        )
    });
    build_extension(plain, &vec![model.sizes[FIRST_OBSERVED]; plain.contexts.len()], blocks)
}

fn collect_counts(model: &Model, data: &Dataset, edge: usize, scale: f64) -> Vec<f64> {
    let rows = (0..model.sizes[data.edges[edge].from]).map(|s| model.get_counts(data, edge, s));
    // Four decimals keep the packet short, and remove the smoothing's traces.
    rows.flatten().map(|&count| (f64::from(count) * scale * 1e4).round() / 1e4).collect()
}

fn build_extension(
    data: &Dataset,
    sizes: &[usize],
    blocks: impl Iterator<Item = (Edge, Vec<f64>)>,
) -> StateExtension {
    let mut contexts: Vec<Context> = (data.contexts.iter().zip(sizes).skip(FIRST_OBSERVED))
        .map(|(values, &size)| Context { values: values.clone(), start: vec![0.0; size] })
        .collect();
    let mut transitions = Vec::new();
    for (edge, counts) in blocks {
        if edge.from == START {
            contexts[edge.to - FIRST_OBSERVED].start = counts;
        } else {
            let from = (edge.from - FIRST_OBSERVED) as u32;
            let to = (edge.to != END).then(|| (edge.to - FIRST_OBSERVED) as u32);
            let (action, reward) = (edge.action, edge.mean_reward);
            transitions.push(Transition { from, action, reward, to, counts });
        }
    }
    let StateExtension { inputs, mut features, .. } = data.extension.clone();
    let observation_names = inputs[..inputs.len() - 2].iter().map(|input| &input.name);
    let columns: Vec<String> =
        observation_names.chain(features.iter().map(|feature| &feature.name)).cloned().collect();
    let max_size = sizes.iter().copied().max().filter(|&size| size > 1).unwrap_or(0);
    features.extend((0..max_size as u32).map(|state| {
        let mut name = format!("belief_{state}");
        while columns.contains(&name) {
            name.push('_');
        }
        Feature { name, predictive: true, definition: Definition::Belief { state } }
    }));
    let model = BeliefModel {
        columns,
        action: ACTION_COLUMN.into(),
        reward: REWARD_COLUMN.into(),
        reward_boundaries: data.reward_boundaries.clone(),
        contexts,
        transitions,
    };
    StateExtension { inputs, features, model: Some(model), log: None }
}

/// Returns `previous` as a model of `data`, whose contexts have the same columns. A new context
/// gets one hidden state, and a new edge no counts.
pub(super) fn import_model(previous: &BeliefModel, data: &Dataset, max_states: usize) -> Model {
    let to_key = |values: &[f64]| values.iter().map(|value| value.to_bits()).collect::<Vec<_>>();
    let indices: FxHashMap<_, u32> =
        previous.contexts.iter().map(|context| to_key(&context.values)).zip(0..).collect();
    let find_context = |values: &Vec<f64>| {
        let index = indices.get(&to_key(values)).copied();
        index.filter(|_| previous.count_states(index) <= max_states)
    };
    let matches: Vec<Option<u32>> = data.contexts.iter().map(find_context).collect();
    let find_level = |reward| find_reward_level(&previous.reward_boundaries, reward);
    let counts: FxHashMap<_, &[f64]> = (previous.transitions.iter())
        .map(|t| ((t.from, t.action, find_level(t.reward), t.to), &t.counts[..]))
        .collect();
    let mut model = Model::new(data, matches.iter().map(|&i| previous.count_states(i)).collect());
    for (index, edge) in data.edges.iter().enumerate() {
        let block = match (matches[edge.from], matches[edge.to]) {
            (_, Some(to)) if edge.from == START => Some(&previous.contexts[to as usize].start[..]),
            (Some(from), to) if to.is_some() || edge.to == END => {
                counts.get(&(from, edge.action, find_level(edge.mean_reward), to)).copied()
            }
            _ => None,
        };
        for (state, row) in block.unwrap_or_default().chunks(model.sizes[edge.to]).enumerate() {
            let start = model.locate_row(index, state);
            model.counts[start..].iter_mut().zip(row).for_each(|(count, &old)| *count = old as f32);
        }
    }
    model.normalize_counts(data);
    model
}
