//! Validation errors for OPTIC's settings.

/// An invalid OPTIC setting.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// A threshold is outside (0, 1), so its clause would not depend on the data.
    #[error("the gate's outcome is constant: `{key}` must be in (0, 1); got {value}")]
    Threshold {
        /// The key of the threshold.
        key: &'static str,
        /// Its value.
        value: f64,
    },
    /// A clause would be undecided even if every episode succeeded.
    #[error(
        "the gate can never admit: {episodes} episodes without a failure cannot certify `{key}`"
    )]
    Unreachable {
        /// The key of the threshold.
        key: &'static str,
        /// The maximum number of episodes for the clause.
        episodes: u32,
    },
    /// `episodes` is 0 or exceeds the maximum.
    #[error("`episodes` must be from 1 to {MAX_EPISODES}; got {0}")]
    Episodes(u32),
    /// `max_episodes` is less than `episodes`, or exceeds the maximum.
    #[error("`max_episodes` must be at least `episodes` and at most {MAX_EPISODES}; got {0}")]
    MaxEpisodes(u32),
    /// `batch` is 0, so sampling would not terminate.
    #[error("`batch` must be at least 1; got 0")]
    Batch,
    /// `max_length` is 0 or exceeds the maximum sequence length.
    #[error("`max_length` must be from 1 to {max} primitives; got {0}", max = rungs_packet::optic::MAX_LENGTH)]
    MaxLength(u32),
    /// `pulls` is 0 or exceeds the maximum.
    #[error("`pulls` must be from 1 to {max}; got {0}", max = rungs_packet::clic::MAX_PULLS)]
    Pulls(u32),
}

pub(crate) const MAX_EPISODES: u32 = 100_000;

impl Error {
    /// Returns the key of the invalid setting.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Threshold { key, .. } | Self::Unreachable { key, .. } => key,
            Self::Episodes(_) => "episodes",
            Self::MaxEpisodes(_) => "max_episodes",
            Self::Batch => "batch",
            Self::MaxLength(_) => "max_length",
            Self::Pulls(_) => "pulls",
        }
    }
}
