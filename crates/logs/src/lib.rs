//! Readers for user-supplied files: episode logs, trials and episode results.
//!
//! All three take their columns from `rungs-table`, from a file, a dataset or arrays in memory.
//! Each reader returns a packet type and a parse report that counts every row. Ambiguous input is
//! an error that names the line, the column and the option that resolves the ambiguity. Where only
//! a diagnosis can show whether the ambiguity matters, [`Log`] offers the alternative readings.
//!
//! This crate must stay independent of the data's consumers: it contains no gate and no component.
//!
//! ```
//! use rungs_logs::{Array, LogOptions, Source, read_log};
//!
//! let source = Source::Columns(vec![
//!     ("episode".into(), Array::Integers(&[0, 0, 0, 1, 1], 1)),
//!     ("state".into(), Array::Integers(&[3, 1, 2, 3, 2], 1)),
//! ]);
//! let (episodes, report) = read_log(&source, &LogOptions::default())?;
//! assert_eq!(episodes.ends, [3, 5]);
//! assert_eq!(report.steps, 3);
//! # Ok::<(), rungs_logs::Error>(())
//! ```

mod datasets;
mod log;
mod source;
mod summaries;
pub mod thresholds;
mod trials;

pub use log::{
    Alignment, Alternative, Breaks, Conflict, Kind, Log, LogOptions, LogReport, MissingValues,
    Role, RowContext, UsedColumn, is_component_name, read_log,
};
pub use rungs_table::{
    Array, DateOrder, Decimal, Error, ExitOnFailure, Format, Labels, ReadOptions, SkipReason,
    SourceLocation, TableReport, limits, normalize_label,
};
pub use source::Source;
pub use trials::*;
