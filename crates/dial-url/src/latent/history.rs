//! Proposes history features, and compares or converts them to hidden states.

use super::dataset::Dataset;
use super::model::Model;
use super::prior::compute_log_evidence;
use crate::{Settings, diagnose_episodes};
use rungs_features::compute_closure;
use rungs_packet::dial::{Column, Episodes, Values};
use rungs_packet::extend::{ACTION_COLUMN, REWARD_COLUMN, Rollout, Rollouts, Spaces};
use rungs_packet::extension::{Definition, Feature};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The longest lag that is scanned.
const MAX_LAG: u32 = 256;
/// The longest lag that may be completed with all shorter ones.
const MAX_CLOSED_LAG: u32 = 10;

/// The scan reads at most the latest episodes that have this many steps.
const MAX_SCANNED_STEPS: usize = 100_000;

/// Returns the features with few values that `diagnose` finds predictive in `log`.
pub(super) fn propose_features(log: &Rollouts, spaces: &Spaces) -> Vec<Feature> {
    let mut step_count = 0;
    let first = log.episodes.iter().rposition(|episode| {
        step_count += episode.actions.len();
        step_count >= MAX_SCANNED_STEPS
    });
    let log = &log.episodes[first.unwrap_or(0)..];
    let settings = Settings { lags: MAX_LAG, ..Settings::default() };
    // A log that the rule refuses, such as one with too many columns, has no proposal.
    let repair =
        diagnose_episodes(&to_episodes(log, spaces), &settings).ok().and_then(|d| d.repair);
    let mut features = repair.map_or_default(|repair| repair.extension.features);
    features.retain(|feature| {
        let is_discrete = matches!(
            feature.definition,
            Definition::Lag { .. }
                | Definition::First { .. }
                | Definition::Latch { .. }
                | Definition::StepIndex
                | Definition::RunLength { .. }
                | Definition::Count { .. }
        );
        feature.predictive && is_discrete
    });
    features
}

/// Returns `features` with the shorter lags that determine their next values, or `None` if none is
/// missing or a lag is too long for a table of them all.
pub(super) fn add_shorter_lags(features: &[Feature]) -> Option<Vec<Feature>> {
    let definitions: Vec<_> = features.iter().map(|feature| feature.definition.clone()).collect();
    let mut closed = features.to_vec();
    for (definition, is_predictive) in compute_closure(&definitions) {
        match &definition {
            Definition::Lag { lag, .. } if *lag > MAX_CLOSED_LAG => return None,
            Definition::Lag { column, lag } if !is_predictive => {
                closed.push(Feature {
                    name: format!("{column}_lag_{lag}"),
                    predictive: false,
                    definition,
                });
            }
            _ => {}
        }
    }
    (closed.len() > features.len()).then_some(closed)
}

fn to_episodes(log: &[Rollout], spaces: &Spaces) -> Episodes {
    let build_column = |name: &str, values| Column { name: name.into(), values };
    let width = spaces.observation.len();
    let observation = spaces.observation.iter().enumerate().map(|(index, column)| {
        let codes = log.iter().flat_map(|e| e.observations[index..].iter().step_by(width));
        let (codes, labels) = (codes.copied().collect(), column.labels.clone());
        build_column(&column.name, Values::Discrete { codes, labels })
    });
    let codes = log.iter().flat_map(|e| e.actions.iter().copied().chain([0])).collect();
    let rewards = log.iter().flat_map(|e| e.rewards.iter().copied().chain([0.0]));
    let ends = log.iter().scan(0, |end, episode| {
        *end += episode.actions.len() as u32 + 1;
        Some(*end)
    });
    let actions = Values::Discrete { codes, labels: spaces.actions.clone() };
    Episodes {
        ends: ends.collect(),
        observation: observation.collect(),
        action: vec![build_column(ACTION_COLUMN, actions)],
        reward: vec![build_column(REWARD_COLUMN, Values::Continuous(rewards.collect()))],
        ..Episodes::default()
    }
}

/// Returns the log marginal likelihood of the reward levels of `data`, given its contexts.
pub(super) fn score_rewards(data: &Dataset) -> f64 {
    let mut counts = vec![0.0; data.edges.len()];
    data.steps.iter().for_each(|&edge| counts[edge as usize] += 1.0);
    let base = 1.0 / (data.reward_boundaries.len() + 1) as f64;
    let score_group = |group: &Range<usize>| {
        let tallies: Vec<_> =
            data.edges[group.clone()].iter().zip(&counts[group.clone()]).collect();
        let levels = tallies.chunk_by(|a, b| a.0.level == b.0.level);
        compute_log_evidence(
            &levels.map(|level| (level.iter().map(|t| t.1).sum(), base)).collect::<Vec<_>>(),
        )
    };
    data.groups.iter().map(score_group).sum()
}

/// Returns the log marginal likelihood of the edges of `plain` given the contexts of `extended`,
/// which encodes the same log. It is comparable with the score of a model of `plain`.
pub(super) fn score_features(plain: &Dataset, extended: &Dataset) -> f64 {
    let mut tallies = vec![(0.0, 0.0); extended.edges.len()];
    for (&plain_edge, &edge) in plain.steps.iter().zip(&extended.steps) {
        let tally = &mut tallies[extended.edges[edge as usize].outcome];
        *tally = (tally.0 + 1.0, plain.edges[plain_edge as usize].frequency.into());
    }
    let groups = extended.groups.iter().map(|group| tallies[group.clone()].iter().copied());
    groups
        .map(|entries| {
            compute_log_evidence(&entries.filter(|entry| entry.0 > 0.0).collect::<Vec<_>>())
        })
        .sum()
}

/// Returns the model of `plain` whose hidden states are the contexts of `extended`, or `None` if an
/// observation would have more than `max_states`.
pub(super) fn convert_features(
    plain: &Dataset,
    extended: &Dataset,
    max_states: usize,
) -> Option<Model> {
    let mut sizes = vec![0; plain.contexts.len()];
    let mut states = FxHashMap::default();
    let mut edges = vec![None; extended.edges.len()];
    for (&plain_index, &index) in plain.steps.iter().zip(&extended.steps) {
        let (_, count) = edges[index as usize].get_or_insert_with(|| {
            let (plain_edge, edge) =
                (plain.edges[plain_index as usize], extended.edges[index as usize]);
            let ends = [(plain_edge.from, edge.from), (plain_edge.to, edge.to)];
            let [from, to] = ends.map(|(plain_context, context)| {
                *states.entry(context).or_insert_with(|| {
                    sizes[plain_context] += 1;
                    sizes[plain_context] - 1
                })
            });
            ((plain_index as usize, from, to), 0.0)
        });
        *count += 1.0;
    }
    if sizes.iter().any(|&size| size > max_states) {
        return None;
    }
    let mut model = Model::new(plain, sizes.iter().map(|&size| size.max(1)).collect());
    for ((edge, from, to), count) in edges.into_iter().flatten() {
        let start = model.locate_row(edge, from);
        model.counts[start + to] += count;
    }
    model.normalize_counts(plain);
    Some(model)
}
