//! Validation errors for extensions and their inputs.

/// The largest lag that a feature may have.
pub const MAX_LAG: u32 = 10_000;

/// An error that prevents an extension from being built or applied.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("the extension has two inputs or features named `{0}`")]
    DuplicateName(String),
    #[error("feature `{feature}` is invalid: {cause}")]
    InvalidFeature { feature: String, cause: String },
    #[error(
        "the extension reads column `{name}`, which the log lacks; its columns are {available}"
    )]
    MissingColumn { name: String, available: String },
    #[error("the extension's `model` is invalid: {0}")]
    InvalidModel(String),
    #[error("the extension reads `{name}` as {expected}, but the log has it as {found}")]
    WrongRole { name: String, expected: &'static str, found: &'static str },
    #[error("the log already has a column `{0}`, which the extension would add")]
    ExistingColumn(String),
    #[error("column `{0}` must have one valid value per row")]
    InvalidColumn(String),
    #[error("the extension reads `{column}` as numbers; got the label `{label}`")]
    NonNumericLabel { column: String, label: String },
}
