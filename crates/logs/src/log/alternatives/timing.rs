//! Alternatives for the durations: a column that is not one, or an unused column that is.

use rungs_packet::dial::{self, Durations, Episodes, Values};
use rungs_table::{Column, format_name_list};

use super::alternative::{Alternative, Conflict};
use crate::log::ambiguity::{Ambiguity, format_flag};
use crate::log::association::{
    SYMBOL_COUNT, bin_numbers, encode_symbols, is_stronger, measure_association,
};
use crate::log::column_names::{may_be_clock, may_be_duration};
use crate::log::durations;
use crate::log::error::LogErrorKind;
use crate::log::histories::History;
use crate::log::parsed::Log;
use crate::log::patterns::is_mostly_true;
use crate::log::report::Role;
use crate::log::roles::build_column;
use crate::log::thresholds::{
    MAX_PROGRAM_STEP, MAX_SCREENED_COLUMNS, MAX_SERIAL_PROGRAM_STEP, MAX_TIMER_STEP,
    MIN_MONOTONE_CHANGES, MIN_OCCURRENCES, MIN_PATTERN_ROWS, MIN_TIMER_TICKS, SAMPLE_SIZE,
    UNIX_TIME_RANGE,
};

/// Returns the alternatives to the durations of `log`, or to their absence.
pub(super) fn find_alternatives(log: &Log) -> Vec<Alternative<'_>> {
    if log.options.is_untimed() {
        return Vec::new();
    }
    let Some(durations) = &log.episodes.durations else {
        return log.unused.iter().filter_map(|column| screen_unused_column(log, column)).collect();
    };
    let ambiguity = match &log.time {
        Some(time) => screen_clock(log, time, durations).filter(|_| log.options.time.is_empty()),
        None => screen_duration_column(log, durations).filter(|_| log.options.duration.is_none()),
    };
    let build_alternative = |ambiguity| {
        Alternative::new(log, Conflict::HoldingTimesVanish, ambiguity, |_| Episodes::default())
    };
    ambiguity.map(build_alternative).into_iter().collect()
}

/// Iterates over the known `durations` of each of `episodes`.
fn iter_durations<'a>(
    episodes: &'a Episodes,
    durations: &'a Durations,
) -> impl Iterator<Item = &'a [f64]> {
    let unknown_count = 1 + usize::from(durations.last_step_unknown);
    (episodes.iter_row_ranges()).map(move |rows| {
        &durations.values[rows.start..][..rows.len().saturating_sub(unknown_count)]
    })
}

/// A pattern that the durations of steps do not have.
#[derive(Clone, Copy, PartialEq)]
enum Trend {
    ConstantInEpisodes,
    Increasing,
    Decreasing,
}

fn detect_trend(episodes: &Episodes, durations: &Durations) -> Option<Trend> {
    let (mut pair_count, mut increase_count, mut decrease_count, mut changing_count) = (0, 0, 0, 0);
    for values in iter_durations(episodes, durations) {
        let earlier_count = increase_count + decrease_count;
        for [previous, value] in values.array_windows() {
            pair_count += 1;
            increase_count += usize::from(value > previous);
            decrease_count += usize::from(value < previous);
        }
        if increase_count.min(decrease_count) > 0 {
            return None;
        }
        changing_count += usize::from(increase_count + decrease_count > earlier_count);
    }
    let min_changes = MIN_PATTERN_ROWS.max(MIN_MONOTONE_CHANGES * changing_count);
    [
        (changing_count == 0 && pair_count >= MIN_PATTERN_ROWS, Trend::ConstantInEpisodes),
        (increase_count >= min_changes, Trend::Increasing),
        (decrease_count >= min_changes, Trend::Decreasing),
    ]
    .into_iter()
    .find_map(|(holds, trend)| holds.then_some(trend))
}

/// Validates the duration column of `log`, which must vary in both directions within episodes.
fn screen_duration_column(log: &Log, durations: &Durations) -> Option<Ambiguity> {
    let name = *log.list_column_names(&[Role::Duration]).first()?;
    let describe = |evidence| Ambiguity::from_column(name, evidence, "--duration");
    let ambiguity = match detect_trend(&log.episodes, durations)? {
        Trend::ConstantInEpisodes => describe("the column is constant in each episode"),
        Trend::Decreasing => describe("the column only decreases within episodes"),
        Trend::Increasing => describe("the column only increases within episodes")
            .with_choice("it is the elapsed time", format_flag("--time", [name])),
    };
    Some(ambiguity.with_choice("it does not time the steps", format_flag("--ignore", [name])))
}

