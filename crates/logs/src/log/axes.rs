//! Finds the axis of time in arrays of shape (time, environments) or (episodes, time).

use std::num::NonZeroU32;
use std::ops::Range;

use rungs_table::names::may_match_field;
use rungs_table::{Axis, Column, ColumnData, Error, MergedRows, Table};

use super::ambiguity::Ambiguity;
use super::association::{CLASS_COUNT, is_stronger, measure_association};
use super::column_names::{ACTION, END_FLAG, START_FLAG, is_episode_column, is_step_field};
use super::error::LogErrorKind;
use super::options::LogOptions;
use super::patterns::is_mostly_true;
use super::roles::build_column;
use super::thresholds::{
    MAX_OBJECTIVES, MAX_SCREENED_COLUMNS, MIN_AXIS_DECAY_RATIO, MIN_OCCURRENCES, SAMPLE_SIZE,
};
use super::wide::encode_cells;

/// How to read a table whose rows are the elements of two axes.
pub(super) struct Streams {
    pub time_axis: Axis,
    /// The options that separate the episodes or environments.
    pub options: LogOptions,
    /// A column that is 0 in the rows that pad an episode, if there are any.
    pub padding: Option<Column>,
}

/// Finds the axis of time in the merged rows of `table`, and identifies the streams along the other.
pub(super) fn separate_streams(table: &mut Table, options: &LogOptions) -> Result<Streams, Error> {
    let time_axis = find_time_axis(table, options)?;
    let mut options = LogOptions { sequences: Some(false), ..options.clone() };
    if time_axis == Axis::Outer {
        let count = table.merged_rows[0].inner_length;
        if table.merged_rows.iter().any(|merged| merged.inner_length != count) {
            return Err(LogErrorKind::UnequalEnvironmentCounts.into());
        }
        options.interleaved = NonZeroU32::new(count as u32);
        return Ok(Streams { time_axis, options, padding: None });
    }
    let padding = flag_padding(table, &options);
    table.columns.retain(|column| column.error.is_some() || !column.data.is_blank());
    let mut ids = vec![f64::NAN; table.row_count];
    for (id, rows) in table.merged_rows.iter().flat_map(iter_outer_rows).enumerate() {
        ids[rows].fill(id as f64);
    }
    let has_episodes = table.columns.iter().any(|column| is_episode_column(&column.name));
    let name = if has_episodes { "env_index" } else { "episode" }.to_owned();
    if !options.episode.is_empty() {
        options.episode.push(name.clone());
    }
    table.columns.push(build_column(name, ColumnData::Numbers(ids)));
    Ok(Streams { time_axis, options, padding })
}

/// Iterates over the rows of each index of the outer axis.
fn iter_outer_rows(merged: &MergedRows) -> impl Iterator<Item = Range<usize>> + use<> {
    let (Range { start, end }, length) = (merged.rows.clone(), merged.inner_length);
    (start..end).step_by(length).map(move |start| start..end.min(start + length))
}

pub(super) fn is_end_flag(column: &Column, options: &LogOptions) -> bool {
    END_FLAG.contains_name(&column.field)
        || options.done.iter().any(|pattern| may_match_field(pattern, &column.field))
}

pub(super) fn is_nonzero(column: &Column, row: usize) -> bool {
    column.data.get_value(row).to_number().is_none_or(|number| number.abs() > 0.0)
}

fn find_time_axis(table: &Table, options: &LogOptions) -> Result<Axis, Error> {
    let merged = &table.merged_rows[0];
    let inner_length = merged.inner_length;
    if options.sequences == Some(true) {
        return Ok(Axis::Inner);
    } else if options.interleaved.is_some_and(|count| count.get() as usize == inner_length) {
        return Ok(Axis::Outer);
    } else if let Some(axis) = merged.longer_axis {
        return Ok(axis);
    }
    let (flags, variables): (Vec<&Column>, Vec<&Column>) =
        (table.columns.iter()).partition(|column| {
            is_end_flag(column, options) || START_FLAG.contains_name(&column.field)
        });
    let count_flag_runs = |rows: Range<usize>| {
        let is_flagged = |row: usize| flags.iter().any(|column| is_nonzero(column, row));
        rows.clone()
            .filter(|&row| is_flagged(row) && (row == rows.start || !is_flagged(row - 1)))
            .count()
    };
    let run_counts = || iter_outer_rows(merged).take(SAMPLE_SIZE).map(count_flag_runs);
    let outer_length = merged.rows.len() / inner_length;
    // Two short axes without flags may also be the objectives or the players of one step.
    let may_be_joint = !merged.has_vectors && inner_length <= MAX_OBJECTIVES && flags.is_empty();
    let axis = match compare_decay(&variables, merged, options) {
        Some(Axis::Outer) if may_be_joint => None,
        Some(axis) => Some(axis),
        None if outer_length >= MIN_OCCURRENCES && is_mostly_true(run_counts().map(|n| n == 1)) => {
            Some(Axis::Inner)
        }
        // Episodes end within each environment's steps, of which there are more than environments.
        None if run_counts().any(|count| count > 0) => {
            Some(if outer_length > inner_length { Axis::Outer } else { Axis::Inner })
        }
        None => (!merged.has_vectors && inner_length > MAX_OBJECTIVES).then_some(Axis::Inner),
    };
    axis.ok_or_else(|| {
        let evidence = format!(
            "the arrays have the leading shape ({outer_length}, {inner_length}), and their values do not show which axis is time"
        );
        Ambiguity::new(evidence, "--sequences=false, to read each row as one step")
            .with_choice("it is (time, environments)", format!("--interleaved {inner_length}"))
            .with_choice("it is (episodes, time)", "--sequences")
            .into_error()
    })
}

