//! The rule for logs with a continuous observation or action column.
//!
//! A learned predictor removes what the context explains of each outcome. Terms of the history are
//! selected against its residuals, and their gain is measured on separate episodes.
//! `docs/diagnose-continuous.md` describes the method and its measured error rates.

mod contexts;
mod dataset;
mod estimate;
mod fences;
mod gain;
mod history;
mod matrix;
mod neighbors;
mod network;
mod predictor;
mod problem;
mod refinement;
mod repair;
mod report;
mod residuals;
mod sample;
mod scan;
mod selection;
mod signal;
mod translation;

use crate::Error;
use crate::analysis::{MemoryAnalysis, Scope};
use crate::settings::ValidatedSettings;
use dataset::{Dataset, Task};
use estimate::{Estimate, Goal, estimate_gain};
use gain::Limits;
use refinement::find_small_memory;
use repair::{Proposal, Proposer};
use rungs_packet::dial::{Bounds, Cause, Column, Episodes, Finding, Repair, Values};
use translation::Translator;

/// The maximum number of continuous columns and indicators in a step.
const MAX_SIGNAL_COUNT: usize = 1024;
/// The maximum number of times that an extension is proposed and then tested.
const MAX_REPAIR_ROUNDS: usize = 3;
/// The repair of a gain above `LARGE_GAIN` nats is tested on at most this many steps.
const MAX_LARGE_GAIN_STEP_COUNT: usize = 20_000;
const LARGE_GAIN: f64 = 0.5;
/// History determines an action if it gains this much on the observation: 92% of the variance.
const DETERMINED_ACTION_GAIN: f64 = 1.25;
const MAX_POLICY_LAG: usize = 32;

pub(crate) fn analyze_memory(
    log: &Episodes,
    settings: ValidatedSettings,
    scope: Scope,
) -> Result<MemoryAnalysis, Error> {
    let found = count_signals(log);
    if found > MAX_SIGNAL_COUNT {
        return Err(Error::TooWide { found, limit: MAX_SIGNAL_COUNT });
    }
    // Inside the thread pool, each of the many short parallel sections avoids a thread wake-up.
    Ok(rayon::scope(|_| analyze_log(log, settings, scope)))
}

fn analyze_log(log: &Episodes, settings: ValidatedSettings, scope: Scope) -> MemoryAnalysis {
    let dataset = Dataset::new(log, count_signals(log), Task::Dynamics);
    let Some(estimate) =
        estimate_gain(&dataset, Goal::Decide, build_limits(&dataset, settings), settings)
    else {
        let abstention = Some(report::explain_abstention(&dataset, None, settings));
        return MemoryAnalysis {
            memory: report::build_empty_memory(settings),
            repair: None,
            abstention,
        };
    };
    let build_analysis = |dataset: &Dataset, estimate: &Estimate| MemoryAnalysis {
        memory: report::build_memory(log, dataset, estimate, settings),
        repair: (estimate.finding == Finding::Present && scope == Scope::Repair)
            .then(|| find_repair(log, dataset, estimate, settings))
            .flatten(),
        abstention: (estimate.finding == Finding::Undecided)
            .then(|| report::explain_abstention(dataset, Some(estimate), settings)),
    };
    let mut analysis = build_analysis(&dataset, &estimate);
    if estimate.finding == Finding::Present {
        return analysis;
    }
    let limits = build_limits(&dataset, settings);
    if let Some((dataset, estimate)) = find_small_memory(dataset, &estimate, limits, settings) {
        return build_analysis(&dataset, &estimate);
    }
    if estimate.finding != Finding::Undecided && is_action_determined(log, settings) {
        analysis.memory.finding = Finding::Undecided;
        analysis.memory.gain.high = None;
        analysis.memory.scan.iter_mut().for_each(|entry| entry.gain.high = None);
        analysis.abstention = Some(report::explain_determined_action());
    }
    analysis
}

/// Returns an upper bound on the number of signals in `log`, without its durations.
fn count_signals(log: &Episodes) -> usize {
    let count_column_signals = |column: &Column| match &column.values {
        Values::Discrete { labels, .. } if signal::parse_quantities(labels).is_some() => 1,
        Values::Discrete { labels, .. } => {
            labels.len().saturating_sub(1).min(signal::MAX_INDICATOR_COUNT)
        }
        Values::Continuous(_) => 1,
    };
    log.observation.iter().chain(&log.action).chain(&log.reward).map(count_column_signals).sum()
}

fn build_limits(dataset: &Dataset, settings: ValidatedSettings) -> Limits<'static> {
    Limits {
        level: settings.level,
        threshold: settings.memory_threshold,
        max_lag: dataset.find_max_lag().min(settings.lags as usize),
        derived_columns: &[],
    }
}

