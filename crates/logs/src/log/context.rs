//! What a writer needs to save a parsed log as a table that is read in the same way.

use rungs_table::names::normalize_unitless_name;
use rungs_table::{Column, Value};

use super::column_names::{END_FLAG, is_component_of};
use super::parsed::Log;

/// Values of the source table that episodes do not hold, with one element per row of the episodes.
/// An appended final observation has the values of the step before it.
#[derive(Debug, Clone, PartialEq)]
pub struct RowContext {
    /// The zero-based index of the row in the source table.
    pub source_rows: Vec<usize>,
    /// The timestamps, if the durations are their differences.
    pub times: Option<Vec<f64>>,
    /// The values of the duration column, if the log has one.
    pub durations: Option<Vec<f64>>,
    /// The end flags, each under a name that the reader recognizes.
    pub end_flags: Vec<(String, Vec<bool>)>,
}

impl Log {
    /// Collects the source row, the timestamp and the end flags of each row of `episodes`.
    pub fn collect_row_context(&self) -> RowContext {
        let rows = self.histories.iter().flat_map(|history| {
            history.rows().chain(history.extended.then(|| history.rows().end - 1))
        });
        let collect_numbers = |column: &Column| -> Vec<f64> {
            let get_number = |row| Value::to_number(&column.data.get_value(row));
            rows.clone().map(|row| get_number(row).unwrap_or(f64::NAN)).collect()
        };
        let mut end_flags: Vec<(String, Vec<bool>)> = Vec::new();
        for column in &self.end_flags {
            let name = if END_FLAG.contains_name(&column.name) { &column.name } else { "done" };
            let flags = collect_numbers(column).into_iter().map(|value| value.abs() > 0.0);
            match end_flags.iter_mut().find(|(existing, _)| existing == name) {
                Some((_, merged)) => merged.iter_mut().zip(flags).for_each(|(a, b)| *a |= b),
                None => end_flags.push((name.to_owned(), flags.collect())),
            }
        }
        RowContext {
            source_rows: rows.clone().map(|row| self.source_map.get_original_row(row)).collect(),
            times: self.time.as_ref().map(collect_numbers),
            durations: self.duration.as_ref().map(collect_numbers),
            end_flags,
        }
    }
}

/// Returns whether the reader takes the column `name` as one of several components of the role
/// named `alias`, as it takes `obs_x` for `obs`.
pub fn is_component_name(alias: &str, name: &str) -> bool {
    is_component_of(alias, name) && normalize_unitless_name(name) != alias
}