/// Returns the axis along which the association between values changes with their distance. Along
/// the other it does not, since episodes and environments are exchangeable.
fn compare_decay(columns: &[&Column], merged: &MergedRows, options: &LogOptions) -> Option<Axis> {
    let (length, Range { start, end }) = (merged.inner_length, merged.rows.clone());
    let end = end.min(SAMPLE_SIZE);
    let is_action = |column: &&&Column| {
        ACTION.contains_name(&column.field)
            || options.action.iter().any(|pattern| may_match_field(pattern, &column.field))
    };
    let actions =
        columns.iter().find(is_action).map_or_default(|column| encode_cells(&column.data));
    let stride = columns.len().div_ceil(2 * MAX_SCREENED_COLUMNS).max(1);
    let symbols: Vec<_> =
        columns.iter().step_by(stride).map(|column| encode_cells(&column.data)).collect();
    // Each pair is `distance` rows apart, and within one run of `run_length` rows.
    let measure_column = |symbols: &[Option<u16>], distance: usize, run_length: usize| {
        let rows = (start..end.saturating_sub(distance))
            .filter(|row| (row - start) % run_length + distance < run_length);
        let pairs = rows.filter_map(|row| {
            let action = actions.get(row).copied().flatten().unwrap_or(0);
            let context = usize::from(symbols[row]?) * CLASS_COUNT + usize::from(action);
            Some((context, symbols[row + distance]?))
        });
        measure_association(CLASS_COUNT * CLASS_COUNT, pairs)
    };
    let row_count = end.saturating_sub(start);
    let [outer, inner] = [(length, row_count), (1, length.min(row_count))].map(|(step, run)| {
        let distant = (run / step / 2).max(2) * step;
        let measure_decay = |symbols: &Vec<Option<u16>>| {
            (measure_column(symbols, step, run) - measure_column(symbols, distant, run)).abs()
        };
        if distant < run { symbols.iter().map(measure_decay).sum() } else { 0.0 }
    });
    [(Axis::Outer, outer, inner), (Axis::Inner, inner, outer)]
        .into_iter()
        .find(|&(_, decay, other)| is_stronger(decay, MIN_AXIS_DECAY_RATIO * other, row_count))
        .map(|(axis, ..)| axis)
}

/// Returns a column that is 0 in the rows that pad each episode of `table` to a common length.
///
/// Missing values are padding. So are zeros after an end flag, or in a log of measurements. If each
/// episode has a final observation, this removes the padding from the other columns of its row.
fn flag_padding(table: &mut Table, options: &LogOptions) -> Option<Column> {
    let (flags, variables): (Vec<&Column>, Vec<&Column>) =
        table.columns.iter().partition(|column| is_end_flag(column, options));
    let has_measurements = variables.iter().any(|column| {
        let is_fraction =
            |row| column.data.get_value(row).to_number().is_some_and(|x| x.fract().abs() > 0.0);
        !is_step_field(&column.field) && (0..table.row_count.min(SAMPLE_SIZE)).any(is_fraction)
    });
    let is_flagged = |&row: &usize| flags.iter().any(|column| is_nonzero(column, row));
    let (mut mask, mut final_rows) = (vec![1.0; table.row_count], Vec::new());
    for merged in &table.merged_rows {
        for rows in iter_outer_rows(merged) {
            let find_end = |has_value: &dyn Fn(&Column, usize) -> bool| {
                let is_data = |&row: &usize| variables.iter().any(|column| has_value(column, row));
                rows.clone().rfind(is_data).map_or(rows.start, |row| row + 1)
            };
            let nonzero_end = find_end(&is_nonzero);
            let end = match (nonzero_end.max(rows.start + 1) - 1..rows.end).find(is_flagged) {
                _ if has_measurements => nonzero_end,
                Some(flagged_row) => flagged_row + 1,
                None if nonzero_end > rows.start + 1 && is_flagged(&(nonzero_end - 2)) => {
                    nonzero_end
                }
                None => find_end(&|column, row| !column.data.is_missing(row)),
            };
            mask[end..rows.end].fill(0.0);
            if merged.longer_axis.is_some() && end > rows.start && !is_flagged(&(end - 1)) {
                final_rows.push(end - 1);
            }
        }
    }
    if !mask.contains(&0.0) {
        return None;
    }
    for column in table.columns.iter_mut().filter(|column| is_step_field(&column.field)) {
        column.raw_text.is_finite = false;
        match &mut column.data {
            ColumnData::Numbers(numbers) => {
                final_rows.iter().for_each(|&row| numbers[row] = f64::NAN);
            }
            ColumnData::Encoded(encoded) => {
                final_rows.iter().for_each(|&row| encoded.codes[row] = 0);
            }
        }
    }
    Some(build_column("padding".to_owned(), ColumnData::Numbers(mask)))
}
