//! The history features that are tested, as functions of an encoded log.

use super::index::Index;
use super::log::EncodedLog;
use crate::symbols::Symbols;
use rungs_packet::extension::{ColumnRole, Definition};

/// Counts and run lengths saturate at this code.
const MAX_COUNT: u32 = 63;
/// The number of bins of a running sum.
pub(super) const SUM_BIN_COUNT: u32 = 64;

/// A history feature. Each `usize` is the index of a variable.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Candidate {
    /// The joint value of variables at lags; not empty.
    Lags(Vec<(usize, u32)>),
    First(usize),
    /// The latest code that is in the set.
    Latch(usize, Vec<u32>),
    /// The step index divided by this bin width.
    StepBin(u32),
    /// Whether the step index is at least this value.
    StepThreshold(u32),
    RunLength(usize),
    /// The number of occurrences of the code.
    Count(usize, u32),
    /// The running sum, in bins of `width` from `min`.
    Sum {
        variable: usize,
        min: f64,
        width: f64,
    },
}

/// Returns the state of a feature in each of the first `row_count` rows. `update` receives the
/// previous state and the latest known row of `variable`.
pub(super) fn scan_variable<T: Copy>(
    log: &EncodedLog,
    (variable, row_count): (usize, usize),
    initial: T,
    mut update: impl FnMut(T, usize) -> T,
) -> Vec<T> {
    let delay = usize::from(log.variables[variable].role != ColumnRole::Observation);
    let mut states = Vec::with_capacity(row_count);
    for episode in log.iter_episodes(row_count) {
        let mut state = initial;
        states.resize(episode.start + delay, initial);
        states.extend((episode.start..episode.end - delay).map(|row| {
            state = update(state, row);
            state
        }));
    }
    states
}

impl Candidate {
    /// Returns the feature's code in each of the first `row_count` rows.
    pub(super) fn compute_symbols(&self, log: &EncodedLog, row_count: usize) -> Symbols<'static> {
        let get_symbols = |variable: usize| {
            let symbols = &log.variables[variable].symbols;
            (&*symbols.codes, symbols.count)
        };
        let iter_steps = || log.iter_episodes(row_count).flat_map(|rows| 0..rows.len() as u32);
        let (codes, count): (Vec<u32>, u32) = match *self {
            Self::Lags(ref lags) => {
                return join_parts(lags.iter().map(|&(variable, lag)| {
                    let (codes, count) = get_symbols(variable);
                    let mut lagged = Vec::with_capacity(row_count);
                    for episode in log.iter_episodes(row_count) {
                        let offset = episode.len().min(lag as usize);
                        lagged.resize(episode.start + offset, count);
                        lagged.extend_from_slice(&codes[episode.start..episode.end - offset]);
                    }
                    Symbols { codes: lagged.into(), count: count + 1 }
                }));
            }
            Self::First(variable) => {
                let (codes, count) = get_symbols(variable);
                let update = |first, row: usize| if first == count { codes[row] } else { first };
                (scan_variable(log, (variable, row_count), count, update), count + 1)
            }
            Self::Latch(variable, ref members) => {
                let (codes, count) = get_symbols(variable);
                let mut is_member = vec![false; count as usize];
                members.iter().for_each(|&code| is_member[code as usize] = true);
                let update = |latched, row: usize| {
                    if is_member[codes[row] as usize] { codes[row] } else { latched }
                };
                (scan_variable(log, (variable, row_count), count, update), count + 1)
            }
            Self::StepBin(width) => (
                iter_steps().map(|step| step / width).collect(),
                (log.find_max_lag() + 1) / width + 1,
            ),
            Self::StepThreshold(min) => {
                (iter_steps().map(|step| (step >= min).into()).collect(), 2)
            }
            Self::RunLength(variable) => {
                let codes = get_symbols(variable).0;
                let update = |length: u32, row: usize| {
                    let is_repeat = log.step_indices[row] > 0 && codes[row] == codes[row - 1];
                    if is_repeat { MAX_COUNT.min(length + 1) } else { 0 }
                };
                (scan_variable(log, (variable, row_count), 0, update), MAX_COUNT + 1)
            }
            Self::Count(variable, code) => {
                let codes = get_symbols(variable).0;
                let update =
                    |count, row: usize| MAX_COUNT.min(count + u32::from(codes[row] == code));
                (scan_variable(log, (variable, row_count), 0, update), MAX_COUNT + 1)
            }
            Self::Sum { variable, min, width } => {
                let sums = compute_sums(log, variable, row_count).unwrap_or_default();
                let find_bin = |sum: f64| (((sum - min) / width) as u32).min(SUM_BIN_COUNT - 1);
                (sums.into_iter().map(find_bin).collect(), SUM_BIN_COUNT)
            }
        };
        Symbols { codes: codes.into(), count }
    }

    /// Returns the feature's code at each visit of `index`, whose rows are below `row_count`.
    pub(super) fn gather_symbols(
        &self,
        log: &EncodedLog,
        index: &Index,
        row_count: usize,
    ) -> Symbols<'static> {
        match self {
            Self::Lags(lags) => {
                join_parts(lags.iter().map(|&(variable, lag)| {
                    index.gather_lag(&log.variables[variable].symbols, lag)
                }))
            }
            _ => index.gather_rows(&self.compute_symbols(log, row_count)),
        }
    }

    /// Returns the variable and lag of a candidate that is one lag of one variable.
    pub(super) fn as_single_lag(&self) -> Option<(usize, u32)> {
        match self {
            Self::Lags(lags) if lags.len() == 1 => Some(lags[0]),
            _ => None,
        }
    }

    /// Returns the factor by which the candidate's score is multiplied. Of two candidates that
    /// predict about equally well, it selects the one with the smaller and more general extension.
    pub(super) fn compute_preference(&self) -> f64 {
        match self {
            Self::First(_) | Self::StepBin(_) | Self::StepThreshold(_) => 1.0,
            Self::Lags(lags) => {
                let max_lag = lags.iter().map(|&(_, lag)| lag).max().unwrap_or(1);
                0.99 - 0.02 * libm::log(f64::from(max_lag) * lags.len() as f64)
            }
            // A latch of one value records only whether it has occurred.
            Self::Latch(_, codes) if codes.len() == 1 => 0.94,
            Self::Latch(..) => 0.98,
            Self::Count(..) | Self::RunLength(_) | Self::Sum { .. } => 0.9,
        }
    }

    /// Returns the features of a state extension that determine this candidate.
    pub(super) fn to_definitions(&self, log: &EncodedLog) -> Vec<Definition> {
        let get_name = |variable: usize| log.variables[variable].name.to_owned();
        let get_label = |variable: usize, code: u32| {
            log.variables[variable]
                .get_labels()
                .map_or_default(|labels| labels[code as usize].clone())
        };
        vec![match *self {
            Self::Lags(ref lags) => {
                let build_lag =
                    |&(variable, lag)| Definition::Lag { column: get_name(variable), lag };
                return lags.iter().map(build_lag).collect();
            }
            Self::First(variable) => Definition::First { column: get_name(variable) },
            Self::Latch(variable, ref codes) => Definition::Latch {
                column: get_name(variable),
                values: codes.iter().map(|&code| get_label(variable, code)).collect(),
            },
            Self::StepBin(_) | Self::StepThreshold(_) => Definition::StepIndex,
            Self::RunLength(variable) => Definition::RunLength { column: get_name(variable) },
            Self::Count(variable, code) => {
                Definition::Count { column: get_name(variable), value: get_label(variable, code) }
            }
            Self::Sum { variable, .. } => Definition::Sum { column: get_name(variable) },
        }]
    }
}

