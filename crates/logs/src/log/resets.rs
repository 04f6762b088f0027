//! Detects resets that were logged as steps.
//!
//! In Gymnasium 1.0 or later, a vector environment resets on the `step` call after an episode ends.
//! A naive loop logs that call as a row: the final observation, an ignored action, a reward of 0,
//! and the next episode's first observation.

use rungs_table::{Column, ColumnData};

use super::error::LogErrorKind;
use super::patterns::is_mostly_true;
use super::roles::RoleColumns;
use super::row_flags::{ENDS, MISMATCH, UNUSABLE, iter_flagged_rows};
use super::thresholds::{MAX_INITIAL_DISTANCE_FRACTION, MIN_EPISODE_ENDS};

/// Returns the rows that follow an `ENDS` row and are not `ENDS` rows themselves.
fn find_rows_after_ends(row_flags: &[u8]) -> impl Iterator<Item = usize> {
    let next_rows = iter_flagged_rows(row_flags, ENDS).map(|row| row + 1);
    next_rows.filter(|&row| row_flags.get(row).is_some_and(|flags| flags & ENDS == 0))
}

/// Flags reset rows as `UNUSABLE` and returns their count. `specified` overrides the detection.
/// If `has_next`, each observation column is followed by its next observations.
pub(super) fn flag_reset_rows(
    roles: &RoleColumns,
    has_next: bool,
    specified: Option<bool>,
    row_flags: &mut [u8],
) -> Result<u64, (usize, LogErrorKind)> {
    let rows: Vec<usize> = find_rows_after_ends(row_flags).collect();
    if !specified.map_or_else(|| detect_resets(roles, has_next, &rows, row_flags), Ok)? {
        return Ok(0);
    }
    rows.iter().for_each(|&row| row_flags[row] |= UNUSABLE);
    Ok(rows.len() as u64)
}

/// Returns whether `rows` are resets, by comparing them with row 0, which is a true first step.
fn detect_resets(
    roles: &RoleColumns,
    has_next: bool,
    rows: &[usize],
    row_flags: &[u8],
) -> Result<bool, (usize, LogErrorKind)> {
    let has_reward = |row: usize| {
        let get_reward = |column: &Column| column.data.get_value(row).to_number();
        roles.reward.iter().filter_map(get_reward).any(|reward| reward.abs() > 0.0)
    };
    let may_be_reset =
        |&row: &usize| !has_reward(row) && row_flags[row] & (MISMATCH | UNUSABLE) == 0;
    if rows.len() < MIN_EPISODE_ENDS || !is_mostly_true(rows.iter().map(may_be_reset)) {
        return Ok(false);
    }
    let get_next_index = |row: usize| {
        if has_next { row + row_flags.len() } else { (row + 1).min(row_flags.len() - 1) }
    };
    if has_reward(0) && has_next {
        Ok(true)
    } else if has_reward(0)
        || are_followed_by_initial_states(&roles.observation, rows, get_next_index)
    {
        Err((rows[0], LogErrorKind::AmbiguousResetRows))
    } else {
        Ok(false)
    }
}

/// Returns whether the successors of `rows` are much closer than `rows` to the first observation.
fn are_followed_by_initial_states(
    columns: &[Column],
    rows: &[usize],
    get_next_index: impl Fn(usize) -> usize,
) -> bool {
    let fractions = columns.iter().map(|column| {
        let measure_distance = |row: usize| match &column.data {
            ColumnData::Encoded(encoded) => f64::from(encoded.codes[row] != encoded.codes[0]),
            ColumnData::Numbers(numbers) => (numbers[row] - numbers[0]).abs(),
        };
        let sum_distances = |map_row: &dyn Fn(usize) -> usize| -> f64 {
            rows.iter()
                .map(|&row| measure_distance(map_row(row)))
                .filter(|distance| !distance.is_nan())
                .sum()
        };
        let (row_distance, successor_distance) =
            (sum_distances(&|row| row), sum_distances(&get_next_index));
        successor_distance / (row_distance + successor_distance)
    });
    let fractions: Vec<f64> = fractions.filter(|fraction| !fraction.is_nan()).collect();
    fractions.iter().sum::<f64>() < MAX_INITIAL_DISTANCE_FRACTION * fractions.len() as f64
}
