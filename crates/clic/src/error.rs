//! Validation errors for CLIC's settings.

/// An invalid CLIC setting.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// `threshold` is outside [0, 0.25), so the verdict would not depend on the data.
    #[error(
        "the gate's outcome is constant: `threshold` must be at least 0 and below 0.25, the maximum covariance; got {0}"
    )]
    Threshold(f64),
    /// `episodes` is too small for the normal approximation, or exceeds the maximum.
    #[error("`episodes` must be from {MIN_EPISODES} to {MAX_EPISODES}; got {0}")]
    Episodes(u32),
    /// `max_episodes` is less than `episodes`, or exceeds the maximum.
    #[error("`max_episodes` must be at least `episodes` and at most {MAX_EPISODES}; got {0}")]
    MaxEpisodes(u32),
    /// `batch` is 0, so sampling would not terminate.
    #[error("`batch` must be at least 1; got 0")]
    Batch,
    /// `tolerance` is outside [0, 0.25).
    #[error("`tolerance` must be at least 0 and below 0.25, the maximum covariance; got {0}")]
    Tolerance(f64),
    /// `pulls` is 0 or exceeds the maximum.
    #[error("`pulls` must be from 1 to {max}; got {0}", max = rungs_packet::clic::MAX_PULLS)]
    Pulls(u32),
}

pub(crate) const MIN_EPISODES: u32 = 10;
pub(crate) const MAX_EPISODES: u32 = 100_000;

impl Error {
    /// Returns the key of the invalid setting.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Threshold(_) => "threshold",
            Self::Episodes(_) => "episodes",
            Self::MaxEpisodes(_) => "max_episodes",
            Self::Batch => "batch",
            Self::Tolerance(_) => "tolerance",
            Self::Pulls(_) => "pulls",
        }
    }
}
