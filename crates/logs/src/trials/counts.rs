//! Count columns, with which one row represents several trials or episodes.

use rungs_table::names::ColumnAliases;
use rungs_table::{Column, Error, NumericView, Value, quote_text};
use rustc_hash::FxHashSet;

use super::error::TrialErrorKind;
use super::rows::{Limit, RowValidator};

/// Aliases of a frequency column. `n` (possibly a row index) and `weight` are too ambiguous.
const FREQUENCY_ALIASES: ColumnAliases = ColumnAliases("count counts frequency freq");

/// The maximum total count. Counts use no memory, and sums of this many values are still exact.
const TOTAL_COUNT_LIMIT: Limit = Limit(1_000_000_000_000, "counted trials or episodes");

/// The multiplicity of each row.
pub(super) struct RowCounts<'a>(Option<NumericView<'a>>);

impl RowCounts<'_> {
    pub(super) fn get_count(&self, row: usize) -> u64 {
        self.0.as_ref().map_or(1, |counts| counts.get_number(row) as u64)
    }
}

/// Returns whether treating `column` as counts would change the result. An unparsable value, such
/// as `1,200` or `3k`, returns true, so that it causes an error instead of an ignored column.
pub(super) fn is_possible_count_column(column: &Column) -> bool {
    (0..column.data.len()).map(|row| column.data.get_value(row)).any(|value| {
        match value.to_number() {
            Some(count) => !count.is_nan() && count != 1.0,
            None => matches!(&*value, Value::Text(text) if text.starts_with(char::is_numeric)),
        }
    })
}

impl RowValidator<'_> {
    /// Validates the counts in `column`. Without `--count`, the table must be a frequency table.
    pub(super) fn read_row_counts<'c>(
        &mut self,
        column: Option<&'c Column>,
        values: &NumericView<'_>,
        get_cell: impl Fn(usize) -> (u32, u32),
    ) -> Result<RowCounts<'c>, Error> {
        let Some(column) = column else { return Ok(RowCounts(None)) };
        let to_error = |problem: TrialErrorKind| Error::from(problem).with_column(&column.name);
        let is_unambiguous = self.options.count.is_some()
            || (FREQUENCY_ALIASES.contains_name(&column.name)
                && self.is_frequency_table(values, get_cell));
        if !is_unambiguous {
            return Err(to_error(TrialErrorKind::AmbiguousCount(quote_text(&column.name))));
        }
        let row_counts = RowCounts(self.read_counts(Some(column))?);
        let total = self
            .iter_complete_rows()
            .map(|row| row_counts.get_count(row))
            .fold(0, u64::saturating_add);
        TOTAL_COUNT_LIMIT
            .check_count(total as usize)
            .map_err(|error| error.with_column(&column.name))?;
        Ok(row_counts)
    }

    /// Returns whether each cell has one row per distinct integer value. Individual trials would
    /// repeat a value, and means or totals would have one row per cell.
    fn is_frequency_table(
        &self,
        values: &NumericView<'_>,
        get_cell: impl Fn(usize) -> (u32, u32),
    ) -> bool {
        let (mut cells, mut rows) = (FxHashSet::default(), FxHashSet::default());
        let distinct = self.iter_complete_rows().all(|row| {
            cells.insert(get_cell(row));
            values.get_number(row).fract() == 0.0
                && rows.insert((get_cell(row), values.get_number(row).to_bits()))
        });
        distinct && cells.len() < rows.len()
    }
}
