//! Converts the selected stages to a state extension, and names the likely cause of the memory.

use super::candidate::{Candidate, scan_variable};
use super::index::Index;
use super::log::EncodedLog;
use super::screen::{SCREEN_VISIT_COUNT, compute_evidence};
use super::stage::{Scope, Stage};
use super::summary::Results;
use super::table::TableStatistics;
use super::target::Target;
use crate::symbols::Symbols;
use rayon::prelude::*;
use rungs_features::{build_extension, compute_closure};
use rungs_packet::dial::{Cause, ColumnGain, Episodes, Repair};
use rungs_packet::extension::{ColumnRole, Definition};

/// The maximum number of lags of single columns whose gain is reported.
const MAX_REPORTED_COLUMNS: usize = 32;
/// A numeric observation with at least this many values is taken to be a position.
const MIN_POSITION_VALUES: u32 = 5;
/// The maximum number of observations whose occurrence is compared with a count.
const MAX_VISIT_CANDIDATES: usize = 64;

fn list_definitions(log: &EncodedLog, target: &Target, stage: &Stage) -> Vec<Definition> {
    let iter_labels = |variable: usize| {
        let variable = &log.variables[variable];
        let counts = variable.symbols.count_codes(0..log.row_count());
        let labels = variable.get_labels().unwrap_or_default().iter().zip(counts);
        labels
            .filter(|&(_, count)| count > 0)
            .map(|(label, _)| (variable.name.to_owned(), label.clone()))
    };
    match *stage {
        Stage::Table { ref candidate, .. } => candidate.to_definitions(log),
        Stage::Frequency(Scope::Episode) => {
            let labels = target.variables.iter().flat_map(|&variable| iter_labels(variable));
            labels.map(|(column, value)| Definition::Count { column, value }).collect()
        }
        Stage::Frequency(Scope::Variable(given)) => {
            let column = log.variables[target.variables[0]].name;
            let build_mean = |(given, value)| Definition::ConditionalMean {
                column: column.into(),
                given,
                value,
            };
            iter_labels(given).map(build_mean).collect()
        }
        Stage::Frequency(Scope::Context) => Vec::new(),
    }
}

/// Whether the count of `code` only approximates whether one observation with that code has
/// occurred, which no feature of a single column can express.
fn is_visit_proxy(log: &EncodedLog, target: &Target, variable: usize, code: u32) -> bool {
    if log.variables[variable].role != ColumnRole::Observation {
        return false;
    }
    let (end, codes) = (log.discovery_end, &log.variables[variable].symbols.codes);
    let observation = log.join_variables(&log.list_variables(&[ColumnRole::Observation]));
    let counts = observation.count_codes((0..end).filter(|&row| codes[row] == code));
    let mut joint_codes: Vec<_> =
        (0..observation.count).filter(|&joint| counts[joint as usize] > 0).collect();
    joint_codes.sort_by_key(|&joint| std::cmp::Reverse(counts[joint as usize]));
    let index = target.build_index(log, end).subsample_groups(SCREEN_VISIT_COUNT);
    let count = Candidate::Count(variable, code).gather_symbols(log, &index, end);
    let count_evidence = compute_evidence(&index, &count);
    joint_codes.into_iter().take(MAX_VISIT_CANDIDATES).any(|joint| {
        let update = |flag: u32, row: usize| flag | u32::from(observation.codes[row] == joint);
        let flags =
            Symbols { codes: scan_variable(log, (variable, end), 0, update).into(), count: 2 };
        compute_evidence(&index, &index.gather_rows(&flags)) > count_evidence
    })
}

/// Infers the cause from the `stage` that gains most. `is_concentrated` is true if the gain is
/// confined to a few steps of each episode.
fn infer_cause(log: &EncodedLog, target: &Target, stage: &Stage, is_concentrated: bool) -> Cause {
    let lags = match stage {
        Stage::Frequency(Scope::Episode) => return Cause::HiddenCount,
        Stage::Frequency(_) => return Cause::HiddenParameter,
        Stage::Table { candidate, .. } => match candidate {
            Candidate::First(_) | Candidate::Latch(..) => return Cause::Cue,
            Candidate::StepBin(1) | Candidate::StepThreshold(_) => return Cause::Deadline,
            Candidate::StepBin(_) => return Cause::Drift,
            &Candidate::Count(variable, code) if is_visit_proxy(log, target, variable, code) => {
                return Cause::Cue;
            }
            Candidate::Count(..) | Candidate::Sum { .. } => return Cause::HiddenCount,
            Candidate::RunLength(_) => return Cause::HiddenState,
            Candidate::Lags(lags) => lags,
        },
    };
    let (index, lag) = lags[0];
    let variable = &log.variables[index];
    let predicts_itself = variable.role == ColumnRole::Observation
        && target.variables.contains(&index)
        && lags.iter().all(|&(other, _)| other == index);
    let is_position =
        variable.symbols.count >= MIN_POSITION_VALUES && variable.collect_numbers(0).is_some();
    match (variable.role, lags.len()) {
        (_, 1) if predicts_itself && lag == 1 && is_position => Cause::HiddenVelocity,
        (_, 2..) if predicts_itself && lag == 1 => Cause::SensorNoise,
        (ColumnRole::Observation, 1) if is_concentrated => Cause::Cue,
        (ColumnRole::Action, 1) => Cause::Delay,
        (ColumnRole::Observation, _) if lag > 1 => Cause::Delay,
        _ => Cause::HiddenState,
    }
}

