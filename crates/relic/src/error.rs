//! Validation errors for RELIC's settings.

/// An invalid RELIC setting.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// A trial count is 0 or exceeds the maximum.
    #[error("`{key}` must be from 1 to {MAX_TRIALS}; got {value}")]
    Trials {
        /// The key of the setting.
        key: &'static str,
        /// Its value.
        value: u32,
    },
    /// `max_trials` is less than the initial sample size.
    #[error("`max_trials` must be at least `trials` ({initial_trials}); got {max_trials}")]
    MaxTrials {
        /// The value of `max_trials`.
        max_trials: u32,
        /// The initial sample size per cell.
        initial_trials: u32,
    },
    /// The intervals would overlap even with all successes against all failures.
    #[error(
        "the gate can never admit: `{key}` = {trials} per cell is too few to separate two intervals"
    )]
    Unreachable {
        /// The key of the setting.
        key: &'static str,
        /// Its value.
        trials: u32,
    },
    /// `margin` is outside [0, 1).
    #[error("`margin` must be in [0, 1); got {0}")]
    Margin(f64),
    /// `tolerance` or `expected_gap` is outside (0, 1).
    #[error("`{key}` must be a fraction of the reward range in (0, 1); got {value}")]
    Gap {
        /// The key of the setting.
        key: &'static str,
        /// Its value.
        value: f64,
    },
}

pub(crate) const MAX_TRIALS: u32 = 1_000_000;

impl Error {
    /// Returns the key of the invalid setting.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Trials { key, .. } | Self::Gap { key, .. } | Self::Unreachable { key, .. } => key,
            Self::MaxTrials { .. } => "max_trials",
            Self::Margin(_) => "margin",
        }
    }
}
