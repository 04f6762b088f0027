//! Row-by-row validation of the columns that a reader selected.

use rungs_stats::trials::{MAX_CELLS, RewardRange};
use rungs_table::{
    Column, ColumnData, EncodedColumn, Error, ErrorKind, Labels, NumericView, Table, Value,
    label_absent_elements, limits, quote_text,
};
use rustc_hash::FxHashSet;

use super::error::TrialErrorKind;
use super::options::RowOptions;
use super::roles::ColumnRole;
use crate::thresholds::MAX_GRID_SIZE;

/// Sums of squares of larger scores could overflow.
const MAX_SCORE_MAGNITUDE: f64 = 1e100;

pub(super) const ID_LIMIT: Limit =
    Limit(limits::MAX_LABELS, "different ids; pass --unpaired to do without them");
pub(super) const RESULT_LIMIT: Limit =
    Limit(10_000_000, "episode results; combine identical rows with a column of counts");

/// A maximum count, and the text that follows it in the error message.
#[derive(Clone, Copy)]
pub(super) struct Limit(pub usize, pub &'static str);

impl Limit {
    pub(super) fn check_count(self, count: usize) -> Result<(), Error> {
        if count > self.0 { Err(ErrorKind::LimitExceeded(self.0, self.1).into()) } else { Ok(()) }
    }

    /// Fails at the first distinct key over the limit, which is cheaper than sorting all `keys`.
    fn check_distinct_count(
        self,
        mut keys: impl ExactSizeIterator<Item = u64>,
    ) -> Result<(), Error> {
        if keys.len() <= self.0 {
            return Ok(());
        }
        let mut distinct_keys = FxHashSet::default();
        keys.try_for_each(|key| {
            distinct_keys.insert(key);
            self.check_count(distinct_keys.len())
        })
    }
}

/// A dictionary-encoded label for each row.
pub(super) struct RowLabels {
    pub codes: Vec<u32>,
    pub names: Vec<String>,
}

/// Validates columns, and tracks which rows have no missing value.
pub(super) struct RowValidator<'a> {
    /// The columns that were not assigned a role.
    pub table: &'a Table,
    pub options: &'a RowOptions,
    complete: Vec<bool>,
}

impl<'a> RowValidator<'a> {
    pub(super) fn new(table: &'a Table, options: &'a RowOptions) -> Self {
        Self { table, options, complete: vec![true; table.row_count] }
    }

