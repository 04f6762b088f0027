//! Calendar arithmetic for timestamps: midnight rollover and variable month lengths.

use jiff::Span;
use jiff::civil::{Date, Weekday, date};
use rungs_table::{Column, ColumnData, SECONDS_PER_DAY};

use super::error::LogErrorKind;
use super::row_flags::{ENDS, STARTS};

const HOUR: f64 = 3600.0;
/// The minimum decrease in the time of day that counts as a midnight rollover, in seconds.
const HALF_DAY: f64 = SECONDS_PER_DAY / 2.0;
/// The mean length of a Gregorian month, in seconds.
pub(super) const MONTH: f64 = 365.2425 / 12.0 * SECONDS_PER_DAY;

/// Returns the values of `column` in seconds, if they are all times of day without a date.
fn parse_times_of_day(column: &Column) -> Option<Vec<f64>> {
    let numbers = column
        .raw_text
        .has_clock_time
        .then(|| column.data.to_numeric_view(LogErrorKind::NotTime).ok())??;
    let times = (0..column.data.len()).map(|row| numbers.get_number(row));
    times
        .map(|time| (time.is_nan() || (0.0..=SECONDS_PER_DAY).contains(&time)).then_some(time))
        .collect()
}

/// Groups the rows in `order` by episode, omitting rows whose value in `times` is NaN.
fn group_rows_by_episode(times: &[f64], order: &[u32], row_flags: &[u8]) -> Vec<Vec<usize>> {
    let filter_timed_rows = |rows: &[u32]| -> Vec<usize> {
        rows.iter().map(|&row| row as usize).filter(|&row| !times[row].is_nan()).collect()
    };
    order.chunk_by(|_, &row| row_flags[row as usize] & STARTS == 0).map(filter_timed_rows).collect()
}

/// Adds one day to `times` after each midnight rollover within an episode.
fn add_days(mut times: Vec<f64>, episodes: &[Vec<usize>]) -> ColumnData {
    for rows in episodes {
        let (mut offset, mut previous) = (0.0, 0.0);
        for &row in rows {
            if previous - times[row] >= HALF_DAY {
                offset += SECONDS_PER_DAY;
            }
            previous = times[row];
            times[row] += offset;
        }
    }
    ColumnData::Numbers(times)
}

/// Unwraps the times of day in `column` across midnight, given the `order` from a step column.
pub(super) fn unwrap_times_by_step(column: &mut Column, order: &[u32], row_flags: &[u8]) {
    if let Some(times) = parse_times_of_day(column) {
        let episodes = group_rows_by_episode(&times, order, row_flags);
        column.data = add_days(times, &episodes);
    }
}

/// Unwraps the times of day in `column` across midnight if the rows are in chronological order.
/// Otherwise, fails with a row of any episode that sorting by time could split at midnight.
pub(super) fn unwrap_times_by_row(
    column: &mut Column,
    order: &[u32],
    row_flags: &[u8],
    has_episode_ids: bool,
) -> Result<(), usize> {
    let Some(times) = parse_times_of_day(column) else { return Ok(()) };
    let episodes = group_rows_by_episode(&times, order, row_flags);
    let iter_deltas = || {
        let pairs = episodes.iter().flat_map(|rows| rows.windows(2));
        pairs
            .filter(|pair| row_flags[pair[0]] & ENDS == 0)
            .map(|pair| times[pair[1]] - times[pair[0]])
    };
    let max_delta = iter_deltas().fold(0.0, f64::max);
    // Without episode ids, a jump much larger than any step may be an episode boundary.
    let is_midnight = |decrease: f64| {
        decrease >= HALF_DAY
            && (has_episode_ids
                || (SECONDS_PER_DAY - decrease <= 2.0 * max_delta && max_delta <= HALF_DAY))
    };
    if iter_deltas().all(|delta| delta >= 0.0 || is_midnight(-delta)) {
        column.data = add_days(times, &episodes);
        return Ok(());
    }
    for mut rows in episodes {
        rows.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
        let [first, .., last] = rows[..] else { continue };
        let midnight_gap = times[first] + SECONDS_PER_DAY - times[last];
        if rows.windows(2).any(|pair| times[pair[1]] - times[pair[0]] > midnight_gap) {
            return Err(first);
        }
    }
    Ok(())
}

/// Returns the calendar months between `from` and `to` if both are on the same day of the month, or
/// on its first or last business day. A month's last day matches any later day, and the time may
/// differ by one hour for DST.
pub(super) fn count_calendar_months(from: f64, to: f64) -> Option<f64> {
    let days = ((to - from) / SECONDS_PER_DAY).round();
    if days < 28.0 || (to - from - days * SECONDS_PER_DAY).abs() > HOUR {
        return None;
    }
    let offset_date =
        |start: Date, days: f64| start.checked_add(Span::new().try_days(days as i64).ok()?).ok();
    let start = offset_date(date(1970, 1, 1), (from / SECONDS_PER_DAY).floor())?;
    let end = offset_date(start, days)?;
    let lower = if start.day() < end.day() { start } else { end };
    let compute_month_index = |date: Date| 12.0 * f64::from(date.year()) + f64::from(date.month());
    let is_same_business_day = [-1.0, 1.0].into_iter().any(|direction| {
        // No other business day of the month lies in this direction.
        [start, end].into_iter().all(|date| {
            let others = (1..=3).filter_map(|days| offset_date(date, direction * f64::from(days)));
            others.filter(|other| other.month() == date.month()).all(is_weekend)
        })
    });
    (start.day() == end.day() || lower == lower.last_of_month() || is_same_business_day)
        .then(|| compute_month_index(end) - compute_month_index(start))
}

fn is_weekend(date: Date) -> bool {
    matches!(date.weekday(), Weekday::Saturday | Weekday::Sunday)
}
