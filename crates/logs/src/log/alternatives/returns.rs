//! Alternatives in which the reward column holds returns, so that its memory is an artifact.

use rungs_packet::dial::Episodes;
use rustc_hash::FxHashSet;

use super::alternative::{Alternative, Conflict};
use super::selection::{iter_step_ranges, parse_numbers, select_segments};
use crate::log::ambiguity::{Ambiguity, format_flag};
use crate::log::parsed::Log;
use crate::log::report::Role;
use crate::log::running_totals::compute_discounted_scale;
use crate::log::thresholds::{
    DISCOUNT_SEARCH_ROWS, MAX_INCREMENT_VARIANCE_FRACTION, MAX_UNEXPLAINED_CHANGE,
    MIN_FIRST_SUM_GROWTH, MIN_OCCURRENCES, MIN_PATTERN_ROWS, MIN_RETURN_DISTINCT_RATIO,
    MIN_SUM_GROWTH, SAMPLE_SIZE, SUM_GROWTH_ROWS,
};

/// The flag that confirms that the reward is no sum.
const CONFIRMATION: &str = "--cumulative-reward false";

/// Returns the reading of `log` without its rewards, about which there is `ambiguity`.
fn omit_rewards(log: &Log, ambiguity: Ambiguity) -> Alternative<'_> {
    Alternative::new(log, Conflict::MemoryVanishes, ambiguity, |max_rows| Episodes {
        reward: Vec::new(),
        ..select_segments(&log.episodes, log.episodes.iter_row_ranges(), max_rows)
    })
}

/// Screens for an episode's return that is repeated in each of its rows.
pub(super) fn screen_episode_totals<'a>(
    log: &'a Log,
    sample: &Episodes,
) -> Option<Alternative<'a>> {
    let totals = parse_numbers(sample.reward.first().filter(|_| log.options.reward.is_empty())?)?;
    let is_constant = |values: &[f64]| values.iter().all(|&value| value == values[0]);
    if is_constant(&totals) || !sample.iter_row_ranges().all(|rows| is_constant(&totals[rows])) {
        return None;
    }
    let names = log.list_column_names(&[Role::Reward]);
    let ambiguity = Ambiguity::new(
        "the reward is constant in each episode",
        format_flag("--reward", names.clone()),
    )
    .with_choice("it is the result of the whole episode", format_flag("--ignore", names));
    Some(omit_rewards(log, ambiguity))
}

/// Screens for a reward that sums the rewards to the end of its episode, or those from its start.
pub(super) fn screen_returns(log: &Log) -> Option<Alternative<'_>> {
    let Log { episodes, options, .. } = log;
    if options.cumulative_reward.is_some() || options.return_to_go.is_some() {
        return None;
    }
    let sample = select_segments(episodes, iter_step_ranges(episodes), SAMPLE_SIZE);
    let values = parse_numbers(sample.reward.first()?)?;
    let runs: Vec<&[f64]> = sample.iter_row_ranges().map(|rows| &values[rows]).collect();
    let is_smooth = is_smooth(&runs, &values);
    let discount = find_discount(&runs, &values).or_else(|| find_sparse_discount(&runs));
    let ambiguity = if let Some(discount) = discount {
        Ambiguity::new("the reward may be a return-to-go", CONFIRMATION)
            .with_choice("it is", format!("--return-to-go {discount}"))
    } else if is_smooth && grows_from_boundary(&runs, |run, index| run[run.len() - 1 - index]) {
        Ambiguity::new("the reward shrinks in each episode's last steps", CONFIRMATION).with_choice(
            "it is a return-to-go",
            "--return-to-go with its discount, such as 1 or 0.99",
        )
    } else if is_smooth
        && count_distinct(values.iter().copied()) >= MIN_PATTERN_ROWS
        && grows_from_boundary(&runs, |run, index| run[index])
    {
        let names = log.list_column_names(&[Role::Reward]);
        Ambiguity::new("the reward accumulates from each episode's first step", CONFIRMATION)
            .with_choice("it is a running total", "--cumulative-reward true")
            .with_choice("it is a discounted one", format_flag("--ignore", names))
    } else {
        return None;
    };
    Some(omit_rewards(log, ambiguity))
}

