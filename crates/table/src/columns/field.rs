//! The builder for one top-level column. Nested lists and objects are flattened to several columns.

use std::hash::BuildHasher;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::cells::ColumnBuilder;
use super::column::{Column, RowError};
use super::entries::{ColumnUsage, ParseRules};
use super::leaf::{Leaf, assemble_columns};
use super::resources::ResourceUsage;
use super::vector::{self, Token};
use crate::error::ErrorKind;
use crate::limits;
use crate::options::Decimal;

/// The minimum number of cells for which the columns of a matrix are written in parallel.
const MIN_PARALLEL_CELLS: usize = 1 << 15;
/// The number of cells of a matrix that are transposed at a time, which fit in the level 1 cache.
const TILE_CELLS: usize = 1 << 12;
/// The minimum number of rows in such a tile.
const MIN_TILE_ROWS: usize = 64;

/// Collects the values of one top-level column.
pub struct FieldBuilder<'a> {
    /// The name in the header.
    pub name: String,
    /// Rows at or above this index are not stored.
    pub row_limit: usize,
    /// The final row count, if the format declares it.
    pub(super) expected_rows: usize,
    /// The indices of the first and the latest file that have this field.
    pub(super) file_indices: (usize, usize),
    rules: ParseRules<'a>,
    resource_usage: &'a ResourceUsage,
    leaves: Vec<Leaf<'a>>,
    leaf_indices: FxHashMap<String, usize>,
    /// The path at which the next cell is written, such as `.position[0]`.
    path: String,
    /// The length of `path` before each of its segments was appended.
    segment_offsets: Vec<usize>,
    /// The index of the last leaf written. Records usually list their members in the same order.
    last_leaf: usize,
    tokens: Vec<Token>,
    error: Option<RowError>,
}

impl<'a> FieldBuilder<'a> {
    pub(crate) fn new(
        name: &str,
        rules: ParseRules<'a>,
        resource_usage: &'a ResourceUsage,
    ) -> Self {
        Self {
            name: name.to_owned(),
            row_limit: if rules.usage == ColumnUsage::Sampled {
                limits::MAX_SAMPLED_ROWS
            } else {
                usize::MAX
            },
            expected_rows: 0,
            file_indices: (0, 0),
            rules,
            resource_usage,
            leaves: Vec::new(),
            leaf_indices: FxHashMap::default(),
            path: String::new(),
            segment_offsets: Vec::new(),
            last_leaf: 0,
            tokens: Vec::new(),
            error: None,
        }
    }

    pub(crate) fn is_sampled(&self) -> bool {
        self.rules.usage == ColumnUsage::Sampled
    }

    pub(crate) fn enter_index(&mut self, index: usize) {
        self.segment_offsets.push(self.path.len());
        self.path.extend(["[", itoa::Buffer::new().format(index), "]"]);
    }

    pub(crate) fn enter_key(&mut self, key: &str) {
        self.segment_offsets.push(self.path.len());
        self.path.extend([".", key]);
    }

    /// Appends the member `name` of a struct or group. `0` and `_index_0` are tuple indices.
    pub(crate) fn enter_member(&mut self, name: &str) {
        match name.trim_start_matches("_index_").parse() {
            Ok(index) => self.enter_index(index),
            Err(_) => self.enter_key(name),
        }
    }

    pub(crate) fn leave_segment(&mut self) {
        self.path.truncate(self.segment_offsets.pop().unwrap_or(0));
    }

    pub(crate) fn depth(&self) -> usize {
        self.segment_offsets.len()
    }

    /// Records an error of `kind` at `row`. Only the first error is kept.
    pub(crate) fn record_error(&mut self, row: usize, kind: ErrorKind) {
        self.error.get_or_insert((row, kind));
    }

    /// Records that the current path contains `description`, an error if that column is used.
    pub(crate) fn record_unsupported_type(&mut self, row: usize, description: &str) {
        if !self.is_sampled()
            && let Some(index) = self.find_or_insert_leaf()
        {
            self.leaves[index]
                .error
                .get_or_insert_with(|| (row, ErrorKind::UnsupportedType(description.to_owned())));
        }
    }

    /// Returns whether some column has a cell at `row` or later.
    pub(super) fn has_row(&self, row: usize) -> bool {
        self.leaves.iter().any(|leaf| leaf.cells.len() > row)
    }

