//! The policy that reaches a set of contexts soonest.

use rungs_features::{Choice, StateGraph};

/// The discount of the probability of arrival, per step.
const DISCOUNT: f64 = 0.9;
/// The maximum number of actions in a reported path.
const MAX_PATH_LENGTH: usize = 100;

/// The discounted probability of reaching the target from each hidden state.
pub(super) struct Reachability<'a> {
    graph: &'a StateGraph,
    is_target: Vec<bool>,
    pub values: Vec<f64>,
}

impl<'a> Reachability<'a> {
    pub(super) fn new(graph: &'a StateGraph, contexts: &[u32]) -> Self {
        let is_target: Vec<bool> = graph.contexts.iter().map(|c| contexts.contains(c)).collect();
        let mut values = vec![0.0; is_target.len()];
        graph.iterate_values(&mut values, |state, values| match is_target[state] {
            true => 1.0,
            false => DISCOUNT * find_best_choice(graph, state, values).map_or(0.0, |best| best.1),
        });
        Self { graph, is_target, values }
    }

    /// Returns the value of each state and then each action; 0 for an action never observed there.
    pub(super) fn compute_action_values(&self, action_count: usize) -> Vec<f32> {
        let mut action_values = vec![0.0; self.values.len() * action_count];
        for (row, choices) in action_values.chunks_mut(action_count).zip(&self.graph.choices) {
            for choice in choices {
                row[choice.action as usize] = choice.compute_expectation(&self.values) as f32;
            }
        }
        action_values
    }

    /// Returns the expectation, from each state, of `labels` at the first target state reached.
    pub(super) fn propagate_labels(&self, labels: &[f64]) -> Vec<f64> {
        let states = 0..labels.len();
        let choices: Vec<_> =
            states.map(|s| find_best_choice(self.graph, s, &self.values)).collect();
        let mut expectations = vec![0.0; labels.len()];
        self.graph.iterate_values(&mut expectations, |state, expectations| match choices[state] {
            _ if self.is_target[state] => labels[state],
            Some((choice, _)) => choice.compute_expectation(expectations),
            None => 0.0,
        });
        expectations
    }

    /// Returns the actions of a likely path from the start of an episode to the target.
    pub(super) fn find_path(&self) -> Vec<u32> {
        let mut is_visited = vec![false; self.values.len()];
        let mut successors: Vec<_> = self.graph.start.iter().copied().enumerate().collect();
        let mut actions = Vec::new();
        while actions.len() < MAX_PATH_LENGTH {
            let unvisited = successors.iter().filter(|successor| !is_visited[successor.0]);
            let scored =
                unvisited.map(|&(state, probability)| (state, probability * self.values[state]));
            let Some((state, _)) = scored.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
            let best = find_best_choice(self.graph, state, &self.values);
            let Some((choice, _)) = best.filter(|_| !self.is_target[state]) else { break };
            is_visited[state] = true;
            actions.push(choice.action);
            successors.clone_from(&choice.successors);
        }
        actions
    }
}

fn find_best_choice<'a>(
    graph: &'a StateGraph,
    state: usize,
    values: &[f64],
) -> Option<(&'a Choice, f64)> {
    let scored = graph.choices[state].iter().map(|c| (c, c.compute_expectation(values)));
    scored.reduce(|best, other| if other.1 > best.1 { other } else { best })
}
