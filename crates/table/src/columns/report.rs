//! The parse report of a table.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

/// The detected format of a table, its row count, and the lines and columns that were not used.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct TableReport {
    /// The format of the source.
    pub format: Format,
    /// Whether it was compressed with gzip.
    pub gzip: bool,
    /// Whether it was compressed with zstd.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub zstd: bool,
    /// The number of files, or 0 if the source is not a list or a directory of files.
    #[serde(skip_serializing_if = "is_zero")]
    pub files: u64,
    /// The field separator, or `None` unless the format is CSV.
    pub separator: Option<char>,
    /// Whether some numbers have a decimal comma.
    pub decimal_comma: bool,
    /// The number of data rows.
    pub rows: u64,
    /// The number of non-data lines, by reason.
    pub skipped: BTreeMap<SkipReason, u64>,
    /// The names of the unused columns.
    pub unused: Vec<String>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// The format of a source.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// Text with a separator between cells.
    Csv,
    /// JSON Lines, or a JSON array of records.
    Json,
    /// A Parquet file.
    Parquet,
    /// An Arrow IPC (Feather) file.
    Arrow,
    /// An HDF5 file of arrays.
    Hdf5,
    /// A NumPy array or archive of arrays.
    Numpy,
    /// A worksheet of an Excel workbook.
    Excel,
    /// Columns in memory.
    #[default]
    Columns,
    /// An arrangement of files or arrays that the caller recognized and read.
    #[serde(untagged)]
    Layout(Layout),
}

/// The names of a caller-defined format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Layout {
    /// The serialized name.
    pub key: &'static str,
    /// The noun phrase that follows "rows of" in a report.
    #[serde(skip)]
    pub description: &'static str,
}

/// The reason that a line was skipped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SkipReason {
    /// The line precedes the header.
    Title,
    /// The line contains units, and directly follows the header.
    Units,
    /// The line is empty or contains only separators.
    Empty,
    /// The line is a comment or a code fence.
    Comment,
    /// The line repeats the header, as in concatenated files.
    Header,
    /// The line contains totals or other statistics, at the end of the file.
    Totals,
}

impl fmt::Display for TableReport {
    /// Writes a one-sentence summary of the format and the row counts.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format = match (self.format, self.separator) {
            (Format::Csv, Some('\t')) => "TSV",
            (Format::Csv, _) => "CSV",
            (Format::Json, _) => "JSON",
            (Format::Parquet, _) => "Parquet",
            (Format::Arrow, _) => "Arrow",
            (Format::Hdf5, _) => "HDF5",
            (Format::Numpy, _) => "NumPy arrays",
            (Format::Excel, _) => "an Excel worksheet",
            (Format::Layout(layout), _) => layout.description,
            (Format::Columns, _) => "columns in memory",
        };
        write!(
            f,
            "{} of {}{format}",
            format_count(self.rows, "row"),
            if self.gzip {
                "gzipped "
            } else if self.zstd {
                "zstd-compressed "
            } else {
                ""
            }
        )?;
        if self.files > 1 {
            write!(f, " in {} files", self.files)?;
        }
        if let Some(separator) = self.separator.filter(|separator| !matches!(separator, ',' | '\t'))
        {
            write!(f, ", separated by {separator:?}")?;
        }
        if self.decimal_comma {
            f.write_str(", with decimal commas")?;
        }
        for (index, (reason, line_count)) in self.skipped.iter().enumerate() {
            let kind = match reason {
                SkipReason::Title => "title line",
                SkipReason::Units => "units line",
                SkipReason::Empty => "empty line",
                SkipReason::Comment => "comment line",
                SkipReason::Header => "repeated header",
                SkipReason::Totals => "totals line",
            };
            write!(
                f,
                "{}{}",
                if index == 0 { "; skipped " } else { ", " },
                format_count(*line_count, kind)
            )?;
        }
        f.write_str(".")
    }
}

/// Formats `number` followed by `noun`, which is pluralized unless `number` is 1.
pub fn format_count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
