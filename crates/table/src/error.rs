//! Read errors and their source locations.

use std::fmt;
use std::panic::AssertUnwindSafe;

use serde::Serialize;

use crate::panics::catch_unwind_silently;

/// An error for invalid or ambiguous input. Its message contains the file, the location, the column
/// and the suggested fix.
#[derive(Debug)]
pub struct Error(Box<ErrorDetails>);

#[derive(Debug)]
struct ErrorDetails {
    file: Option<String>,
    location: Option<SourceLocation>,
    column: Option<String>,
    cause: Box<dyn Cause>,
}

impl Error {
    /// Sets the location of the row that caused the error.
    pub fn with_location(mut self, location: SourceLocation) -> Self {
        self.0.location = Some(location);
        self
    }

    /// Sets the name of the column that caused the error.
    pub fn with_column(mut self, column: &str) -> Self {
        self.0.column = Some(quote_text(column));
        self
    }

    /// Sets `file`, unless the error already names one (such as a file inside a dataset).
    pub fn with_file(mut self, file: Option<String>) -> Self {
        self.0.file = self.0.file.take().or(file);
        self
    }
}

/// The cause of an [`Error`]. A crate that interprets tables implements this for its own error kinds.
pub trait Cause: std::error::Error + Send + Sync + 'static {}

impl Cause for ErrorKind {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        ErrorKind::Io(error).into()
    }
}

impl<C: Cause> From<C> for Error {
    fn from(cause: C) -> Self {
        Self(Box::new(ErrorDetails {
            file: None,
            location: None,
            column: None,
            cause: Box::new(cause),
        }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ErrorDetails { file, location, column, cause } = &*self.0;
        let location = location.map(|location| location.to_string());
        let column = column.as_ref().map(|name| format!("column {name}"));
        let context_parts: Vec<_> =
            [file.clone(), location, column].into_iter().flatten().collect();
        if !context_parts.is_empty() {
            write!(f, "{}: ", context_parts.join(", "))?;
        }
        write!(f, "{cause}")
    }
}

impl std::error::Error for Error {}

/// The location of a row in its source.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SourceLocation {
    /// A 1-based line number in a text file.
    Line(u64),
    /// A 1-based row number in a binary or in-memory table.
    Row(u64),
    /// A group number and a 0-based row index, in a source that stores its rows in numbered groups.
    Step(u64, u64),
}

impl SourceLocation {
    /// Returns this location advanced by `row_count` rows.
    pub(crate) fn add_rows(self, row_count: usize) -> Self {
        match self {
            Self::Line(line) => Self::Line(line + row_count as u64),
            Self::Row(row) => Self::Row(row + row_count as u64),
            Self::Step(episode, step) => Self::Step(episode, step + row_count as u64),
        }
    }
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Row(row) => write!(f, "row {row}"),
            Self::Step(episode, step) => write!(f, "episode {episode}, step {step}"),
        }
    }
}

