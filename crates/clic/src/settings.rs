//! CLIC's settings and their validation.

use rungs_packet::clic::{MAX_PULLS, Request};
use rungs_stats::Level;
use serde::{Deserialize, Serialize};

use crate::error::{Error, MAX_EPISODES, MIN_EPISODES};

/// How CLIC gathers evidence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Variant {
    /// Uses the exact distribution of the rewards.
    Exact,
    /// Uses one sample of `episodes` episodes.
    Fixed,
    /// Adds batches while either interval contains the threshold.
    Active,
    /// Runs an anytime-valid betting test, which may stop after any batch.
    Sequential,
}

/// CLIC's table in a registration.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// How evidence is gathered.
    pub variant: Variant,
    /// The simultaneous coverage of the two intervals; under `Sequential`, one minus the
    /// probability of a false admission.
    pub level: Level,
    /// The covariance that both witnesses must exceed.
    pub threshold: f64,
    /// Pulls of each action in each half of an episode.
    pub pulls: u32,
    /// Episodes in the first sample.
    pub episodes: u32,
    /// Episodes in each further batch.
    pub batch: u32,
    /// The maximum total number of episodes.
    pub max_episodes: u32,
    /// Under `Sequential`, the largest negligible excess over `threshold`.
    pub tolerance: f64,
    /// Under `Sequential`, one minus the probability of a futility stop at a larger excess.
    pub power: Level,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            variant: Variant::Active,
            level: Level::default(),
            threshold: 0.005,
            pulls: 4,
            episodes: 80,
            batch: 40,
            max_episodes: 320,
            tolerance: 0.012,
            power: Level::default(),
        }
    }
}

impl Settings {
    /// Validates the settings.
    ///
    /// # Errors
    /// Returns an error for the first invalid setting.
    pub fn into_validated(self) -> Result<ValidatedSettings, Error> {
        if !(0.0..0.25).contains(&self.threshold) {
            Err(Error::Threshold(self.threshold))
        } else if !(1..=MAX_PULLS).contains(&self.pulls) {
            Err(Error::Pulls(self.pulls))
        } else if !(MIN_EPISODES..=MAX_EPISODES).contains(&self.episodes) {
            Err(Error::Episodes(self.episodes))
        } else if !(self.episodes..=MAX_EPISODES).contains(&self.max_episodes) {
            Err(Error::MaxEpisodes(self.max_episodes))
        } else if self.batch == 0 {
            Err(Error::Batch)
        } else if !(0.0..0.25).contains(&self.tolerance) {
            Err(Error::Tolerance(self.tolerance))
        } else {
            Ok(ValidatedSettings(self))
        }
    }
}

/// Settings that passed validation.
#[derive(Debug, Clone, PartialEq)]
pub struct ValidatedSettings(pub(crate) Settings);

/// The two actions that are compared.
pub(crate) const ACTION_PAIR: [u32; 2] = [0, 1];

impl ValidatedSettings {
    /// Returns the episode budget of a task.
    pub fn budget(&self) -> u64 {
        self.0.max_episodes.into()
    }

    pub(crate) fn build_request(&self, episodes: Option<u32>) -> Request {
        Request { actions: ACTION_PAIR, pulls: self.0.pulls, episodes }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn validation_error_reports_setting_key() {
        let create_defaults = Settings::default;
        let invalid = [
            Settings { threshold: 0.25, ..create_defaults() },
            Settings { pulls: 0, ..create_defaults() },
            Settings { episodes: 1, ..create_defaults() },
            Settings { max_episodes: 79, ..create_defaults() },
            Settings { batch: 0, ..create_defaults() },
            Settings { tolerance: -0.1, ..create_defaults() },
        ];
        let keys = invalid.map(|settings| settings.into_validated().unwrap_err().key());
        assert_eq!(keys, ["threshold", "pulls", "episodes", "max_episodes", "batch", "tolerance"]);
    }
}
