//! The scalar columns of one field, and their conversion to parsed columns.

use super::cells::ColumnBuilder;
use super::column::{Column, RowError};
use super::resources::ResourceUsage;
use crate::names::compare_natural_order;
use crate::options::Decimal;

/// The cells at one path inside a field.
pub(super) struct Leaf<'a> {
    pub path: String,
    pub cells: ColumnBuilder<'a>,
    /// The number of padding cells, inserted for rows that lack this path.
    pub padding: usize,
    /// An error that concerns only this path, so that the others stay usable.
    pub error: Option<RowError>,
}

impl Leaf<'_> {
    pub(super) fn pad_rows(&mut self, len: usize, resource_usage: &ResourceUsage) -> bool {
        let padding_count = len - self.cells.len();
        self.padding += padding_count;
        let allowed = resource_usage.try_reserve_capacity(0, padding_count);
        if allowed {
            self.cells.pad_rows(len);
        }
        allowed
    }
}

/// Parses the `leaves` of `field` as columns of `row_count` rows, sorted by name. The first column
/// gets `field_error`. Returns no column if a resource limit is exceeded.
pub(super) fn assemble_columns(
    field: &str,
    mut leaves: Vec<Leaf<'_>>,
    row_count: usize,
    default_decimal: Option<Decimal>,
    field_error: Option<RowError>,
    resource_usage: &ResourceUsage,
) -> Vec<Column> {
    leaves.sort_by(|a, b| compare_natural_order(&a.path, &b.path));
    let mut parts = Vec::new();
    for mut leaf in leaves {
        let written_count = leaf.cells.len() - leaf.padding;
        if !leaf.pad_rows(row_count, resource_usage) {
            return Vec::new();
        }
        let raw_text = leaf.cells.inspect_raw_text();
        let (data, error) = leaf.cells.into_data(default_decimal.filter(|_| leaf.path.is_empty()));
        let column = Column {
            name: format!("{field}{}", leaf.path),
            field: field.to_owned(),
            data,
            ragged: false,
            error: leaf.error.or(error),
            raw_text,
        };
        parts.push((leaf.path, written_count, column));
    }
    // A null instead of a list creates an all-missing column next to the element columns.
    let has_content =
        |(.., column): &(_, _, Column)| column.error.is_some() || !column.data.is_blank();
    if parts.len() > 1 && parts.iter().any(has_content) {
        parts.retain(has_content);
    }
    // Among lists, a part is missing from some rows only if the lists differ in shape.
    let ragged = parts.array_windows().any(|[(a, written_a, _), (b, written_b, _)]| {
        b.contains('[')
            && a.split('[').next() == b.split('[').next()
            && (written_a != written_b || !a.contains('['))
    });
    let mut columns: Vec<Column> =
        parts.into_iter().map(|(.., column)| Column { ragged, ..column }).collect();
    if let (Some(first), Some(error)) = (columns.first_mut(), field_error) {
        first.error = Some(error);
    }
    columns
}
