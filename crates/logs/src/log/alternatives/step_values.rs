//! Alternatives for the actions and rewards: logged one row late, or accumulated.

use std::ops::Range;

use rungs_packet::dial::{Column, Episodes, LastRow, Values};

use super::alternative::{Alternative, Conflict};
use super::returns::screen_episode_totals;
use super::selection::{iter_step_ranges, parse_numbers, select_segments};
use crate::datasets::MINARI;
use crate::log::ambiguity::{Ambiguity, format_flag};
use crate::log::association::{
    CLASS_COUNT, SYMBOL_COUNT, encode_symbols, is_stronger, measure_association,
};
use crate::log::histories::convert_to_values;
use crate::log::kinds::{convert_to_kind, infer_kind};
use crate::log::parsed::Log;
use crate::log::report::Role;
use crate::log::row_flags::STARTS;
use crate::log::running_totals::difference_totals;
use crate::log::thresholds::{
    MAX_SCREENED_COLUMNS, MIN_LOG_TOTAL_RATIO, MIN_OCCURRENCES, MIN_PATTERN_ROWS, MIN_TOTAL_GROWTH,
    SAMPLE_SIZE,
};

const CONTEXT_COUNT: usize = SYMBOL_COUNT * CLASS_COUNT;

/// The columns that are logged one row late.
#[derive(Clone, Copy, PartialEq)]
enum Late {
    Nothing,
    Rewards,
    ActionsAndRewards,
}

/// Returns the alternatives under which the memory of `log` may be an artifact of how its actions
/// and rewards were logged.
pub(super) fn find_alternatives(log: &Log) -> Vec<Alternative<'_>> {
    let Log { episodes, options, report, .. } = log;
    let sample = select_segments(episodes, iter_step_ranges(episodes), SAMPLE_SIZE);
    if sample.row_count() < MIN_PATTERN_ROWS {
        return Vec::new();
    }
    let is_aligned = !options.late.is_empty()
        || report.columns.iter().any(|column| column.late)
        || report.has_role(Role::NextObservation)
        || report.table.format == MINARI;
    let may_be_cumulative = options.cumulative_reward.is_none()
        && options.return_to_go.is_none()
        && sample.reward.iter().any(|column| is_running_total(&sample, column));
    let mut alternatives: Vec<_> = screen_episode_totals(log, &sample).into_iter().collect();
    for is_cumulative in [true, false].into_iter().skip(usize::from(!may_be_cumulative)) {
        let may_be_late = |late: &Late| match late {
            Late::Nothing => is_cumulative,
            _ if is_aligned => false,
            Late::Rewards if is_cumulative => has_constant_first_reward(&sample),
            Late::Rewards => {
                has_constant_first_reward(&sample) && is_reward_of_previous_row(&sample)
            }
            Late::ActionsAndRewards => {
                episodes.last_row == LastRow::Step && !is_first_reward_withheld(&sample)
            }
        };
        let shifts = [Late::Nothing, Late::ActionsAndRewards, Late::Rewards].into_iter();
        alternatives.extend(shifts.filter(may_be_late).map(|late| {
            let ambiguity = describe_alternative(log, is_cumulative, late);
            Alternative::new(log, Conflict::MemoryVanishes, ambiguity, move |max_rows| {
                build_episodes(episodes, is_cumulative, late, max_rows)
            })
        }));
    }
    alternatives
}

fn describe_alternative(log: &Log, is_cumulative: bool, late: Late) -> Ambiguity {
    let format_late = |roles: &[Role]| format_flag("--late", log.list_column_names(roles));
    let (evidence, condition, flags) = match late {
        Late::Nothing => {
            return Ambiguity::new(
                "the reward may be a running total",
                "--cumulative-reward false",
            )
            .with_choice("it is", "--cumulative-reward true");
        }
        Late::Rewards => (
            "a row's reward may belong to the step before",
            "the rewards are logged one row late",
            format_late(&[Role::Reward]),
        ),
        Late::ActionsAndRewards => (
            "a row's observation may follow its action instead of preceding it",
            "each row has the observation that its step produced",
            format_late(&[Role::Action, Role::Reward, Role::Duration]),
        ),
    };
    if is_cumulative {
        let evidence = format!("the reward may be a running total, and {evidence}");
        Ambiguity::new(evidence, "--cumulative-reward false")
            .with_choice("both are true", format!("--cumulative-reward true {flags}"))
            .with_choice("only the first is", "--cumulative-reward true --late none")
    } else {
        Ambiguity::new(evidence, "--late none").with_choice(condition, flags)
    }
}

/// Returns the first `max_rows` rows of `episodes`, with the rewards differenced if `is_cumulative`
/// and then the `late` columns shifted up.
fn build_episodes(
    episodes: &Episodes,
    is_cumulative: bool,
    late: Late,
    max_rows: usize,
) -> Episodes {
    fn shift_up<T: Copy>(cells: &mut [T], ranges: &[Range<usize>]) {
        ranges.iter().for_each(|rows| cells[rows.clone()].copy_within(1.., 0));
    }
    let mut selected = select_segments(episodes, iter_step_ranges(episodes), max_rows);
    let ranges: Vec<_> = selected.iter_row_ranges().collect();
    if is_cumulative {
        let mut row_flags = vec![0; selected.row_count()];
        ranges.iter().for_each(|rows| row_flags[rows.start] = STARTS);
        for column in &mut selected.reward {
            let increments = parse_numbers(column).and_then(|totals| {
                let data = difference_totals(&totals, |row| row_flags[row] != 0);
                let kind = infer_kind(&data, Role::Reward, &row_flags);
                convert_to_kind(data, kind, None).ok()
            });
            if let Some(data) = increments {
                column.values = convert_to_values(data);
            }
        }
    }
    let late_actions = selected.action.iter_mut().filter(|_| late == Late::ActionsAndRewards);
    for column in late_actions.chain(selected.reward.iter_mut().filter(|_| late != Late::Nothing)) {
        match &mut column.values {
            Values::Discrete { codes, .. } => shift_up(codes, &ranges),
            Values::Continuous(numbers) => shift_up(numbers, &ranges),
        }
    }
    selected.last_row = if late == Late::Nothing { LastRow::Step } else { LastRow::Observation };
    selected
}

