//! The probabilities of a learned model.

use rungs_packet::extension::{BeliefModel, StateExtension};
use std::ops::Range;

/// The pseudo-count with which a hidden state's transitions shrink towards those of its context.
/// It defines the transitions of a state in which an action was never observed.
const SHRINKAGE_COUNT: f64 = 0.02;
/// The maximum number of pairs of a state and an action, each of which takes memory.
const MAX_PAIR_COUNT: usize = 20_000_000;

/// Returns the level of `reward`: the number of `boundaries` that it is not below.
pub fn find_reward_level(boundaries: &[f64], reward: f64) -> u32 {
    boundaries.partition_point(|&boundary| boundary <= reward) as u32
}

/// The probabilities of one outcome of one action in one context.
#[derive(Debug, Clone)]
pub struct Block {
    /// The reward level.
    pub level: u32,
    /// The mean reward.
    pub reward: f64,
    /// The next context; `None` if the episode terminates.
    pub to: Option<u32>,
    /// The number of hidden states of `to`; 1 if the episode terminates.
    pub width: usize,
    /// The probability of this outcome and each next hidden state, in one row per hidden state.
    pub probabilities: Vec<f64>,
}

impl Block {
    /// Sets `next` to the joint probability of this outcome and each next hidden state, given
    /// `belief`. Returns their sum, which is the probability of the outcome.
    pub fn propagate_belief(&self, belief: &[f64], next: &mut Vec<f64>) -> f64 {
        next.clear();
        next.resize(self.width, 0.0);
        for (row, &weight) in self.probabilities.chunks_exact(self.width).zip(belief) {
            next.iter_mut().zip(row).for_each(|(sum, probability)| *sum += weight * probability);
        }
        next.iter().sum()
    }
}

/// A [`BeliefModel`] with its counts normalised. States are numbered through all contexts in order.
#[derive(Debug, Clone)]
pub struct Dynamics {
    action_count: usize,
    state_offsets: Vec<usize>,
    /// The blocks in the order of the model's transitions.
    blocks: Vec<Block>,
    /// The context and action of each block.
    keys: Vec<(u32, u32)>,
    /// The index of each context's first block, followed by the number of blocks.
    block_offsets: Vec<usize>,
    start_counts: Vec<f64>,
    visit_counts: Vec<f64>,
    action_counts: Vec<f64>,
    termination_count: f64,
}

impl Dynamics {
    /// Normalises the model of `extension`, for an environment with `action_count` actions.
    ///
    /// # Errors
    /// With the cause, if the model is missing or invalid.
    pub fn from_extension(extension: &StateExtension, action_count: usize) -> Result<Self, String> {
        let model = extension.model.as_ref().ok_or("the extension must have a `model`")?;
        Self::new(model, action_count)
    }

    pub(crate) fn new(model: &BeliefModel, action_count: usize) -> Result<Self, String> {
        model.check_dimensions(action_count)?;
        let state_count: usize = model.contexts.iter().map(|context| context.start.len()).sum();
        if state_count.saturating_mul(action_count) > MAX_PAIR_COUNT {
            return Err(format!(
                "the model has {state_count} states and {action_count} actions; the limit of their \
                 product is {MAX_PAIR_COUNT}"
            ));
        }
        Ok(Self::normalize_counts(model, action_count))
    }

    fn normalize_counts(model: &BeliefModel, action_count: usize) -> Self {
        let mut state_offsets = vec![0];
        let mut start_counts = Vec::new();
        for context in &model.contexts {
            start_counts.extend(&context.start);
            state_offsets.push(start_counts.len());
        }
        let mut visit_counts = start_counts.clone();
        let mut action_counts = vec![0.0; start_counts.len() * action_count];
        let mut blocks = Vec::with_capacity(model.transitions.len());
        let groups = model.transitions.chunk_by(|a, b| (a.from, a.action) == (b.from, b.action));
        for group in groups {
            let mut totals = vec![0.0; model.count_states(Some(group[0].from))];
            for transition in group {
                let rows = transition.counts.chunks_exact(model.count_states(transition.to));
                totals.iter_mut().zip(rows).for_each(|(sum, row)| *sum += row.iter().sum::<f64>());
            }
            for (state, &total) in (state_offsets[group[0].from as usize]..).zip(&totals) {
                action_counts[state * action_count + group[0].action as usize] = total;
            }
            let shrinkage = SHRINKAGE_COUNT / totals.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            for transition in group {
                let width = model.count_states(transition.to);
                let mut pooled = vec![0.0; width];
                for row in transition.counts.chunks_exact(width) {
                    pooled.iter_mut().zip(row).for_each(|(sum, count)| *sum += count);
                }
                if let Some(to) = transition.to {
                    let counts = visit_counts[state_offsets[to as usize]..].iter_mut();
                    counts.zip(&pooled).for_each(|(sum, count)| *sum += count);
                }
                let rows = transition.counts.chunks_exact(width).zip(&totals);
                let probabilities = rows.flat_map(|(row, total)| {
                    row.iter().zip(&pooled).map(move |(count, pooled)| {
                        (count + shrinkage * pooled) / (total + SHRINKAGE_COUNT)
                    })
                });
                blocks.push(Block {
                    level: find_reward_level(&model.reward_boundaries, transition.reward),
                    reward: transition.reward,
                    to: transition.to,
                    width,
                    probabilities: probabilities.collect(),
                });
            }
        }
        let keys: Vec<_> = model.transitions.iter().map(|t| (t.from, t.action)).collect();
        let block_offsets = (0..=model.contexts.len() as u32)
            .map(|context| keys.partition_point(|key| key.0 < context))
            .collect();
        let terminations = model.transitions.iter().filter(|transition| transition.to.is_none());
        Self {
            action_count,
            state_offsets,
            blocks,
            keys,
            block_offsets,
            start_counts,
            visit_counts,
            action_counts,
            termination_count: terminations.flat_map(|transition| &transition.counts).sum(),
        }
    }

    /// The number of actions.
    pub fn action_count(&self) -> usize {
        self.action_count
    }

    /// The number of contexts.
    pub fn context_count(&self) -> u32 {
        self.state_offsets.len() as u32 - 1
    }

    /// The total number of hidden states.
    pub fn state_count(&self) -> usize {
        self.start_counts.len()
    }

    /// Returns the indices of the hidden states of `context`.
    pub fn get_states(&self, context: u32) -> Range<usize> {
        self.state_offsets[context as usize]..self.state_offsets[context as usize + 1]
    }

    /// Returns the outcomes of `action` in `context`; none if it was never observed there.
    pub fn get_blocks(&self, context: u32, action: u32) -> &[Block] {
        let range = self.block_offsets[context as usize]..self.block_offsets[context as usize + 1];
        let keys = &self.keys[range.clone()];
        let [start, end] = [action, action + 1].map(|bound| keys.partition_point(|k| k.1 < bound));
        &self.blocks[range][start..end]
    }

    /// The expected number of episodes that started in each hidden state.
    pub fn start_counts(&self) -> &[f64] {
        &self.start_counts
    }

    /// Returns the expected number of times that each action was executed in `state`.
    pub fn get_action_counts(&self, state: usize) -> &[f64] {
        &self.action_counts[state * self.action_count..][..self.action_count]
    }

    /// The number of steps that terminated their episode.
    pub(crate) fn termination_count(&self) -> f64 {
        self.termination_count
    }

    /// The expected number of visits to each hidden state.
    pub fn visit_counts(&self) -> &[f64] {
        &self.visit_counts
    }
}
