//! The beliefs at which the value function is optimised.

use rand::RngExt;
use rungs_features::Dynamics;
use rungs_stats::Stream;
use std::collections::VecDeque;

/// The breadth-first search does not follow an outcome with a smaller probability.
const MIN_PROBABILITY: f64 = 0.01;

/// A set of beliefs of each context, no two of which are close.
pub(super) struct PointSet {
    pub beliefs: Vec<Vec<Vec<f64>>>,
    /// The number of beliefs beyond the first of each context.
    pub extra_count: usize,
}

/// Returns `weights` scaled to sum to 1, or `None` if they are all 0.
pub(super) fn normalize_weights(weights: &[f64]) -> Option<Vec<f64>> {
    let total: f64 = weights.iter().sum();
    (total > 0.0).then(|| weights.iter().map(|weight| weight / total).collect())
}

impl PointSet {
    /// Creates the set of the start beliefs, and of the visit frequencies of each context.
    pub(super) fn new(dynamics: &Dynamics) -> Self {
        let contexts = 0..dynamics.context_count();
        let mut points = Self { beliefs: vec![Vec::new(); contexts.len()], extra_count: 0 };
        for context in contexts {
            let states = dynamics.get_states(context);
            let visits = dynamics.visit_counts()[states.clone()].iter().map(|count| count + 1e-9);
            for weights in [&dynamics.start_counts()[states], &visits.collect::<Vec<_>>()] {
                if let Some(belief) = normalize_weights(weights) {
                    points.insert_belief(context, &belief, 1e-6);
                }
            }
        }
        points
    }

    /// Adds `belief` unless its L1 distance to a belief of `context` is below `min_distance`.
    /// Returns whether it was added.
    fn insert_belief(&mut self, context: u32, belief: &[f64], min_distance: f64) -> bool {
        let beliefs = &mut self.beliefs[context as usize];
        let is_close = |other: &Vec<f64>| {
            other.iter().zip(belief).map(|(a, b)| (a - b).abs()).sum::<f64>() < min_distance
        };
        let is_new = !beliefs.iter().any(is_close);
        if is_new {
            self.extra_count += usize::from(!beliefs.is_empty());
            beliefs.push(belief.to_vec());
        }
        is_new
    }

    /// Adds up to `count` beliefs that any actions lead to, breadth first: those that are far from the
    /// set, and then closer ones.
    pub(super) fn add_reachable_beliefs(&mut self, dynamics: &Dynamics, count: usize) {
        let (max_count, mut next) = (self.extra_count + count, Vec::new());
        for min_distance in [0.9, 0.3] {
            let contexts = (0..).zip(&self.beliefs);
            let mut queue: VecDeque<(u32, usize)> = contexts
                .flat_map(|(context, beliefs)| (0..beliefs.len()).map(move |i| (context, i)))
                .collect();
            while let Some((context, index)) = queue.pop_front() {
                let actions = 0..dynamics.action_count() as u32;
                for block in actions.flat_map(|action| dynamics.get_blocks(context, action)) {
                    let probability =
                        block.propagate_belief(&self.beliefs[context as usize][index], &mut next);
                    let Some(to) = block.to.filter(|_| probability > MIN_PROBABILITY) else {
                        continue;
                    };
                    next.iter_mut().for_each(|weight| *weight /= probability);
                    if self.extra_count < max_count && self.insert_belief(to, &next, min_distance) {
                        queue.push_back((to, self.beliefs[to as usize].len() - 1));
                    }
                }
            }
        }
    }

    /// Simulates episodes of `select_action` in the model, and adds up to `count` of their beliefs:
    /// first those that are far from the set, and then closer ones.
    pub(super) fn add_simulated_beliefs(
        &mut self,
        dynamics: &Dynamics,
        [episode_count, horizon, count]: [usize; 3],
        stream: &mut Stream,
        mut select_action: impl FnMut(u32, &[f64], usize, &mut Stream) -> u32,
    ) {
        let (mut visited, mut next) = (Vec::new(), Vec::new());
        let start_total: f64 = dynamics.start_counts().iter().sum();
        for episode in 0..episode_count {
            let mut remaining = stream.random::<f64>() * start_total;
            let mut current = (0..dynamics.context_count()).find_map(|context| {
                let counts = &dynamics.start_counts()[dynamics.get_states(context)];
                remaining -= counts.iter().sum::<f64>();
                Some((context, normalize_weights(counts).filter(|_| remaining < 0.0)?))
            });
            for _ in 0..horizon {
                let Some((context, belief)) = current else { break };
                let action = select_action(context, &belief, episode, stream);
                let mut remaining = stream.random::<f64>();
                let block = dynamics.get_blocks(context, action).iter().find(|block| {
                    remaining -= block.propagate_belief(&belief, &mut next);
                    remaining < 0.0
                });
                current = block.and_then(|block| block.to.zip(normalize_weights(&next)));
                visited.push((context, belief));
            }
        }
        let max_count = self.extra_count + count;
        for min_distance in [0.8, 0.2, 0.04] {
            for (context, belief) in &visited {
                if self.extra_count < max_count {
                    self.insert_belief(*context, belief, min_distance);
                }
            }
        }
    }
}