/// The ways in which a table can be invalid. User-supplied text in a variant is already quoted and
/// truncated.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the message documents each variant")]
pub enum ErrorKind {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("unsupported format: the input is {0}; save the table as CSV, JSON Lines or Parquet")]
    Unsupported(&'static str),
    #[error("reading {0} requires rungs-table built with the feature `{0}`")]
    FeatureDisabled(String),
    #[error("invalid {0}: {1}")]
    Malformed(&'static str, String),
    #[error("the input exceeds the limit of {0} {1}")]
    LimitExceeded(usize, &'static str),
    #[error("{0} is not a valid value for {1}")]
    InvalidOption(String, &'static str),
    #[error(
        "the input does not fit in the memory available to this process; raise the limit, or use fewer rows or columns"
    )]
    OutOfMemory,
    #[error("the file contains several tables: {0}; specify one with --table")]
    AmbiguousTable(String),
    #[error("--table specifies {name}, which is not in the file. The choices are {choices}")]
    UnknownTable { name: String, choices: String },
    #[error(
        "the column is absent from this file but present in others; read only files with the same columns, or exclude it with --ignore"
    )]
    AbsentColumn,
    #[error(
        "the file has none of the columns that the other files have; specify the files without it"
    )]
    UnrelatedFile,
    #[error(
        "the column is encoded: it contains base64 text, not values. Save it unencoded (in RLlib, with `output_compress_columns=[]`), or pass --labels exact if each text is a label"
    )]
    Encoded,
    #[error("the file is empty")]
    Empty,
    #[error(
        "the text is not valid UTF-8; specify its encoding, such as --encoding windows-1252 or --encoding utf-16le"
    )]
    Encoding,
    #[error("the first row contains data, not column names; specify the names with --header")]
    NoHeader,
    #[error("unterminated quoted field")]
    UnterminatedQuote,
    #[error(
        "the row has {found} cells, expected {expected} as in the header; quote cells that contain the separator, or pass --skip-ragged to treat such rows as missing"
    )]
    Ragged { found: usize, expected: usize },
    #[error("the length is {found}, expected {expected}")]
    LengthMismatch { found: usize, expected: usize },
    #[error(
        "the column contains {0}, which cannot be parsed as numbers or labels; select other columns, or exclude it with --ignore"
    )]
    UnsupportedType(String),
    #[error("NumPy truncated this array with `...` when it was printed; save it with `.tolist()`")]
    Elided,
    #[error("duplicate column name; rename one column, or specify all names with --header")]
    Duplicate,
    #[error(
        "no column found for the {role}; specify it with {flag} (or pass --header if the file has no header). The columns are {columns}"
    )]
    NoColumn { role: &'static str, flag: &'static str, columns: String },
    #[error(
        "{flag} specifies {name}, which is not a column or already has another role. The columns are {columns}"
    )]
    UnknownColumn { flag: &'static str, name: String, columns: String },
    #[error("{flag} accepts one column, but {columns} all match; specify one")]
    AmbiguousColumn { flag: &'static str, columns: String },
    #[error(
        "{0} is ambiguous; pass --decimal comma if the decimal separator is a comma, or --decimal point otherwise"
    )]
    AmbiguousNumber(String),
    #[error("{0} is an ambiguous date; pass --dates day-first or --dates month-first")]
    AmbiguousDate(String),
    #[error(
        "{0} and {1} differ only in representation; pass --labels fold to merge them, or --labels exact to keep them distinct"
    )]
    AmbiguousLabel(String, String),
    #[error(
        "{0} is not a finite number; correct it, or pass it to --missing if it denotes a missing value"
    )]
    NotNumber(String),
}

/// Returns `text` in backticks, truncated to `MAX_CHARS` and with control characters escaped.
pub fn quote_text(text: &str) -> String {
    const MAX_CHARS: usize = 60;
    let mut quoted = String::from("`");
    for character in text.chars().take(MAX_CHARS) {
        if character.is_control() {
            quoted.extend(character.escape_default());
        } else {
            quoted.push(character);
        }
    }
    quoted + if text.chars().nth(MAX_CHARS).is_some() { "…`" } else { "`" }
}

/// Returns the first `MAX_NAMES` of `names`, quoted and joined, and a count of the remainder.
pub fn format_name_list<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    const MAX_NAMES: usize = 16;
    let mut names = names.into_iter();
    let quoted_names: Vec<_> =
        names.by_ref().take(MAX_NAMES).map(|name| quote_text(name.as_ref())).collect();
    match names.count() {
        0 => quoted_names.join(", "),
        omitted_count => format!("{} and {omitted_count} more", quoted_names.join(", ")),
    }
}

/// Calls `read` and converts a panic to an error: the binary decoders panic on some corrupt files.
pub(crate) fn catch_reader_panic<T>(read: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind_silently(AssertUnwindSafe(read)).unwrap_or_else(|_| {
        Err(ErrorKind::Malformed("data", "the file is corrupt".to_owned()).into())
    })
}
