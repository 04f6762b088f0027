//! The table builder that every format reader writes to.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::entries::{ColumnUsage, ParseRules};
use super::field::FieldBuilder;
use super::report::{Format, SkipReason, TableReport};
use super::resources::ResourceUsage;
use super::source_map::SourceMap;
use super::table::{MergedRows, Table};
use crate::allocation::require_memory;
use crate::error::{Error, ErrorKind, SourceLocation};
use crate::limits;
use crate::options::{Decimal, ReadOptions};

/// The memory per row that a reader needs, beyond the cells, to sort rows and copy columns.
const WORKING_BYTES_PER_ROW: usize = 24;
/// The memory per declared cell: its storage, and its share of the decoder's buffers.
const BYTES_PER_CELL: usize = 10;
/// The number of bytes of text between two memory checks.
const MEMORY_CHECK_INTERVAL: usize = 2 << 20;

/// Returns the possible usage of a top-level column by name, or `None` if it is not selected.
pub type ColumnSelector<'a> = &'a (dyn Fn(&str) -> Option<ColumnUsage> + Sync);

/// Returns whether to sample an unselected column, given the names of the preceding columns.
pub type SamplingFilter<'a> = &'a (dyn Fn(&[String]) -> bool + Sync);

/// Called with the number of rows in a file, before they are read.
pub type RowCountCallback<'p> = &'p dyn Fn(&mut TableBuilder<'_>, usize);

/// The columns that a caller needs, and how their lengths may differ.
#[derive(Clone, Copy)]
pub struct ColumnRequest<'a> {
    /// Selects the columns to store.
    pub selector: ColumnSelector<'a>,
    /// Selects the other columns to sample.
    pub sampling_filter: SamplingFilter<'a>,
    /// Returns whether the named in-memory column may be one row shorter than the others.
    pub may_be_short: fn(&str) -> bool,
    /// Returns whether the named HDF5 array, if it is one row short, lacks its first row rather
    /// than its last.
    pub is_end_aligned: fn(&str) -> bool,
    /// Returns whether the named column has one value per row, so that a second axis of its array
    /// indexes rows too. If `None`, only the first axis does.
    pub scalar_filter: Option<&'a (dyn Fn(&str) -> bool + Sync)>,
}

impl<'a> ColumnRequest<'a> {
    /// Returns a request for the columns of `selector`, which samples no other column.
    pub fn new(selector: ColumnSelector<'a>) -> Self {
        Self {
            selector,
            sampling_filter: &|_| false,
            may_be_short: |_| false,
            is_end_aligned: |_| false,
            scalar_filter: None,
        }
    }
}

/// Builds a table from the rows that `append_rows` appends. `append_rows` returns their format.
///
/// # Errors
/// Fails if `append_rows` fails or the table exceeds a limit.
pub fn build_table(
    options: &ReadOptions,
    request: ColumnRequest<'_>,
    append_rows: impl FnOnce(&mut TableBuilder<'_>) -> Result<Format, Error>,
) -> Result<Table, Error> {
    let budget = ResourceUsage::default();
    // With a wrong separator an entire line parses as one name, so overlong names are skipped.
    let selector =
        |name: &str| (name.len() <= limits::MAX_NAME_BYTES).then(|| (request.selector)(name))?;
    let mut builder =
        TableBuilder::new(options, ColumnRequest { selector: &selector, ..request }, &budget);
    let format = append_rows(&mut builder)?;
    builder.into_table(format)
}

/// Collects the rows of a table from one or more files.
pub struct TableBuilder<'a> {
    pub(crate) options: &'a ReadOptions,
    pub(crate) request: ColumnRequest<'a>,
    pub(crate) report: TableReport,
    pub(crate) origin: SourceMap,
    pub(crate) merged_rows: Vec<MergedRows>,
    /// The stored fields, in order of first occurrence.
    pub(crate) fields: Vec<FieldBuilder<'a>>,
    /// The number of rows appended so far.
    pub row_count: usize,
    /// The number of fields that are only sampled.
    sampled_count: usize,
    budget: &'a ResourceUsage,
    names: Vec<String>,
    field_indices: FxHashMap<String, Option<usize>>,
    /// The index of the file that is being read.
    file_index: usize,
    /// The first file without a selected column.
    unrelated_file: Option<String>,
    /// The row count at the last memory check, and the bytes of text read since.
    last_check: (usize, usize),
}

impl<'a> TableBuilder<'a> {
    fn new(
        options: &'a ReadOptions,
        request: ColumnRequest<'a>,
        budget: &'a ResourceUsage,
    ) -> Self {
        Self {
            options,
            request,
            report: TableReport::default(),
            origin: SourceMap::default(),
            merged_rows: Vec::new(),
            fields: Vec::new(),
            row_count: 0,
            sampled_count: 0,
            budget,
            names: Vec::new(),
            field_indices: FxHashMap::default(),
            file_index: 0,
            unrelated_file: None,
            last_check: (0, 0),
        }
    }