/// Returns whether `column` grows in magnitude, by increments that are smaller than its values.
fn is_running_total(sample: &Episodes, column: &Column) -> bool {
    let Some(totals) = parse_numbers(column) else { return false };
    let sum_squares = |values: &[f64]| values.iter().map(|value| value * value).sum::<f64>();
    let (mut early_squares, mut late_squares, mut increment_squares) = (0.0, 0.0, 0.0);
    for episode in sample.iter_row_ranges().map(|rows| &totals[rows]) {
        let half = episode.len() / 2;
        early_squares += sum_squares(&episode[..half]);
        late_squares += sum_squares(&episode[episode.len() - half..]);
        increment_squares += episode.array_windows().map(|[a, b]| (b - a).powi(2)).sum::<f64>();
    }
    // A total over the entire log grows little within an episode, but starts at one increment.
    let spans_log = sum_squares(&totals) >= MIN_LOG_TOTAL_RATIO * increment_squares
        && totals[0].powi(2) * totals.len() as f64 <= MIN_LOG_TOTAL_RATIO * increment_squares;
    increment_squares > 0.0
        && increment_squares < sum_squares(&totals)
        && (late_squares > MIN_TOTAL_GROWTH * early_squares || spans_log)
}

/// Returns whether every episode has the same first reward, which may then be a placeholder.
fn has_constant_first_reward(sample: &Episodes) -> bool {
    sample.reward.first().and_then(parse_numbers).is_some_and(|rewards| {
        sample.iter_row_ranges().all(|rows| rewards[rows.start] == rewards[0])
            && rewards.iter().any(|&reward| reward != rewards[0])
    })
}

/// Returns whether the reward depends on the previous row rather than on its own.
///
/// Without this, shifting would detach a reward from the action that earned it, and so remove the
/// memory of every recall task.
fn is_reward_of_previous_row(sample: &Episodes) -> bool {
    let encode = |column: &Column| encode_symbols(&column.values, 0..sample.row_count());
    let rewards = encode(&sample.reward[0]);
    let actions = sample.action.first().map_or_else(|| vec![0; rewards.len()], encode);
    let iter_rows = || sample.iter_row_ranges().flat_map(|rows| rows.skip(1));
    let observations: Vec<_> =
        sample.observation.iter().take(MAX_SCREENED_COLUMNS).map(encode).collect();
    let [current, previous] = [0, 1].map(|lag| {
        let measure_column = |symbols: &Vec<u16>| {
            let encode_pair =
                |row: usize| (encode_context(symbols[row - lag], actions[row - lag]), rewards[row]);
            measure_association(CONTEXT_COUNT, iter_rows().map(encode_pair))
        };
        observations.iter().map(measure_column).sum::<f64>()
    });
    // Real-valued rewards that are equal in many first rows, and only there, are placeholders.
    let is_placeholder = |values: &[f64]| {
        sample.ends.len() >= MIN_OCCURRENCES && iter_rows().all(|row| values[row] != values[0])
    };
    is_stronger(previous, current, rewards.len())
        || matches!(&sample.reward[0].values, Values::Continuous(values) if is_placeholder(values))
}

/// Returns whether the first step of an episode is never rewarded, as when there is nothing to recall
/// yet, although the observations are independent draws.
///
/// If each row had the observation that its step produced, the first step would have been taken on
/// such a draw too, and would be rewarded as often as the second.
fn is_first_reward_withheld(sample: &Episodes) -> bool {
    let (Some(action), Some(reward)) = (sample.action.first(), sample.reward.first()) else {
        return false;
    };
    let encode = |column: &Column| encode_symbols(&column.values, 0..sample.row_count());
    let (actions, rewards) = (encode(action), encode(reward));
    let count_changes = |symbols: &[u16], step: usize| {
        sample.iter_row_ranges().filter(|rows| symbols[rows.start + step] != symbols[0]).count()
    };
    let is_independent = |column: &Column| {
        let symbols = encode(column);
        let encode_pair =
            |row: usize| (encode_context(symbols[row - 1], actions[row]), symbols[row]);
        let pairs = sample.iter_row_ranges().flat_map(|rows| rows.skip(1)).map(encode_pair);
        !is_stronger(measure_association(CONTEXT_COUNT, pairs), 0.0, symbols.len())
    };
    has_constant_first_reward(sample)
        && count_changes(&rewards, 1) >= MIN_OCCURRENCES
        // A logged reset has a placeholder for its action too.
        && count_changes(&actions, 0) > 0
        && sample.observation.iter().take(MAX_SCREENED_COLUMNS).all(is_independent)
}

/// Returns the index, below [`CONTEXT_COUNT`], of the symbols of an `observation` and an `action`.
fn encode_context(observation: u16, action: u16) -> usize {
    usize::from(observation) * CLASS_COUNT + usize::from(action) % CLASS_COUNT
}