/// Whether history determines an action that the observation does not. The action then reveals the
/// history, which can have no further gain.
fn is_action_determined(log: &Episodes, settings: ValidatedSettings) -> bool {
    let dataset = Dataset::new(log, count_signals(log), Task::Policy);
    let limits = build_limits(&dataset, settings);
    let limits = Limits { max_lag: limits.max_lag.min(MAX_POLICY_LAG), ..limits };
    [Goal::Screen, Goal::Detect].into_iter().all(|goal| {
        estimate_gain(&dataset, goal, limits, settings)
            .is_some_and(|estimate| estimate.gain.estimate > DETERMINED_ACTION_GAIN)
    })
}

/// Returns the largest gain in `after` among the log's own columns that have a lower bound above 0,
/// `before` or `after` the repair. The estimate of any other column may be model error.
fn find_remaining_gain(
    before: &[(String, Bounds)],
    after: &[(String, Bounds)],
    derived_columns: &[String],
) -> f64 {
    let has_memory = |column: &String| {
        before.iter().chain(after).any(|(other, bounds)| other == column && bounds.low > 0.0)
    };
    let included =
        after.iter().filter(|(column, _)| !derived_columns.contains(column) && has_memory(column));
    included.map(|(_, bounds)| bounds.estimate).fold(0.0, f64::max)
}

/// Extends the observation until memory is no longer found in the augmented log.
fn find_repair(
    log: &Episodes,
    dataset: &Dataset,
    estimate: &Estimate,
    settings: ValidatedSettings,
) -> Option<Repair> {
    let propose = |dataset: &Dataset, estimate: &Estimate, derived_columns: &[String]| {
        let evidence = estimate.get_main_evidence(settings);
        let (gains, linear_weights) = (&evidence.measurement.gains, &estimate.linear_weights);
        let translator = Translator { dataset, gains, linear_weights, derived_columns };
        Proposer { translator, evidence, threshold: settings.memory_threshold }
            .propose_definitions()
    };
    let Proposal { mut definitions, mut cause } = propose(dataset, estimate, &[])?;
    let is_refined = dataset.is_refined;
    if is_refined && cause == Cause::HiddenVelocity {
        // A hidden velocity would be most of its column's change, and above the noise floor.
        cause = Cause::HiddenState;
    }
    // No finite list of features removes these causes completely, so further rounds would not end.
    let is_approximate = matches!(cause, Cause::SensorNoise | Cause::HiddenParameter);
    let max_step_count =
        if estimate.gain.low > LARGE_GAIN { MAX_LARGE_GAIN_STEP_COUNT } else { usize::MAX };
    let sampled_log = if dataset.steps.len() > max_step_count {
        sample::extract_episodes(log, &sample::sample_steps(log, max_step_count))
    } else {
        sample::extract_episodes(log, &dataset.steps)
    };
    let (bounds_before, mut repair) = (estimate.list_column_bounds(dataset), None);
    for _ in 0..MAX_REPAIR_ROUNDS {
        let closure = rungs_features::compute_closure(&definitions);
        if closure.len() > MAX_SIGNAL_COUNT {
            break;
        }
        let Ok(extension) = rungs_features::build_extension(log, closure) else { break };
        let Ok(augmented) = rungs_features::augment_episodes(&extension, &sampled_log) else {
            break;
        };
        let signal_count = count_signals(&augmented);
        let derived_columns: Vec<_> =
            extension.features.iter().map(|feature| feature.name.clone()).collect();
        let dataset = Dataset::new(&augmented, signal_count, Task::Dynamics);
        let limits =
            Limits { derived_columns: &derived_columns, ..build_limits(&dataset, settings) };
        let remaining = (signal_count <= MAX_SIGNAL_COUNT).then(|| {
            estimate_gain(
                &dataset,
                if is_approximate { Goal::Measure } else { Goal::Detect },
                limits,
                settings,
            )
        });
        let Some(remaining) = remaining.flatten() else { break };
        let gain_before = estimate.gain.estimate;
        let find_gain = |dataset: &Dataset, remaining: &Estimate| {
            let bounds_after = remaining.list_column_bounds(dataset);
            find_remaining_gain(&bounds_before, &bounds_after, &derived_columns)
        };
        let mut gain_after = find_gain(&dataset, &remaining);
        let unexplained = match remaining.finding {
            Finding::Present => Some((dataset, remaining)),
            _ if is_refined => find_small_memory(dataset, &remaining, limits, settings),
            _ => None,
        };
        if let Some((dataset, remaining)) = &unexplained {
            gain_after = find_gain(dataset, remaining);
        }
        if unexplained.is_none() || gain_after < gain_before {
            repair = Some(Repair { extension, cause, gain_before, gain_after });
        }
        let Some((dataset, remaining)) = unexplained.filter(|_| !is_approximate) else { break };
        let mut added = propose(&dataset, &remaining, &derived_columns)
            .map_or(Vec::new(), |proposal| proposal.definitions);
        added.retain(|definition| !definitions.contains(definition));
        if added.is_empty() {
            break;
        }
        definitions.extend(added);
    }
    repair
}