    /// Registers the top-level column `name`. Returns its index in `fields`, or `None` if
    /// unselected.
    pub(crate) fn register_selected_column(&mut self, name: &str) -> Option<usize> {
        self.register_column(name, false)
    }

    /// Registers the top-level column `name`, and returns its index in `fields` if it is stored.
    /// `may_sample` allows sampling it if unselected: it must be cheap to read and unable to fail.
    pub(crate) fn register_column(&mut self, name: &str, may_sample: bool) -> Option<usize> {
        if let Some(&field_index) = self.field_indices.get(name) {
            if let Some(index) = field_index {
                self.fields[index].file_indices.1 = self.file_index;
            }
            return field_index;
        }
        let should_sample = || {
            may_sample
                && name.len() <= limits::MAX_NAME_BYTES
                && self.names.len() < limits::MAX_SAMPLED_COLUMNS
                && (self.request.sampling_filter)(&self.names)
        };
        let usage = (self.request.selector)(name)
            .or_else(|| should_sample().then_some(ColumnUsage::Sampled));
        self.sampled_count += usize::from(usage == Some(ColumnUsage::Sampled));
        let field_index = usage.map(|usage| {
            let decimal_comma_expected =
                self.report.separator.is_some_and(|separator| separator != ',');
            let mut field = FieldBuilder::new(
                name,
                ParseRules { options: self.options, usage, decimal_comma_expected },
                self.budget,
            );
            field.file_indices = (self.file_index, self.file_index);
            self.fields.push(field);
            self.fields.len() - 1
        });
        self.names.push(name.to_owned());
        self.field_indices.insert(name.to_owned(), field_index);
        field_index
    }

