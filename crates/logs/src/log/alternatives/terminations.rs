//! The termination of episodes as an outcome of their steps.

use rungs_packet::dial::{Column, Episodes, LastRow, Values};
use rungs_table::names::normalize_name;
use rustc_hash::FxHashMap;

use super::selection::{iter_step_ranges, select_segments};
use crate::log::align::apply_flag_column;
use crate::log::parsed::Log;
use crate::log::row_flags::is_first_row;

/// The maximum number of rows on which terminations are tested.
const MAX_ROWS: usize = 200_000;

impl Log {
    /// Returns the complete episodes of a discrete log, with one more reward column, the last, that
    /// is 1 in each step that terminates its episode. Returns `None` if no flag marks a termination,
    /// or if the logged step always determines it.
    pub fn build_termination_episodes(&self) -> Option<Episodes> {
        let is_truncation = |name: &str| ["trunc", "timeout"].iter().any(|key| name.contains(key));
        let flags =
            self.end_flags.iter().filter(|flag| !is_truncation(&normalize_name(&flag.name)));
        let name = flags.clone().next()?.name.clone();
        let mut columns = self.episodes.observation.iter().chain(&self.episodes.action);
        if columns.any(|column| get_codes(column).is_none()) {
            return None;
        }
        let mut is_flagged = vec![0; self.row_flags.len()];
        for flag in flags {
            apply_flag_column(flag, 1, &mut is_flagged, &self.source_map).ok()?;
        }
        // After a break, the step index is unknown, so a time limit would look like memory.
        let histories = self.histories.iter().zip(self.episodes.iter_row_ranges());
        let histories = histories.filter(|(history, rows)| {
            rows.len() > 1 && is_first_row(&self.row_flags, history.rows().start)
        });
        let mut episodes =
            select_segments(&self.episodes, histories.clone().map(|(_, rows)| rows), MAX_ROWS);
        let mut codes = vec![0; episodes.row_count()];
        let selected = episodes.iter_row_ranges().zip(iter_step_ranges(&episodes));
        for ((history, source_rows), (rows, steps)) in histories.zip(selected) {
            let is_complete = rows.len() == source_rows.len();
            codes[steps.end - 1] =
                u32::from(is_complete && is_flagged[history.rows()].contains(&1));
        }
        if is_determined(&episodes, &codes) {
            return None;
        }
        let labels = vec!["0".into(), "1".into()];
        episodes.reward.push(Column { name, values: Values::Discrete { codes, labels } });
        Some(episodes)
    }
}

fn get_codes(column: &Column) -> Option<&[u32]> {
    match &column.values {
        Values::Discrete { codes, .. } => Some(codes),
        Values::Continuous(_) => None,
    }
}

/// Returns whether `terminations` is a function of a step's values, apart from the longest episodes'
/// last steps, which a time limit may end.
fn is_determined(episodes: &Episodes, terminations: &[u32]) -> bool {
    let max_length = iter_step_ranges(episodes).map(|steps| steps.len()).max().unwrap_or(0);
    let columns = episodes.observation.iter().chain(&episodes.action).chain(&episodes.reward);
    let columns: Vec<_> = columns.filter_map(get_codes).collect();
    let has_final_observations = episodes.last_row == LastRow::Observation;
    let next_count = if has_final_observations { episodes.observation.len() } else { 0 };
    let mut outcomes = FxHashMap::default();
    let mut rows = iter_step_ranges(episodes).flat_map(|steps| steps.take(max_length - 1));
    rows.all(|row| {
        let next_codes = columns[..next_count].iter().map(|codes| codes[row + 1]);
        let key: Vec<u32> = columns.iter().map(|codes| codes[row]).chain(next_codes).collect();
        *outcomes.entry(key).or_insert(terminations[row]) == terminations[row]
    })
}
