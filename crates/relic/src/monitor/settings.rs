//! The monitor's settings and their validation.

use rungs_stats::Level;
use serde::{Deserialize, Serialize};

use super::error::{Error, MAX_EPISODES};
use crate::settings::find_invalid_gap;

/// The criterion for revoking a policy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Variant {
    /// An alarm, and then an audit.
    Sequential,
    /// An alarm without an audit: the ungated control.
    AlarmOnly,
}

/// The monitor's table in a registration.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The criterion for revoking a policy.
    pub variant: Variant,
    /// One minus the probability of ever revoking a policy that is still optimal.
    pub level: Level,
    /// One minus the probability that an audit passes a policy whose regret exceeds `tolerance`.
    pub power: Level,
    /// The largest negligible regret, as a fraction of the reward range.
    pub tolerance: f64,
    /// The regret that an audit is tuned to detect fastest, as a fraction of the reward range.
    pub expected_gap: Option<f64>,
    /// The log likelihood ratio that triggers the alarm. A lower value causes more audits.
    pub alarm: f64,
    /// The number of episodes between two interim analyses.
    pub batch: u32,
    /// The length of the deployment, in episodes.
    pub episodes: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            variant: Variant::Sequential,
            level: Level::default(),
            power: Level::default(),
            tolerance: 0.1,
            expected_gap: None,
            alarm: 6.0,
            batch: 4,
            episodes: 10_000,
        }
    }
}

impl Settings {
    /// Validates the settings.
    ///
    /// # Errors
    /// Returns an error for the first invalid setting.
    pub fn into_validated(self) -> Result<ValidatedSettings, Error> {
        for (key, episodes) in [("batch", self.batch), ("episodes", self.episodes)] {
            if !(1..=MAX_EPISODES).contains(&episodes) {
                return Err(Error::Episodes(key, episodes));
            }
        }
        if let Some((key, gap)) = find_invalid_gap(self.tolerance, self.expected_gap) {
            Err(Error::Gap(key, gap))
        } else if !(0.0 < self.alarm && self.alarm.is_finite()) {
            Err(Error::Alarm(self.alarm))
        } else {
            Ok(ValidatedSettings(self))
        }
    }
}

/// Settings that passed validation.
#[derive(Debug, Clone, PartialEq)]
pub struct ValidatedSettings(pub(super) Settings);

impl ValidatedSettings {
    /// Returns the episode budget of a task.
    pub fn budget(&self) -> u64 {
        self.0.episodes.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn validation_error_reports_setting_key() {
        let create_defaults = Settings::default;
        let invalid = [
            Settings { batch: 0, ..create_defaults() },
            Settings { tolerance: 1.0, ..create_defaults() },
            Settings { alarm: 0.0, ..create_defaults() },
        ];
        let keys = invalid.map(|settings| settings.into_validated().unwrap_err().key());
        assert_eq!(keys, ["batch", "tolerance", "alarm"]);
    }
}