/// Screens `time` for a wall clock, whose `durations` are the run time of a program.
fn screen_clock(log: &Log, time: &Column, durations: &Durations) -> Option<Ambiguity> {
    let times = time.data.to_numeric_view(LogErrorKind::NotTime).ok()?;
    let first_time = times.get_number(log.histories.first()?.rows().start);
    let units_per_second = [1.0, 1e3, 1e6, 1e9]
        .into_iter()
        .find(|units| {
            time.raw_text.has_clock_time || UNIX_TIME_RANGE.contains(&(first_time / units))
        })
        .filter(|_| !log.report.in_months);
    let mut sample: Vec<f64> =
        iter_durations(&log.episodes, durations).flatten().copied().take(SAMPLE_SIZE).collect();
    sample.sort_unstable_by(f64::total_cmp);
    // A coarse clock does not advance in most steps.
    let median = *sample.get(sample.len() / 2).filter(|_| sample.len() >= MIN_PATTERN_ROWS)?;
    let step = if median > 0.0 { median } else { sample.iter().sum::<f64>() / sample.len() as f64 };
    let is_serial = || {
        let is_sequential = |[earlier, later]: &[History; 2]| {
            times.get_number(earlier.rows().end - 1) <= times.get_number(later.rows().start)
        };
        log.histories.len() >= MIN_OCCURRENCES
            && step >= MIN_TIMER_TICKS * durations.resolution
            && is_mostly_true(log.histories.array_windows().map(is_sequential))
            && !are_durations_predictable(&log.episodes, durations)
    };
    let may_time_program = match units_per_second {
        Some(units) => {
            step < MAX_PROGRAM_STEP * units
                || (step < MAX_SERIAL_PROGRAM_STEP * units && is_serial())
        }
        None => step < MAX_TIMER_STEP && is_serial(),
    };
    let names = log.list_column_names(&[Role::Time]);
    let evidence = format!(
        "{} may be a wall clock, whose jitter is not part of the process",
        format_name_list(&names)
    );
    // Unlike --ignore, this keeps the order of the rows.
    let ambiguity = Ambiguity::new(evidence, format_flag("--time", names))
        .with_choice("it times a simulator or a logger", "--duration none");
    may_time_program.then_some(ambiguity)
}

/// Returns whether an observation or an action column predicts the duration of its step.
fn are_durations_predictable(episodes: &Episodes, durations: &Durations) -> bool {
    let rows =
        episodes.iter_row_ranges().flat_map(|rows| rows.start..rows.end - 1).take(SAMPLE_SIZE);
    let bins = bin_numbers(rows.clone().map(|row| durations.values[row]));
    [&episodes.observation, &episodes.action]
        .into_iter()
        .flat_map(|columns| columns.iter().take(MAX_SCREENED_COLUMNS))
        .any(|column| {
            let contexts =
                encode_symbols(&column.values, rows.clone()).into_iter().map(usize::from);
            let association = measure_association(SYMBOL_COUNT, contexts.zip(bins.iter().copied()));
            is_stronger(association, 0.0, bins.len())
        })
}

/// Screens an unused `column` whose name suggests times or durations.
fn screen_unused_column<'a>(log: &'a Log, column: &Column) -> Option<Alternative<'a>> {
    let name = &column.name;
    if !may_be_clock(name) {
        return None;
    }
    let Log { episodes, histories, source_map, .. } = log;
    let rows: Vec<u32> =
        (0..log.row_flags.len()).map(|row| source_map.get_original_row(row) as u32).collect();
    let column = build_column(name.clone(), column.data.select_rows(&rows));
    let is_positive = |durations: &Durations| {
        let known =
            iter_durations(episodes, durations).flatten().filter(|duration| !duration.is_nan());
        is_mostly_true(known.map(|&duration| duration > 0.0))
    };
    let as_times = durations::from_times(&column, histories, source_map).ok().filter(is_positive);
    let (flag, condition, durations) = match as_times {
        Some(mut durations) => {
            durations::convert_to_months(&mut durations, &column, histories);
            ("--time", "it is the time of each step", durations)
        }
        None => {
            let durations = durations::from_column(&column, histories, source_map).ok()?;
            if !may_be_duration(name)
                || !is_positive(&durations)
                || detect_trend(episodes, &durations).is_some()
            {
                return None;
            }
            ("--duration", "it is the duration of each step", durations)
        }
    };
    let ambiguity = Ambiguity::from_column(
        name,
        "the column is not used, but its name and values suggest that it times the steps",
        "--ignore",
    )
    .with_choice(condition, format_flag(flag, [name.as_str()]));
    Some(Alternative::new(log, Conflict::HoldingTimesAppear, ambiguity, move |max_rows| {
        build_timed_episodes(episodes, &durations, max_rows)
    }))
}

/// Returns episodes with a constant observation and the first `max_rows` known `durations`.
fn build_timed_episodes(episodes: &Episodes, durations: &Durations, max_rows: usize) -> Episodes {
    let (mut values, mut ends) = (Vec::new(), Vec::new());
    let runs =
        iter_durations(episodes, durations).flat_map(|steps| steps.split(|step| step.is_nan()));
    for run in runs.filter(|run| !run.is_empty()) {
        let Some(capacity @ 1..) = max_rows.checked_sub(values.len() + 1) else { break };
        values.extend(run.iter().take(capacity).chain(&[0.0]));
        ends.push(values.len() as u32);
    }
    let constant = Values::Discrete { codes: vec![0; values.len()], labels: vec![String::new()] };
    Episodes {
        ends,
        observation: vec![dial::Column { name: "constant".to_owned(), values: constant }],
        durations: Some(Durations {
            values,
            resolution: durations.resolution,
            last_step_unknown: false,
        }),
        ..Episodes::default()
    }
}
