//! An array in a file, which is read on demand.

use std::ops::Range;
use std::sync::Arc;

use super::element::{Element, ElementKind, RowLayout, write_texts};
use crate::allocation::try_reserve;
use crate::columns::{FieldBuilder, TableBuilder};
use crate::error::Error;
use crate::limits;

/// The size of the blocks of rows that are transposed at a time, which fits in the CPU cache.
pub(super) const BLOCK_BYTES: usize = 512 << 10;

pub(super) type BlockVisitor<'v> = &'v mut (dyn FnMut(&[u8]) + Send);

/// The raw rows of an array, in row-major order.
pub(super) trait RowSource: Send + Sync {
    /// Calls `visit` with consecutive blocks of the complete rows in `rows`.
    fn visit_blocks(&self, rows: Range<usize>, visit: BlockVisitor<'_>) -> Result<(), Error>;

    /// Returns the strings that the elements in `rows` refer to.
    fn read_strings(&self, _rows: Range<usize>) -> Result<Vec<String>, Error> {
        Ok(Vec::new())
    }
}

/// Rows in memory.
struct LoadedRows {
    bytes: Vec<u8>,
    row_bytes: usize,
}

impl RowSource for LoadedRows {
    fn visit_blocks(&self, rows: Range<usize>, visit: BlockVisitor<'_>) -> Result<(), Error> {
        visit(&self.bytes[rows.start * self.row_bytes..rows.end * self.row_bytes]);
        Ok(())
    }
}

/// An array with at least one axis. The first axis indexes the rows, and the others are flattened.
#[derive(Clone)]
pub struct StoredArray {
    source: Arc<dyn RowSource>,
    /// The index in `source` of the first row.
    row_offset: usize,
    pub(super) row_count: usize,
    /// The length of the second axis; 1 if there is none.
    inner_length: usize,
    layout: RowLayout,
    element: Element,
}

impl StoredArray {
    /// Returns the array of `shape`, or `None` for a scalar.
    pub(super) fn new(
        source: Arc<dyn RowSource>,
        shape: &[usize],
        element: Element,
    ) -> Option<Self> {
        let (&row_count, row_shape) = shape.split_first()?;
        let width = row_shape.iter().copied().fold(1, usize::saturating_mul);
        let layout = RowLayout { row_bytes: width.saturating_mul(element.size), offset: 0, width };
        let inner_length = row_shape.first().copied().unwrap_or(1);
        Some(Self { source, row_offset: 0, row_count, inner_length, layout, element })
    }

    /// Returns a member of this array of records: `width` values of `element` at byte `offset`.
    pub(super) fn select_member(&self, offset: usize, width: usize, mut element: Element) -> Self {
        let end = width.saturating_mul(element.size).saturating_add(offset);
        if self.layout.width != 1
            || end > self.layout.row_bytes
            || element.kind == ElementKind::StringReference
        {
            element.kind = ElementKind::Unsupported("nested records or variable-length members");
        }
        let layout = RowLayout { offset, width, ..self.layout };
        Self { inner_length: 1, layout, element, ..self.clone() }
    }

    /// Returns the lengths of the two leading axes.
    pub(super) fn get_lengths(&self) -> [usize; 2] {
        [self.row_count, self.inner_length]
    }

    /// Returns whether the axes after the second hold several values.
    pub(super) fn has_vectors(&self) -> bool {
        self.layout.width > self.inner_length
    }

    /// Loads the array with its two leading axes merged. The second must not be empty.
    pub(super) fn merge_axes(&self) -> Result<Self, Error> {
        let (width, row_bytes) =
            (self.layout.width / self.inner_length, self.layout.row_bytes / self.inner_length);
        let mut merged = Self {
            row_count: self.row_count.saturating_mul(self.inner_length),
            inner_length: 1,
            layout: RowLayout { row_bytes, offset: 0, width },
            ..self.clone()
        };
        if merged.element.kind == ElementKind::StringReference {
            merged.element.kind = ElementKind::Unsupported("variable-length text in several axes");
        }
        if merged.count_stored_columns() > 0 {
            TableBuilder::check_cell_count(merged.row_count.saturating_mul(width))?;
            let mut bytes = Vec::new();
            try_reserve(&mut bytes, merged.row_count.saturating_mul(row_bytes))?;
            self.source.visit_blocks(0..self.row_count, &mut |block| bytes.extend(block))?;
            merged.source = Arc::new(LoadedRows { bytes, row_bytes });
        }
        Ok(merged)
    }

    /// Returns the array of `rows`.
    pub(super) fn select_rows(&self, rows: Range<usize>) -> Self {
        Self { row_offset: self.row_offset + rows.start, row_count: rows.len(), ..self.clone() }
    }

    /// Returns the number of values per row that would be stored.
    pub(super) fn count_stored_columns(&self) -> usize {
        if self.describe_unsupported_type().is_some() { 0 } else { self.layout.width }
    }

    fn describe_unsupported_type(&self) -> Option<String> {
        match (self.element.kind, self.layout.width) {
            (ElementKind::Unsupported(description), _) => Some(description.to_owned()),
            (_, width) if width > limits::MAX_VARIABLES => {
                Some(format!("images or other arrays of {width} values per step"))
            }
            _ => None,
        }
    }

    /// Writes `rows` to the current path of `field`, from `first_row`.
    pub(super) fn write_rows(
        &self,
        field: &mut FieldBuilder<'_>,
        mut first_row: usize,
        rows: Range<usize>,
    ) -> Result<(), Error> {
        let start = self.row_offset + rows.start;
        let rows = start..start + rows.len().min(field.row_limit.saturating_sub(first_row));
        if let Some(description) = self.describe_unsupported_type() {
            field.record_unsupported_type(first_row, &description);
        } else if self.element.kind == ElementKind::StringReference && self.layout.width > 0 {
            let block_rows = (BLOCK_BYTES / self.layout.row_bytes).max(1);
            for start in rows.clone().step_by(block_rows) {
                let texts = self.source.read_strings(start..rows.end.min(start + block_rows))?;
                let first_row = first_row + start - rows.start;
                write_texts(
                    field,
                    first_row,
                    self.layout.width,
                    texts.into_iter().map(String::into_bytes),
                );
            }
        } else if !rows.is_empty() && self.layout.width > 0 {
            let row_bytes = self.layout.row_bytes;
            self.source.visit_blocks(rows, &mut |bytes| {
                for block in bytes.chunks((BLOCK_BYTES / row_bytes).max(1) * row_bytes) {
                    self.element.write_block(field, first_row, block, self.layout);
                    first_row += block.len() / row_bytes;
                }
            })?;
        }
        Ok(())
    }
}
