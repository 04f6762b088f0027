//! A learned model as a sparse decision process over its hidden states.

use crate::Dynamics;
use crate::filter::to_key;
use rungs_packet::extension::StateExtension;
use rustc_hash::FxHashMap;

/// A transition with a smaller probability is dropped, and the others are rescaled.
const MIN_PROBABILITY: f64 = 1e-4;
/// Value iteration stops when no value changes by more than this fraction of the largest one.
const TOLERANCE: f64 = 1e-5;
const MAX_SWEEP_COUNT: usize = 2000;
/// A context with more visits than this and no outgoing step is one where the environment truncates.
const MIN_FINAL_VISITS: f64 = 1.5;

/// One action that was observed in a hidden state's context.
#[derive(Debug, Clone)]
pub struct Choice {
    /// The index of the action.
    pub action: u32,
    /// The expected reward.
    pub reward: f64,
    /// The next states with their probabilities, which sum to less than 1 if it can terminate.
    pub successors: Vec<(usize, f64)>,
}

impl Choice {
    /// Returns the expectation of the next state's entry of `values`, which is 0 on termination.
    pub fn compute_expectation(&self, values: &[f64]) -> f64 {
        self.successors.iter().map(|&(state, probability)| probability * values[state]).sum()
    }
}

/// The choices of each hidden state.
#[derive(Debug, Clone)]
pub struct StateGraph {
    /// The choices by state; none for a state whose context was never left.
    pub choices: Vec<Vec<Choice>>,
    /// The context of each state.
    pub contexts: Vec<u32>,
    /// The probability that an episode starts in each state.
    pub start: Vec<f64>,
    /// The mean reward of the observed steps.
    pub mean_reward: f64,
    /// The fraction of the observed steps that ended their episode.
    end_rate: f64,
    /// Whether every episode ends in each state, without terminating.
    is_final: Vec<bool>,
}

impl StateGraph {
    /// Builds the graph of `dynamics`.
    pub fn new(dynamics: &Dynamics) -> Self {
        let (mut choices, mut contexts) = (vec![Vec::new(); dynamics.state_count()], Vec::new());
        let (mut total_reward, mut step_count) = (0.0, f64::MIN_POSITIVE);
        for context in 0..dynamics.context_count() {
            for (row, state) in dynamics.get_states(context).enumerate() {
                contexts.push(context);
                let actions = 0..dynamics.action_count() as u32;
                choices[state]
                    .extend(actions.filter_map(|a| build_choice(dynamics, context, row, a)));
                for choice in &choices[state] {
                    let count = dynamics.get_action_counts(state)[choice.action as usize];
                    total_reward += count * choice.reward;
                    step_count += count;
                }
            }
        }
        let mut is_final = vec![false; choices.len()];
        let mut end_count = 0.0;
        for context in 0..dynamics.context_count() {
            let states = dynamics.get_states(context);
            let visit_count: f64 = dynamics.visit_counts()[states.clone()].iter().sum();
            if choices[states.start].is_empty() && visit_count > MIN_FINAL_VISITS {
                is_final[states].fill(true);
                end_count += visit_count;
            }
        }
        let end_rate = ((end_count + dynamics.termination_count()) / step_count).min(1.0);
        let episode_count = dynamics.start_counts().iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let start = dynamics.start_counts().iter().map(|count| count / episode_count).collect();
        Self {
            choices,
            contexts,
            start,
            mean_reward: total_reward / step_count,
            end_rate,
            is_final,
        }
    }

    /// Returns the assumed return of an action that was never tried in `state`: that of average
    /// steps until an average end of the episode, or 0 if every episode ends in `state`.
    pub fn compute_default_value(&self, state: usize, discount: f64) -> f64 {
        let reward = if self.is_final[state] { 0.0 } else { self.mean_reward };
        reward / (1.0 - discount * (1.0 - self.end_rate))
    }

    /// Repeatedly sets each state's entry of `values` to `update(state, values)`, until convergence.
    pub fn iterate_values(&self, values: &mut [f64], mut update: impl FnMut(usize, &[f64]) -> f64) {
        for _ in 0..MAX_SWEEP_COUNT {
            let (mut max_change, mut max_value) = (0.0f64, 0.0f64);
            for state in (0..values.len()).rev() {
                let value = update(state, values);
                max_change = max_change.max((value - values[state]).abs());
                max_value = max_value.max(value.abs());
                values[state] = value;
            }
            if max_change <= TOLERANCE * max_value {
                break;
            }
        }
    }

    /// Returns the optimal discounted return from each state, if the hidden state were observed.
    pub fn compute_optimal_values(&self, discount: f64) -> Vec<f64> {
        let compute_default = |state| self.compute_default_value(state, discount);
        let mut values: Vec<_> = (0..self.choices.len()).map(compute_default).collect();
        self.iterate_values(&mut values, |state, values| {
            let choices = self.choices[state].iter();
            let action_values =
                choices.map(|c| c.reward + discount * c.compute_expectation(values));
            action_values.reduce(f64::max).unwrap_or(values[state])
        });
        values
    }

    /// Returns the first optimal action of each state, given the optimal `values`.
    pub fn find_best_actions(&self, values: &[f64], discount: f64) -> Vec<Option<u32>> {
        let find_action = |choices: &Vec<Choice>| {
            let scored = choices
                .iter()
                .map(|c| (c.action, c.reward + discount * c.compute_expectation(values)));
            scored.reduce(|best, other| if other.1 > best.1 { other } else { best }).map(|b| b.0)
        };
        self.choices.iter().map(find_action).collect()
    }
}

fn build_choice(dynamics: &Dynamics, context: u32, row: usize, action: u32) -> Option<Choice> {
    let blocks = dynamics.get_blocks(context, action);
    let (mut reward, mut successors) = (0.0, Vec::new());
    for block in blocks {
        let probabilities = &block.probabilities[row * block.width..][..block.width];
        reward += block.reward * probabilities.iter().sum::<f64>();
        let states = block.to.map_or(0..0, |to| dynamics.get_states(to));
        successors.extend(states.zip(probabilities.iter().copied()));
    }
    successors.sort_by_key(|successor| successor.0);
    successors.dedup_by(|next, kept| {
        kept.1 += if next.0 == kept.0 { next.1 } else { 0.0 };
        next.0 == kept.0
    });
    let sum_probabilities =
        |successors: &[(usize, f64)]| successors.iter().map(|s| s.1).sum::<f64>();
    let total = sum_probabilities(&successors);
    let min_probability = MIN_PROBABILITY.min(0.1 / successors.len() as f64);
    successors.retain(|successor| successor.1 >= min_probability);
    let scale = total / sum_probabilities(&successors);
    successors.iter_mut().for_each(|successor| successor.1 *= scale);
    (!blocks.is_empty()).then_some(Choice { action, reward, successors })
}

/// Returns the index of each context's observation, numbered in order of first occurrence, for an
/// extension that has a model of an environment.
pub fn group_contexts(extension: &StateExtension) -> Vec<usize> {
    let width = extension.inputs.len().saturating_sub(2);
    let mut indices = FxHashMap::default();
    let contexts = extension.model.iter().flat_map(|model| &model.contexts);
    let find_index = |context: &rungs_packet::extension::Context| {
        let key: Vec<u64> = context.values.iter().take(width).copied().map(to_key).collect();
        let next_index = indices.len();
        *indices.entry(key).or_insert(next_index)
    };
    contexts.map(find_index).collect()
}
