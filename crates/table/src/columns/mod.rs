//! Format-independent tables of scalar columns.

mod builder;
mod cells;
mod column;
mod dictionary;
mod entries;
mod field;
mod label;
mod leaf;
mod notation;
mod report;
mod resources;
mod source_map;
mod table;
mod time;
mod value;
mod vector;

pub use builder::{
    ColumnRequest, ColumnSelector, RowCountCallback, SamplingFilter, TableBuilder, build_table,
};
pub(crate) use cells::ColumnBuilder;
pub use column::{
    ABSENT_LABEL, Column, ColumnData, EncodedColumn, NumericView, RawTextInfo, RowError,
    label_absent_elements,
};
pub use entries::ColumnUsage;
pub use field::FieldBuilder;
pub use label::normalize_label;
pub use notation::widen_f32;
pub use report::{Format, Layout, SkipReason, TableReport, format_count};
pub use source_map::SourceMap;
pub use table::{Axis, MergedRows, Table, require_single_column};
pub use time::SECONDS_PER_DAY;
pub use value::Value;