    /// Returns the field `name`, or `None` if it is not selected.
    pub fn get_or_insert_field(&mut self, name: &str) -> Option<&mut FieldBuilder<'a>> {
        self.register_selected_column(name).map(|field_index| &mut self.fields[field_index])
    }

    /// Registers the names in `header`. Returns the header index of each field, if it has one.
    pub(crate) fn register_header<S: AsRef<str>>(
        &mut self,
        header: impl Iterator<Item = S>,
    ) -> Vec<Option<usize>> {
        let mut column_indices = vec![None; self.fields.len()];
        for (column_index, name) in header.enumerate() {
            let Some(field_index) = self.register_column(name.as_ref(), true) else { continue };
            column_indices.resize(self.fields.len(), None);
            if *column_indices[field_index].get_or_insert(column_index) != column_index {
                self.fields[field_index].record_error(self.row_count, ErrorKind::Duplicate);
            }
        }
        column_indices
    }

    /// Returns the parsing options.
    pub fn options(&self) -> &'a ReadOptions {
        self.options
    }

    /// Returns whether the top-level column `name` is selected.
    pub fn is_selected(&self, name: &str) -> bool {
        (self.request.selector)(name).is_some()
    }

    /// Sets the column `name` to `text` in the rows from `first_row`, unless they have it already.
    pub fn fill_column(&mut self, name: &str, first_row: usize, text: &str) {
        self.fill_rows(name, first_row..self.row_count, text);
    }

    /// Returns whether some rows are the elements of two leading axes.
    pub fn has_merged_rows(&self) -> bool {
        !self.merged_rows.is_empty()
    }

    /// Sets the column `name` to `text` in `rows`, unless it has a cell in or after the first.
    pub fn fill_rows(&mut self, name: &str, rows: std::ops::Range<usize>, text: &str) {
        let (first_row, row_count) = (rows.start, rows.len());
        let Some(index) = self.register_column(name, true) else { return };
        if !self.fields[index].has_row(first_row) {
            self.fields[index].write_columns(first_row, row_count, None, &|cells, _, rows| {
                rows.for_each(|_| cells.push_text(text.as_bytes()));
            });
        }
    }

    /// Calls `append_rows` to append the file `name`, which is one of several. A column that only
    /// some of the files have is an error if it is used.
    ///
    /// # Errors
    /// Fails if `append_rows` fails. The error names the file.
    pub fn append_file<T>(
        &mut self,
        name: String,
        append_rows: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let first_row = self.row_count;
        self.origin.record_file(first_row, name.clone());
        let output = append_rows(self).map_err(|error| error.with_file(Some(name.clone())))?;
        let mut has_selected_column = false;
        for field in self.fields.iter_mut().filter(|field| !field.is_sampled()) {
            let (first_file, latest_file) = field.file_indices;
            has_selected_column |= latest_file == self.file_index;
            if latest_file != self.file_index && self.row_count > first_row {
                field.record_error(first_row, ErrorKind::AbsentColumn);
            } else if first_file == self.file_index && first_row > 0 {
                field.record_error(0, ErrorKind::AbsentColumn);
            }
        }
        if !has_selected_column {
            self.unrelated_file.get_or_insert(name);
        }
        self.file_index += 1;
        self.report.files = self.file_index as u64;
        Ok(output)
    }

    /// Adds `row_count` rows with `cell_count` cells, which a binary format declares before they
    /// are decoded, and checks the limits and the available memory.
    pub(crate) fn declare_rows(
        &mut self,
        row_count: usize,
        cell_count: usize,
    ) -> Result<(), ErrorKind> {
        self.advance_rows(row_count)?;
        self.fields.iter_mut().for_each(|field| field.expected_rows = self.row_count);
        self.reserve_cells(self.row_count, cell_count)
    }

    /// Counts `byte_count` bytes of text as read, and checks the available memory at intervals.
    pub(crate) fn record_text_bytes(&mut self, byte_count: usize) -> Result<(), ErrorKind> {
        self.last_check.1 += byte_count;
        if self.last_check.1 < MEMORY_CHECK_INTERVAL {
            return Ok(());
        }
        let (checked_rows, _) = std::mem::replace(&mut self.last_check, (self.row_count, 0));
        // With room for the next interval, no column has to grow by an infallible allocation.
        self.reserve_cells(self.row_count + 2 * (self.row_count - checked_rows), 0)
    }

    /// Reserves capacity for `row_count` rows in total, and checks that `cell_count` further cells
    /// and the work on the table fit in memory.
    pub(crate) fn reserve_cells(
        &mut self,
        row_count: usize,
        cell_count: usize,
    ) -> Result<(), ErrorKind> {
        Self::check_cell_count(cell_count)?;
        let parse_bytes: Result<usize, _> =
            self.fields.iter_mut().map(|field| field.reserve_rows(row_count)).sum();
        require_memory(
            parse_bytes? + cell_count * BYTES_PER_CELL + row_count * WORKING_BYTES_PER_ROW,
        )
    }

    pub(crate) fn record_skipped_lines(&mut self, reason: SkipReason, line_count: u64) {
        if line_count > 0 {
            *self.report.skipped.entry(reason).or_default() += line_count;
        }
    }

    /// Adds `row_count` to the number of rows written, and checks the limits.
    pub(crate) fn advance_rows(&mut self, row_count: usize) -> Result<(), ErrorKind> {
        self.row_count = self.row_count.saturating_add(row_count);
        if self.row_count > limits::MAX_ROWS {
            return Err(ErrorKind::LimitExceeded(limits::MAX_ROWS, "rows"));
        }
        if self.names.len() > limits::MAX_COLUMNS {
            return Err(ErrorKind::LimitExceeded(limits::MAX_COLUMNS, "columns"));
        }
        self.budget.check_limits()?;
        let column_count = self.fields.len().max(self.budget.column_count()) - self.sampled_count;
        Self::check_cell_count(self.row_count.saturating_mul(column_count))
    }

    /// Returns an error if `cell_count` exceeds the limit on stored cells.
    ///
    /// # Errors
    /// Fails above [`limits::MAX_CELLS`].
    pub fn check_cell_count(cell_count: usize) -> Result<(), ErrorKind> {
        if cell_count > limits::MAX_CELLS {
            return Err(ErrorKind::LimitExceeded(
                limits::MAX_CELLS,
                "cells in the selected columns",
            ));
        }
        Ok(())
    }

    /// Records `location` as the source location of the next row.
    pub fn record_location(&mut self, location: SourceLocation) {
        self.origin.record_location(self.row_count, location);
    }

    fn into_table(mut self, format: Format) -> Result<Table, Error> {
        if self.unrelated_file.is_some() && self.fields.len() > self.sampled_count {
            return Err(Error::from(ErrorKind::UnrelatedFile).with_file(self.unrelated_file));
        }
        let decimal_separators: Vec<Decimal> =
            self.fields.par_iter().filter_map(FieldBuilder::infer_decimal_separator).collect();
        let default_decimal = decimal_separators
            .first()
            .copied()
            .filter(|first| decimal_separators.iter().all(|separator| separator == first));
        let columns = self
            .fields
            .into_par_iter()
            .flat_map_iter(|field| field.into_columns(self.row_count, default_decimal))
            .collect();
        self.budget.check_limits()?;
        self.report.format = format;
        self.report.rows = self.row_count as u64;
        self.report.decimal_comma = decimal_separators.contains(&Decimal::Comma);
        Ok(Table {
            columns,
            row_count: self.row_count,
            names: self.names,
            source_map: self.origin,
            report: self.report,
            merged_rows: self.merged_rows,
        })
    }
}
