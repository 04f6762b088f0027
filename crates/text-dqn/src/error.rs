//! Validation errors for settings and checkpoints.

/// A setting that cannot be used.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum SettingsError {
    /// A number is out of its range.
    #[error("must be from {min} to {max}; got {value}")]
    Range {
        /// The setting.
        name: &'static str,
        /// Its value.
        value: f64,
        /// The minimum allowed value.
        min: f64,
        /// The maximum allowed value.
        max: f64,
    },
    /// The replay buffer is smaller than one batch.
    #[error("must be at least `batch` ({batch}); got {replay}")]
    Replay {
        /// The capacity of the replay buffer, in transitions.
        replay: u32,
        /// Transitions in an update.
        batch: u32,
    },
}

impl SettingsError {
    /// Returns the key of the invalid setting.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Range { name, .. } => name,
            Self::Replay { .. } => "replay",
        }
    }
}

/// Bytes that are not a usable checkpoint.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CheckpointError {
    /// The checkpoint signature is missing.
    #[error("this is not a TextDQN checkpoint")]
    Signature,
    /// The checkpoint was written for a different network shape or feature set.
    #[error("the checkpoint has format {found}, and this version reads format {expected}")]
    Format {
        /// The checkpoint's format.
        found: u8,
        /// The supported format version.
        expected: u8,
    },
    /// The checkpoint is truncated or has trailing bytes.
    #[error("a checkpoint has exactly {expected} bytes, and this one has {found}")]
    Length {
        /// The actual length, in bytes.
        found: usize,
        /// The expected length, in bytes.
        expected: usize,
    },
    /// A weight is infinite or not a number.
    #[error("the weight at byte {0} of the checkpoint is not a finite number")]
    Weight(usize),
}
