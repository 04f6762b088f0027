//! Logging policies.

use rand::RngExt;
use rungs_stats::Stream;
use serde::{Deserialize, Serialize};

/// The policy that selects actions while a log is recorded. No variant adds memory to a world.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Behaviour {
    /// Every action is equally likely.
    #[default]
    Uniform,
    /// Prefers the previous action if its reward was positive, and the next action otherwise.
    WinStay,
    /// Samples a preferred action per episode, and selects it with high probability.
    Mixture,
}

/// The per-episode state of a logging policy.
pub(super) struct LoggingPolicy {
    behaviour: Behaviour,
    action_count: u32,
    preferred_action: u32,
}

impl LoggingPolicy {
    /// The probability of selecting the preferred action instead of sampling uniformly.
    const PREFERENCE_PROBABILITY: f64 = 0.7;

    pub(super) fn new(behaviour: Behaviour, action_count: u32, stream: &mut Stream) -> Self {
        Self { behaviour, action_count, preferred_action: stream.random_range(0..action_count) }
    }

    pub(super) fn select_action(&self, stream: &mut Stream) -> u32 {
        if self.behaviour != Behaviour::Uniform && stream.random_bool(Self::PREFERENCE_PROBABILITY)
        {
            return self.preferred_action;
        }
        stream.random_range(0..self.action_count)
    }

    pub(super) fn update_preference(&mut self, action: u32, reward: f64) {
        if self.behaviour == Behaviour::WinStay {
            self.preferred_action = (action + u32::from(reward <= 0.0)) % self.action_count;
        }
    }
}
