//! Models whose hidden states are shared by all observations.
//!
//! Where an observation is a noisy sign of the state, separate states for each observation repeat
//! the same parameters. An ordinary hidden Markov model is the same search on a dataset with one
//! context, whose edges differ in the observation that they emit.

use super::dataset::{Dataset, Edge, FIRST_OBSERVED, build_edges};
use super::model::Model;
use std::collections::BTreeMap;

/// A dataset with one observed context, derived from a dataset without features.
pub(super) struct SharedDataset {
    pub data: Dataset,
    /// The shared edge of each edge of the original dataset.
    indices: Vec<usize>,
    /// The original context that each shared edge leads to.
    pub targets: Vec<usize>,
}

impl SharedDataset {
    pub(super) fn new(plain: &Dataset) -> Self {
        let to_key =
            |edge: &Edge| (edge.from.min(FIRST_OBSERVED), edge.action, edge.level, edge.to);
        let mut counts = vec![0.0; plain.edges.len()];
        plain.steps.iter().for_each(|&edge| counts[edge as usize] += 1.0);
        let mut tallies = BTreeMap::<_, (f64, f64)>::new();
        for (edge, count) in plain.edges.iter().zip(counts) {
            let tally = tallies.entry(to_key(edge)).or_default();
            *tally = (tally.0 + count, tally.1 + count * edge.mean_reward);
        }
        let tallies: Vec<_> = tallies.into_iter().collect();
        let (mut edges, groups) =
            build_edges(tallies.iter().map(|&(key, (count, reward))| (key, count, reward)));
        edges.iter_mut().for_each(|edge| edge.to = edge.to.min(FIRST_OBSERVED));
        let find_index = |edge| tallies.partition_point(|tally| tally.0 < to_key(edge));
        let indices: Vec<usize> = plain.edges.iter().map(find_index).collect();
        let data = Dataset {
            extension: plain.extension.clone(),
            reward_boundaries: plain.reward_boundaries.clone(),
            contexts: vec![Vec::new(); FIRST_OBSERVED + 1],
            edges,
            groups,
            steps: plain.steps.iter().map(|&edge| indices[edge as usize] as u32).collect(),
            episodes: plain.episodes.clone(),
        };
        Self { data, indices, targets: tallies.iter().map(|tally| tally.0.3).collect() }
    }

    /// Returns the shared model that has the total counts of `model`, a model of `plain`, or `None`
    /// unless all its contexts have the same number of states.
    pub(super) fn pool_model(&self, model: &Model, plain: &Dataset) -> Option<Model> {
        let size = model.sizes[FIRST_OBSERVED];
        if size == 1 || model.sizes[FIRST_OBSERVED..].iter().any(|&other| other != size) {
            return None;
        }
        let mut pooled = Model::new(&self.data, vec![1, 1, size]);
        for (index, edge) in plain.edges.iter().enumerate() {
            for state in 0..model.sizes[edge.from] {
                let start = pooled.locate_row(self.indices[index], state);
                let counts = model.get_counts(plain, index, state);
                pooled.counts[start..]
                    .iter_mut()
                    .zip(counts)
                    .for_each(|(sum, count)| *sum += count);
            }
        }
        pooled.normalize_counts(&self.data);
        Some(pooled)
    }
}
