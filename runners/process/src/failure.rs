//! Failure modes of an external process.

use std::{io, process::ExitStatus, time::Duration};

use rungs_packet::MAX_MEGABYTES;

/// The maximum stderr output during one request.
pub(crate) const MAX_STDERR_MEGABYTES: usize = 16;

/// A process failure. Each message starts with the name of the fault.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("crash: the process exited before responding ({0})")]
    Crash(ExitStatus),
    #[error("closed pipe: the process closed its stdin or stdout before responding")]
    Closed,
    #[error("hang: no complete line within {0:?}; flush after each response, or raise --timeout")]
    Hang(Duration),
    #[error(
        "not reading: the process left its stdin unread for {0:?}; if it is slow to start, raise --timeout"
    )]
    NotReading(Duration),
    #[error("not reading: the process wrote {0} before reading the request")]
    PrematureResponse(String),
    #[error("malformed response: {cause}; the line was {line}")]
    MalformedResponse { cause: String, line: String },
    #[error("line too long: over {MAX_MEGABYTES} MB on stdout without a complete response")]
    LineTooLong,
    #[error("extra output: a response must be one line, but more followed {0}; log to stderr")]
    ExtraOutput(String),
    #[error("stderr overflow: over {MAX_STDERR_MEGABYTES} MB on stderr without a response")]
    StderrOverflow,
    #[error("interrupted")]
    Interrupted,
    #[error("cannot run the process: {0}")]
    System(#[from] io::Error),
}

/// Returns a quoted prefix of `line` for an error message.
pub(crate) fn format_excerpt(line: &[u8]) -> String {
    const MAX_EXCERPT_BYTES: usize = 120;
    let prefix = String::from_utf8_lossy(&line[..line.len().min(MAX_EXCERPT_BYTES)]);
    let ellipsis = if line.len() > MAX_EXCERPT_BYTES { "..." } else { "" };
    format!("`{}{ellipsis}`", prefix.lines().next().unwrap_or_default())
}
