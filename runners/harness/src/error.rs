//! Error types, classified by the source of the failure.

use std::{io, path::Path, path::PathBuf};

use rungs_packet::Fault;

/// The reason that a job failed to complete.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// User input is invalid.
    #[error("{0}")]
    Input(String),
    /// Stored results failed verification.
    #[error("{0}")]
    Check(String),
    /// A component or world failed.
    #[error(transparent)]
    Fault(#[from] Fault),
    /// Writing failed.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The path being written.
        path: PathBuf,
        /// The underlying I/O error.
        cause: io::Error,
    },
    /// The caller requested cancellation.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// Returns a function that converts a failure to write `path`.
    pub fn wrap_write_error(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Write { path: path.to_owned(), cause }
    }

    /// Returns a function that converts a failure to read `path`.
    pub fn wrap_read_error(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Input(format!("cannot read {}: {cause}", path.display()))
    }
}

/// An invalid setting. The harness adds the file name and line number.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{key}`: {cause}")]
pub struct InvalidSetting {
    /// The setting's dotted path, such as `relic.batch`.
    pub key: String,
    /// Why the value is invalid.
    pub cause: String,
}

impl InvalidSetting {
    /// Creates an error for the setting `key` with the message `cause`.
    pub fn new(key: impl Into<String>, cause: impl ToString) -> Self {
        Self { key: key.into(), cause: cause.to_string() }
    }
}
