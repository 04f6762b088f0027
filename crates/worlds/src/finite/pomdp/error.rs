//! Parse errors for `.pomdp` files.

use super::limits::{MAX_CELLS, MAX_ITEMS};

/// The error for a `.pomdp` file that is not a valid model.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct ParseError {
    /// The 1-based line number. For a row sum error, the last line that wrote to the row.
    pub line: usize,
    /// The cause of the error.
    pub problem: ParseErrorKind,
}

/// The cause of a [`ParseError`].
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ParseErrorKind {
    #[error("expected {expected}, found {found}")]
    Unexpected { expected: &'static str, found: String },
    #[error("`{0}:` must be specified before the start distribution and the tables")]
    Missing(&'static str),
    #[error("`{0}` is specified twice")]
    Duplicate(String),
    #[error("`{name}` is not one of the {count} {kind}")]
    Unknown { kind: &'static str, name: String, count: usize },
    #[error("a probability must be in [0, 1]; found {0}")]
    NotAProbability(f64),
    #[error("the probabilities of `{row}` sum to {sum}, not 1")]
    RowSum { row: String, sum: f64 },
    #[error("`start:` needs a probability for each of the {states} states; found {found}")]
    StartLength { states: usize, found: usize },
    #[error("`OO:` tables, whose observation depends on both states, are an unsupported extension")]
    Extension,
    #[error("the number of {0} must be between 1 and {MAX_ITEMS}")]
    Count(&'static str),
    #[error("the tables exceed the limit of {MAX_CELLS} cells")]
    TooLarge,
}
