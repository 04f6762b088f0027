//! Sums each agent's episodes by key, and matches the keys of two agents.

use rungs_logs::ResultSet;

use super::layout::UnitLayout;
use crate::admit::scale::Scale;

/// One agent's episodes with one key. Without keys, it is all episodes with one score.
#[derive(Debug, Clone, Copy, Default)]
pub(in crate::admit) struct Entry {
    pub(super) key: u32,
    /// The index of its unit. The entries of a unit are adjacent.
    pub(super) unit: u32,
    /// The first of the agent's rows with this key; `None` if it has none.
    pub first_row: Option<u32>,
    /// The mean value of the results, or 0 if there are none.
    pub mean: f64,
    pub result_count: u64,
    /// The number of episodes that have no result.
    pub missing_count: u64,
    pub trigger_count: u64,
}

impl Entry {
    pub(in crate::admit) fn count_episodes(&self) -> u64 {
        self.result_count + self.missing_count
    }
}

/// The entries of every agent.
pub(in crate::admit) struct Units<'a> {
    pub layout: &'a UnitLayout,
    /// Each agent's entries, sorted by key.
    pub entries: Vec<Vec<Entry>>,
    /// The lowest and the highest value that a missing result is assumed to have.
    pub value_range: [f64; 2],
    /// Whether missing results are ignored.
    pub(super) skips_missing: bool,
    /// The minimum and maximum number of episodes per key, for each agent.
    repeat_ranges: Vec<[u64; 2]>,
}

impl<'a> Units<'a> {
    /// Sums the rows for which `is_selected(agent, row)` is true.
    pub(in crate::admit) fn new(
        results: &ResultSet,
        layout: &'a UnitLayout,
        (scale, skips_missing): (Scale, bool),
        is_selected: impl Fn(usize, usize) -> bool,
    ) -> Self {
        let mut value_range = [f64::INFINITY, f64::NEG_INFINITY];
        let mut entries = Vec::new();
        for (index, agent) in results.agents.iter().enumerate() {
            let get_key =
                |row: u32| layout.keys.as_ref().map(|keys| keys.codes[index][row as usize]);
            // Sorting by score too makes the sums independent of the order of the rows.
            let get_order = |&row: &u32| (get_key(row), agent.scores[row as usize].to_bits());
            let mut rows: Vec<u32> = (0..agent.scores.len() as u32)
                .filter(|&row| is_selected(index, row as usize))
                .collect();
            rows.sort_unstable_by_key(get_order);
            let is_same_entry = |a: &u32, b: &u32| match get_key(*a) {
                Some(key) => Some(key) == get_key(*b),
                None => get_order(a) == get_order(b),
            };
            let build_entry = |(ordinal, rows): (u32, &[u32])| {
                let key = get_key(rows[0]).unwrap_or(ordinal);
                let clusters = layout.cluster_keys.as_ref();
                let unit = clusters.map_or(key, |keys| keys.codes[index][rows[0] as usize]);
                let first_row = rows.iter().copied().min();
                let mut entry = Entry { key, unit, first_row, ..Entry::default() };
                for row in rows.iter().map(|&row| row as usize) {
                    let (value, count) = (scale.to_value(agent.scores[row]), agent.get_count(row));
                    if value.is_nan() {
                        entry.missing_count += count;
                        continue;
                    }
                    value_range = [value_range[0].min(value), value_range[1].max(value)];
                    entry.result_count += count;
                    // A running mean is exact for equal values, which keeps ties.
                    entry.mean += (value - entry.mean) * (count as f64 / entry.result_count as f64);
                    let is_triggered = agent.triggered.as_ref().is_some_and(|flags| flags[row]);
                    entry.trigger_count += count * u64::from(is_triggered);
                }
                entry
            };
            entries
                .push((0..).zip(rows.chunk_by(is_same_entry)).map(build_entry).collect::<Vec<_>>());
        }
        let find_repeat_range = |entries: &Vec<Entry>| {
            let iter_counts = || entries.iter().map(Entry::count_episodes);
            [iter_counts().min(), iter_counts().max()].map(Option::unwrap_or_default)
        };
        if scale.range.is_some() {
            value_range = [0.0, 1.0];
        }
        let repeat_ranges = entries.iter().map(find_repeat_range).collect();
        Self { layout, entries, value_range, skips_missing, repeat_ranges }
    }

    /// Returns the entries of two paired `agents` for each key that either has.
    ///
    /// An agent misses all episodes of a key that it lacks. It also misses repeats if the other
    /// agent has the same number for every key, and it has that number for some.
    pub(in crate::admit) fn iter_matches(
        &self,
        agents: [usize; 2],
    ) -> impl Iterator<Item = [Entry; 2]> {
        let repeat_count = self.find_repeat_count(agents);
        match_entries(agents.map(|agent| &self.entries[agent][..])).map(move |pair| {
            pair.map(|entry| Entry {
                missing_count: entry.missing_count
                    + repeat_count.saturating_sub(entry.count_episodes()),
                ..entry
            })
        })
    }

    /// Returns the number of episodes that both `agents` should have for each key, or else 0.
    fn find_repeat_count(&self, agents: [usize; 2]) -> u64 {
        let [first, second] = agents.map(|agent| self.repeat_ranges[agent]);
        let is_constant = first[1] == second[1] && first[0].max(second[0]) == first[1];
        if is_constant { first[1] } else { 0 }
    }

    /// Whether each entry of `agents` is a unit, and is matched by the other's at the same index
    /// with no missing result.
    pub(super) fn are_aligned(&self, agents: [usize; 2]) -> bool {
        let ([first, second], repeat_count) =
            (agents.map(|agent| &self.entries[agent]), self.find_repeat_count(agents));
        let is_complete = |a: &Entry| a.missing_count == 0 && a.result_count >= repeat_count;
        self.layout.cluster_keys.is_none()
            && first.len() == second.len()
            && first
                .iter()
                .zip(second)
                .all(|(a, b)| a.key == b.key && is_complete(a) && is_complete(b))
    }

    /// Returns the number of missing results of each of `agents`.
    pub(in crate::admit) fn count_missing_results(&self, agents: [usize; 2]) -> [u64; 2] {
        [0, 1].map(|side| match self.layout.is_paired {
            _ if self.skips_missing => 0,
            true => self.iter_matches(agents).map(|pair| pair[side].missing_count).sum(),
            false => self.entries[agents[side]].iter().map(|entry| entry.missing_count).sum(),
        })
    }
}

/// Merges two sorted lists. The entry for a key that a list lacks has only missing results.
pub(super) fn match_entries(lists: [&[Entry]; 2]) -> impl Iterator<Item = [Entry; 2]> {
    let mut lists = lists.map(|entries| entries.iter().peekable());
    std::iter::from_fn(move || {
        let next =
            **lists.iter_mut().filter_map(|list| list.peek()).min_by_key(|entry| entry.key)?;
        let (key, unit, missing_count) = (next.key, next.unit, next.count_episodes());
        let absent = Entry { key, unit, missing_count, ..Entry::default() };
        Some(
            lists
                .each_mut()
                .map(|list| list.next_if(|entry| entry.key == key).map_or(absent, |e| *e)),
        )
    })
}
