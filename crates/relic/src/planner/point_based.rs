//! Point-based policy iteration (Pineau, Gordon and Thrun, 2003; Ji et al., 2007).
//!
//! Every vector is the value of some policy, so their maximum is a lower bound on the optimal value.

use super::points::PointSet;
use rand::RngExt;
use rungs_features::{Dynamics, StateGraph};
use rungs_packet::extend::Rule;
use rungs_stats::Stream;

/// The improvement that ends the iteration, as a fraction of the range of the expected rewards.
const TOLERANCE: f64 = 1e-3;

/// The value of a policy from each hidden state of a context, and its first action.
#[derive(Debug, Clone)]
struct Vector {
    action: Option<u32>,
    values: Vec<f64>,
    /// The index of a belief of the context at which this vector is the best one.
    witness: usize,
}

/// A vector, with the witness of the vector that follows each outcome of its action.
struct Node {
    vector: Vector,
    successors: Vec<usize>,
}

pub(super) struct Solution {
    pub rules: Vec<Vec<Rule>>,
    /// The lower bound on the expected return from the start of an episode.
    pub value: f64,
}

pub(super) struct Solver<'a> {
    dynamics: &'a Dynamics,
    graph: &'a StateGraph,
    discount: f64,
    reward_range: f64,
    /// The expected reward of each state and then each action.
    rewards: Vec<f64>,
    /// The vectors of each context.
    vectors: Vec<Vec<Vector>>,
}

fn compute_dot_product(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

/// Returns the first of the best `vectors` at `belief`, with its value.
fn find_best_vector<'a>(vectors: &'a [Vector], belief: &[f64]) -> (&'a Vector, f64) {
    let scored = vectors.iter().map(|vector| (vector, compute_dot_product(&vector.values, belief)));
    scored.reduce(|best, other| if other.1 > best.1 { other } else { best }).expect("never empty")
}

impl<'a> Solver<'a> {
    pub(super) fn new(dynamics: &'a Dynamics, graph: &'a StateGraph, discount: f64) -> Self {
        let action_count = dynamics.action_count();
        let mut rewards = vec![0.0; dynamics.state_count() * action_count];
        let (mut min_reward, mut max_reward) = (graph.mean_reward, graph.mean_reward);
        for (state, choices) in graph.choices.iter().enumerate() {
            for choice in choices {
                rewards[state * action_count + choice.action as usize] = choice.reward;
                min_reward = min_reward.min(choice.reward);
                max_reward = max_reward.max(choice.reward);
            }
        }
        let build_initial_vectors = |context| {
            let states = dynamics.get_states(context);
            let action = graph.choices[states.start].first().map(|choice| choice.action);
            let value = match action {
                Some(_) => min_reward.min(0.0) / (1.0 - discount),
                None => graph.compute_default_value(states.start, discount),
            };
            vec![Vector { action, values: vec![value; states.len()], witness: 0 }]
        };
        let vectors = (0..dynamics.context_count()).map(build_initial_vectors).collect();
        let reward_range = (max_reward - min_reward).max(1e-6 * max_reward.abs());
        Self { dynamics, graph, discount, reward_range, rewards, vectors }
    }

    /// Alternates between adding the beliefs that the policy reaches, and improving the policy.
    pub(super) fn compute_solution(mut self, is_thorough: bool, stream: &mut Stream) -> Solution {
        let (dynamics, action_count) = (self.dynamics, self.dynamics.action_count());
        let mut points = PointSet::new(dynamics);
        let has_hidden_states = dynamics.state_count() > dynamics.context_count() as usize;
        let (expansion_count, point_count) = if is_thorough { (4, 100) } else { (2, 50) };
        let state_values = self.graph.compute_optimal_values(self.discount);
        let horizon = ((3.0 / (1.0 - self.discount)) as usize).clamp(10, 200);
        for expansion in 0..if has_hidden_states { expansion_count } else { 1 } {
            let select_action =
                |context: u32, belief: &[f64], episode: usize, stream: &mut Stream| {
                    // Acting as if the state were about to be observed reaches distant rewards early.
                    let is_guided = expansion == 1 && episode.is_multiple_of(2);
                    let epsilon = [0.1, 0.0, 0.3, 0.2][episode % 4];
                    let best = match is_guided {
                        true => self.find_optimistic_action(context, belief, &state_values),
                        false => find_best_vector(&self.vectors[context as usize], belief).0.action,
                    };
                    let best = best.filter(|_| !stream.random_bool(epsilon));
                    best.unwrap_or_else(|| stream.random_range(0..action_count as u32))
                };
            if has_hidden_states && expansion == 0 {
                points.add_reachable_beliefs(
                    dynamics,
                    point_count + dynamics.state_count().min(4 * point_count),
                );
            } else if has_hidden_states {
                points.add_simulated_beliefs(
                    dynamics,
                    [point_count / 3, horizon, point_count],
                    stream,
                    select_action,
                );
            }
            for _ in 0..if is_thorough { 200 } else { 25 } {
                if self.improve_vectors(&points) <= TOLERANCE * self.reward_range {
                    break;
                }
            }
        }
        let compute_start_value = |context: u32| {
            let start = &self.graph.start[dynamics.get_states(context)];
            find_best_vector(&self.vectors[context as usize], start).1
        };
        let value = (0..dynamics.context_count()).map(compute_start_value).sum();
        let to_rule = |Vector { action, values, .. }| {
            let probabilities =
                (0..action_count as u32).map(|index| f64::from(Some(index) == action));
            action.map(|_| Rule { values, probabilities: probabilities.collect() })
        };
        let rules = self.vectors.into_iter().map(|v| v.into_iter().filter_map(to_rule).collect());
        Solution { rules: rules.collect(), value }
    }

