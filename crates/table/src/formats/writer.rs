//! Writes columns as Parquet or CSV.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::memory::Array;
use crate::error::{Error, ErrorKind};

/// Writes `columns` to `path`: as Parquet if its extension is `parquet`, and otherwise as CSV.
/// The file is replaced atomically. NaN, an empty string and an out-of-range label index
/// are written as missing values.
///
/// # Errors
/// Fails if the columns are not scalar or differ in length, or the file cannot be written.
pub fn write_table(path: &Path, columns: &[(String, Array<'_>)]) -> Result<(), Error> {
    let row_count =
        columns.first().map_or(0, |(_, array)| array.shape().0 / array.shape().1.max(1));
    if let Some((name, array)) = columns.iter().find(|(_, array)| array.shape() != (row_count, 1)) {
        let kind = ErrorKind::LengthMismatch { found: array.shape().0, expected: row_count };
        return Err(Error::from(kind).with_column(name));
    }
    let is_parquet =
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("parquet"));
    let write_file = |path: &Path| -> Result<(), ErrorKind> {
        if !is_parquet {
            return Ok(write_csv(File::create(path)?, columns, row_count)?);
        }
        #[cfg(feature = "parquet")]
        return Ok(super::parquet::write_table(File::create(path)?, columns, row_count)
            .map_err(io::Error::other)?);
        #[cfg(not(feature = "parquet"))]
        return Err(ErrorKind::FeatureDisabled("parquet".to_owned()));
    };
    // A link, a pipe or a device is written through, since renaming would replace it.
    let result = if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
        write_file(path)
    } else {
        let temporary_path = path.with_added_extension(format!("{}.tmp", std::process::id()));
        write_file(&temporary_path)
            .and_then(|()| Ok(fs::rename(&temporary_path, path)?))
            .inspect_err(|_| _ = fs::remove_file(&temporary_path))
    };
    result.map_err(|kind| Error::from(kind).with_file(Some(path.display().to_string())))
}

fn write_csv(file: File, columns: &[(String, Array<'_>)], row_count: usize) -> io::Result<()> {
    let mut writer = csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(file);
    columns.iter().try_for_each(|(name, _)| write_text(&mut writer, name))?;
    writer.write_record(None::<&[u8]>)?;
    for row in 0..row_count {
        for (_, array) in columns {
            match *array {
                Array::Integers(values, _) => {
                    writer.write_field(itoa::Buffer::new().format(values[row]))
                }
                Array::Booleans(values, _) => {
                    writer.write_field(if values[row] { "true" } else { "false" })
                }
                Array::Doubles(values, _) if !values[row].is_nan() => {
                    writer.write_field(zmij::Buffer::new().format(values[row]))
                }
                Array::Singles(values, _) if !values[row].is_nan() => {
                    writer.write_field(zmij::Buffer::new().format(values[row]))
                }
                _ => write_text(&mut writer, array.get_text(row)),
            }?;
        }
        writer.write_record(None::<&[u8]>)?;
    }
    writer.flush()
}

/// Writes `text`. If a spreadsheet would evaluate it, a space precedes it, which our reader trims.
fn write_text(writer: &mut csv::Writer<File>, text: &str) -> csv::Result<()> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err() {
        writer.write_field(format!(" {text}"))
    } else {
        writer.write_field(text)
    }
}
