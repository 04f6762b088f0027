//! Aligns observations with actions: end flags, values logged one row late, next observations.

use rungs_table::{Column, ColumnData, Error, SourceMap};

use super::error::LogErrorKind;
use super::patterns::{is_mostly_true, iter_stream_counts};
use super::report::Alignment;
use super::row_flags::{
    ENDS, MISMATCH, NO_NEXT, NO_STEP, STARTS, UNUSABLE, is_first_row, is_last_row,
    iter_flagged_rows,
};
use super::thresholds::{
    MATCH_TOLERANCE, MIN_MISMATCHES, MIN_OCCURRENCES, MIN_PATTERN_FRACTION, STREAM_SEARCH_PAIRS,
};

/// Sets `bit` in `row_flags` for each row where `column` is true.
pub(super) fn apply_flag_column(
    column: &Column,
    bit: u8,
    row_flags: &mut [u8],
    source_map: &SourceMap,
) -> Result<(), Error> {
    let numbers = column
        .data
        .to_numeric_view(LogErrorKind::NotFlag)
        .map_err(|fault| source_map.build_error(&column.name, fault))?;
    for (row, flags) in row_flags.iter_mut().enumerate() {
        *flags |= bit * u8::from(numbers.get_number(row).abs() > 0.0);
    }
    Ok(())
}

/// Returns whether the flag column `data` has a false value. If not, a blank stands for false.
pub(super) fn has_explicit_false(data: &ColumnData) -> bool {
    (0..data.len()).any(|row| data.get_value(row).to_number() == Some(0.0))
}

/// Returns whether `data` is blank mainly in the first row of each episode. Each value is then in
/// the row of the observation that it produced, as when a reset is logged as a row.
pub(super) fn is_late(data: &ColumnData, row_flags: &[u8]) -> bool {
    if !data.is_missing(0) {
        return false;
    }
    let iter_first_rows = || (0..row_flags.len()).filter(|&row| is_first_row(row_flags, row));
    let blank_count = iter_first_rows().filter(|&row| data.is_missing(row)).count();
    blank_count > 1
        && is_mostly_true(iter_first_rows().map(|row| data.is_missing(row)))
        && 2 * blank_count > data.count_missing_rows()
}

/// Returns `data` with each value shifted up one row within its episode.
pub(super) fn shift_values_up(data: &ColumnData, row_flags: &[u8]) -> ColumnData {
    let get_source_row =
        |row: usize| if is_last_row(row_flags, row) { u32::MAX } else { row as u32 + 1 };
    data.select_rows(&(0..row_flags.len()).map(get_source_row).collect::<Vec<_>>())
}

/// Moves `ENDS` to the following row where that row contains only the final observation: it has no
/// action or, if `has_episode_ids`, it is a padding row at the end of the episode.
pub(super) fn move_end_flags_to_final_rows(row_flags: &mut [u8], has_episode_ids: bool) {
    let row_count = row_flags.len();
    let mut next_rows: Vec<_> = iter_flagged_rows(row_flags, ENDS).map(|row| row + 1).collect();
    let end_count = next_rows.len();
    next_rows.pop_if(|row| *row == row_count);
    let is_after_end = |row_flags: &[u8], row: usize| {
        row_flags[row - 1] & (ENDS | NO_STEP) == ENDS && row_flags[row] & STARTS == 0
    };
    let is_padding = |&row: &usize| {
        is_after_end(row_flags, row)
            && row_flags[row] & ENDS == 0
            && row_flags.get(row + 1).is_none_or(|flags| flags & STARTS != 0)
    };
    let padded =
        has_episode_ids && next_rows.iter().copied().filter(is_padding).count() == end_count;
    for row in next_rows {
        if is_after_end(row_flags, row) && (padded || row_flags[row] & NO_STEP != 0) {
            row_flags[row - 1] &= !ENDS;
            row_flags[row] |= ENDS | NO_STEP;
        }
    }
}

