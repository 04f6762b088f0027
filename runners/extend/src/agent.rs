//! Runs a policy, one step at a time.

use rand::RngExt;
use rungs_features::{Filter, IndexedTracker};
use rungs_packet::extend::{Controller, Policy};
use rungs_stats::{Seed, Stream};

/// A policy with the state of its current episode.
///
/// Observations and actions are label indices, and must be within the policy's spaces.
#[derive(Debug, Clone)]
pub struct Agent {
    tracker: IndexedTracker,
    controller: Controller,
    stream: Stream,
    last_action: u32,
}

impl Agent {
    /// Creates an agent that draws the actions of a stochastic `policy` from `seed`.
    ///
    /// # Errors
    /// With the cause, if the parts of `policy` are invalid or inconsistent.
    pub fn new(policy: &Policy, seed: Seed) -> Result<Self, String> {
        let Policy { spaces, extension, controller } = policy;
        controller.check_dimensions(spaces.check_extension(extension)?, spaces.actions.len())?;
        spaces.placeholder.iter().try_for_each(|first| spaces.check_observation(first))?;
        let tracker = IndexedTracker::new(extension).map_err(|error| error.to_string())?;
        Ok(Self {
            tracker,
            controller: controller.clone(),
            stream: seed.to_stream(),
            last_action: 0,
        })
    }

    /// Starts an episode at `observation`, and returns the first action.
    pub fn reset(&mut self, observation: &[u32]) -> u32 {
        self.tracker.reset(observation);
        self.select_action()
    }

    /// Observes the result of the action that was returned last, and returns the next action.
    pub fn step(&mut self, reward: f64, observation: &[u32]) -> u32 {
        self.tracker.step(self.last_action, reward, observation);
        self.select_action()
    }

    /// Records that `action` was executed instead of the one that was returned last.
    pub(crate) fn override_action(&mut self, action: u32) {
        self.last_action = action;
    }

    pub(crate) fn filter(&self) -> &Filter {
        self.tracker.filter().expect("`new` requires a model")
    }

    fn select_action(&mut self) -> u32 {
        let filter = self.tracker.filter().expect("`new` requires a model");
        let probabilities = self.controller.select_probabilities(filter.context(), filter.belief());
        self.last_action = sample_index(probabilities, &mut self.stream) as u32;
        self.last_action
    }
}

/// Draws an index in proportion to `weights`, whose sum must be positive.
pub(crate) fn sample_index(weights: &[f64], stream: &mut Stream) -> usize {
    let mut remaining = stream.random::<f64>() * weights.iter().sum::<f64>();
    let index = weights.iter().position(|weight| {
        remaining -= weight;
        remaining < 0.0
    });
    index.or_else(|| weights.iter().rposition(|&weight| weight > 0.0)).unwrap_or(0)
}
