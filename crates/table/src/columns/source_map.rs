//! The source location of each row.

use crate::error::{Cause, Error, SourceLocation};

/// Maps each row of a table to its source location.
#[derive(Debug, Default)]
pub struct SourceMap {
    /// The rows whose location is not consecutive with that of the previous row.
    discontinuities: Vec<(usize, SourceLocation)>,
    /// The first row and the name of each file, if there are several.
    files: Vec<(usize, String)>,
    /// The original index of each row, or `None` if the rows have not been reordered.
    original_rows: Option<Vec<u32>>,
}

impl SourceMap {
    /// Records that `row` comes from `location`. Rows must be recorded in order.
    #[inline]
    pub fn record_location(&mut self, row: usize, location: SourceLocation) {
        if self
            .discontinuities
            .last()
            .is_none_or(|&(start_row, start)| start.add_rows(row - start_row) != location)
        {
            self.discontinuities.push((row, location));
        }
    }

    /// Records that the file `name` starts at `row`.
    pub(crate) fn record_file(&mut self, row: usize, name: String) {
        self.files.push((row, name));
        self.record_location(row, SourceLocation::Row(1));
    }

    /// Returns whether the source is a list or a directory of files.
    pub(crate) fn has_files(&self) -> bool {
        !self.files.is_empty()
    }

    /// Returns the original index of the first row of each file of a list or a directory.
    pub fn list_file_starts(&self) -> Vec<usize> {
        self.files.iter().map(|&(row, _)| row).collect()
    }

    /// Records that the table now consists of its former rows at `row_indices`.
    pub fn reorder_rows(&mut self, mut row_indices: Vec<u32>) {
        if let Some(earlier) = &self.original_rows {
            row_indices.iter_mut().for_each(|row| *row = earlier[*row as usize]);
        }
        self.original_rows = Some(row_indices);
    }

    /// Returns the index that `row` had before any reordering.
    #[inline]
    pub fn get_original_row(&self, row: usize) -> usize {
        self.original_rows.as_ref().and_then(|rows| rows.get(row)).map_or(row, |&row| row as usize)
    }

    /// Returns the source location of `row`.
    pub fn get_location(&self, row: usize) -> SourceLocation {
        let row = self.get_original_row(row);
        let discontinuities = &self.discontinuities
            [..self.discontinuities.partition_point(|&(start_row, _)| start_row <= row)];
        let (start_row, start) =
            discontinuities.last().copied().unwrap_or((0, SourceLocation::Row(1)));
        start.add_rows(row - start_row)
    }

    /// Returns an error at a row of `column`.
    pub fn build_error(&self, column: &str, (row, kind): (usize, impl Cause)) -> Error {
        let file = self.files.iter().rfind(|(start, _)| *start <= self.get_original_row(row));
        Error::from(kind)
            .with_location(self.get_location(row))
            .with_column(column)
            .with_file(file.map(|(_, name)| name.clone()))
    }
}
