//! A model's true dynamics in the form of a learned model. Only an evaluator may use it.

use std::collections::{BTreeMap, BTreeSet};

use rungs_packet::extend::{ACTION_COLUMN, REWARD_COLUMN};
use rungs_packet::extension::{BeliefModel, Context, Transition};

use super::model::{Model, ObservedState};

/// The count that represents a probability of 1. It makes a reader's pseudo-counts negligible.
const TOTAL_COUNT: f64 = 1e9;
/// The maximum number of counts in the result.
const MAX_COUNTS: usize = 2_000_000;

impl Model {
    /// Returns the true dynamics, in which the contexts are the observations and the hidden states
    /// of one are the reachable states that emit it. `observation_values` has the encoded value of
    /// each observation. Returns `None` if the result would exceed two million counts.
    pub fn build_belief_model(&self, observation_values: &[f64]) -> Option<BeliefModel> {
        let states = self.collect_reachable_states()?;
        let observations: Vec<u32> = states.keys().copied().collect();
        let locate_state = |ObservedState { state, observation }| {
            let context = observations.partition_point(|&other| other < observation);
            (context, states[&observation].partition_point(|&other| other < state))
        };
        let mut contexts: Vec<Context> = (states.iter())
            .map(|(&observation, states)| Context {
                values: vec![observation_values[observation as usize]],
                start: vec![0.0; states.len()],
            })
            .collect();
        for (start, probability) in self.start.iter_probabilities() {
            let (context, index) = locate_state(start);
            contexts[context].start[index] += probability * TOTAL_COUNT;
        }

        let (mut blocks, mut total_size) = (BTreeMap::new(), 0);
        for (from, hidden) in states.values().enumerate() {
            for (row, &state) in hidden.iter().enumerate() {
                for action in 0..self.names.actions.len() as u32 {
                    let steps = self.get_step_distribution(state, action).iter_probabilities();
                    for (step, probability) in steps {
                        let is_live = self.terminal_state != Some(step.to.state);
                        let next = is_live.then(|| locate_state(step.to));
                        let width = next.map_or(1, |(to, _)| contexts[to].start.len());
                        let key = (from as u32, action, step.reward, next.map(|(to, _)| to as u32));
                        if !blocks.contains_key(&key) {
                            total_size += hidden.len() * width;
                            (total_size <= MAX_COUNTS).then_some(())?;
                        }
                        let counts =
                            blocks.entry(key).or_insert_with(|| vec![0.0; hidden.len() * width]);
                        counts[row * width + next.map_or(0, |(_, column)| column)] +=
                            probability * TOTAL_COUNT;
                    }
                }
            }
        }
        let build_transition = |((from, action, reward, to), counts): ((_, _, u32, _), _)| {
            Transition { from, action, reward: self.rewards[reward as usize], to, counts }
        };
        let mut rewards = self.rewards.clone();
        rewards.sort_by(f64::total_cmp);
        Some(BeliefModel {
            columns: vec!["obs".into()],
            action: ACTION_COLUMN.into(),
            reward: REWARD_COLUMN.into(),
            reward_boundaries: rewards.split_off(1),
            contexts,
            transitions: blocks.into_iter().map(build_transition).collect(),
        })
    }

    /// Returns, for each observation, the reachable non-terminal states that emit it, in order.
    fn collect_reachable_states(&self) -> Option<BTreeMap<u32, Vec<u32>>> {
        let mut pending: Vec<_> = self.start.iter_probabilities().map(|(start, _)| start).collect();
        let (mut pairs, mut expanded) = (BTreeSet::new(), BTreeSet::new());
        while let Some(ObservedState { state, observation }) = pending.pop() {
            if self.terminal_state != Some(state)
                && pairs.insert((observation, state))
                && expanded.insert(state)
            {
                for action in 0..self.names.actions.len() as u32 {
                    let steps = self.get_step_distribution(state, action).iter_probabilities();
                    pending.extend(steps.map(|(step, _)| step.to));
                }
            }
            (pairs.len() <= MAX_COUNTS).then_some(())?;
        }
        let mut states = BTreeMap::<u32, Vec<u32>>::new();
        for (observation, state) in pairs {
            states.entry(observation).or_default().push(state);
        }
        Some(states)
    }
}
