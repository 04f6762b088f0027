//! Dispatch to the readers of binary formats.

use std::path::Path;

use crate::columns::{Format, RowCountCallback, TableBuilder};
use crate::error::{Error, ErrorKind, catch_reader_panic};

/// Appends a Parquet, Arrow or Excel file to the table.
///
/// # Errors
/// Fails if the file is unreadable or exceeds a limit, or the feature of `format` is disabled.
#[allow(unused_variables, reason = "a build may have none of the formats")]
pub fn read_binary(
    format: Format,
    path: &Path,
    builder: &mut TableBuilder<'_>,
    on_row_count: RowCountCallback<'_>,
) -> Result<(), Error> {
    catch_reader_panic(|| match format {
        #[cfg(feature = "parquet")]
        Format::Parquet => super::parquet::read_table(path, builder, on_row_count),
        #[cfg(feature = "arrow")]
        Format::Arrow => super::arrow::read_table(path, builder, on_row_count),
        #[cfg(feature = "zip")]
        Format::Excel => super::workbook::read_table(path, builder),
        #[cfg(not(feature = "zip"))]
        Format::Excel => Err(ErrorKind::FeatureDisabled("zip".to_owned()).into()),
        other => Err(ErrorKind::FeatureDisabled(format!("{other:?}").to_lowercase()).into()),
    })
}
