//! Size limits. A reader rejects input that exceeds them.

/// Maximum size in bytes of one line or one quoted row.
pub const MAX_LINE_BYTES: usize = 16 << 20;

/// Maximum size in bytes of a JSON document (not JSON Lines), which is loaded into memory in full.
pub const MAX_DOCUMENT_BYTES: usize = 256 << 20;

/// Maximum number of rows in one table.
pub const MAX_ROWS: usize = 200_000_000;

/// Maximum number of distinct labels in a column of labels.
pub const MAX_LABELS: usize = 2_000_000;

/// A column without a role is sampled only if its index is below this limit.
pub const MAX_SAMPLED_COLUMNS: usize = 64;

/// Maximum number of rows sampled from a column without a role.
pub const MAX_SAMPLED_ROWS: usize = 200_000;

/// Maximum number of columns in one table, counting each vector element.
pub const MAX_COLUMNS: usize = 65_536;

/// Maximum size in bytes of a column name, including its path inside a list or object.
pub const MAX_NAME_BYTES: usize = 1024;

/// Maximum number of cells stored per table. A small binary file can declare arbitrarily many.
pub const MAX_CELLS: usize = 1_000_000_000;

/// Maximum number of padding cells inserted for missing record keys and short lists.
pub const MAX_PADDING_CELLS: usize = 200_000_000;

/// Maximum nesting depth of lists and objects in one value.
pub const MAX_NESTING_DEPTH: usize = 32;

/// Maximum number of values per row in one array, and of variables that a reader uses.
pub const MAX_VARIABLES: usize = 1024;

/// Maximum expansion ratio of gzip, zstd and zip data, enforced once the output exceeds [`EXPANSION_EXEMPT_BYTES`].
pub const MAX_EXPANSION_RATIO: u64 = 200;

/// Decompressed size in bytes up to which [`MAX_EXPANSION_RATIO`] is not enforced.
pub const EXPANSION_EXEMPT_BYTES: u64 = 64 << 20;
