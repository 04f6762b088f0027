//! A sample of a log's episodes, with every column encoded as symbols.

use super::surrogate::shuffle_transitions;
use crate::batches::partition_rows;
use crate::symbols::{Symbols, compute_terciles, find_tercile};
use rungs_features::DURATION_COLUMN;
use rungs_packet::dial::{Durations, Episodes, LastRow, Values};
use rungs_packet::extension::ColumnRole;
use std::ops::Range;

/// The fraction of the rows on which candidates are screened.
const DISCOVERY_FRACTION: f64 = 0.4;
/// The maximum number of rows on which candidates are screened.
const MAX_DISCOVERY_ROWS: usize = 1 << 18;

/// One non-constant column.
pub(crate) struct Variable<'a> {
    pub name: &'a str,
    pub role: ColumnRole,
    /// The code of each row. A continuous column is binned into terciles.
    pub symbols: Symbols<'static>,
    pub domain: Domain<'a>,
}

pub(crate) enum Domain<'a> {
    /// The label of each code.
    Labels(&'a [String]),
    /// The value in each row.
    Numbers(Vec<f64>),
}

impl<'a> Variable<'a> {
    /// Returns the labels, or `None` for a continuous column.
    pub(crate) fn get_labels(&self) -> Option<&'a [String]> {
        match self.domain {
            Domain::Labels(labels) => Some(labels),
            Domain::Numbers(_) => None,
        }
    }

    /// Returns the values in the first `row_count` rows, or `None` if a label is not a number.
    pub(crate) fn collect_numbers(&self, row_count: usize) -> Option<Vec<f64>> {
        match &self.domain {
            Domain::Numbers(values) => Some(values[..row_count].to_vec()),
            Domain::Labels(labels) => {
                let parse_label =
                    |label: &String| label.parse().ok().filter(|value: &f64| value.is_finite());
                let values: Vec<f64> = labels.iter().map(parse_label).collect::<Option<_>>()?;
                let codes = &self.symbols.codes[..row_count];
                Some(codes.iter().map(|&code| values[code as usize]).collect())
            }
        }
    }

    fn reorder_rows(&self, order: &[u32]) -> Self {
        let codes = order.iter().map(|&row| self.symbols.codes[row as usize]).collect();
        let domain = match &self.domain {
            Domain::Labels(labels) => Domain::Labels(labels),
            Domain::Numbers(values) => {
                Domain::Numbers(order.iter().map(|&row| values[row as usize]).collect())
            }
        };
        Self { symbols: Symbols { codes, count: self.symbols.count }, domain, ..*self }
    }

    fn from_numbers(name: &'a str, role: ColumnRole, values: Vec<f64>, tolerance: f64) -> Self {
        let mut snapped = values.clone();
        let median = *snapped.select_nth_unstable_by(values.len() / 2, f64::total_cmp).1;
        let snap_value = |value: f64| {
            if (value - median).abs() <= tolerance * median.abs() { median } else { value }
        };
        snapped.iter_mut().for_each(|value| *value = snap_value(*value));
        let cut_points = compute_terciles(&mut snapped);
        let codes = values.iter().map(|&value| find_tercile(snap_value(value), cut_points));
        let symbols = Symbols { codes: codes.collect(), count: 3 };
        Self { name, role, symbols, domain: Domain::Numbers(values) }
    }
}

/// Episodes in a pseudorandom order, so that a prefix of the rows is a sample of episodes.
pub(crate) struct EncodedLog<'a> {
    pub variables: Vec<Variable<'a>>,
    pub episodes: Vec<Range<usize>>,
    /// Candidates are screened on the rows before this index, and tested on the others.
    pub discovery_end: usize,
    /// Whether the last row of an episode has an action and a reward.
    pub has_last_steps: bool,
    /// For each row, its index in its episode, saturated.
    pub step_indices: Vec<u16>,
    /// For each row, the index of its batch.
    pub batch_indices: Vec<u8>,
    pub batch_sizes: Vec<f64>,
    /// The same transitions in a random order; `None` in the surrogate itself.
    pub surrogate: Option<Box<EncodedLog<'a>>>,
}

/// Returns the row ranges of a pseudorandom sample of episodes with at most `max_rows` rows.
fn sample_episodes(source: &Episodes, max_rows: usize) -> Vec<Range<usize>> {
    let compute_gcd = |mut left: usize, mut right: usize| {
        while right > 0 {
            (left, right) = (right, left % right);
        }
        left
    };
    let count = source.ends.len();
    // A stride near the golden ratio spreads every prefix evenly over the log.
    let min_stride = (count as f64 * (std::f64::consts::GOLDEN_RATIO - 1.0)) as usize;
    let stride = (min_stride.max(1)..).find(|&stride| compute_gcd(stride, count) == 1).unwrap_or(1);
    let (mut ranges, mut capacity, mut index) = (Vec::new(), max_rows, 0_usize);
    while ranges.len() < count && capacity > 0 {
        let start = index.checked_sub(1).map_or(0, |previous| source.ends[previous] as usize);
        let len = capacity.min(source.ends[index] as usize - start);
        ranges.push(start..start + len);
        (capacity, index) = (capacity - len, (index + stride) % count);
    }
    ranges
}

fn copy_rows<T: Copy>(values: &[T], ranges: &[Range<usize>]) -> Vec<T> {
    let mut copy = Vec::with_capacity(ranges.iter().map(Range::len).sum());
    ranges.iter().for_each(|range| copy.extend_from_slice(&values[range.clone()]));
    copy
}

