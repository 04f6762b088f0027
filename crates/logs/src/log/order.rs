//! Sorts the rows of a log by episode and step, and flags episode starts.

use rungs_table::{Column, ColumnData, EncodedColumn, Error, ErrorKind, NumericView, SourceMap};

use super::calendar;
use super::error::LogErrorKind;
use super::report::{LogReport, MissingValues};
use super::roles::{RoleColumns, build_column};
use super::row_flags::{ENDS, GAP, STARTS, UNUSABLE};
use super::thresholds::{
    MAX_STRIDE_RATIO, MIN_MEAN_BLOCK_LENGTH, MIN_PATTERN_FRACTION, SAMPLE_SIZE, STRIDE_QUANTILE,
};

/// Sorts the rows if they are out of order. Consumes `roles.episode`.
pub(super) fn sort_rows(
    roles: &mut RoleColumns,
    row_flags: &mut Vec<u8>,
    source_map: &mut SourceMap,
    report: &mut LogReport,
) -> Result<(), Error> {
    if roles.episode.is_empty() && roles.step.is_none() && roles.time.is_empty() {
        return Ok(());
    }
    let mut order: Vec<u32> = (0..row_flags.len() as u32).collect();
    let mut ids_reused = false;
    let parts = std::mem::take(&mut roles.episode)
        .into_iter()
        .map(|column| forward_fill_ids(column, row_flags, source_map, &mut report.missing));
    if let Some(EncodedColumn { codes: keys, .. }) = parts.reduce(|joint, part| EncodedColumn {
        codes: EncodedColumn::combine_codes(&joint.codes, &part),
        values: Vec::new(),
    }) {
        if !keys.is_sorted() {
            order.sort_by_key(|&row| keys[row as usize]);
            ids_reused = roles.has_episode_ids && has_recurring_blocks(&keys);
        }
        // Without a step, time or next observation to check continuity, a block starts an episode.
        let unchecked =
            ids_reused && roles.step.is_none() && roles.time.is_empty() && roles.next.is_empty();
        for pair in order.windows(2) {
            let (previous_row, row) = (pair[0] as usize, pair[1] as usize);
            let starts =
                (keys[previous_row] != keys[row]) | (unchecked & (previous_row + 1 != row));
            row_flags[row] |= STARTS * u8::from(starts);
        }
    }
    let has_episode_ids = roles.has_episode_ids && !ids_reused;
    if let (None, Some(time)) = (&roles.step, roles.time.first_mut()) {
        calendar::unwrap_times_by_row(time, &order, row_flags, has_episode_ids).map_err(|row| {
            source_map.build_error(&time.name, (row, LogErrorKind::AmbiguousTimeOfDay))
        })?;
    }
    if let Some(column) = roles.step.as_ref().or(roles.time.first()) {
        let is_step_index = roles.step.is_some();
        let build_kind = if is_step_index { LogErrorKind::NotStep } else { LogErrorKind::NotTime };
        let values = column
            .data
            .to_numeric_view(build_kind)
            .map_err(|fault| source_map.build_error(&column.name, fault))?;
        let sort_key = SortKey { values, is_step_index, has_episode_ids };
        sort_key.sort_or_split_groups(&mut order, row_flags).map_err(|[earlier, row]| {
            source_map.build_error(
                &column.name,
                (
                    row,
                    LogErrorKind::RepeatedStep {
                        step: sort_key.values.get_number(row),
                        other: source_map.get_location(earlier),
                    },
                ),
            )
        })?;
    }
    if let (Some(_), Some(time)) = (&roles.step, roles.time.first_mut()) {
        calendar::unwrap_times_by_step(time, &order, row_flags);
    }
    report.sorted = !order.is_sorted();
    if report.sorted {
        roles.select_rows(order, row_flags, source_map);
    }
    Ok(())
}

/// Returns the ids of `stream_count` environments that take turns in the rows of the source.
pub(super) fn number_turns(
    stream_count: usize,
    row_count: usize,
    source_map: &SourceMap,
) -> Column {
    let ids = (0..row_count).map(|row| (source_map.get_original_row(row) % stream_count) as f64);
    build_column("environment".to_owned(), ColumnData::Numbers(ids.collect()))
}

/// Returns the index of the file of each row, or `None` unless the source has several files.
pub(super) fn number_files(row_count: usize, source_map: &SourceMap) -> Option<Column> {
    let starts = Some(source_map.list_file_starts()).filter(|starts| starts.len() > 1)?;
    let find_file =
        |row| starts.partition_point(|&start| start <= source_map.get_original_row(row));
    let ids = (0..row_count).map(|row| find_file(row) as f64);
    Some(build_column("file".to_owned(), ColumnData::Numbers(ids.collect())))
}

/// Returns whether the episode ids in `keys` recur in contiguous blocks, as in the concatenated
/// logs of two runs. Interleaved environments change id on nearly every row.
fn has_recurring_blocks(keys: &[u32]) -> bool {
    let block_count = keys.chunk_by(u32::eq).count();
    keys.len() >= MIN_MEAN_BLOCK_LENGTH * block_count
        && keys.iter().all(|&id| (id as usize) < block_count)
}

/// Encodes the episode `column`, filling each missing id from the previous row.
fn forward_fill_ids(
    column: Column,
    row_flags: &mut [u8],
    source_map: &SourceMap,
    missing: &mut Vec<MissingValues>,
) -> EncodedColumn {
    let blanks: Vec<usize> = column.data.iter_missing_rows().collect();
    let mut encoded = column.data.into_encoded();
    // A spreadsheet with merged cells has the episode id only in each episode's first row.
    let merged = blanks.len() > 1
        && blanks[0] > 0
        && encoded.values.len() - 1 + blanks.len() == row_flags.len();
    for &row in &blanks {
        encoded.codes[row] = encoded.codes[row.saturating_sub(1)];
        row_flags[row] |= UNUSABLE * u8::from(!merged);
    }
    if !merged {
        missing.extend(MissingValues::from_rows(&column.name, blanks.into_iter(), source_map));
    }
    encoded
}