    /// Returns the best action at `belief` if each next state had its entry of `state_values`.
    fn find_optimistic_action(
        &self,
        context: u32,
        belief: &[f64],
        state_values: &[f64],
    ) -> Option<u32> {
        let choices = &self.graph.choices[self.dynamics.get_states(context)];
        let scored = choices[0].iter().enumerate().map(|(index, first)| {
            let terms = choices.iter().zip(belief).map(|(choices, weight)| {
                let choice = &choices[index];
                weight * (choice.reward + self.discount * choice.compute_expectation(state_values))
            });
            (first.action, terms.sum::<f64>())
        });
        scored.max_by(|a, b| a.1.total_cmp(&b.1)).map(|best| best.0)
    }

    /// Selects the best action and successors at each point, evaluates the resulting controller, and
    /// keeps the best vector of each point. Returns the largest improvement at any point.
    fn improve_vectors(&mut self, points: &PointSet) -> f64 {
        let mut buffer = Vec::new();
        let mut nodes: Vec<Vec<Node>> = Vec::new();
        for (context, beliefs) in (0..).zip(&points.beliefs) {
            let beliefs = beliefs.iter().enumerate();
            nodes.push(
                beliefs.map(|point| self.back_up_point(context, point, &mut buffer)).collect(),
            );
        }
        let backed_up: Vec<Vec<Vector>> = nodes
            .iter()
            .map(|nodes| nodes.iter().map(|node| node.vector.clone()).collect())
            .collect();
        for _ in 0..((0.5 / (1.0 - self.discount)) as usize).clamp(5, 100) {
            for context in (0..nodes.len()).rev() {
                for index in 0..nodes[context].len() {
                    let Node { vector, successors } = &nodes[context][index];
                    let Some(action) = vector.action else { continue };
                    let get_next =
                        |block: usize, to: usize| &nodes[to][successors[block]].vector.values[..];
                    self.compute_values(context as u32, action, get_next, &mut buffer);
                    nodes[context][index].vector.values.copy_from_slice(&buffer);
                }
            }
        }
        let mut max_improvement = 0.0f64;
        let groups = self.vectors.iter_mut().zip(backed_up).zip(nodes).zip(&points.beliefs);
        for (((vectors, mut candidates), nodes), beliefs) in groups {
            candidates.extend(nodes.into_iter().map(|node| node.vector));
            let mut kept: Vec<Vector> = Vec::new();
            for (witness, belief) in beliefs.iter().enumerate() {
                let old = find_best_vector(vectors, belief);
                let own =
                    [witness, beliefs.len() + witness].map(|index| &candidates[index..=index]);
                let new = own.into_iter().map(|vector| find_best_vector(vector, belief));
                let (best, value) =
                    new.fold(old, |best, other| if other.1 >= best.1 { other } else { best });
                max_improvement = max_improvement.max(value - old.1);
                if kept.is_empty()
                    || value > find_best_vector(&kept, belief).1 + 1e-9 * self.reward_range
                {
                    kept.push(Vector { witness, ..best.clone() });
                }
            }
            *vectors = kept;
        }
        max_improvement
    }

    /// Returns the best node at one point of `context`, given the current vectors.
    fn back_up_point(
        &self,
        context: u32,
        point: (usize, &Vec<f64>),
        buffer: &mut Vec<f64>,
    ) -> Node {
        let (witness, belief) = point;
        let mut best: Option<(f64, u32, Vec<&Vector>)> = None;
        let states = self.dynamics.get_states(context);
        for action in self.graph.choices[states.start].iter().map(|choice| choice.action) {
            let rewards = states.clone().map(|state| self.get_reward(state, action));
            let mut value: f64 = rewards.zip(belief).map(|(reward, weight)| reward * weight).sum();
            let mut successors = Vec::new();
            for block in self.dynamics.get_blocks(context, action) {
                let vectors = &self.vectors[block.to.unwrap_or(context) as usize];
                block.propagate_belief(belief, buffer);
                let (vector, next_value) = find_best_vector(vectors, buffer);
                value += if block.to.is_some() { self.discount * next_value } else { 0.0 };
                successors.push(vector);
            }
            if best.as_ref().is_none_or(|best| value > best.0) {
                best = Some((value, action, successors));
            }
        }
        let Some((_, action, successors)) = best else {
            return Node {
                vector: self.vectors[context as usize][0].clone(),
                successors: Vec::new(),
            };
        };
        let mut values = Vec::new();
        self.compute_values(context, action, |block, _| &successors[block].values, &mut values);
        let successors = successors.iter().map(|vector| vector.witness).collect();
        Node { vector: Vector { action: Some(action), values, witness }, successors }
    }

    fn get_reward(&self, state: usize, action: u32) -> f64 {
        self.rewards[state * self.dynamics.action_count() + action as usize]
    }

    /// Sets `values` to those of `action` in `context`. `get_next` takes the index of an outcome and
    /// its context, and returns the values that follow it.
    fn compute_values<'b>(
        &self,
        context: u32,
        action: u32,
        get_next: impl Fn(usize, usize) -> &'b [f64],
        values: &mut Vec<f64>,
    ) {
        values.clear();
        values.extend(self.dynamics.get_states(context).map(|s| self.get_reward(s, action)));
        for (index, block) in self.dynamics.get_blocks(context, action).iter().enumerate() {
            let Some(to) = block.to else { continue };
            let next = get_next(index, to as usize);
            for (value, row) in values.iter_mut().zip(block.probabilities.chunks_exact(block.width))
            {
                *value += self.discount * compute_dot_product(row, next);
            }
        }
    }
}
