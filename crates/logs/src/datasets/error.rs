//! The ways in which a dataset can be invalid.

use rungs_table::Cause;

/// The cause of an error. User-supplied text in a variant is already quoted and truncated.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DatasetErrorKind {
    #[error("no such file, and no Minari dataset with that id under {0}")]
    NotFound(String),
    #[error(
        "the directory contains no table (such as *.parquet, *.csv or *.h5) and is not a Minari dataset; specify a file"
    )]
    NoTables,
    #[error("the directory contains tables of several formats ({0}); specify the files to read")]
    MixedFormats(String),
    #[error("the file is specified twice, which would count its rows twice")]
    RepeatedFile,
}

impl Cause for DatasetErrorKind {}
