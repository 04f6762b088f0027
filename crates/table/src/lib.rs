//! File formats to columns: delimited text, JSON, Parquet, Arrow, HDF5, NumPy, Excel and in-memory
//! arrays.
//!
//! A caller selects columns by name, and receives them parsed, with the source location of every
//! row. Ambiguous input is an error that names the line, the column and the option that resolves it.
//!
//! This crate must not know what the columns mean: `rungs-logs` gives them their roles.
//!
//! ```
//! use rungs_table::{Array, ColumnRequest, ColumnUsage, Format, build_table, read_columns};
//!
//! let columns = [("x".to_owned(), Array::Integers(&[1, 2, 3, 4], 2))];
//! let request = ColumnRequest::new(&|_| Some(ColumnUsage::Value));
//! let table = build_table(&Default::default(), request, |builder| {
//!     read_columns(&columns, builder).map(|()| Format::Columns)
//! })?;
//! assert_eq!((table.row_count, table.columns[1].name.as_str()), (2, "x[1]"));
//! # Ok::<(), rungs_table::Error>(())
//! ```

mod allocation;
mod columns;
mod error;
mod formats;
pub mod limits;
pub mod names;
mod options;
mod panics;

pub use allocation::{ExitOnFailure, require_memory};
pub use columns::*;
pub use error::{Cause, Error, ErrorKind, SourceLocation, format_name_list, quote_text};
pub use formats::*;
pub use options::{DateOrder, Decimal, Labels, ReadOptions};
