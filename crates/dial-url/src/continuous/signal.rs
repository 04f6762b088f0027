//! Encodes a log's columns as standardized numeric signals.

use super::fences::Fences;
use super::sample::Step;
use rungs_features::DURATION_COLUMN;
use rungs_packet::dial::{Column, Episodes, Values};
use rungs_packet::extension::ColumnRole;
use std::borrow::Cow;

/// The maximum number of indicator signals per discrete column.
pub(super) const MAX_INDICATOR_COUNT: usize = 48;
/// The maximum number of labels for which a column of fractional numbers gets indicators.
const MAX_FRACTIONAL_LABEL_COUNT: usize = 12;

pub(super) enum Encoding<'a> {
    Numeric {
        values: Cow<'a, [f64]>,
        fences: Fences,
        change_fences: Fences,
    },
    /// Whether a discrete column has one label. The most frequent label has no indicator.
    Indicator {
        codes: &'a [u32],
        code: u32,
        label: &'a str,
        mode: u32,
    },
}

/// A continuous column, or one label of a discrete column.
pub(super) struct Signal<'a> {
    pub column: &'a str,
    pub role: ColumnRole,
    pub encoding: Encoding<'a>,
    /// The mean and standard deviation without outliers, in the column's unit.
    pub mean: f64,
    pub deviation: f64,
    /// The variance of the standardized signal's change in one step.
    pub change_variance: f64,
}

impl Signal<'_> {
    fn get_raw_value(&self, row: usize) -> f64 {
        match &self.encoding {
            Encoding::Numeric { values, .. } => values[row],
            Encoding::Indicator { codes, code, .. } => f64::from(codes[row] == *code),
        }
    }

    pub(super) fn get_value(&self, row: usize) -> f64 {
        (self.get_raw_value(row) - self.mean) / self.deviation
    }

    pub(super) fn is_numeric(&self) -> bool {
        matches!(self.encoding, Encoding::Numeric { .. })
    }

    /// Whether this is a numeric observation whose change is smaller than its spread.
    pub(super) fn is_smooth(&self) -> bool {
        self.role == ColumnRole::Observation && self.is_numeric() && self.change_variance < 1.0
    }

    pub(super) fn is_outlier(&self, row: usize) -> bool {
        matches!(&self.encoding, Encoding::Numeric { values, fences, .. } if fences.is_outlier(values[row]))
    }

    /// Whether the value in `row + 1`, or the change to it, is an outlier.
    pub(super) fn is_next_outlier(&self, row: usize) -> bool {
        let Encoding::Numeric { values, fences, change_fences } = &self.encoding else {
            return false;
        };
        fences.is_outlier(values[row + 1])
            || !fences.is_outlier(values[row])
                && change_fences.is_outlier(values[row + 1] - values[row])
    }

    /// Whether this signal's value in each `row + 1` equals the value of `other` in `row`.
    pub(super) fn is_lag_of(&self, other: &Self, rows: &[usize]) -> bool {
        rows.iter().all(|&row| self.get_raw_value(row + 1) == other.get_raw_value(row))
    }

    /// Computes the moments over `rows`. Returns `None` for a constant.
    fn fit_moments(mut self, rows: &[usize], transition_rows: &[usize]) -> Option<Self> {
        let inliers = rows.iter().filter(|&&row| !self.is_outlier(row));
        let halves: Vec<_> = inliers.map(|&row| self.get_raw_value(row) / 2.0).collect();
        // Halving and dividing by the range prevent overflow and underflow in any unit.
        let origin = *halves.first()?;
        let range = halves.iter().fold(0.0_f64, |range, half| range.max((half - origin).abs()));
        if range < f64::MIN_POSITIVE {
            return None;
        }
        let (mean, variance) = compute_moments(halves.iter().map(|half| (half - origin) / range));
        (self.mean, self.deviation) =
            (2.0 * (origin + range * mean), 2.0 * variance.sqrt() * range);
        let changes = transition_rows
            .iter()
            .filter(|&&row| !(self.is_outlier(row) || self.is_next_outlier(row)))
            .map(|&row| self.get_value(row + 1) - self.get_value(row));
        let (drift, variance) = compute_moments(changes);
        // The drift term keeps the rounding errors of a clock or a counter below the noise floor.
        self.change_variance = variance + 0.01 * drift * drift;
        Some(self)
    }
}

fn compute_moments(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let moments: rungs_stats::Moments = values.collect();
    (moments.mean(), moments.compute_variance())
}

/// The signals of a log: observations, then actions, rewards and durations.
#[derive(Default)]
pub(super) struct Signals<'a> {
    pub items: Vec<Signal<'a>>,
    /// The indexes of the steps whose observation or action has a label with no indicator.
    pub rare_label_steps: Vec<usize>,
}

