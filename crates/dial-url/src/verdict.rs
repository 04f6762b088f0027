//! Converts bounds to findings, and findings to a process type.

use crate::analysis::{MIN_DECISION_EPISODES, MemoryAnalysis};
use crate::settings::ValidatedSettings;
use rungs_packet::dial::{
    Abstention, AbstentionCause, Bounds, Carrier, Diagnosis, Episodes, Estimator, Finding,
    Guarantee, HoldingTimes, LagGain, LastRow, Memory, ProcessType,
};
use rungs_stats::Interval;

pub(crate) fn to_bounds(Interval { estimate, low, high }: Interval) -> Bounds {
    Bounds { estimate, low: low.max(f64::MIN), high: high.is_finite().then_some(high) }
}

pub(crate) fn classify_bounds(bounds: Bounds, threshold: f64) -> Finding {
    match bounds.high {
        _ if bounds.low > threshold => Finding::Present,
        Some(high) if high < threshold => Finding::Absent,
        _ => Finding::Undecided,
    }
}

/// Builds the memory result of an estimator that tests only lag 1.
pub(crate) fn build_single_lag_memory(
    gain: Interval,
    estimator: Estimator,
    settings: ValidatedSettings,
) -> Memory {
    let (gain, threshold) = (to_bounds(gain), settings.memory_threshold);
    let (finding, lag_gain) =
        (classify_bounds(gain, threshold), LagGain { lag: 1, carrier: Carrier::Step, gain });
    let strongest = (finding == Finding::Present).then_some(lag_gain);
    let guarantee =
        if estimator == Estimator::Exact { Guarantee::Exact } else { Guarantee::Measured };
    Memory {
        finding,
        gain,
        threshold,
        episode_gain: None,
        episode_threshold: settings.episode_threshold,
        lower_bound: guarantee,
        upper_bound: guarantee,
        columns: vec![],
        estimator,
        lags: 1,
        scan: vec![lag_gain],
        strongest,
        contexts: vec![],
    }
}

/// Returns the minimal process type, or `None` if a constructor is undecided.
pub(crate) fn infer_process_type(
    memory: &Memory,
    holding_times: Option<&HoldingTimes>,
) -> Option<ProcessType> {
    let to_decision =
        |finding| (finding != Finding::Undecided).then_some(finding == Finding::Present);
    let has_holding_times =
        holding_times.map_or(Some(false), |times| to_decision(times.finding))?;
    Some(ProcessType::from_constructors(to_decision(memory.finding)?, has_holding_times))
}

pub(crate) fn build_diagnosis(
    log: &Episodes,
    settings: ValidatedSettings,
    MemoryAnalysis { memory, repair, abstention }: MemoryAnalysis,
    holding_times: Option<HoldingTimes>,
) -> Diagnosis {
    let process = infer_process_type(&memory, holding_times.as_ref());
    let episodes = log.ends.len() as u64;
    let transitions =
        log.row_count() as u64 - if log.last_row == LastRow::Step { 0 } else { episodes };
    let estimate_max_growth = || {
        // The interval radius at the threshold that is due to sampling error alone.
        let compute_radius =
            |variance: f64| settings.level.z() * libm::sqrt(variance / transitions as f64);
        let for_memory = estimate_growth_factor(
            memory.gain,
            memory.threshold,
            compute_radius(4.0 * memory.threshold),
        )?;
        let for_time = holding_times.as_ref().map_or(Some(1.0), |times| {
            estimate_growth_factor(
                times.rate,
                times.threshold,
                compute_radius(4.0 * times.rate.estimate),
            )
        })?;
        // The gain per episode is tested on a part of the episodes, and needs a few dozen of them.
        let for_episodes = memory
            .episode_gain
            .and_then(|gain| gain.high)
            .filter(|&high| {
                high >= memory.episode_threshold && memory.finding == Finding::Undecided
            })
            .map_or(1.0, |_| (MIN_DECISION_EPISODES as f64 / episodes as f64).max(2.0));
        Some(for_memory.max(for_time).max(for_episodes).max(1.25))
    };
    let abstention =
        process.is_none().then(|| abstention.unwrap_or_else(|| explain_wide_interval(&memory)));
    // The upper bound of the held-out rule is not valid, so it cannot predict a sample size.
    let needs_more_episodes = memory.estimator != Estimator::HeldOut
        && abstention.as_ref().is_some_and(|abstention| {
            use AbstentionCause::{HoldingTimes, NearThreshold, SparseContexts, TooFewEpisodes};
            matches!(
                abstention.cause,
                TooFewEpisodes | SparseContexts | NearThreshold | HoldingTimes
            )
        });
    let more_episodes = needs_more_episodes
        .then(estimate_max_growth)
        .flatten()
        .map(|growth| round_up_count((growth - 1.0) * episodes as f64));
    let level = settings.level.get();
    Diagnosis {
        process,
        memory,
        holding_times,
        level,
        episodes,
        transitions,
        more_episodes,
        repair,
        abstention,
    }
}

/// Explains an abstention whose only cause is an interval that contains its threshold.
pub(crate) fn explain_wide_interval(memory: &Memory) -> Abstention {
    let (cause, quantity) = match memory.finding {
        Finding::Undecided => (AbstentionCause::TooFewEpisodes, "history gain"),
        _ => (AbstentionCause::HoldingTimes, "fraction of unusual durations"),
    };
    Abstention {
        cause,
        explanation: format!("the interval of the {quantity} contains its threshold"),
        next_step: "record more episodes".into(),
    }
}

/// Estimates the factor by which the log must grow for `bounds` to exclude `threshold`, assuming
/// that the estimate is unchanged.
///
/// Up to `sampling`, the radius shrinks as `1 / sqrt(n)`. The remainder is sparse-count bias, which
/// shrinks as `1 / n`.
fn estimate_growth_factor(bounds: Bounds, threshold: f64, sampling: f64) -> Option<f64> {
    let Bounds { estimate, low, high } = bounds;
    if classify_bounds(bounds, threshold) != Finding::Undecided {
        return Some(1.0);
    }
    let suggests_presence = estimate > threshold && low > 0.0;
    let (radius, sampling) = if suggests_presence {
        (estimate - low, f64::INFINITY)
    } else {
        (high? - estimate, sampling)
    };
    // An estimate very close to the threshold is probably sampling error, so the gap has a minimum.
    // The factor 1.4 raises the probability of a decision above the 50% that the exact gap gives.
    let assumed_value = if low > 0.0 { estimate } else { 0.0 };
    let gap = (assumed_value - threshold).abs().max(threshold / 3.0) / 1.4;
    let sampling_radius = radius.min(sampling);
    let root = (sampling_radius
        + libm::sqrt(sampling_radius * sampling_radius + 4.0 * gap * (radius - sampling_radius)))
        / (2.0 * gap);
    Some(root * root)
}

/// Rounds `count` up to two significant digits.
fn round_up_count(count: f64) -> u64 {
    let count = (libm::ceil(count) as u64).clamp(1, 1 << 50);
    count.next_multiple_of(10_u64.pow(count.ilog10().saturating_sub(1)))
}
