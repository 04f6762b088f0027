//! The readers of each file format, and the writer.

mod archive;
mod arrays;
#[cfg(feature = "arrow")]
mod arrow;
mod axes;
mod binary;
#[cfg(any(feature = "parquet", feature = "arrow"))]
mod decimal;
mod delimited;
mod detect;
mod header;
mod json;
mod memory;
#[cfg(feature = "parquet")]
mod parquet;
mod records;
mod text;
#[cfg(feature = "zip")]
mod workbook;
mod writer;

pub use archive::read_zip_members;
pub use arrays::{ArrayTree, StoredArray, TreeNode, open_array_tree};
pub use binary::read_binary;
pub use detect::read_file;
pub use json::{quote_non_finite_literals, read_json_batches};
pub use memory::{Array, read_arrays, read_columns};
pub use writer::write_table;
