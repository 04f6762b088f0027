//! The alternative in which episodes were saved more than once. A copy lets the history identify an
//! episode and so predict it, even in an MDP.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use rungs_packet::dial::{Episodes, Values};
use rustc_hash::FxHashMap;

use super::alternative::{Alternative, Conflict};
use super::selection::select_segments;
use crate::log::ambiguity::Ambiguity;
use crate::log::parsed::Log;
use crate::log::thresholds::{MAX_SCREENED_COLUMNS, MIN_COPIED_EPISODES};

/// Screens for episodes that recur in the same order, as when a log is appended to itself or runs
/// share a seed. Episodes that are equal by chance recur at irregular distances.
pub(super) fn screen_duplicates(log: &Log) -> Option<Alternative<'_>> {
    if log.options.allow_duplicates {
        return None;
    }
    let episodes = &log.episodes;
    // The index of each distinct episode, until its first copy is found.
    let mut first_indices = FxHashMap::default();
    let (mut distinct_ranges, mut distances) = (Vec::new(), Vec::new());
    for (index, rows) in episodes.iter_row_ranges().enumerate() {
        let first_index = first_indices.entry(hash_rows(episodes, &rows)).or_insert(Some(index));
        if *first_index == Some(index) {
            distinct_ranges.push(rows);
        } else if let Some(first_index) = first_index.take() {
            distances.push(index - first_index);
        }
    }
    let ordered_count = distances.array_windows().filter(|[a, b]| a == b).count();
    if ordered_count < MIN_COPIED_EPISODES || 2 * ordered_count < distances.len() {
        return None;
    }
    let episode_count = episodes.ends.len();
    let evidence = format!(
        "{} of the {episode_count} episodes are identical to an earlier one",
        episode_count - distinct_ranges.len()
    );
    let ambiguity = Ambiguity::new(evidence, "--allow-duplicates")
        .with_remedy("they were saved twice, or their runs share a seed", "remove the copies");
    Some(Alternative::new(log, Conflict::MemoryVanishes, ambiguity, move |max_rows| {
        select_segments(episodes, distinct_ranges.iter().cloned(), max_rows)
    }))
}

/// Hashes the `rows` of the first observation, action and reward columns of `episodes`.
fn hash_rows(episodes: &Episodes, rows: &Range<usize>) -> u64 {
    let mut hasher = DefaultHasher::new();
    let variables = [&episodes.observation, &episodes.action, &episodes.reward];
    for column in variables.iter().flat_map(|columns| columns.iter().take(MAX_SCREENED_COLUMNS)) {
        match &column.values {
            Values::Discrete { codes, .. } => codes[rows.clone()].hash(&mut hasher),
            Values::Continuous(numbers) => {
                numbers[rows.clone()].iter().for_each(|number| hasher.write_u64(number.to_bits()));
            }
        }
    }
    hasher.finish()
}
