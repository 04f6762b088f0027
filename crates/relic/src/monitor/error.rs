//! Validation errors for the monitor's settings.

pub(super) const MAX_EPISODES: u32 = 10_000_000;

/// An invalid monitor setting.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// An episode count is 0 or exceeds the maximum.
    #[error("`{0}` must be from 1 to {MAX_EPISODES}; got {1}")]
    Episodes(&'static str, u32),
    /// `tolerance` or `expected_gap` is outside (0, 1).
    #[error("`{0}` must be a fraction of the reward range in (0, 1); got {1}")]
    Gap(&'static str, f64),
    /// `alarm` is not finite and positive, so the alarm would trigger always or never.
    #[error("`alarm` (the CUSUM threshold) must be finite and greater than 0, such as 6; got {0}")]
    Alarm(f64),
}

impl Error {
    /// Returns the key of the invalid setting.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Episodes(key, _) | Self::Gap(key, _) => key,
            Self::Alarm(_) => "alarm",
        }
    }
}