/// Sets `MISMATCH` on each row whose observation differs from the next observation `distance` rows
/// earlier. Each of `columns` contains the observations followed by the next observations.
/// `row_flags` may cover only the first rows.
pub(super) fn flag_mismatches(columns: &[Column], distance: usize, row_flags: &mut [u8]) {
    fn compare_rows<T: Copy>(
        values: &[T],
        distance: usize,
        row_flags: &mut [u8],
        differ: impl Fn(T, T) -> bool,
    ) {
        let (observed, next) = values.split_at(values.len() / 2);
        for ((flags, &observed), &next) in
            row_flags[distance..].iter_mut().zip(&observed[distance..]).zip(next)
        {
            *flags |= MISMATCH * u8::from(differ(observed, next));
        }
    }
    for column in columns {
        match &column.data {
            ColumnData::Encoded(encoded) => {
                compare_rows(&encoded.codes, distance, row_flags, |a, b| {
                    (a != b) & (a != 0) & (b != 0)
                });
            }
            ColumnData::Numbers(numbers) => {
                compare_rows(numbers, distance, row_flags, |a, b| {
                    (a - b).abs() > MATCH_TOLERANCE * a.abs()
                });
            }
        }
    }
}

/// Returns the number of environments that take turns in the rows, if the next observations match
/// the rows at that distance far more often than they match the following rows.
pub(super) fn find_stream_count(columns: &[Column], row_flags: &[u8]) -> Option<usize> {
    let count_mismatches = |distance: usize| {
        let mut mismatch_flags = vec![0; row_flags.len().min(distance + STREAM_SEARCH_PAIRS)];
        flag_mismatches(columns, distance, &mut mismatch_flags);
        let is_mismatch = |&row: &usize| {
            mismatch_flags[row] != 0
                && row_flags[row - distance] & ENDS == 0
                && row_flags[row] & STARTS == 0
        };
        (distance..mismatch_flags.len()).filter(is_mismatch).count()
    };
    let adjacent_count = count_mismatches(1);
    let min_count = MIN_MISMATCHES.max(row_flags.len().min(STREAM_SEARCH_PAIRS) / MIN_OCCURRENCES);
    iter_stream_counts(row_flags.len())
        .take_while(|_| adjacent_count >= min_count)
        .find(|&count| MIN_OCCURRENCES * count_mismatches(count) < adjacent_count)
}

/// Returns whether adjacent rows match their next observations barely more often than distant rows
/// do. The rows are then unordered, as in a sampled replay buffer, and any match is coincidental.
pub(super) fn is_shuffled(columns: &[Column], row_flags: &[u8]) -> bool {
    let iter_successor_rows = || (1..row_flags.len()).filter(|&row| !is_first_row(row_flags, row));
    let mismatch_count =
        iter_successor_rows().filter(|&row| row_flags[row] & MISMATCH != 0).count();
    if mismatch_count < MIN_MISMATCHES {
        return false;
    }
    let distance = row_flags.len() / 3;
    let mut distant_flags = vec![0; row_flags.len()];
    flag_mismatches(columns, distance, &mut distant_flags);
    let baseline_mismatch_rate = distant_flags.iter().filter(|&&flags| flags != 0).count() as f64
        / (row_flags.len() - distance) as f64;
    mismatch_count as f64 / iter_successor_rows().count() as f64
        > MIN_PATTERN_FRACTION * baseline_mismatch_rate
}

/// Infers how observations align with steps from the flags of each episode's last row.
pub(super) fn infer_alignment(row_flags: &[u8], has_next: bool, has_steps: bool) -> Alignment {
    let combined_flags = row_flags.iter().fold(0, |combined, flags| combined | flags);
    let is_set_in_last_rows = |bit: u8| {
        let last_rows = (0..row_flags.len())
            .filter(|&row| is_last_row(row_flags, row) && row_flags[row] & UNUSABLE == 0);
        combined_flags & bit != 0
            && last_rows.map(|row| if row_flags[row] & bit != 0 { 1 } else { -1 }).sum::<i64>() > 0
    };
    if has_next && !is_set_in_last_rows(NO_NEXT) {
        Alignment::NextObservation
    } else if !has_steps || is_set_in_last_rows(NO_STEP) {
        Alignment::FinalRow
    } else {
        Alignment::NoFinalObservation
    }
}
