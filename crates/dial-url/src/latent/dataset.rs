//! Episodes as sequences of edges between contexts.

use rungs_features::{IndexedTracker, find_reward_level};
use rungs_packet::extend::Rollouts;
use rungs_packet::extension::StateExtension;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The context before the first observation of every episode.
pub(super) const START: usize = 0;
/// The context after a termination.
pub(super) const END: usize = 1;
/// The index of the first context that consists of observed values.
pub(super) const FIRST_OBSERVED: usize = 2;

/// Up to this many distinct rewards, each one is a level of its own.
const MAX_EXACT_LEVELS: usize = 24;
/// Other rewards are split into this many quantiles, and also into this many equal intervals.
const REWARD_BIN_COUNT: usize = 4;

/// The steps that share a context, an action, a reward level and a next context.
#[derive(Debug, Clone, Copy)]
pub(super) struct Edge {
    pub from: usize,
    pub action: u32,
    pub level: u32,
    pub to: usize,
    pub mean_reward: f64,
    /// The fraction of the steps with this `from` and `action` that took this edge.
    pub frequency: f32,
    /// The index of the first edge that differs from this one only in the next feature values.
    pub outcome: usize,
    /// The index of the edge's group.
    pub group: usize,
}

/// The encoded episodes.
pub(super) struct Dataset {
    /// The extension whose features are part of each context. It has no model.
    pub extension: StateExtension,
    pub reward_boundaries: Vec<f64>,
    /// The values of each context; empty for [`START`] and [`END`].
    pub contexts: Vec<Vec<f64>>,
    /// The edges, in ascending order of `from` and then `action`.
    pub edges: Vec<Edge>,
    /// The ranges of `edges` that share `from` and `action`.
    pub groups: Vec<Range<usize>>,
    /// The edge of each step. Each episode begins with an edge from [`START`].
    pub steps: Vec<u32>,
    /// The range of `steps` of each episode.
    pub episodes: Vec<Range<usize>>,
}

/// Returns the boundaries between the reward levels of `log`.
pub(super) fn find_reward_boundaries(log: &Rollouts) -> Vec<f64> {
    let mut rewards: Vec<f64> = log.episodes.iter().flat_map(|e| &e.rewards).copied().collect();
    rewards.sort_unstable_by(f64::total_cmp);
    let mut distinct = rewards.clone();
    // Rewards that differ only by rounding are one level.
    distinct.dedup_by(|next, previous| *next - *previous <= 1e-6 * next.abs());
    let mut boundaries: Vec<f64> =
        distinct.windows(2).map(|pair| f64::midpoint(pair[0], pair[1])).collect();
    if distinct.len() > MAX_EXACT_LEVELS {
        let (min, max) = (rewards[0], rewards[rewards.len() - 1]);
        let targets = (1..REWARD_BIN_COUNT).flat_map(|bin| {
            let fraction = bin as f64 / REWARD_BIN_COUNT as f64;
            [rewards[bin * rewards.len() / REWARD_BIN_COUNT], min + fraction * (max - min)]
        });
        let find_boundary = |target| {
            boundaries[boundaries.partition_point(|&b| b < target).min(boundaries.len() - 1)]
        };
        boundaries = targets.map(find_boundary).collect();
        boundaries.sort_unstable_by(f64::total_cmp);
        boundaries.dedup();
    }
    boundaries
}

/// The context, action, reward level and next context of an edge.
pub(super) type EdgeKey = (usize, u32, u32, usize);

/// Returns the edges and their groups. `tallies` has the key, the number of steps and the total
/// reward of each edge, in ascending order of the keys. Each edge is an outcome of its own.
pub(super) fn build_edges(
    tallies: impl Iterator<Item = (EdgeKey, f64, f64)>,
) -> (Vec<Edge>, Vec<Range<usize>>) {
    let tallies: Vec<_> = tallies.collect();
    let (mut edges, mut groups) = (Vec::new(), Vec::new());
    for members in tallies.chunk_by(|(a, ..), (b, ..)| (a.0, a.1) == (b.0, b.1)) {
        let (first_edge, group) = (edges.len(), groups.len());
        let total: f64 = members.iter().map(|(_, count, _)| count).sum();
        for &((from, action, level, to), count, reward) in members {
            let (mean_reward, frequency) = (reward / count, (count / total) as f32);
            let outcome = edges.len();
            edges.push(Edge { from, action, level, to, mean_reward, frequency, outcome, group });
        }
        groups.push(first_edge..edges.len());
    }
    (edges, groups)
}