    /// Reserves capacity for `row_count` rows in total, and returns an estimate of the memory that
    /// parsing the cells will need.
    pub(super) fn reserve_rows(&mut self, row_count: usize) -> Result<usize, ErrorKind> {
        let row_count = row_count.min(self.row_limit);
        self.leaves.iter_mut().map(|leaf| leaf.cells.reserve_rows(row_count)).sum()
    }

    /// Writes `row_count` rows from `first_row` to the current path or, given a `width`, to that
    /// many list elements under it. `extend` receives a column, its index and the rows to append,
    /// counted from `first_row`.
    pub(crate) fn write_columns(
        &mut self,
        first_row: usize,
        row_count: usize,
        width: Option<usize>,
        extend: &(dyn Fn(&mut ColumnBuilder<'_>, usize, Range<usize>) + Sync),
    ) {
        let row_count = row_count.min(self.row_limit.saturating_sub(first_row));
        let Some(width) = width else {
            return self.write_cells(first_row, |cells| extend(cells, 0, 0..row_count));
        };
        let mut element_indices = FxHashMap::default();
        for index in 0..width {
            self.enter_index(index);
            if let Some(cells) = self.prepare_column(first_row) {
                if row_count * width < MIN_PARALLEL_CELLS {
                    extend(cells, index, 0..row_count);
                } else {
                    element_indices.insert(self.last_leaf, index);
                }
            }
            self.leave_segment();
        }
        if element_indices.is_empty() {
            return;
        }
        let mut columns: Vec<_> = (self.leaves.iter_mut().enumerate())
            .filter_map(|(index, leaf)| Some((*element_indices.get(&index)?, &mut leaf.cells)))
            .collect();
        let chunk_length = columns.len().div_ceil(rayon::current_num_threads());
        let tile_rows = (TILE_CELLS / width).max(MIN_TILE_ROWS);
        columns.par_chunks_mut(chunk_length).for_each(|columns| {
            for start in (0..row_count).step_by(tile_rows) {
                for (index, cells) in &mut *columns {
                    extend(cells, *index, start..row_count.min(start + tile_rows));
                }
            }
        });
    }

    /// Returns the column builder at the current path, padded to `row`, or `None` if not stored.
    #[inline]
    pub(crate) fn prepare_column(&mut self, row: usize) -> Option<&mut ColumnBuilder<'a>> {
        if row >= self.row_limit {
            return None;
        }
        self.last_leaf =
            if self.last_leaf + 1 < self.leaves.len() { self.last_leaf + 1 } else { 0 };
        // An empty string has a dangling pointer, which makes glibc's comparison 100 times slower.
        let is_current_path =
            |path: &str| if path.is_empty() { self.path.is_empty() } else { path == self.path };
        if !self.leaves.get(self.last_leaf).is_some_and(|leaf| is_current_path(&leaf.path)) {
            if self.is_sampled() && !self.path.is_empty() {
                return None;
            }
            if self.name.len() + self.path.len() > limits::MAX_NAME_BYTES {
                self.record_error(
                    row,
                    ErrorKind::LimitExceeded(limits::MAX_NAME_BYTES, "bytes in a column's name"),
                );
                return None;
            }
            self.last_leaf = self.find_or_insert_leaf()?;
        }
        let leaf = &mut self.leaves[self.last_leaf];
        if leaf.cells.len() > row {
            self.error.get_or_insert((row, ErrorKind::Duplicate));
            return None;
        }
        (leaf.cells.len() == row || leaf.pad_rows(row, self.resource_usage))
            .then_some(&mut leaf.cells)
    }

    #[cold]
    fn find_or_insert_leaf(&mut self) -> Option<usize> {
        if let Some(&index) = self.leaf_indices.get(&self.path) {
            return Some(index);
        }
        self.resource_usage.try_reserve_capacity(1, 0).then(|| {
            self.leaf_indices.insert(self.path.clone(), self.leaves.len());
            self.leaves.push(Leaf {
                path: self.path.clone(),
                cells: ColumnBuilder::new(self.rules, self.expected_rows.min(self.row_limit)),
                padding: 0,
                error: None,
            });
            self.leaves.len() - 1
        })
    }

    /// Calls `push` with the column builder at the current path, unless `row` is not stored.
    #[inline]
    pub(crate) fn write_cells(&mut self, row: usize, push: impl FnOnce(&mut ColumnBuilder<'a>)) {
        if let Some(cells) = self.prepare_column(row) {
            push(cells);
        }
    }

    pub(crate) fn write_missing_value(&mut self, row: usize) {
        self.write_cells(row, |cells| cells.pad_rows(row + 1));
    }

    pub(crate) fn write_empty_list(&mut self, row: usize) {
        self.write_cells(row, |cells| cells.push_text(b"[]"));
    }

    /// Writes untyped `bytes` if they are UTF-8, and otherwise records an error.
    pub(crate) fn write_bytes(&mut self, row: usize, bytes: &[u8]) {
        match std::str::from_utf8(bytes) {
            Ok(_) => self.write_text(row, bytes),
            Err(_) => self.record_unsupported_type(row, "images or other binary data"),
        }
    }

    /// Writes `cell` at `row`, expanding it if it is a list literal.
    pub(crate) fn write_text(&mut self, row: usize, cell: &[u8]) {
        let cell = cell.trim_ascii();
        if self.is_sampled() && cell.len() > 32 {
            // Long sampled text is only compared for equality, so a hash suffices.
            let compute_digest = || format!("#{:x}", FxBuildHasher.hash_one(cell));
            return self.write_cells(row, |cells| cells.push_text(compute_digest().as_bytes()));
        }
        let is_atomic = matches!(self.rules.usage, ColumnUsage::Label | ColumnUsage::Sampled);
        if is_atomic || !(has_closing_bracket(cell) && self.try_write_vector(row, cell)) {
            self.write_cells(row, |cells| cells.push_text(cell));
        }
    }

    /// Writes `texts` to consecutive rows from `first_row`, with a fast path for runs of scalars.
    pub(crate) fn write_text_rows<'c>(
        &mut self,
        first_row: usize,
        mut texts: impl Iterator<Item = &'c [u8]>,
    ) {
        let mut row = first_row;
        let mut pending = texts.next();
        while let Some(cell) = pending.take() {
            self.write_text(row, cell);
            row += 1;
            if !self.is_sampled()
                && let [leaf] = &mut self.leaves[..]
                && leaf.path.is_empty()
                && leaf.cells.len() == row
            {
                while let Some(cell) =
                    leaf.cells.push_small_integers(&mut texts).map(<[u8]>::trim_ascii)
                {
                    if has_closing_bracket(cell) {
                        pending = Some(cell);
                        break;
                    }
                    leaf.cells.push_text(cell);
                }
                row = leaf.cells.len();
            } else {
                pending = texts.next();
            }
        }
    }

    fn try_write_vector(&mut self, row: usize, cell: &[u8]) -> bool {
        let mut tokens = std::mem::take(&mut self.tokens);
        let parsed = vector::parse_literal(cell, &mut tokens);
        for token in tokens.iter().take_while(|_| parsed) {
            match token {
                Token::Index(index) => self.enter_index(*index),
                Token::Key(key) => self.enter_key(&String::from_utf8_lossy(&cell[key.clone()])),
                Token::Leave => self.leave_segment(),
                Token::Scalar(text) => {
                    self.write_cells(row, |cells| cells.push_text(cell[text.clone()].trim_ascii()));
                }
                Token::EmptyList => self.write_empty_list(row),
                Token::Elision => self.record_error(row, ErrorKind::Elided),
            }
        }
        self.tokens = tokens;
        parsed
    }

    /// Infers the decimal separator from scalar cells only: list literals always use a point.
    pub(crate) fn infer_decimal_separator(&self) -> Option<Decimal> {
        self.leaves
            .iter()
            .find(|leaf| leaf.path.is_empty() && !self.is_sampled())?
            .cells
            .infer_decimal_separator()
    }

    /// Returns the parsed columns, sorted by name. There is at least one, unless a resource limit
    /// is exceeded.
    pub(crate) fn into_columns(
        mut self,
        row_count: usize,
        default_decimal: Option<Decimal>,
    ) -> Vec<Column> {
        if self.leaves.is_empty() {
            self.find_or_insert_leaf();
        }
        let row_count = if self.is_sampled() {
            row_count
                .min(limits::MAX_SAMPLED_ROWS)
                .max(self.leaves.first().map_or(0, |leaf| leaf.cells.len()))
        } else {
            row_count
        };
        assemble_columns(
            &self.name,
            self.leaves,
            row_count,
            default_decimal,
            self.error,
            self.resource_usage,
        )
    }
}

#[inline]
fn has_closing_bracket(cell: &[u8]) -> bool {
    matches!(cell.last(), Some(b']' | b')' | b'}'))
}
