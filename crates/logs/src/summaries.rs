//! Removes the final rows that summarize a table, such as `Total` or `mean` and `std`.

use rungs_table::names::{ColumnAliases, TOTAL_LABELS};
use rungs_table::{Cause, Column, ColumnData, Error, Format, SkipReason, Table, Value};

use crate::thresholds::{MAX_SUMMARY_ROWS, MEAN_TOLERANCE};

/// The labels that may start a summary, beside [`TOTAL_LABELS`].
pub(crate) const MEAN_LABELS: ColumnAliases = ColumnAliases("mean average avg overall sum");
/// The labels of the rows that may follow.
const STATISTIC_LABELS: ColumnAliases = ColumnAliases(
    "std stdev stddev sd se sem stderr standarddeviation standarderror var variance median min max \
     count n ci",
);

#[derive(Debug, thiserror::Error)]
#[error("this row summarizes the rows above it, but other rows follow; remove the summary rows")]
struct InteriorSummary;

impl Cause for InteriorSummary {}

/// Removes and counts the summary rows at the end of `table`.
///
/// # Errors
/// Fails if other rows follow a summary, as in all but the last of several files.
pub(crate) fn remove_summary_rows(mut table: Table) -> Result<Table, Error> {
    let mut bounds = table.source_map.list_file_starts();
    bounds.resize(bounds.len().max(1), 0);
    bounds.push(table.row_count);
    for &[start, end] in bounds.array_windows() {
        let mut rows = end.saturating_sub(MAX_SUMMARY_ROWS).max(start + 1)..end;
        let Some((row, label_column)) =
            rows.find_map(|row| Some((row, find_label_column(&table, start, row)?)))
        else {
            continue;
        };
        let is_statistic =
            |row| has_label(label_column, row, &[TOTAL_LABELS, MEAN_LABELS, STATISTIC_LABELS]);
        if !(row..table.row_count).all(is_statistic) {
            return Err(table.source_map.build_error(&label_column.name, (row, InteriorSummary)));
        }
        let label_name = label_column.name.clone();
        truncate_table(&mut table, row, &label_name);
        break;
    }
    Ok(table)
}

fn has_label(column: &Column, row: usize, labels: &[ColumnAliases]) -> bool {
    row < column.data.len()
        && matches!(&*column.data.get_value(row), Value::Text(text)
            if labels.iter().any(|labels| labels.contains_name(text)))
}

/// Returns the column that labels `row` as a summary of the rows from `start`, if its values agree.
fn find_label_column(table: &Table, start: usize, row: usize) -> Option<&Column> {
    // A label that an earlier row has too is a category, such as a difficulty of `average`.
    let is_first_occurrence = |column: &&Column| {
        matches!(&column.data, ColumnData::Encoded(encoded)
            if !encoded.codes[start..row].contains(&encoded.codes[row]))
    };
    let iter_columns = || table.columns.iter().filter(|column| row < column.data.len());
    let column = iter_columns()
        .filter(|column| has_label(column, row, &[TOTAL_LABELS, MEAN_LABELS]))
        .find(is_first_occurrence)?;
    // A spreadsheet's last row may total a column that is not read.
    let is_footer = matches!(table.report.format, Format::Csv | Format::Excel)
        && table.names.len() > 1
        && row + 1 == table.row_count
        && has_label(column, row, &[TOTAL_LABELS])
        && (iter_columns().take_while(|other| other.name != column.name))
            .all(|other| other.data.is_missing(row));
    (is_footer || iter_columns().any(|other| is_mean_or_sum(other, start, row))).then_some(column)
}

/// Returns whether `column` has, at `row`, the mean or the sum of its rows from `start`.
fn is_mean_or_sum(column: &Column, start: usize, row: usize) -> bool {
    let get_number = |row: usize| column.data.get_value(row).to_number().filter(|x| !x.is_nan());
    let Some(value) = get_number(row).filter(|_| row > start + 1) else { return false };
    let iter_numbers = || (start..row).filter_map(get_number);
    let sum: f64 = iter_numbers().sum();
    let mean = sum / iter_numbers().count() as f64;
    (value.fract() != 0.0 && (value - mean).abs() <= MEAN_TOLERANCE * mean.abs())
        || (sum.abs() > 1.0 && (value - sum).abs() < 0.5)
}

/// Keeps the first `row_count` rows of `table`. The others have their labels in `label_name`.
fn truncate_table(table: &mut Table, row_count: usize, label_name: &str) {
    let summary_count = (table.row_count - row_count) as u64;
    table.report.skipped.insert(SkipReason::Totals, summary_count);
    table.report.rows -= summary_count;
    table.row_count = row_count;
    for column in &mut table.columns {
        column.data.truncate_rows(row_count);
        column.error.take_if(|(row, _)| *row >= row_count);
    }
    // A label in a field of lists made a column of its own, and the lists seem to differ in shape.
    let is_element = |column: &Column| column.field == label_name && column.name != label_name;
    if table.columns.iter().any(is_element) {
        table.columns.retain(|column| column.name != label_name || !column.data.is_blank());
        let missing_counts: Vec<usize> = (table.columns.iter().filter(|column| is_element(column)))
            .map(|column| column.data.count_missing_rows())
            .collect();
        for column in table.columns.iter_mut().filter(|column| is_element(column)) {
            column.ragged = missing_counts.iter().any(|&count| count != missing_counts[0]);
        }
    }
}
