//! Computes step durations from a duration column or from timestamps.

use std::collections::BTreeSet;

use rungs_packet::dial::Durations;
use rungs_table::{Column, ColumnData, Error, SECONDS_PER_DAY, SourceMap, widen_f32};

use super::calendar::{MONTH, count_calendar_months};
use super::error::LogErrorKind;
use super::histories::History;
use super::thresholds::{
    LARGE_TIME_FRACTION, MIN_DISTINCT_TIMES, MIN_PATTERN_FRACTION, RESOLUTION_SAMPLE_SIZE,
};

/// Sums the date and time-of-day columns in `times` into one timestamp column.
pub(super) fn merge_time_columns(
    times: &mut Vec<Column>,
    source_map: &SourceMap,
) -> Result<(), Error> {
    if times.len() > 1 {
        let mut sums = vec![0.0; times[0].data.len()];
        for column in times.iter() {
            let numbers = column
                .data
                .to_numeric_view(LogErrorKind::NotTime)
                .map_err(|fault| source_map.build_error(&column.name, fault))?;
            sums.iter_mut().enumerate().for_each(|(row, sum)| *sum += numbers.get_number(row));
        }
        times.truncate(1);
        times[0].data = ColumnData::Numbers(sums);
        times[0].raw_text.is_finite = false;
    }
    Ok(())
}

/// Returns one value per row of `histories`: the result of `step`, or 0 for a history's last row.
fn collect_step_values(
    histories: &[History],
    mut step: impl FnMut(usize, History) -> Result<f64, Error>,
) -> Result<Vec<f64>, Error> {
    let mut values = Vec::with_capacity(histories.iter().map(|history| history.len()).sum());
    for &history in histories {
        for row in history.rows().take(history.len() - 1) {
            values.push(step(row, history)?);
        }
        values.push(0.0);
    }
    Ok(values)
}

pub(super) fn from_column(
    column: &Column,
    histories: &[History],
    source_map: &SourceMap,
) -> Result<Durations, Error> {
    let make_error = |fault| source_map.build_error(&column.name, fault);
    let numbers = column.data.to_numeric_view(LogErrorKind::NotTime).map_err(make_error)?;
    let values = collect_step_values(histories, |row, _| match numbers.get_number(row) {
        negative if negative < 0.0 => {
            Err(make_error((row, LogErrorKind::NegativeDuration(negative))))
        }
        duration => Ok(duration),
    })?;
    Ok(Durations { values, resolution: 0.0, last_step_unknown: false })
}

pub(super) fn from_times(
    column: &Column,
    histories: &[History],
    source_map: &SourceMap,
) -> Result<Durations, Error> {
    let make_error = |fault| source_map.build_error(&column.name, fault);
    let times = column.data.to_numeric_view(LogErrorKind::NotTime).map_err(make_error)?;
    let values = collect_step_values(histories, |row, history| {
        let duration = if history.rows().contains(&(row + 1)) {
            times.get_number(row + 1) - times.get_number(row)
        } else {
            0.0
        };
        if duration < 0.0 {
            Err(make_error((row + 1, LogErrorKind::DecreasingTime(source_map.get_location(row)))))
        } else {
            Ok(duration)
        }
    })?;
    let resolution =
        estimate_resolution((0..column.data.len()).map(|row| times.get_number(row).abs()));
    Ok(Durations {
        values,
        resolution,
        last_step_unknown: histories.iter().any(|history| history.extended),
    })
}

/// Converts `durations` to months if nearly all steps span an integer number of calendar months.
/// Returns whether they were converted.
pub(super) fn convert_to_months(
    durations: &mut Durations,
    column: &Column,
    histories: &[History],
) -> bool {
    let Ok(times) = column.data.to_numeric_view(LogErrorKind::NotTime) else { return false };
    let iter_rows =
        || histories.iter().flat_map(|history| (history.rows().start..).take(history.len()));
    let count_months = |row: usize, seconds: f64| {
        (seconds > SECONDS_PER_DAY)
            .then(|| count_calendar_months(times.get_number(row), times.get_number(row + 1)))
            .flatten()
    };
    let step_count = durations.values.iter().filter(|&&seconds| seconds > 0.0).count();
    let monthly_step_count = iter_rows()
        .zip(&durations.values)
        .filter_map(|(row, &seconds)| count_months(row, seconds))
        .count();
    if monthly_step_count == 0
        || (monthly_step_count as f64) < MIN_PATTERN_FRACTION * step_count as f64
    {
        return false;
    }
    for (row, value) in iter_rows().zip(&mut durations.values) {
        *value = count_months(row, *value).unwrap_or(*value / MONTH);
    }
    durations.resolution /= MONTH;
    true
}

/// Estimates the resolution of `times` from the largest values, where `f32` and a fixed number of
/// significant digits are least precise.
pub(super) fn estimate_resolution(times: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = times.clone().fold(0.0, f64::max);
    let mut sample: Vec<f64> = times
        .clone()
        .filter(|&time| time >= LARGE_TIME_FRACTION * largest)
        .take(RESOLUTION_SAMPLE_SIZE)
        .collect();
    if sample.iter().map(|time| time.to_bits()).collect::<BTreeSet<_>>().len() < MIN_DISTINCT_TIMES
    {
        sample = times.filter(|time| !time.is_nan()).take(RESOLUTION_SAMPLE_SIZE).collect();
    }
    let f64_resolution = 2.0 * (largest.next_up() - largest);
    let is_exact_at_scale = |&scale: &f64| {
        sample.iter().all(|time| ((time * scale).round() / scale - time).abs() <= f64_resolution)
    };
    let decimal_resolution = (0..=9)
        .map(|digits| f64::from(10u32.pow(digits)))
        .find(is_exact_at_scale)
        .map_or(0.0, f64::recip);
    let is_single =
        sample.iter().all(|&time| widen_f32(time as f32) == time || f64::from(time as f32) == time);
    let f32_resolution = if is_single && decimal_resolution < 1.0 {
        f64::from((largest as f32).next_up() - largest as f32)
    } else {
        0.0
    };
    decimal_resolution.max(f32_resolution).max(f64_resolution)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolution_matches_least_significant_digit() {
        let iter_steps = || (0..3000).map(f64::from);
        assert_eq!(estimate_resolution(iter_steps()), 1.0);
        assert_eq!(
            estimate_resolution(iter_steps().map(|step| (step * 33.3).round() / 1000.0 + 1.7e9)),
            0.001
        );
        assert_eq!(
            estimate_resolution(
                iter_steps().map(|step| widen_f32((20_000.0 + step / 30.0) as f32))
            ),
            1.0 / 512.0
        );
    }
}
