//! Validation errors for settings and evidence.

use rungs_features::MAX_LAG;

/// An error that prevents a diagnosis. An abstention is a diagnosis, not an error.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("memory_threshold must be a positive number of nats, such as 0.02; got {0}")]
    MemoryThreshold(f64),
    #[error("episode_threshold must be a positive number of nats, such as 0.1; got {0}")]
    EpisodeThreshold(f64),
    #[error("duration_threshold must be a fraction of steps in (0, 1), such as 0.01; got {0}")]
    DurationThreshold(f64),
    #[error("duration_tolerance must be a fraction of the median duration in [0, 1); got {0}")]
    DurationTolerance(f64),
    #[error("lags must be from 1 to {MAX_LAG}; got {0}")]
    Lags(u32),
    #[error("the exact variant requires a world's exact distribution, not episodes")]
    NeedsDistribution,
    #[error("the held-out variant reads discrete columns only, and `{0}` is continuous")]
    NeedsDiscrete(String),
    #[error(
        "a log with continuous columns may have {limit} numbers and symbols in a step; this has {found}, so choose fewer columns or embed them first"
    )]
    TooWide { found: usize, limit: usize },
    #[error("the episodes have no observation column")]
    NoObservation,
    #[error("episode {0} has no rows: `ends` must be strictly increasing")]
    EmptyEpisode(usize),
    #[error("column `{name}` has {found} values for {rows} rows")]
    ColumnLength { name: String, found: usize, rows: usize },
    #[error("column `{name}` needs {expected} in row {row}")]
    Value { name: String, row: usize, expected: &'static str },
    #[error("the resolution of durations must be finite and non-negative; got {0}")]
    Resolution(f64),
    #[error("the probabilities in `law` must be in [0, 1], and those of its windows must sum to 1")]
    InvalidDistribution,
}

impl Error {
    /// Returns the name of the invalid setting, if the error concerns one.
    pub fn get_setting_name(&self) -> Option<&'static str> {
        match self {
            Self::MemoryThreshold(_) => Some("memory_threshold"),
            Self::EpisodeThreshold(_) => Some("episode_threshold"),
            Self::DurationThreshold(_) => Some("duration_threshold"),
            Self::DurationTolerance(_) => Some("duration_tolerance"),
            Self::Lags(_) => Some("lags"),
            _ => None,
        }
    }
}
