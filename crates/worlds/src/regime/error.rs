//! Validation errors for regime world settings.

use rungs_packet::optic::MAX_LENGTH;

pub(super) const MAX_SIZE: u32 = 16;

/// An invalid world setting.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// The number of responses or actions is out of range.
    #[error("`{0}` must be between 2 and {MAX_SIZE}; got {1}")]
    Size(&'static str, u32),
    /// A probability or fraction is outside [0, 1].
    #[error("`{0}` must be a probability in [0, 1]; got {1}")]
    Probability(&'static str, f64),
    /// The sequence space is too small for a probe and two near-miss decoys, or too large.
    #[error(
        "`primitives` must be between 3 and {MAX_SIZE}, and `max_length` between 2 and {MAX_SIZE}"
    )]
    HiddenProbe,
    /// The length or a primitive of the registered probe is out of range.
    #[error("`probe` must have 1 to {MAX_LENGTH} primitives, each below {MAX_SIZE}")]
    Probe,
    /// The registered probe contradicts another setting.
    #[error("`probe` cannot be combined with {0}")]
    ProbeConflict(&'static str),
    /// A pair of bounds is reversed or out of range.
    #[error("`{0}` must be two {1}, in ascending order")]
    Bounds(&'static str, &'static str),
}

impl Error {
    /// Returns the key of the invalid setting.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Size(key, _) | Self::Probability(key, _) | Self::Bounds(key, _) => key,
            Self::HiddenProbe => "hidden_probe",
            Self::Probe | Self::ProbeConflict(_) => "probe",
        }
    }
}
