//! Reads tables whose lists have one element per environment, like arrays with two leading axes.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use rungs_table::names::may_match_field;
use rungs_table::{Axis, Column, ColumnData, Error, MergedRows, Table};

use super::axes::{self, Streams, is_end_flag, is_nonzero};
use super::column_names::{OBSERVATION, is_episode_column, is_scalar_field, is_step_field};
use super::options::LogOptions;
use super::roles::build_column;
use super::sequences::{has_episode_rows, split_indexed_name, transpose_lists};
use super::thresholds::MIN_PATTERN_ROWS;

/// Returns the length of the lists in `table` if they may be indexed by environment: every variable
/// is a list of that length, and so is the reward or a flag, which has one value per step.
pub(super) fn count_environments(table: &Table, options: &LogOptions) -> Option<usize> {
    let is_variable = |field: &str| {
        let mut patterns = options.observation.iter().chain(&options.action);
        OBSERVATION.contains_name(field)
            || is_step_field(field)
            || patterns.any(|pattern| may_match_field(pattern, field))
    };
    let mut lengths = BTreeMap::new();
    for column in table.columns.iter().filter(|column| column.error.is_none()) {
        match split_indexed_name(&column.name) {
            Some((list, index, _)) if !column.ragged => {
                let length = lengths.entry(list).or_insert(0);
                *length = index.saturating_add(1).max(*length);
            }
            // The elements of rows with one episode id are players or objectives.
            None if !is_variable(&column.field) && !is_episode_column(&column.field) => {}
            _ => return None,
        }
    }
    let length = *lengths.values().next()?;
    if length < 2
        || table.row_count < MIN_PATTERN_ROWS
        || lengths.len() < 2
        || lengths.values().any(|&other| other != length)
        || !lengths.keys().any(|list| is_scalar_field(options, list))
    {
        return None;
    }
    // Lists that are episodes have an end flag in every row or in none, and rarely in their first step.
    let has_sparse_flags = || {
        let flags: Vec<_> =
            table.columns.iter().filter(|column| is_end_flag(column, options)).collect();
        let is_flagged = |&row: &usize| flags.iter().any(|column| is_nonzero(column, row));
        let is_flagged_inside = flags.iter().any(|column| {
            split_indexed_name(&column.name).is_some_and(|(_, index, _)| index == 0)
                && (0..table.row_count).any(|row| is_nonzero(column, row))
        });
        is_flagged_inside && (0..table.row_count).filter(is_flagged).count() < table.row_count
    };
    let is_specified = options.interleaved.is_some_and(|count| count.get() as usize == length);
    (is_specified || !has_episode_rows(table) || has_sparse_flags()).then_some(length)
}

/// Expands `table` to one row per element of its lists, which have `length` elements, and finds the
/// axis of time. A scalar is repeated in the rows of its elements.
pub(super) fn separate_streams(
    table: &mut Table,
    length: usize,
    options: &LogOptions,
) -> Result<Streams, Error> {
    let lists = table.take_columns(|column| {
        column.error.is_none() && split_indexed_name(&column.name).is_some()
    })?;
    let (variables, lengths) = transpose_lists(lists, table.row_count, false)?;
    // `transpose_lists` omits the trailing elements in which every value is missing.
    let (mut source_rows, mut element_rows, mut start) = (Vec::new(), Vec::new(), 0);
    for (row, present_count) in lengths.into_iter().enumerate() {
        let get_element_row =
            |index| if index < present_count { (start + index) as u32 } else { u32::MAX };
        element_rows.extend((0..length).map(get_element_row));
        source_rows.extend(std::iter::repeat_n(row as u32, length));
        start += present_count.max(1);
    }
    let repeat_scalar = |column: &mut Column| column.data = column.data.select_rows(&source_rows);
    table.columns.iter_mut().for_each(repeat_scalar);
    let has_vectors = variables.iter().any(|(name, _)| name.contains('['));
    let variables = variables.into_iter();
    table
        .columns
        .extend(variables.map(|(name, data)| build_column(name, data.select_rows(&element_rows))));
    table.row_count = source_rows.len();
    table.report.rows = source_rows.len() as u64;
    table.source_map.reorder_rows(source_rows);
    table.merged_rows = vec![MergedRows {
        rows: 0..table.row_count,
        inner_length: length,
        longer_axis: None,
        has_vectors,
    }];
    let mut streams = axes::separate_streams(table, options)?;
    if streams.time_axis == Axis::Outer {
        // `interleaved` counts source rows, each of which has every environment here.
        streams.options.interleaved = NonZeroU32::new(1);
        let (name, ids) =
            ("env_index".to_owned(), (0..table.row_count).map(|row| (row % length) as f64));
        if !streams.options.episode.is_empty() {
            streams.options.episode.push(name.clone());
        }
        table.columns.push(build_column(name, ColumnData::Numbers(ids.collect())));
    }
    Ok(streams)
}
