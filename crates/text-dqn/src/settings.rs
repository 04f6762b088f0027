//! Training settings and their validation.

use serde::{Deserialize, Serialize};

use crate::SettingsError;

/// The reward terms of a training step.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rewards {
    /// For winning the game.
    pub win: f32,
    /// For an observation not yet seen in the episode.
    pub novelty: f32,
    /// For going to, taking, treating, using or placing an entity of the task; once per episode.
    pub relevant: f32,
    /// The penalty for every other action, except read-only commands.
    pub cost: f32,
}

impl Default for Rewards {
    /// The game's own sparse reward.
    fn default() -> Self {
        Self { win: 1.0, novelty: 0.0, relevant: 0.0, cost: 0.0 }
    }
}

/// Training settings before validation.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Episodes of training. The network after the last one is the checkpoint.
    pub episodes: u32,
    /// The reward terms of a step.
    pub rewards: Rewards,
    /// The discount for each step.
    pub discount: f32,
    /// Adam's step size.
    pub learning_rate: f32,
    /// The final epsilon: the probability of a random command decays linearly from 1 to this.
    pub exploration: f32,
    /// The number of episodes over which epsilon decays.
    pub annealing: u32,
    /// Transitions kept for replay.
    pub replay: u32,
    /// Transitions in an update.
    pub batch: u32,
    /// Steps between updates.
    pub update_every: u32,
    /// Updates between copies to the target network.
    pub target_every: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            episodes: 36,
            rewards: Rewards::default(),
            discount: 0.9,
            learning_rate: 0.001,
            exploration: 0.1,
            annealing: 72,
            replay: 50_000,
            batch: 16,
            update_every: 1,
            target_every: 250,
        }
    }
}

/// Settings that passed [`Settings::into_validated`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ValidatedSettings(pub(crate) Settings);

impl ValidatedSettings {
    /// The episodes of training.
    pub fn episodes(self) -> u32 {
        self.0.episodes
    }
}

impl Settings {
    /// Validates every setting.
    ///
    /// # Errors
    /// Returns an error for the first setting that is out of range.
    pub fn into_validated(self) -> Result<ValidatedSettings, SettingsError> {
        let rewards = self.rewards;
        let ranges: [(_, f64, f64, f64); 13] = [
            ("episodes", self.episodes.into(), 1.0, 1e7),
            ("rewards.win", rewards.win.into(), 0.0, 100.0),
            ("rewards.novelty", rewards.novelty.into(), 0.0, 100.0),
            ("rewards.relevant", rewards.relevant.into(), 0.0, 100.0),
            ("rewards.cost", rewards.cost.into(), 0.0, 100.0),
            ("discount", self.discount.into(), 0.0, 1.0),
            ("learning_rate", self.learning_rate.into(), 0.0, 1.0),
            ("exploration", self.exploration.into(), 0.0, 1.0),
            ("annealing", self.annealing.into(), 1.0, 1e7),
            ("replay", self.replay.into(), 1.0, 1e6),
            ("batch", self.batch.into(), 1.0, 4096.0),
            ("update_every", self.update_every.into(), 1.0, 1e6),
            ("target_every", self.target_every.into(), 1.0, 1e6),
        ];
        for (name, value, min, max) in ranges {
            if !(min..=max).contains(&value) {
                return Err(SettingsError::Range { name, value, min, max });
            }
        }
        if self.replay < self.batch {
            return Err(SettingsError::Replay { replay: self.replay, batch: self.batch });
        }
        Ok(ValidatedSettings(self))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn validation_error_reports_setting_key() {
        let format_error = |settings: Settings| {
            let error = settings.into_validated().unwrap_err();
            format!("{}: {error}", error.key())
        };
        let defaults = Settings::default();
        insta::assert_snapshot!(format_error(Settings { discount: f32::NAN, ..defaults }), @"discount: must be from 0 to 1; got NaN");
        insta::assert_snapshot!(format_error(Settings { replay: 4, ..defaults }), @"replay: must be at least `batch` (16); got 4");
    }
}
