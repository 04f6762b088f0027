//! Rebuilds the rows of one leaf from its values and their repetition and definition levels.

use std::ops::Range;

use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{AsBytes, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescriptor;

use super::schema::{PathSegment, SchemaLeaf};
use crate::columns::{ColumnBuilder, FieldBuilder};

/// The approximate number of values that are decoded at a time.
const BATCH_VALUES: usize = 1 << 16;
/// The maximum number of rows in such a batch, so that scalars stay in the CPU cache.
const BATCH_ROWS: usize = 1 << 14;

/// A function of `(cells, values, stride, count)` that appends those of `values`.
type Extender<'w, V> = &'w (dyn Fn(&mut ColumnBuilder<'_>, &[V], usize, usize) + Sync);

pub(super) enum ValueWriter<'w, V> {
    Numbers(Extender<'w, V>),
    /// Text or binary data, which may be a list literal.
    Bytes,
}

/// The decoded values of consecutive rows, and their levels.
struct Batch<V> {
    values: Vec<V>,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    first_row: usize,
    row_count: usize,
    level_count: usize,
}

/// One leaf of one row group.
pub(super) struct LeafReader<'l, 'a> {
    pub field: &'l mut FieldBuilder<'a>,
    pub column: &'l ColumnDescriptor,
    pub leaf: &'l SchemaLeaf,
    /// For each repetition level that is a map, the keys of all its entries in the row group.
    pub map_keys: &'l mut Vec<Vec<String>>,
    pub rows: Range<usize>,
    pub values_per_row: usize,
}

impl LeafReader<'_, '_> {
    pub(super) fn read_values<T: DataType<T: Sync>>(
        mut self,
        mut reader: ColumnReaderImpl<T>,
        writer: ValueWriter<'_, T::T>,
    ) -> Result<()> {
        let depth = self.column.max_rep_level() as usize;
        self.map_keys.resize(self.map_keys.len().max(depth), Vec::new());
        if self.leaf.is_map_key {
            self.map_keys[depth - 1].clear();
        }
        let mut batch = Batch {
            values: Vec::new(),
            definitions: Vec::new(),
            repetitions: Vec::new(),
            first_row: self.rows.start,
            row_count: 0,
            level_count: 0,
        };
        let mut entry_counts = vec![0; depth];
        while batch.first_row < self.rows.end {
            let Batch { values, definitions, repetitions, first_row, .. } = &mut batch;
            values.clear();
            definitions.clear();
            repetitions.clear();
            let batch_rows = BATCH_VALUES.div_ceil(self.values_per_row).min(BATCH_ROWS);
            let max_rows = batch_rows.min(self.rows.end - *first_row);
            (batch.row_count, _, batch.level_count) =
                reader.read_records(max_rows, Some(definitions), Some(repetitions), values)?;
            if batch.row_count == 0 {
                return Err(ParquetError::EOF(format!(
                    "column {} is truncated",
                    self.column.path()
                )));
            }
            let max_repetition = batch.repetitions.iter().copied().max().unwrap_or(0);
            if batch.repetitions.first().is_some_and(|&level| level != 0)
                || max_repetition as usize > depth
            {
                return Err(ParquetError::General(format!(
                    "column {} has an invalid repetition level",
                    self.column.path()
                )));
            }
            if self.leaf.is_map_key {
                let keys = batch
                    .values
                    .iter()
                    .map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned());
                self.map_keys[depth - 1].extend(keys);
            } else if !matches!(writer, ValueWriter::Numbers(extend) if self.try_write_in_bulk(&batch, extend))
            {
                self.write_each(&batch, &writer, &mut entry_counts);
            }
            batch.first_row += batch.row_count;
        }
        Ok(())
    }

    /// Writes `batch` if it has scalars, or complete lists of one length. Returns whether it has.
    fn try_write_in_bulk<V: Sync>(&mut self, batch: &Batch<V>, extend: Extender<'_, V>) -> bool {
        let Batch { values, definitions, repetitions, first_row, row_count, level_count } = batch;
        let (is_complete, width) = (values.len() == *level_count, level_count / row_count);
        let is_matrix = self.column.max_rep_level() == 1
            && matches!(self.leaf.segments.last(), Some(PathSegment::Item(_)))
            && is_complete
            && width * row_count == *level_count
            && repetitions.iter().step_by(width).all(|&level| level == 0);
        if !is_matrix && self.column.max_rep_level() > 0 {
            return false;
        }
        for segment in &self.leaf.segments {
            if let PathSegment::Member(name) = segment {
                self.field.enter_member(name);
            }
        }
        if is_complete {
            self.field.write_columns(
                *first_row,
                *row_count,
                is_matrix.then_some(width),
                &|cells, index, rows| {
                    extend(cells, &values[rows.start * width + index..], width, rows.len());
                },
            );
        } else {
            let (mut row, mut values) = (*first_row, &values[..]);
            for run in definitions.chunk_by(|a, b| a == b) {
                if run[0] == self.column.max_def_level() {
                    self.field.write_columns(row, run.len(), None, &|cells, _, rows| {
                        extend(cells, values, 1, rows.len());
                    });
                    values = &values[run.len()..];
                } else {
                    (row..row + run.len()).for_each(|row| self.field.write_missing_value(row));
                }
                row += run.len();
            }
        }
        self.leave_path();
        true
    }

    /// Writes `batch` value by value. `entry_counts` has the items so far at each repetition level.
    fn write_each<V: AsBytes>(
        &mut self,
        batch: &Batch<V>,
        writer: &ValueWriter<'_, V>,
        entry_counts: &mut [usize],
    ) {
        let (mut indices, mut values, mut rows_started) =
            (vec![0; entry_counts.len()], batch.values.chunks(1), 0);
        for level_index in 0..batch.level_count {
            // The repetition level selects the list that advances; lists nested in it restart.
            let repetition = batch.repetitions.get(level_index).map_or(0, |&level| level as usize);
            match repetition.checked_sub(1) {
                Some(list) => indices[list] += 1,
                None => rows_started += 1,
            }
            indices[repetition..].fill(0);
            let row = batch.first_row + rows_started - 1;
            let definition = batch.definitions.get(level_index).copied().unwrap_or(0);
            match self.enter_path(&indices, entry_counts, repetition, definition) {
                Some(level) => {
                    let is_last_list = matches!(self.leaf.segments.last(), Some(PathSegment::Item(last)) if *last == level);
                    if is_last_list && definition + 1 == level {
                        self.field.write_empty_list(row);
                    }
                }
                None if definition < self.column.max_def_level() => {
                    self.field.write_missing_value(row);
                }
                None => match (values.next(), writer) {
                    (Some(value), ValueWriter::Numbers(extend)) => {
                        self.field.write_cells(row, |cells| extend(cells, value, 1, 1));
                    }
                    (Some(value), ValueWriter::Bytes) => {
                        self.field.write_bytes(row, value[0].as_bytes());
                    }
                    (None, _) => {}
                },
            }
            self.leave_path();
        }
    }

    /// Appends the segments of the leaf to the path of the field. Stops at the first list or map
    /// whose item is absent at `definition`, and returns the definition level of that item.
    fn enter_path(
        &mut self,
        indices: &[usize],
        entry_counts: &mut [usize],
        repetition: usize,
        definition: i16,
    ) -> Option<i16> {
        let mut depth = 0;
        for segment in &self.leaf.segments {
            match segment {
                PathSegment::Member(name) => {
                    self.field.enter_member(name);
                    continue;
                }
                PathSegment::Item(level) | PathSegment::Entry(level) if definition < *level => {
                    return Some(*level);
                }
                PathSegment::Item(_) => self.field.enter_index(indices[depth]),
                PathSegment::Entry(_) => {
                    entry_counts[depth] += usize::from(repetition <= depth + 1);
                    self.field.enter_key(&self.map_keys[depth][entry_counts[depth] - 1]);
                }
            }
            depth += 1;
        }
        None
    }

    fn leave_path(&mut self) {
        (0..self.field.depth()).for_each(|_| self.field.leave_segment());
    }
}
