//! The time constructor: estimates the fraction of steps whose duration is not the typical one.

use crate::settings::ValidatedSettings;
use crate::{batches, verdict};
use rungs_packet::dial::{Durations, Episodes, HoldingTimes};
use rungs_stats::{Interval, Moments, wilson};
use std::ops::Range;

/// Returns, for each episode, the range of rows with known durations.
fn iter_timed_rows<'a>(
    episodes: &'a Episodes,
    times: &Durations,
) -> impl Iterator<Item = Range<usize>> + Clone + use<'a> {
    let unknown = 1 + usize::from(times.last_step_unknown);
    episodes
        .iter_row_ranges()
        .map(move |span| span.start..span.start + span.len().saturating_sub(unknown))
}

fn iter_durations<'a>(
    episodes: &'a Episodes,
    times: &'a Durations,
) -> impl Iterator<Item = &'a [f64]> + Clone {
    iter_timed_rows(episodes, times).map(|rows| &times.values[rows])
}

pub(crate) fn build_holding_times(
    rate: Interval,
    typical: f64,
    settings: ValidatedSettings,
) -> HoldingTimes {
    let (rate, threshold) = (verdict::to_bounds(rate), settings.duration_threshold);
    HoldingTimes {
        finding: verdict::classify_bounds(rate, threshold),
        rate,
        threshold,
        usual: typical,
    }
}

/// The registered rule: the Wilson interval for the fraction of steps whose duration is not 1.
pub(crate) fn estimate_non_unit_rate(
    episodes: &Episodes,
    settings: ValidatedSettings,
) -> Option<HoldingTimes> {
    let times = iter_durations(episodes, episodes.durations.as_ref()?).flatten();
    let non_unit_count = times.clone().filter(|&&time| time != 1.0).count();
    Some(build_holding_times(
        wilson(non_unit_count as u64, times.count() as u64, settings.level),
        1.0,
        settings,
    ))
}

/// The default rule: bounds the fraction of durations that differ from the median. It is
/// scale-invariant, tolerates rounding and jitter, and reduces the sample size for clustering.
pub(crate) fn estimate_atypical_rate(
    episodes: &Episodes,
    settings: ValidatedSettings,
) -> Option<HoldingTimes> {
    let times = episodes.durations.as_ref()?;
    let steps = iter_durations(episodes, times);
    let mut values: Vec<f64> = steps.clone().flatten().copied().collect();
    let count = values.len();
    let median =
        if count == 0 { 0.0 } else { *values.select_nth_unstable_by(count / 2, f64::total_cmp).1 };
    let jitter = median * (settings.duration_tolerance + 1e-9);
    // A column of durations may itself be differences of rounded timestamps.
    let find_min_gap = || {
        let gaps = values.iter().map(|time| (time - median).abs()).filter(|&gap| gap > jitter);
        Some(gaps.fold(f64::INFINITY, f64::min)).filter(|&gap| gap <= median / 4.0)
    };
    let tick = Some(times.resolution).filter(|&tick| tick > 0.0).or_else(find_min_gap);
    let rounding = tick.filter(|&tick| tick > jitter && is_rounding(steps, median, tick, jitter));
    let tolerance = rounding.map_or(jitter, |tick| tick * 1.01);

    let batches = batches::partition_rows(episodes.iter_row_ranges(), episodes.row_count());
    let mut sums = vec![(0.0, 0.0); batches.len()];
    let mut batch = 0;
    for row in iter_timed_rows(episodes, times).flatten() {
        while row >= batches[batch].end {
            batch += 1;
        }
        sums[batch].0 += f64::from((times.values[row] - median).abs() > tolerance);
        sums[batch].1 += 1.0;
    }
    let atypical_count: f64 = sums.iter().map(|sum| sum.0).sum();
    let rate = atypical_count / count.max(1) as f64;
    let variance = batches::estimate_total_variance(sums.into_iter());
    let is_estimable = atypical_count > 0.0 && rate < 1.0 && variance.is_finite();
    let design_effect =
        if is_estimable { (variance / (atypical_count * (1.0 - rate))).max(1.0) } else { 1.0 };
    let to_effective_count = |count: f64| libm::round(count / design_effect) as u64;
    let interval = wilson(
        to_effective_count(atypical_count),
        to_effective_count(count as f64),
        settings.level,
    );
    Some(build_holding_times(
        Interval { estimate: rate, low: interval.low.min(rate), high: interval.high.max(rate) },
        median,
        settings,
    ))
}

/// Whether durations within `tick` of `median` are explained by a constant step duration and
/// timestamps rounded to `tick`.
///
/// Rounding errors cancel, so the cumulative sum stays within one tick of a linear trend. Real
/// one-tick differences accumulate, so the sum drifts.
fn is_rounding<'a>(
    episodes: impl Iterator<Item = &'a [f64]> + Clone,
    median: f64,
    tick: f64,
    jitter: f64,
) -> bool {
    let is_near_median = |time: &f64| (time - median).abs() <= tick * 1.01;
    let runs = episodes
        .flat_map(|steps| steps.split(|time| !is_near_median(time)))
        .flat_map(|run| run.chunks(64));
    let coarser_than_steps = runs.clone().flatten().any(|&time| time == 0.0);
    let step = runs.clone().flatten().copied().collect::<Moments>().mean();
    let (mut total_count, mut drifting_count, mut long_run_step_count) = (0, 0, 0);
    for run in runs {
        let (mut drift, mut low, mut high) = (0.0, 0.0_f64, 0.0_f64);
        for time in run {
            drift += time - step;
            (low, high) = (low.min(drift), high.max(drift));
        }
        total_count += run.len();
        drifting_count += if high - low > 1.5 * tick + 2.0 * jitter { run.len() } else { 0 };
        long_run_step_count += if run.len() >= 8 { run.len() } else { 0 };
    }
    // Short runs cannot show drift, so they are evidence only if `tick` is small relative to `step`.
    // Mostly one tick and sometimes two is typical of integer holding times, so it is not rounding.
    let credible = step >= 4.0 * tick
        || (step >= 1.5 * tick || coarser_than_steps) && 2 * long_run_step_count > total_count;
    credible && 20 * drifting_count <= total_count
}