/// Returns the running sum of `variable`, or `None` if it is not numeric.
pub(super) fn compute_sums(
    log: &EncodedLog,
    variable: usize,
    row_count: usize,
) -> Option<Vec<f64>> {
    let values = log.variables[variable].collect_numbers(row_count)?;
    Some(scan_variable(log, (variable, row_count), 0.0, |sum, row| sum + values[row]))
}

fn join_parts(parts: impl Iterator<Item = Symbols<'static>>) -> Symbols<'static> {
    parts.reduce(|joint, part| joint.join_symbols(&part)).expect("`Lags` must not be empty")
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::RngExt;
    use rungs_packet::dial::{Column, Episodes, Values};

    #[test]
    fn codes_partition_rows_as_extension_features_do() {
        let stream = &mut rungs_stats::Seed::new("candidates").to_stream();
        let [observation, action] = ["x", "a"].map(|name| {
            let codes = (0..120).map(|_| stream.random_range(0..3)).collect();
            let labels = vec!["0".into(), "1".into(), "2".into()];
            vec![Column { name: name.into(), values: Values::Discrete { codes, labels } }]
        });
        // Two episodes are never reordered.
        let source = Episodes { ends: vec![50, 120], observation, action, ..Episodes::default() };
        let log = EncodedLog::new(&source, 120, 0.0);
        let candidates = [0, 1].into_iter().flat_map(|variable| {
            [
                Candidate::Lags(vec![(variable, 3)]),
                Candidate::First(variable),
                Candidate::Latch(variable, vec![0, 2]),
                Candidate::StepBin(1),
                Candidate::RunLength(variable),
                Candidate::Count(variable, 1),
            ]
        });
        for candidate in candidates {
            let definitions = candidate.to_definitions(&log).into_iter().map(|item| (item, true));
            let extension = rungs_features::build_extension(&source, definitions).unwrap();
            let values = &rungs_features::compute_values(&extension, &source).unwrap()[0];
            let codes = candidate.compute_symbols(&log, 120).codes;
            for (left, right) in (0..120).flat_map(|left| (0..left).map(move |right| (left, right)))
            {
                let is_equal = values[left] == values[right];
                assert_eq!(codes[left] == codes[right], is_equal, "{candidate:?}");
            }
        }
    }
}