impl Dataset {
    /// Encodes `log`, with the features of `extension` as part of each context.
    pub(super) fn new(
        log: &Rollouts,
        extension: StateExtension,
        reward_boundaries: Vec<f64>,
    ) -> Result<Self, rungs_features::Error> {
        let mut tracker = IndexedTracker::new(&extension)?;
        let width = extension.inputs.len() - 2;
        let mut contexts = vec![Vec::new(); FIRST_OBSERVED];
        let (mut context_indices, mut key) = (FxHashMap::<Vec<u64>, usize>::default(), Vec::new());
        let mut find_context = |(observation, features): (&[f64], &[f64])| {
            key.clear();
            key.extend(observation.iter().chain(features).map(|value| (value + 0.0).to_bits()));
            context_indices.get(&key).copied().unwrap_or_else(|| {
                contexts.push([observation, features].concat());
                context_indices.insert(key.clone(), contexts.len() - 1);
                contexts.len() - 1
            })
        };
        // Each value is the edge's provisional index, its count and its total reward.
        let mut tallies = FxHashMap::<EdgeKey, (u32, f64, f64)>::default();
        let (mut steps, mut episodes) = (Vec::new(), Vec::new());
        for episode in &log.episodes {
            let first_step = steps.len();
            let mut add_step = |key, reward| {
                let next_index = tallies.len() as u32;
                let tally = tallies.entry(key).or_insert((next_index, 0.0, 0.0));
                *tally = (tally.0, tally.1 + 1.0, tally.2 + reward);
                steps.push(tally.0);
            };
            let mut from = find_context(tracker.reset(&episode.observations[..width]));
            add_step((START, 0, 0, from), 0.0);
            let observations = episode.observations[width..].chunks_exact(width);
            for (index, observation) in observations.enumerate() {
                let (action, reward) = (episode.actions[index], episode.rewards[index]);
                let to = if episode.terminated && index + 1 == episode.actions.len() {
                    END
                } else {
                    find_context(tracker.step(action, reward, observation))
                };
                add_step((from, action, find_reward_level(&reward_boundaries, reward), to), reward);
                from = to;
            }
            episodes.push(first_step..steps.len());
        }

        let mut tallies: Vec<_> = tallies.into_iter().collect();
        tallies.sort_unstable_by_key(|tally| tally.0);
        let mut sorted_indices = vec![0; tallies.len()];
        for (sorted_index, (_, (index, ..))) in (0..).zip(&tallies) {
            sorted_indices[*index as usize] = sorted_index;
        }
        let (mut edges, groups) =
            build_edges(tallies.into_iter().map(|(key, (_, count, reward))| (key, count, reward)));
        for group in &groups {
            let mut outcomes = FxHashMap::default();
            for edge in &mut edges[group.clone()] {
                let observation = contexts[edge.to].iter().take(width).map(|value| value.to_bits());
                let key = (edge.level, observation.collect::<Vec<_>>());
                edge.outcome = *outcomes.entry(key).or_insert(edge.outcome);
            }
        }
        steps.iter_mut().for_each(|step| *step = sorted_indices[*step as usize]);
        Ok(Self { extension, reward_boundaries, contexts, edges, groups, steps, episodes })
    }

    /// Returns whether each edge's reward level differs from the most frequent one.
    pub(super) fn find_rewarded_edges(&self) -> Vec<bool> {
        let mut counts = vec![0; self.reward_boundaries.len() + 1];
        self.steps.iter().for_each(|&edge| counts[self.edges[edge as usize].level as usize] += 1);
        let modal_level = (0..).zip(counts).max_by_key(|level| level.1).map_or(0, |level| level.0);
        self.edges.iter().map(|edge| edge.from != START && edge.level != modal_level).collect()
    }
}
