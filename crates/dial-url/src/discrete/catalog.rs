//! Enumerates the candidates that are screened.

use super::candidate::{Candidate, SUM_BIN_COUNT, compute_sums, scan_variable};
use super::index::Index;
use super::log::EncodedLog;
use super::screen::compute_evidence;
use crate::symbols::Symbols;
use rungs_packet::extension::ColumnRole;

/// The maximum number of values, over all variables, that are counted or tried in a latch.
const MAX_TRACKED_VALUES: usize = 96;
/// The maximum number of joint values of a window of lags.
const MAX_WINDOW_CELLS: u64 = 512;
/// Windows are listed for logs with at most this many variables.
const MAX_WINDOW_VARIABLES: usize = 8;
/// A latch is built from subsets of this many values.
const LATCH_VALUE_COUNT: usize = 4;

/// The candidates of a log.
pub(super) struct Catalog {
    /// The single lags, in ascending order of lag.
    pub lags: Vec<Candidate>,
    pub summaries: Vec<Candidate>,
    pub max_lag: u32,
    /// For each variable, the codes that are counted.
    tracked_codes: Vec<Vec<u32>>,
}

impl Catalog {
    /// Lists lags up to `max_lag`, reduced so that there are about `max_lag_count` at most.
    pub(super) fn new(log: &EncodedLog, max_lag: u32, max_lag_count: usize) -> Self {
        let variables = 0..log.variables.len();
        let max_lag = max_lag.min((max_lag_count / variables.len().max(1)).max(1) as u32);
        let lags = (1..=max_lag).flat_map(|lag| {
            variables.clone().map(move |variable| Candidate::Lags(vec![(variable, lag)]))
        });
        let step_count = log.find_max_lag() + 1;
        let mut summaries: Vec<_> =
            [step_count, 16, 4].map(|bins| Candidate::StepBin(step_count.div_ceil(bins))).into();
        summaries.dedup();
        let mut tracked_codes = Vec::new();
        for variable in variables.clone() {
            let codes = select_tracked_codes(log, variable, MAX_TRACKED_VALUES / variables.len());
            summaries.extend(list_summaries(log, variable, max_lag));
            summaries.extend(codes.iter().map(|&code| Candidate::Count(variable, code)));
            tracked_codes.push(codes);
        }
        Self { lags: lags.collect(), summaries, max_lag, tracked_codes }
    }

    /// Returns the number of candidates that a search can select from.
    pub(super) fn count_candidates(&self) -> usize {
        // Each lag has a step threshold, and the latches count as pairs of tracked values.
        let latch_count: usize = self.tracked_codes.iter().map(|codes| codes.len().pow(2)).sum();
        2 * self.lags.len() + self.summaries.len() + latch_count
    }

    /// Lists latches of the values whose time since last occurrence predicts the outcome best.
    pub(super) fn list_latches(&self, log: &EncodedLog, index: &Index) -> Vec<Candidate> {
        let mut latches = Vec::new();
        for (variable, tracked) in self.tracked_codes.iter().enumerate() {
            let codes = &*log.variables[variable].symbols.codes;
            let score_code = |&code: &u32| {
                let update = |age: u32, row: usize| {
                    if codes[row] == code { 1 } else { age.saturating_add(1) }
                };
                let ages = scan_variable(log, (variable, log.discovery_end), u32::MAX, update);
                let bins = index.visits.iter().map(|visit| ages[visit.row as usize].ilog2() / 2);
                (compute_evidence(index, &Symbols { codes: bins.collect(), count: 16 }), code)
            };
            let mut ranked: Vec<_> = tracked.iter().map(score_code).collect();
            ranked.sort_by(|left, right| right.0.total_cmp(&left.0));
            ranked.truncate(LATCH_VALUE_COUNT);
            for mask in 1..1_u32 << ranked.len() {
                let members = ranked.iter().enumerate().filter(|(bit, _)| mask >> bit & 1 == 1);
                let mut members: Vec<u32> = members.map(|(_, &(_, code))| code).collect();
                members.sort_unstable();
                latches.push(Candidate::Latch(variable, members));
            }
        }
        latches
    }
}

/// Returns up to `limit` codes of a discrete variable: the most frequent, and the rarest of those
/// that occur often enough to be tested.
fn select_tracked_codes(log: &EncodedLog, variable: usize, limit: usize) -> Vec<u32> {
    let variable = &log.variables[variable];
    if variable.get_labels().is_none() {
        return Vec::new();
    }
    let counts = variable.symbols.count_codes(0..log.discovery_end);
    let min_count = (log.estimate_size(log.discovery_end).1 / 20.0).max(2.0) as u32;
    let mut codes: Vec<u32> =
        (0..variable.symbols.count).filter(|&code| counts[code as usize] >= min_count).collect();
    codes.sort_by_key(|&code| counts[code as usize]);
    if codes.len() > limit {
        codes.drain(limit / 2..codes.len() - limit.div_ceil(2));
    }
    codes
}

fn list_summaries(log: &EncodedLog, variable: usize, max_lag: u32) -> Vec<Candidate> {
    let (symbols, role) = (&log.variables[variable].symbols, log.variables[variable].role);
    let mut summaries = vec![Candidate::First(variable)];
    if log.variables[variable].get_labels().is_some() {
        summaries.push(Candidate::RunLength(variable));
        // A value that fills most rows is a blank, and any other value may be a cue.
        let counts = symbols.count_codes(0..log.discovery_end);
        let blank = counts.iter().position(|&count| 2 * count as usize > log.discovery_end);
        if let Some(blank) = blank.filter(|_| symbols.count > 2) {
            let cues = (0..symbols.count).filter(|&code| code as usize != blank);
            summaries.push(Candidate::Latch(variable, cues.collect()));
        }
    }
    if role != ColumnRole::Observation
        && let Some(sums) = compute_sums(log, variable, log.discovery_end)
    {
        let min = sums.iter().copied().fold(0.0, f64::min);
        let width = (sums.iter().copied().fold(0.0, f64::max) - min) / f64::from(SUM_BIN_COUNT - 1);
        if width.is_normal() {
            summaries.push(Candidate::Sum { variable, min: min - width / 2.0, width });
        }
    }
    if log.variables.len() <= MAX_WINDOW_VARIABLES {
        let cell_count = u64::from(symbols.count);
        let lengths = (2..=max_lag).take_while(|&len| cell_count.pow(len) <= MAX_WINDOW_CELLS);
        summaries.extend(
            lengths.map(|len| Candidate::Lags((1..=len).map(|lag| (variable, lag)).collect())),
        );
    }
    summaries
}
