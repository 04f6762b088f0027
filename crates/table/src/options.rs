//! Parsing options common to all tables.

use serde::{Deserialize, Serialize};

/// Parsing options for what cannot be inferred from a table. The defaults suit nearly every file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None, next_help_heading = "Reading the file"))]
pub struct ReadOptions {
    /// The worksheet, HDF5 group or JSON member to read, if the file contains several tables
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub table: Option<String>,
    /// The field separator: a character, `tab` or `space` (default: detected from the header)
    #[cfg_attr(feature = "clap", arg(long, value_name = "CHAR"))]
    pub separator: Option<String>,
    /// Column names for a file that has no header
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAMES", value_delimiter = ','))]
    pub header: Vec<String>,
    /// The decimal separator, if it cannot be inferred from the numbers
    #[cfg_attr(feature = "clap", arg(long, value_name = "MARK"))]
    pub decimal: Option<Decimal>,
    /// The order of day and month in dates such as 01/02/2024
    #[cfg_attr(feature = "clap", arg(long, value_name = "ORDER"))]
    pub dates: Option<DateOrder>,
    /// The text encoding, such as windows-1252 (default: from the byte-order mark, otherwise UTF-8)
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub encoding: Option<String>,
    /// Markers of a missing value, in addition to an empty cell (default: NA, NaN, null and
    /// similar)
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "WORDS", value_delimiter = ',', allow_hyphen_values = true)
    )]
    pub missing: Option<Vec<String>>,
    /// Whether labels such as `Left` and `left` are equal (default: report an error)
    #[cfg_attr(feature = "clap", arg(long, value_name = "HOW"))]
    pub labels: Option<Labels>,
    /// Treat a row with the wrong number of cells as a row of missing values
    #[cfg_attr(feature = "clap", arg(long))]
    pub skip_ragged: bool,
}

/// The separator between the integer part and the fractional part of a number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// The order of day and month in a date that ends with the year.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum DateOrder {
    /// 31/01/2024
    DayFirst,
    /// 01/31/2024
    MonthFirst,
}

/// The handling of labels that differ only in case, character width or a trailing period, or that
/// are two representations of one decimal fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Labels {
    /// Merge them into one value
    Fold,
    /// Keep them as distinct values
    Exact,
}
