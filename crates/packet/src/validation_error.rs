//! The error type of packet validation.

/// A failed packet check. The message begins with the check's name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ValidationError {
    /// The packet's version is not supported by this build.
    #[error(
        "version check: `{kind}` is version {found}, and this build reads up to version {expected}"
    )]
    Version {
        /// The packet's kind.
        kind: String,
        /// The version that the packet declares.
        found: u64,
        /// The latest version that this build reads.
        expected: u32,
    },
    /// The packet is not of the expected kind, or does not match that kind's schema.
    #[error("type check: {0}")]
    Type(String),
    /// The packet's uncertainty is invalid, or its level is below the interface's minimum.
    #[error("uncertainty check: {0}")]
    Uncertainty(String),
    /// The packet was modified, or does not descend from the packets supplied with it.
    #[error("provenance check: {0}")]
    Provenance(String),
}