    pub(super) fn iter_complete_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.complete.len()).filter(|&row| self.complete[row])
    }

    pub(super) fn require_column<T>(
        &self,
        found: Option<T>,
        role: &ColumnRole,
    ) -> Result<T, Error> {
        found.ok_or_else(|| self.table.build_missing_column_error(role.0, role.1))
    }

    fn mark_missing_rows(&mut self, column: &Column, is_label: bool) -> Result<(), Error> {
        for row in column.data.iter_missing_rows() {
            if !self.options.skip_missing {
                let problem = match &column.raw_text.missing_marker {
                    Some((first, word)) if is_label && *first == row => {
                        TrialErrorKind::MissingMarker(word.clone())
                    }
                    _ => TrialErrorKind::Missing,
                };
                return Err(self.table.source_map.build_error(&column.name, (row, problem)));
            }
            self.complete[row] = false;
        }
        Ok(())
    }

    /// Returns the numbers in `column`, or an error for the first one that `validate` rejects.
    fn read_numbers<'c>(
        &self,
        column: &'c Column,
        validate: impl Fn(f64) -> Option<TrialErrorKind>,
    ) -> Result<NumericView<'c>, Error> {
        let to_error = |fault| self.table.source_map.build_error(&column.name, fault);
        let numbers = column
            .data
            .to_numeric_view(|text| TrialErrorKind::Table(ErrorKind::NotNumber(text)))
            .map_err(to_error)?;
        let first_invalid = (0..self.table.row_count)
            .filter(|&row| !numbers.get_number(row).is_nan())
            .find_map(|row| Some((row, validate(numbers.get_number(row))?)));
        first_invalid.map_or(Ok(numbers), |fault| Err(to_error(fault)))
    }

    /// Returns the scores in `column`. If `allows_blanks`, a blank one is NaN and keeps its row.
    pub(super) fn read_scores<'c>(
        &mut self,
        column: &'c Column,
        range: Option<RewardRange>,
        allows_blanks: bool,
    ) -> Result<NumericView<'c>, Error> {
        if !allows_blanks {
            self.mark_missing_rows(column, false)?;
        }
        self.read_numbers(column, |score| match range {
            Some(range) => range.to_unit(score).err().map(TrialErrorKind::from),
            None => (score.abs() > MAX_SCORE_MAGNITUDE).then_some(TrialErrorKind::HugeScore(score)),
        })
    }

    pub(super) fn read_counts<'c>(
        &mut self,
        column: Option<&'c Column>,
    ) -> Result<Option<NumericView<'c>>, Error> {
        let validate = |count: f64| {
            (count < 0.0 || count.fract() != 0.0)
                .then(|| TrialErrorKind::NotCount(quote_text(&count.to_string())))
        };
        column.map(|column| self.mark_missing_rows(column, false)).transpose()?;
        column.map(|column| self.read_numbers(column, validate)).transpose()
    }

    /// Rejects a label `column` in which most rows have a distinct non-integer value.
    pub(super) fn check_categorical(&self, column: &Column) -> Result<(), Error> {
        let is_fraction =
            |value: &&Value| value.to_number().is_some_and(|number| number.fract().abs() > 0.0);
        let fractions = match &column.data {
            ColumnData::Encoded(coded) => coded.values.iter().filter(is_fraction).count(),
            ColumnData::Numbers(numbers) => {
                let fractions = numbers.iter().filter(|number| number.fract().abs() > 0.0);
                let bits = fractions.take(MAX_CELLS).map(|number| number.to_bits());
                bits.collect::<FxHashSet<_>>().len()
            }
        };
        let is_continuous = fractions > MAX_GRID_SIZE.max(self.table.row_count / 2);
        if is_continuous && self.options.read.labels != Some(Labels::Exact) {
            return Err(
                Error::from(TrialErrorKind::Measurement(fractions)).with_column(&column.name)
            );
        }
        Ok(())
    }

    /// Joins the values of `columns` with commas into one label per row; `None` if it is empty.
    pub(super) fn read_labels(
        &mut self,
        columns: Vec<Column>,
        limit: Limit,
    ) -> Result<Option<RowLabels>, Error> {
        join_labels(&self.read_label_parts(columns, limit)?.iter().collect::<Vec<_>>(), limit, true)
    }

    /// Validates and encodes the labels in each of `columns`.
    pub(super) fn read_label_parts(
        &mut self,
        mut columns: Vec<Column>,
        limit: Limit,
    ) -> Result<Vec<EncodedColumn>, Error> {
        label_absent_elements(&mut columns);
        let mut parts: Vec<EncodedColumn> = Vec::new();
        for column in columns {
            self.mark_missing_rows(&column, true)?;
            let limit_check = match &column.data {
                ColumnData::Encoded(coded) => limit.check_count(coded.values.len() - 1),
                // Round floats differ only in their high bits, which FxHash mixes poorly.
                ColumnData::Numbers(numbers) => limit.check_distinct_count(
                    numbers.iter().map(|number| number.to_bits().rotate_left(24)),
                ),
            };
            limit_check.map_err(|error| error.with_column(&column.name))?;
            let resolved =
                column.data.into_encoded().resolve_label_variants(self.options.read.labels);
            parts.push(
                resolved.map_err(|fault| self.table.source_map.build_error(&column.name, fault))?,
            );
        }
        Ok(parts)
    }
}

/// Joins `parts` into one label per row; `None` if there are none. Unless `needs_names`, every name
/// is empty.
pub(super) fn join_labels(
    parts: &[&EncodedColumn],
    limit: Limit,
    needs_names: bool,
) -> Result<Option<RowLabels>, Error> {
    let Some((first, others)) = parts.split_first() else { return Ok(None) };
    let (mut codes, mut combinations) = (first.codes.clone(), first.values.len());
    for part in others {
        combinations = combinations.saturating_mul(part.values.len());
        if combinations > limit.0 {
            let pack_key = |(&a, &b): (&u32, &u32)| u64::from(a) << 32 | u64::from(b);
            limit.check_distinct_count(codes.iter().zip(&part.codes).map(pack_key))?;
        }
        codes = EncodedColumn::combine_codes(&codes, part);
    }
    let count = codes.iter().max().map_or(0, |&code| code as usize);
    let mut names = vec![String::new(); count + 1];
    for (row, &code) in codes.iter().enumerate().filter(|(_, code)| needs_names && **code != 0) {
        if names[code as usize].is_empty() {
            // Quoting distinguishes (`a,b`, `c`) from (`a`, `b,c`).
            let quote_value = |text: String| {
                if !others.is_empty() && text.contains([',', '"']) {
                    format!("{text:?}")
                } else {
                    text
                }
            };
            let values: Vec<_> = parts
                .iter()
                .map(|part| quote_value(part.values[part.codes[row] as usize].to_string()))
                .collect();
            names[code as usize] = values.join(",");
        }
    }
    Ok(Some(RowLabels { codes, names }))
}