pub(super) fn encode_signals<'a>(log: &'a Episodes, steps: &[Step]) -> Signals<'a> {
    use rayon::prelude::*;

    let rows: Vec<_> = steps.iter().map(|step| step.row).collect();
    let transition_rows: Vec<_> =
        steps.iter().filter(|step| step.has_next_row).map(|step| step.row).collect();
    // An observation that occurs only in the last row of an episode is still an outcome.
    let mut observation_rows = rows.clone();
    observation_rows.extend(transition_rows.iter().map(|row| row + 1).filter(|&row| {
        log.ends.binary_search(&(row as u32 + 1)).is_ok() && rows.binary_search(&row).is_err()
    }));
    let encode_numeric = |values: Cow<'a, [f64]>, role| {
        let fences = Fences::from_values(&values, &rows);
        let rows = if role == ColumnRole::Observation { &transition_rows[..] } else { &[] };
        Encoding::Numeric {
            change_fences: fences.compute_change_fences(&values, rows),
            values,
            fences,
        }
    };
    let (mut encodings, mut rare_label_steps) = (Vec::new(), Vec::new());
    for (columns, role, counted_rows) in [
        (&log.observation, ColumnRole::Observation, &observation_rows),
        (&log.action, ColumnRole::Action, &rows),
        (&log.reward, ColumnRole::Reward, &rows),
    ] {
        for Column { name, values } in columns {
            let (codes, labels) = match values {
                Values::Continuous(values) => {
                    encodings.push((&name[..], role, encode_numeric(values.into(), role)));
                    continue;
                }
                Values::Discrete { codes, labels } => (codes, labels),
            };
            if let Some(numbers) = parse_quantities(labels) {
                let values: Vec<f64> = codes.iter().map(|&code| numbers[code as usize]).collect();
                encodings.push((&name[..], role, encode_numeric(values.into(), role)));
                continue;
            }
            let ranked = rank_codes(codes, labels.len(), counted_rows);
            let (frequent, rare) = ranked.split_at(ranked.len().min(MAX_INDICATOR_COUNT + 1));
            if !rare.is_empty() && role != ColumnRole::Reward {
                let is_rare = |&index: &usize| !frequent.contains(&codes[rows[index]]);
                rare_label_steps.extend((0..rows.len()).filter(is_rare));
            }
            encodings.extend(frequent.iter().skip(1).map(|&code| {
                let (label, mode) = (&labels[code as usize][..], frequent[0]);
                (&name[..], role, Encoding::Indicator { codes, code, label, mode })
            }));
        }
    }
    if let Some(durations) = &log.durations {
        let encoding = encode_numeric(durations.values[..].into(), ColumnRole::Duration);
        encodings.push((DURATION_COLUMN, ColumnRole::Duration, encoding));
    }
    let items = encodings.into_par_iter().filter_map(|(column, role, encoding)| {
        let signal =
            Signal { column, role, encoding, mean: 0.0, deviation: 1.0, change_variance: 0.0 };
        match role {
            ColumnRole::Observation => signal.fit_moments(&observation_rows, &transition_rows),
            _ => signal.fit_moments(&rows, &[]),
        }
    });
    Signals { items: items.collect(), rare_label_steps }
}

/// Returns the codes that occur in `rows`, most frequent first.
fn rank_codes(codes: &[u32], label_count: usize, rows: &[usize]) -> Vec<u32> {
    let mut counts = vec![0_u32; label_count];
    rows.iter().for_each(|&row| counts[codes[row] as usize] += 1);
    let mut ranked: Vec<_> =
        (0..label_count as u32).filter(|&code| counts[code as usize] > 0).collect();
    ranked.sort_by_key(|&code| std::cmp::Reverse(counts[code as usize]));
    ranked
}

/// Returns the value of each label if the column is better encoded as one number: a counter with
/// too many values for indicators, or a measurement that is rarely nonzero, such as a contact force.
pub(super) fn parse_quantities(labels: &[String]) -> Option<Vec<f64>> {
    let parse_label = |label: &String| label.parse().ok().filter(|number: &f64| number.is_finite());
    let numbers: Vec<f64> = labels.iter().map(parse_label).collect::<Option<_>>()?;
    let is_fractional = numbers.iter().any(|number| number.fract() != 0.0);
    let max_label_count =
        if is_fractional { MAX_FRACTIONAL_LABEL_COUNT } else { MAX_INDICATOR_COUNT + 1 };
    (numbers.len() > max_label_count).then_some(numbers)
}