/// The step index or timestamp of each row.
struct SortKey<'a> {
    values: NumericView<'a>,
    is_step_index: bool,
    has_episode_ids: bool,
}

impl SortKey<'_> {
    /// Returns the pairs of adjacent rows within a group whose values satisfy `predicate`. Rows with a
    /// missing value are skipped.
    fn find_adjacent_pairs(
        &self,
        order: &[u32],
        row_flags: &[u8],
        predicate: impl Fn(f64, f64) -> bool,
    ) -> Vec<[usize; 2]> {
        let (mut pairs, mut previous) = (Vec::new(), (0, f64::NAN));
        for row in order.iter().map(|&row| row as usize) {
            let value = self.values.get_number(row);
            let starts = row_flags[row] & STARTS != 0;
            if !starts & predicate(previous.1, value) {
                pairs.push([previous.0, row]);
            }
            if starts | !value.is_nan() {
                previous = (row, value);
            }
        }
        pairs
    }

    /// Treats non-increasing values either as episode restarts, which are flagged, or as unordered
    /// rows, which are sorted in `order`. Fails with two rows that have the same step index.
    fn sort_or_split_groups(
        &self,
        order: &mut Vec<u32>,
        row_flags: &mut [u8],
    ) -> Result<(), [usize; 2]> {
        let decreases = self.find_adjacent_pairs(order, row_flags, |a, b| {
            (b < a) | (self.is_step_index & (b == a))
        });
        if decreases.is_empty() {
            return Ok(());
        }
        let (sorted, sorted_flags) = self.sort_groups(order, row_flags);
        let tie = self.find_adjacent_pairs(&sorted, &sorted_flags, |a, b| a == b).first().copied();
        let min_value = (0..row_flags.len())
            .map(|row| self.values.get_number(row))
            .fold(f64::INFINITY, f64::min);
        let is_after_end_flag =
            |&[previous_row, _]: &[usize; 2]| row_flags[previous_row] & ENDS != 0;
        let restart_count = decreases
            .iter()
            .filter(|pair| is_after_end_flag(pair) || self.values.get_number(pair[1]) == min_value)
            .count();
        let may_restart = self.is_step_index || !self.has_episode_ids;
        let is_restarting = may_restart
            && tie.is_some()
            && restart_count as f64 >= MIN_PATTERN_FRACTION * decreases.len() as f64;
        if is_restarting || (!self.has_episode_ids && decreases.iter().all(is_after_end_flag)) {
            decreases.iter().for_each(|&[_, row]| row_flags[row] |= STARTS);
            return Ok(());
        }
        if let Some(tie) = tie.filter(|_| self.is_step_index) {
            return Err(tie);
        }
        row_flags.copy_from_slice(&sorted_flags);
        *order = sorted;
        Ok(())
    }

    /// Returns `order` and `row_flags` with each group sorted. Missing values are forward-filled.
    fn sort_groups(&self, order: &[u32], row_flags: &[u8]) -> (Vec<u32>, Vec<u8>) {
        let (mut sorted, mut updated_flags) = (Vec::with_capacity(order.len()), row_flags.to_vec());
        let mut keyed = Vec::new();
        for group in order.chunk_by(|_, &row| row_flags[row as usize] & STARTS == 0) {
            let mut previous_value = f64::NEG_INFINITY;
            keyed.clear();
            keyed.extend(group.iter().map(|&row| {
                previous_value = Some(self.values.get_number(row as usize))
                    .filter(|value| !value.is_nan())
                    .unwrap_or(previous_value);
                (previous_value, row)
            }));
            keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
            updated_flags[group[0] as usize] &= !STARTS;
            updated_flags[keyed[0].1 as usize] |= STARTS;
            sorted.extend(keyed.iter().map(|&(_, row)| row));
        }
        (sorted, updated_flags)
    }
}

/// Sets `GAP` on each row where `step` increases by more than [`MAX_STRIDE_RATIO`] times its
/// stride, unless the increase equals the previous row's `duration`.
pub(super) fn flag_step_gaps(
    step: &ColumnData,
    duration: Option<&ColumnData>,
    row_flags: &mut [u8],
) {
    let Ok(step) = step.to_numeric_view(ErrorKind::NotNumber) else { return };
    let duration =
        duration.and_then(|duration| duration.to_numeric_view(LogErrorKind::NotTime).ok());
    let compute_increment = |row: usize| step.get_number(row) - step.get_number(row - 1);
    let mut sample: Vec<f64> = (1..row_flags.len())
        .filter(|&row| row_flags[row] & STARTS == 0)
        .map(compute_increment)
        .filter(|increment| *increment > 0.0)
        .take(SAMPLE_SIZE)
        .collect();
    sample.sort_by(f64::total_cmp);
    let Some(stride) = sample.get((STRIDE_QUANTILE * sample.len() as f64) as usize) else { return };
    for (row, flags) in row_flags.iter_mut().enumerate().skip(1) {
        if compute_increment(row) > MAX_STRIDE_RATIO * stride
            && *flags & STARTS == 0
            && duration
                .as_ref()
                .is_none_or(|duration| duration.get_number(row - 1) != compute_increment(row))
        {
            *flags |= GAP;
        }
    }
}
