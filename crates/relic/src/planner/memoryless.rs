//! The best stochastic policy of the last observation, by mirror ascent from several starts.

use super::points::normalize_weights;
use rand::RngExt;
use rungs_features::{Dynamics, StateGraph};
use rungs_packet::extend::Rule;
use rungs_stats::Stream;

/// The probability of each action for each observation.
type Probabilities = Vec<Vec<f64>>;

/// No known action has a smaller probability during the ascent, so that each one can recover.
const MIN_PROBABILITY: f64 = 1e-4;

pub(super) struct MemorylessSearch<'a> {
    dynamics: &'a Dynamics,
    graph: &'a StateGraph,
    /// The observation of each state.
    observations: Vec<usize>,
    /// The uniform distribution over the actions that were tried at each observation.
    uniform: Probabilities,
    discount: f64,
}

/// A policy with its value from each state, and from the start of an episode.
#[derive(Clone)]
struct EvaluatedPolicy {
    probabilities: Probabilities,
    values: Vec<f64>,
    value: f64,
}

impl<'a> MemorylessSearch<'a> {
    /// Creates the search. `observations` has one entry per context.
    pub(super) fn new(
        dynamics: &'a Dynamics,
        graph: &'a StateGraph,
        observations: &[usize],
        discount: f64,
    ) -> Self {
        let count = observations.iter().max().map_or(0, |last| last + 1);
        let observations: Vec<_> =
            graph.contexts.iter().map(|&c| observations[c as usize]).collect();
        let mut is_tried = vec![vec![0.0; dynamics.action_count()]; count];
        for (choices, &observation) in graph.choices.iter().zip(&observations) {
            choices.iter().for_each(|choice| is_tried[observation][choice.action as usize] = 1.0);
        }
        let to_uniform = |weights: &Vec<f64>| {
            normalize_weights(weights).unwrap_or(vec![1.0 / weights.len() as f64; weights.len()])
        };
        let uniform = is_tried.iter().map(to_uniform).collect();
        Self { dynamics, graph, observations, uniform, discount }
    }

    /// Returns the best policy found, and its value. One start imitates `rules`, the candidate.
    pub(super) fn find_policy(
        &self,
        rules: &[Vec<Rule>],
        is_thorough: bool,
        stream: &mut Stream,
    ) -> (Probabilities, f64) {
        let mut imitation = self.uniform.clone();
        for (context, rules) in (0..).zip(rules) {
            let weights =
                &mut imitation[self.observations[self.dynamics.get_states(context).start]];
            for rule in rules {
                weights.iter_mut().zip(&rule.probabilities).for_each(|(sum, p)| *sum += 10.0 * p);
            }
        }
        let mut starts = vec![imitation];
        let has_aliasing = self.observations.len() > self.uniform.len();
        if is_thorough && has_aliasing {
            starts.push(self.uniform.clone());
            starts.extend((0..4).map(|_| {
                let mut randomize = |p: &f64| p * libm::exp(4.0 * stream.random::<f64>());
                self.uniform.iter().map(|row| row.iter().map(&mut randomize).collect()).collect()
            }));
        }
        let iteration_count = if is_thorough { 60 } else { 15 };
        let results = starts.into_iter().map(|start| self.improve_policy(start, iteration_count));
        let best = results.max_by(|a, b| a.value.total_cmp(&b.value)).expect("there is a start");
        // Removing the improbable actions ends the ascent's approach to a deterministic choice.
        let mut rounded = best.probabilities.clone();
        for row in &mut rounded {
            let min_probability = 0.01 * row.iter().copied().fold(0.0, f64::max);
            row.iter_mut().filter(|p| **p < min_probability).for_each(|p| *p = 0.0);
        }
        let rounded = self.evaluate_weights(rounded, best.values.clone());
        let best = if rounded.value >= best.value { rounded } else { best };
        (best.probabilities, best.value)
    }

    /// Evaluates the policy that is proportional to `weights`, iterating from `values`.
    fn evaluate_weights(&self, weights: Probabilities, mut values: Vec<f64>) -> EvaluatedPolicy {
        let probabilities: Probabilities = weights
            .iter()
            .map(|row| normalize_weights(row).expect("a weight is positive"))
            .collect();
        self.graph.iterate_values(&mut values, |state, values| {
            let default_value = self.graph.compute_default_value(state, self.discount);
            let row = &probabilities[self.observations[state]];
            let terms = self.graph.choices[state].iter().map(|choice| {
                let value = choice.reward + self.discount * choice.compute_expectation(values);
                row[choice.action as usize] * (value - default_value)
            });
            default_value + terms.sum::<f64>()
        });
        let value = values.iter().zip(&self.graph.start).map(|(value, p)| value * p).sum();
        EvaluatedPolicy { probabilities, values, value }
    }

    /// Returns each action's advantage at each observation, weighted by the discounted occupancy of
    /// the hidden states.
    fn compute_advantages(&self, policy: &EvaluatedPolicy) -> Probabilities {
        let (mut occupancy, mut flow) = (vec![1e-9; policy.values.len()], self.graph.start.clone());
        for _ in 0..(3.0 / (1.0 - self.discount)).min(300.0) as usize {
            for (state, choices) in self.graph.choices.iter().enumerate() {
                let mass = std::mem::take(&mut flow[state]);
                occupancy[state] += mass;
                for choice in choices.iter().filter(|_| mass > 1e-9) {
                    let probability =
                        policy.probabilities[self.observations[state]][choice.action as usize];
                    for &(next, transition) in &choice.successors {
                        flow[next] += self.discount * mass * probability * transition;
                    }
                }
            }
        }
        let mut advantages = vec![vec![0.0; self.dynamics.action_count()]; self.uniform.len()];
        for (state, choices) in self.graph.choices.iter().enumerate() {
            for choice in choices {
                let value =
                    choice.reward + self.discount * choice.compute_expectation(&policy.values);
                advantages[self.observations[state]][choice.action as usize] +=
                    occupancy[state] * (value - policy.values[state]);
            }
        }
        let mut totals = vec![0.0; advantages.len()];
        self.observations.iter().zip(&occupancy).for_each(|(&index, mass)| totals[index] += mass);
        for (row, total) in advantages.iter_mut().zip(totals) {
            row.iter_mut().for_each(|advantage| *advantage /= total);
        }
        advantages
    }

    fn improve_policy(&self, start: Probabilities, iteration_count: usize) -> EvaluatedPolicy {
        let mut best = self.evaluate_weights(start, vec![0.0; self.observations.len()]);
        let mut advantages = self.compute_advantages(&best);
        let max_advantage = advantages.iter().flatten().fold(0.0f64, |max, a| max.max(a.abs()));
        let mut step_size = 2.0 / max_advantage.max(1e-300);
        for _ in 0..iteration_count {
            let mut weights = best.probabilities.clone();
            for (weight, advantage) in weights.iter_mut().flatten().zip(advantages.iter().flatten())
            {
                if *weight > 0.0 {
                    let factor = libm::exp((step_size * advantage).clamp(-5.0, 5.0));
                    *weight = (*weight * factor).max(MIN_PROBABILITY);
                }
            }
            let next = self.evaluate_weights(weights, best.values.clone());
            if next.value > best.value {
                best = next;
                advantages = self.compute_advantages(&best);
                step_size *= 2.0;
            } else {
                step_size /= 4.0;
            }
        }
        best
    }
}
