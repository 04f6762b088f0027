//! Converts a running total of rewards, or a return-to-go, to the reward of each step.

use rungs_table::{ColumnData, widen_f32};

use super::durations::estimate_resolution;
use super::patterns::is_mostly_true;

/// Returns the increments of `totals`. `is_first_row` tells whether a row starts an episode.
///
/// A total may restart in each episode or continue across episodes. NaN is a missing value.
pub(super) fn difference_totals(
    totals: &[f64],
    is_first_row: impl Fn(usize) -> bool,
) -> ColumnData {
    let is_continued = |row: usize| (totals[row] - totals[row - 1]).abs() < totals[row].abs();
    let iter_first_rows = || (1..totals.len()).filter(|&row| is_first_row(row));
    let spans_episodes = is_mostly_true(iter_first_rows().map(is_continued));
    let scale = compute_rounding_scale(totals);
    let increments = (0..totals.len()).map(|row| {
        // A reset that is logged as a row may have no total.
        let restarts = row == 0
            || (is_first_row(row) && !(spans_episodes && is_continued(row)))
            || (totals[row - 1].is_nan() && is_first_row(row - 1));
        let increment = if restarts { totals[row] } else { totals[row] - totals[row - 1] };
        (increment * scale).round() / scale
    });
    ColumnData::Encoded(ColumnData::Numbers(increments.collect()).into_encoded())
}

/// Returns the rewards whose sums to the end of each episode, with `discount`, are `returns`.
/// `is_last_row` tells whether a row ends an episode. NaN is a missing value.
pub(super) fn difference_returns(
    returns: &[f64],
    discount: f64,
    is_last_row: impl Fn(usize) -> bool,
) -> ColumnData {
    let scale = if discount < 1.0 {
        compute_discounted_scale(returns)
    } else {
        compute_rounding_scale(returns)
    };
    let rewards = (0..returns.len()).map(|row| {
        // The row of a final observation has no return.
        let is_last = is_last_row(row) || (returns[row + 1].is_nan() && is_last_row(row + 1));
        let reward = returns[row] - if is_last { 0.0 } else { discount * returns[row + 1] };
        (reward * scale).round() / scale
    });
    ColumnData::Encoded(ColumnData::Numbers(rewards.collect()).into_encoded())
}

/// Returns the power of ten by which to round the rewards of discounted `returns`. These have more
/// digits than their rewards, so they may have been rounded when they were printed.
pub(super) fn compute_discounted_scale(returns: &[f64]) -> f64 {
    const MAX_ROUNDED_RESOLUTION: f64 = 0.01;
    let resolution = estimate_resolution(returns.iter().map(|value| value.abs()));
    let scale = compute_rounding_scale(returns);
    match resolution <= MAX_ROUNDED_RESOLUTION {
        true => scale.min(10f64.powf((0.25 / resolution).log10().floor())),
        false => scale,
    }
}

/// Returns the power of ten by which to round the differences of `totals`, so that equal rewards are
/// equal again despite the floating-point error of their sums.
fn compute_rounding_scale(totals: &[f64]) -> f64 {
    const ERROR_IN_ULPS: f64 = 8.0;
    const MAX_DIGITS: u32 = 15;
    let iter_totals = || totals.iter().copied().filter(|total| !total.is_nan());
    let is_single = iter_totals()
        .all(|total| f64::from(total as f32) == total || widen_f32(total as f32) == total);
    let epsilon = if is_single { f64::from(f32::EPSILON) } else { f64::EPSILON };
    let error = ERROR_IN_ULPS * epsilon * iter_totals().map(f64::abs).fold(0.0, f64::max);
    let mut scales = (0..=MAX_DIGITS).rev().map(|digits| 10u64.pow(digits) as f64);
    scales.find(|scale| scale * error <= 1.0).unwrap_or(1.0)
}