/// Builds the extension of a log that has memory. `threshold` is the memory threshold per step.
pub(super) fn build_repair(source: &Episodes, results: &Results, threshold: f64) -> Option<Repair> {
    let log = results.log;
    let mut stages: Vec<(&Target, Stage, f64)> = Vec::new();
    for evidence in &results.targets {
        // A stage that gains nothing on the test rows was selected by chance.
        let scores = &evidence.selection.test_scores;
        if scores.iter().map(|score| score.extended - score.base).sum::<f64>() > 0.0 {
            let selected = evidence.selection.extension.iter().cloned();
            stages.extend(selected.map(|(stage, gain)| (&evidence.target, stage, gain)));
        }
    }
    let step_count = results.estimate_test_size().0;
    let mut gain_before = results.sum_test_scores(|score| score.full - score.base) / step_count;
    let mut gain_after = results.sum_test_scores(|score| score.full - score.extended) / step_count;
    if stages.is_empty() {
        // The tables are too sparse for a predictor, so both gains are table estimates.
        let strongest = results.find_strongest_feature(threshold)?;
        let target = &results.targets[strongest.target_index].target;
        gain_before = strongest.gain.estimate;
        gain_after = estimate_remaining_gain(log, target, &strongest.feature);
        stages.push((
            target,
            Stage::Table { candidate: strongest.feature.clone(), is_joint: true },
            0.0,
        ));
    }
    let predictive: Vec<Definition> =
        stages.iter().flat_map(|(target, stage, _)| list_definitions(log, target, stage)).collect();
    let extension = build_extension(source, compute_closure(&predictive)).ok()?;
    let (target, stage, _) = stages.iter().max_by(|left, right| left.2.total_cmp(&right.2))?;
    let cause = infer_cause(log, target, stage, gain_before < threshold);
    Some(Repair {
        extension,
        cause,
        gain_before: gain_before.max(0.0),
        gain_after: gain_after.max(0.0),
    })
}

/// Returns the largest gain per step of one of the last two steps, given the context and `feature`.
fn estimate_remaining_gain(log: &EncodedLog, target: &Target, feature: &Candidate) -> f64 {
    let context = feature.compute_symbols(log, log.row_count()).join_symbols(&target.context);
    let index = Index::new(log, &target.rows, &context, &target.outcome);
    let step = log.join_variables(&Vec::from_iter(0..log.variables.len()));
    let gains = [1, 2].map(|lag| {
        TableStatistics::from_cells(log, &index, &index.gather_lag(&step, lag)).compute_gain()
    });
    gains[0].max(gains[1]) / log.estimate_size(log.row_count()).0
}

/// Estimates the gain of the single lags that had the most evidence in screening.
pub(super) fn estimate_column_gains(results: &Results) -> Vec<ColumnGain> {
    let Results { log, targets, .. } = results;
    let mut ranked: Vec<(usize, (usize, u32))> = Vec::new();
    for evidence in targets {
        ranked.extend(
            evidence.selection.ranked.iter().filter_map(Candidate::as_single_lag).enumerate(),
        );
    }
    ranked.sort_unstable();
    let mut lags: Vec<_> =
        ranked.into_iter().map(|(_, lag)| lag).take(MAX_REPORTED_COLUMNS).collect();
    lags.sort_unstable();
    lags.dedup();
    let step_count = log.estimate_size(log.row_count()).0;
    let gains = lags.into_par_iter().map(|(variable, lag)| {
        let candidate = Candidate::Lags(vec![(variable, lag)]);
        let screened =
            targets.iter().filter(|evidence| evidence.selection.ranked.contains(&candidate));
        let total: f64 = screened
            .map(|evidence| evidence.tabulate_candidate(log, &candidate).compute_gain())
            .sum();
        ColumnGain { column: log.variables[variable].name.into(), lag, gain: total / step_count }
    });
    gains.collect()
}
