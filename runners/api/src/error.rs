//! The error type of every operation.

use std::{fmt, io};

/// The result of an operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// The category of an [`Error`], which selects the exit status or the Python exception.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorClass {
    /// The input is invalid or ambiguous.
    Input,
    /// Results failed a check.
    Check,
    /// A component, a world or an external program failed.
    Fault,
    /// Output could not be written.
    Write,
    /// The reader of the output closed the pipe.
    BrokenPipe,
    /// The caller requested cancellation.
    Interrupted,
}

/// An error message with its class.
///
/// A module converts its own error type by implementing `From` with [`Error::new`] or
/// [`Error::input`], so this file lists no operation.
#[derive(Debug)]
pub struct Error {
    class: ErrorClass,
    cause: Cause,
}

impl Error {
    /// Creates an error of `class` from `cause`, which is a message or another error.
    pub fn new(class: ErrorClass, cause: impl Into<Cause>) -> Self {
        Self { class, cause: cause.into() }
    }

    /// Creates an error of the class [`ErrorClass::Input`].
    pub fn input(cause: impl Into<Cause>) -> Self {
        Self::new(ErrorClass::Input, cause)
    }

    /// Converts a failure to write a result to a stream.
    pub fn from_write_error(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::new(ErrorClass::BrokenPipe, error),
            _ => Self::new(ErrorClass::Write, format!("cannot write the result: {error}")),
        }
    }

    /// The category of this error.
    pub fn class(&self) -> ErrorClass {
        self.class
    }

    /// Prefixes the message with `context`.
    pub(crate) fn with_context(self, context: impl fmt::Display) -> Self {
        Self::new(self.class, format!("{context}: {self}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause.source()
    }
}

impl From<rungs_harness::Error> for Error {
    fn from(error: rungs_harness::Error) -> Self {
        let class = match error {
            rungs_harness::Error::Input(_) => ErrorClass::Input,
            rungs_harness::Error::Check(_) => ErrorClass::Check,
            rungs_harness::Error::Fault(_) => ErrorClass::Fault,
            rungs_harness::Error::Write { .. } => ErrorClass::Write,
            rungs_harness::Error::Interrupted => ErrorClass::Interrupted,
        };
        Self::new(class, error)
    }
}

impl From<rungs_logs::Error> for Error {
    fn from(error: rungs_logs::Error) -> Self {
        Self::input(error)
    }
}

/// Returns an input error with the formatted message unless `condition` holds.
macro_rules! ensure_input {
    ($condition:expr, $($message:tt)+) => {
        let is_valid: bool = $condition;
        if !is_valid {
            return Err($crate::Error::input(format!($($message)+)).into());
        }
    };
}

pub(crate) use ensure_input;
