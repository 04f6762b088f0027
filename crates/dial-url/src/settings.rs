//! DIAL-URL's settings and their validation.

use crate::Error;
use rungs_features::MAX_LAG;
use rungs_stats::Level;
use serde::{Deserialize, Serialize};

/// The decision rule.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Variant {
    /// Computes the gain from a world's exact distribution.
    Exact,
    /// The registered rule of `dial-url-1`. On sparse counts it misclassifies POMDPs as MDPs.
    HeldOut,
    /// Bounds the gain from both sides, at every lag.
    #[default]
    Scan,
}

/// DIAL-URL's settings.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The decision rule.
    pub variant: Variant,
    /// The confidence level of the verdict.
    pub level: Level,
    /// The history gain above which memory is reported, in nats per step.
    pub memory_threshold: f64,
    /// The history gain above which memory that is confined to a few steps is reported, in nats per
    /// episode.
    pub episode_threshold: f64,
    /// The fraction of steps with an atypical duration above which holding times are reported.
    pub duration_threshold: f64,
    /// The maximum relative deviation from the median duration that counts as typical.
    pub duration_tolerance: f64,
    /// The maximum lag to scan.
    pub lags: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            variant: Variant::Scan,
            level: Level::default(),
            memory_threshold: 0.02,
            episode_threshold: 0.1,
            duration_threshold: 0.01,
            duration_tolerance: 0.05,
            lags: 1000,
        }
    }
}

/// Settings that passed [`Settings::validate_settings`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ValidatedSettings(Settings);

impl std::ops::Deref for ValidatedSettings {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        &self.0
    }
}

impl Settings {
    /// Validates every field.
    ///
    /// # Errors
    /// For the first setting that is out of range, or that would make a gate's result constant.
    pub fn validate_settings(&self) -> Result<ValidatedSettings, Error> {
        if !(self.memory_threshold > 0.0 && self.memory_threshold.is_finite()) {
            Err(Error::MemoryThreshold(self.memory_threshold))
        } else if !(self.episode_threshold > 0.0 && self.episode_threshold.is_finite()) {
            Err(Error::EpisodeThreshold(self.episode_threshold))
        } else if !(self.duration_threshold > 0.0 && self.duration_threshold < 1.0) {
            Err(Error::DurationThreshold(self.duration_threshold))
        } else if !(0.0..1.0).contains(&self.duration_tolerance) {
            Err(Error::DurationTolerance(self.duration_tolerance))
        } else if !(1..=MAX_LAG).contains(&self.lags) {
            Err(Error::Lags(self.lags))
        } else {
            Ok(ValidatedSettings(*self))
        }
    }
}
