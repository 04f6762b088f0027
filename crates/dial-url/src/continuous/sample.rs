//! The steps that are read from a log, and their partition into training, validation and test data.

use rungs_packet::dial::{Column, Durations, Episodes, LastRow, Values};

/// An episode is partitioned if it has more than `1 / MIN_UNIT_COUNT` of the steps.
const MIN_UNIT_COUNT: usize = 24;
/// The number of units that a log of one long episode is partitioned into.
const TARGET_UNIT_COUNT: usize = 96;
/// Shorter parts of an episode would be too correlated to serve as separate units.
const MIN_UNIT_LENGTH: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Split {
    /// Fits the predictor. With `Validation`, selects and fits the history terms.
    Training,
    /// Decides which of the predictor's outputs to use, and when to stop its training.
    Validation,
    /// Measures gains.
    Test,
}

/// A sampled step.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub row: usize,
    pub episode: usize,
    /// The number of earlier steps in the episode.
    pub step_index: usize,
    /// The number of sampled steps that precede this one without a gap.
    pub history_length: usize,
    /// The index of the episode, or part of a long episode, that is treated as independent.
    pub unit: usize,
    pub has_next_row: bool,
}

impl Step {
    pub(super) fn get_split(self) -> Split {
        match compute_golden_fraction(self.unit) {
            ..0.55 => Split::Training,
            ..0.67 => Split::Validation,
            _ => Split::Test,
        }
    }
}

/// Samples about `max_count` steps of `log`, in order and in long contiguous segments. Episodes of
/// one step are skipped, since they have no history.
pub(super) fn sample_steps(log: &Episodes, max_count: usize) -> Vec<Step> {
    let is_last_row_step = log.last_row == LastRow::Step && !log.reward.is_empty();
    let episodes = log.iter_row_ranges().enumerate().filter_map(|(episode, rows)| {
        let step_count = rows.len() - usize::from(!is_last_row_step);
        (step_count > 1).then_some((episode, rows, step_count))
    });
    let total_count: usize = episodes.clone().map(|episode| episode.2).sum();
    let sample_count = total_count.min(max_count);
    let max_unit_length = sample_count.div_ceil(MIN_UNIT_COUNT).max(MIN_UNIT_LENGTH);
    let segment_length = if total_count > max_count { max_unit_length } else { total_count };
    let (mut steps, mut visited_count, mut first_unit) = (Vec::new(), 0, 0);
    for (episode, rows, step_count) in episodes {
        for start in (0..step_count).step_by(segment_length) {
            let length = segment_length.min(step_count - start);
            if steps.len() * total_count <= visited_count * max_count {
                let unit_count = if length > max_unit_length {
                    length.div_ceil((sample_count / TARGET_UNIT_COUNT).max(MIN_UNIT_LENGTH))
                } else {
                    1
                };
                steps.extend((0..length).map(|offset| Step {
                    row: rows.start + start + offset,
                    episode,
                    step_index: start + offset,
                    history_length: offset,
                    unit: first_unit + offset * unit_count / length,
                    has_next_row: start + offset + 1 < rows.len(),
                }));
                first_unit += unit_count;
            }
            visited_count += length;
        }
    }
    steps
}

/// Returns the episodes of `log` that contain one of `steps`, each truncated to twice its number
/// of `steps`. Features can then be computed without the cost of the whole log.
pub(super) fn extract_episodes(log: &Episodes, steps: &[Step]) -> Episodes {
    let (mut rows, mut ends) = (Vec::new(), Vec::new());
    for episode_steps in steps.chunk_by(|a, b| a.episode == b.episode) {
        let last = episode_steps[episode_steps.len() - 1];
        let row_count = last.step_index + 1 + usize::from(last.has_next_row);
        rows.extend((last.row - last.step_index..).take(row_count.min(2 * episode_steps.len())));
        ends.push(rows.len() as u32);
    }
    let extract_values = |values: &[f64]| rows.iter().map(|&row| values[row]).collect::<Vec<_>>();
    let extract_columns = |columns: &[Column]| {
        let columns = columns.iter().map(|Column { name, values }| Column {
            name: name.clone(),
            values: match values {
                Values::Continuous(values) => Values::Continuous(extract_values(values)),
                Values::Discrete { codes, labels } => Values::Discrete {
                    codes: rows.iter().map(|&row| codes[row]).collect(),
                    labels: labels.clone(),
                },
            },
        });
        columns.collect()
    };
    Episodes {
        ends,
        observation: extract_columns(&log.observation),
        action: extract_columns(&log.action),
        reward: extract_columns(&log.reward),
        durations: (log.durations.as_ref())
            .map(|durations| Durations { values: extract_values(&durations.values), ..*durations }),
        last_row: log.last_row,
    }
}

/// Returns about `max_count` of `items`, evenly spaced and in order.
pub(super) fn select_evenly(items: &[usize], max_count: usize) -> Vec<usize> {
    let fraction = max_count as f64 / items.len() as f64;
    let selected =
        items.iter().enumerate().filter(|item| compute_golden_fraction(item.0) < fraction);
    selected.map(|(_, &item)| item).collect()
}

/// Returns the fractional part of `index` times the golden ratio. The sequence is equidistributed
/// in [0, 1) and aperiodic, so it cannot alias with the episode length.
fn compute_golden_fraction(index: usize) -> f64 {
    f64::from((index as u32).wrapping_mul(0x9e37_79b9)) / (f64::from(u32::MAX) + 1.0)
}