fn count_distinct(values: impl Iterator<Item = f64>) -> usize {
    // Round numbers differ only in their high bits, which FxHash mixes poorly.
    values.map(|value| (value + 0.0).to_bits().rotate_left(24)).collect::<FxHashSet<_>>().len()
}

/// Returns the discount with which far fewer distinct rewards explain the first `values`, which
/// `runs` divide into episodes.
fn find_discount(runs: &[&[f64]], values: &[f64]) -> Option<f64> {
    let values = &values[..values.len().min(DISCOUNT_SEARCH_ROWS)];
    let value_count = count_distinct(values.iter().copied());
    if value_count < MIN_OCCURRENCES || values.len() < MIN_PATTERN_ROWS {
        return None;
    }
    let scale = compute_discounted_scale(values);
    let iter_rewards = |discount: f64| {
        let rewards = runs.iter().flat_map(move |run| {
            (0..run.len()).map(move |row| run[row] - discount * run.get(row + 1).unwrap_or(&0.0))
        });
        rewards.take(values.len()).map(|reward| (reward * scale).round())
    };
    // The values are rounded like the rewards, so that rounding alone explains nothing.
    let value_count = count_distinct(iter_rewards(0.0));
    let thousandths = (500..990).step_by(10).chain(990..=1000).rev();
    let discounts = thousandths.map(|thousandths| f64::from(thousandths) / 1000.0);
    let (count, discount) = discounts
        .map(|discount| (count_distinct(iter_rewards(discount)), discount))
        .min_by_key(|&(count, _)| count)?;
    // Rewards that are rounded measurements also have few distinct differences.
    (count <= MIN_PATTERN_ROWS && MIN_RETURN_DISTINCT_RATIO * count <= value_count)
        .then_some(discount)
}

/// Returns the discount below 1 with which most rewards in `runs` are 0, whatever the others are.
fn find_sparse_discount(runs: &[&[f64]]) -> Option<f64> {
    const RESOLUTION: f64 = 10_000.0;
    let pairs = runs.iter().flat_map(|run| run.array_windows()).filter(|[_, next]| *next != 0.0);
    if count_distinct(pairs.clone().map(|[value, _]| *value)) < MIN_PATTERN_ROWS {
        return None;
    }
    let mut ratios: Vec<f64> = pairs.clone().map(|[value, next]| value / next).collect();
    ratios.sort_by(f64::total_cmp);
    let discount = (ratios[ratios.len() / 2] * RESOLUTION).round() / RESOLUTION;
    let is_unrewarded = |[value, next]: &&[f64; 2]| {
        (value - discount * next).abs() < MAX_UNEXPLAINED_CHANGE * (value - next).abs()
    };
    ((0.5..1.0).contains(&discount) && 2 * pairs.filter(is_unrewarded).count() > ratios.len())
        .then_some(discount)
}

/// Returns whether the changes within `runs` are small beside the spread of all their `values`.
fn is_smooth(runs: &[&[f64]], values: &[f64]) -> bool {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let deviations: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    let pairs = runs.iter().flat_map(|run| run.array_windows());
    pairs.map(|[a, b]| (b - a).powi(2)).sum::<f64>() < MAX_INCREMENT_VARIANCE_FRACTION * deviations
}

/// Returns whether the mean square of `runs` grows with the distance from a boundary, as that of a
/// sum does. `get_value` returns the value of a run at a distance.
fn grows_from_boundary(runs: &[&[f64]], get_value: impl Fn(&[f64], usize) -> f64) -> bool {
    let iter_runs = || runs.iter().filter(|run| run.len() > SUM_GROWTH_ROWS);
    let sum_squares = |index| iter_runs().map(|run| get_value(run, index).powi(2)).sum::<f64>();
    let (boundary, interior) = (sum_squares(0), (1..=SUM_GROWTH_ROWS).map(sum_squares));
    iter_runs().count() >= MIN_OCCURRENCES
        && interior.clone().all(|squares| squares > MIN_FIRST_SUM_GROWTH * boundary)
        && interior.sum::<f64>() > MIN_SUM_GROWTH * SUM_GROWTH_ROWS as f64 * boundary
}