impl<'a> EncodedLog<'a> {
    /// Encodes at most `max_rows` rows of `source`, which must have a row. Durations within
    /// `duration_tolerance` of the median get the same code.
    pub(crate) fn new(source: &'a Episodes, max_rows: usize, duration_tolerance: f64) -> Self {
        let ranges = sample_episodes(source, max_rows);
        let roles = [
            (ColumnRole::Observation, &source.observation),
            (ColumnRole::Action, &source.action),
            (ColumnRole::Reward, &source.reward),
        ];
        let mut variables = Vec::new();
        for (role, columns) in roles {
            variables.extend(columns.iter().map(|column| match &column.values {
                Values::Discrete { codes, labels } => {
                    let codes = copy_rows(codes, &ranges).into();
                    let symbols = Symbols { codes, count: labels.len() as u32 };
                    Variable { name: &column.name, role, symbols, domain: Domain::Labels(labels) }
                }
                Values::Continuous(values) => {
                    Variable::from_numbers(&column.name, role, copy_rows(values, &ranges), 0.0)
                }
            }));
        }
        variables.extend(source.durations.iter().map(|Durations { values, .. }| {
            let values = copy_rows(values, &ranges);
            Variable::from_numbers(
                DURATION_COLUMN,
                ColumnRole::Duration,
                values,
                duration_tolerance,
            )
        }));
        variables.retain(|Variable { symbols: Symbols { codes, .. }, .. }| {
            codes.iter().any(|&code| code != codes[0])
        });

        let has_last_steps = source.last_row == LastRow::Step && !source.reward.is_empty();
        let lengths: Vec<usize> = ranges.iter().map(Range::len).collect();
        let mut log = Self::from_variables(variables, &lengths, has_last_steps);
        log.surrogate = Some(Box::new(log.build_surrogate()));
        log
    }

    fn build_surrogate(&self) -> Self {
        let mut states = self
            .join_variables(&self.list_variables(&[ColumnRole::Observation, ColumnRole::Action]));
        if !self.has_last_steps {
            // A last row has no action, so it must not be exchanged with a step.
            let codes = states.codes.to_mut();
            self.episodes.iter().for_each(|episode| codes[episode.end - 1] += states.count);
            states.count *= 2;
        }
        let (order, lengths) = shuffle_transitions(&states, &self.episodes);
        let variables =
            self.variables.iter().map(|variable| variable.reorder_rows(&order)).collect();
        Self::from_variables(variables, &lengths, self.has_last_steps)
    }

    fn from_variables(
        variables: Vec<Variable<'a>>,
        lengths: &[usize],
        has_last_steps: bool,
    ) -> Self {
        let (mut episodes, mut step_indices) = (Vec::new(), Vec::new());
        for &length in lengths {
            episodes.push(step_indices.len()..step_indices.len() + length);
            step_indices.extend((0..length).map(|index| index.min(u16::MAX.into()) as u16));
        }
        let row_count = step_indices.len();
        let batches = partition_rows(episodes.iter().cloned(), row_count);
        let mut batch_indices = Vec::with_capacity(row_count);
        batches.iter().zip(0..).for_each(|(batch, index)| batch_indices.resize(batch.end, index));

        // With few episodes, the discovery rows end inside an episode, and precede its test rows.
        let target = ((row_count as f64 * DISCOVERY_FRACTION) as usize).min(MAX_DISCOVERY_ROWS);
        let boundary = episodes[episodes.partition_point(|episode| episode.end <= target)].start;
        Self {
            variables,
            episodes,
            discovery_end: if 4 * boundary >= 3 * target { boundary } else { target },
            has_last_steps,
            surrogate: None,
            step_indices,
            batch_indices,
            batch_sizes: batches.iter().map(|batch| batch.len() as f64).collect(),
        }
    }

    pub(crate) fn row_count(&self) -> usize {
        self.step_indices.len()
    }

    /// Returns the episodes, truncated to the first `row_count` rows.
    pub(crate) fn iter_episodes(&self, row_count: usize) -> impl Iterator<Item = Range<usize>> {
        let started = self.episodes.iter().take_while(move |episode| episode.start < row_count);
        started.map(move |episode| episode.start..episode.end.min(row_count))
    }

    /// Returns the number of steps and of episodes that `row_count` rows have on average.
    pub(crate) fn estimate_size(&self, row_count: usize) -> (f64, f64) {
        let episode_count = (self.episodes.len() * row_count) as f64 / self.row_count() as f64;
        let step_count = row_count as f64 - if self.has_last_steps { 0.0 } else { episode_count };
        (step_count, episode_count)
    }

    /// Returns the largest lag at which a step has a predecessor.
    pub(crate) fn find_max_lag(&self) -> u32 {
        let max_rows = self.episodes.iter().map(Range::len).max().unwrap_or(0);
        max_rows.saturating_sub(2 - usize::from(self.has_last_steps)) as u32
    }

    /// Returns the indices of the variables that have one of `roles`.
    pub(crate) fn list_variables(&self, roles: &[ColumnRole]) -> Vec<usize> {
        (0..self.variables.len()).filter(|&i| roles.contains(&self.variables[i].role)).collect()
    }

    /// Returns the joint variable of `variables`; a constant if there are none.
    pub(crate) fn join_variables(&self, variables: &[usize]) -> Symbols<'static> {
        let parts = variables.iter().map(|&index| (&self.variables[index].symbols, 0));
        Symbols::join_parts(parts, self.row_count())
    }
}
