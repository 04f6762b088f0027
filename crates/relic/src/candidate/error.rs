//! Validation errors for the gate's settings.

/// A threshold that is out of range.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// A threshold for a fraction of episodes is outside [0, 1].
    #[error("`{0}` must be a fraction of episodes in [0, 1]; got {1}")]
    Fraction(&'static str, f64),
    /// The threshold for the gain is not from -1 to 1.
    #[error("`gain` must be a difference of two success rates, in [-1, 1]; got {0}")]
    Gain(f64),
}
