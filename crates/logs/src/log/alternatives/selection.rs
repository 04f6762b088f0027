//! Copies selected rows of episodes.

use std::ops::Range;

use rungs_packet::dial::{Column, Episodes, LastRow, Values};

/// Returns the first `max_rows` rows of `episodes` that `segments` list, with one episode per
/// segment and without durations. Segments of one row have no history, and are omitted.
pub(super) fn select_segments(
    episodes: &Episodes,
    segments: impl Iterator<Item = impl Iterator<Item = usize>>,
    max_rows: usize,
) -> Episodes {
    let (mut rows, mut ends) = (Vec::new(), Vec::new());
    for segment in segments {
        let start = rows.len();
        rows.extend(segment.take(max_rows - start));
        if rows.len() > start + 1 {
            ends.push(rows.len() as u32);
        } else {
            rows.truncate(start);
        }
        if rows.len() + 1 >= max_rows {
            break;
        }
    }
    let select_column = |column: &Column| {
        let values = match &column.values {
            Values::Discrete { codes, labels } => Values::Discrete {
                codes: rows.iter().map(|&row| codes[row]).collect(),
                labels: labels.clone(),
            },
            Values::Continuous(numbers) => {
                Values::Continuous(rows.iter().map(|&row| numbers[row]).collect())
            }
        };
        Column { name: column.name.clone(), values }
    };
    let [observation, action, reward] = [&episodes.observation, &episodes.action, &episodes.reward]
        .map(|columns| columns.iter().map(select_column).collect());
    Episodes { ends, observation, action, reward, durations: None, last_row: episodes.last_row }
}

/// Iterates over the rows of each episode that have an action and a reward.
pub(super) fn iter_step_ranges(episodes: &Episodes) -> impl Iterator<Item = Range<usize>> {
    let final_row_count = usize::from(episodes.last_row == LastRow::Observation);
    episodes.iter_row_ranges().map(move |rows| rows.start..rows.end - final_row_count)
}

/// Returns the values of `column`, if they are all numbers.
pub(super) fn parse_numbers(column: &Column) -> Option<Vec<f64>> {
    match &column.values {
        Values::Continuous(numbers) => Some(numbers.clone()),
        Values::Discrete { codes, labels } => {
            let numbers: Vec<Option<f64>> = labels.iter().map(|label| label.parse().ok()).collect();
            codes.iter().map(|&code| numbers[code as usize]).collect()
        }
    }
}
