//! The Bayesian filter of a learned model.

use crate::dynamics::{Dynamics, find_reward_level};
use rungs_packet::extension::BeliefModel;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The current context of an episode, and the belief over its hidden states.
///
/// After a step that the model has never observed, the belief restarts from the frequencies of the
/// new context's states.
#[derive(Debug, Clone)]
pub struct Filter {
    dynamics: Arc<Dynamics>,
    reward_boundaries: Arc<[f64]>,
    context_indices: Arc<FxHashMap<Vec<u64>, u32>>,
    context: Option<u32>,
    belief: Vec<f64>,
    buffer: Vec<f64>,
}

/// Returns the bits that identify `value` in a context. Adding 0 maps -0 to 0.
pub(crate) fn to_key(value: f64) -> u64 {
    (value + 0.0).to_bits()
}

impl Filter {
    pub(crate) fn new(model: &BeliefModel, action_count: usize) -> Result<Self, String> {
        let keys = model.contexts.iter().map(|c| c.values.iter().copied().map(to_key).collect());
        Ok(Self {
            dynamics: Arc::new(Dynamics::new(model, action_count)?),
            reward_boundaries: model.reward_boundaries.as_slice().into(),
            context_indices: Arc::new(keys.zip(0..).collect()),
            context: None,
            belief: Vec::new(),
            buffer: Vec::new(),
        })
    }

    /// The model's probabilities.
    pub fn dynamics(&self) -> &Dynamics {
        &self.dynamics
    }

    /// The index of the current context; `None` if the model does not have it.
    pub fn context(&self) -> Option<u32> {
        self.context
    }

    /// The probability of each hidden state of the current context.
    pub fn belief(&self) -> &[f64] {
        &self.belief
    }

    /// Starts an episode in the context `key`.
    pub(crate) fn start_episode(&mut self, key: &[u64]) {
        self.context = self.context_indices.get(key).copied();
        self.buffer.clear();
        if let Some(context) = self.context {
            self.buffer.extend(&self.dynamics.start_counts()[self.dynamics.get_states(context)]);
        }
        self.normalize_buffer();
    }

    /// Completes a step that led to the context `key`. `action` is `None` if its label is unknown.
    pub(crate) fn update_belief(&mut self, action: Option<u32>, reward: f64, key: &[u64]) {
        let next = self.context_indices.get(key).copied();
        let level = find_reward_level(&self.reward_boundaries, reward);
        self.buffer.clear();
        if let (Some(context), Some(action), Some(_)) = (self.context, action, next) {
            let mut blocks = self.dynamics.get_blocks(context, action).iter();
            if let Some(block) = blocks.find(|block| block.to == next && block.level == level) {
                block.propagate_belief(&self.belief, &mut self.buffer);
            }
        }
        self.context = next;
        self.normalize_buffer();
    }

    /// Sets the belief in proportion to `buffer` or, if that is all 0, to the visit counts.
    fn normalize_buffer(&mut self) {
        self.belief.clear();
        let Some(context) = self.context else { return };
        let mut weights = &self.buffer[..];
        if weights.iter().sum::<f64>() < f64::MIN_POSITIVE {
            weights = &self.dynamics.visit_counts()[self.dynamics.get_states(context)];
        }
        let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        self.belief.extend(weights.iter().map(|weight| weight / total));
    }
}
