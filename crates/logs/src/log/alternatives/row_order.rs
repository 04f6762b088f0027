//! Alternatives that link the rows differently: by an unused column, in turns, or in file order.

use rungs_table::{Column, ColumnData, EncodedColumn, Value, format_name_list};

use super::alternative::{Alternative, Conflict};
use super::row_sample::{Links, RowSample, sample_pairs};
use super::streams::{
    are_independent_streams, find_stream_count, has_shared_ids, link_equal_codes,
};
use crate::log::ambiguity::{Ambiguity, format_flag};
use crate::log::association::is_stronger;
use crate::log::column_names::{may_be_clock, may_be_duration, may_be_index};
use crate::log::parsed::Log;
use crate::log::patterns::{
    detect_period, find_isolated_flag, has_unique_blocks, is_counter, is_mostly_true,
};
use crate::log::report::Role;
use crate::log::thresholds::{
    MAX_INDEX_SPAN_RATIO, MIN_ID_CHANGE_FRACTION, MIN_OCCURRENCES, MIN_PATTERN_ROWS,
};

/// Returns the alternatives to the order and the boundaries of the rows of `log`.
pub(super) fn find_alternatives(log: &Log, has_memory: bool) -> Vec<Alternative<'_>> {
    // Next observations have already confirmed which rows are consecutive.
    let is_confirmed = log.report.has_role(Role::NextObservation) || log.report.sequences;
    // Environments may share their episode ids, but they would then repeat their step numbers.
    let may_be_interleaved = log.options.interleaved.is_none()
        && match log.has_episode_ids {
            true => {
                (has_memory || log.report.sorted)
                    && !log.report.has_role(Role::Step)
                    && log.report.time_axis.is_none()
            }
            false => !log.report.sorted,
        };
    if is_confirmed || (log.unused.is_empty() && !may_be_interleaved && !log.report.sorted) {
        return Vec::new();
    }
    let sample = RowSample::new(log);
    let default_links = sample.link_rows(|index| index.checked_sub(1));
    let default_continuity = sample.measure_continuity(&sample_pairs(&default_links), false);
    let screen = OrderScreen { log, sample, default_links, default_continuity };
    let mut alternatives = screen.screen_file_order().unwrap_or_default();
    alternatives.extend(log.unused.iter().filter_map(|column| screen.screen_column(column)));
    alternatives.extend(may_be_interleaved.then(|| screen.screen_turns()).flatten());
    alternatives
}

struct OrderScreen<'a> {
    log: &'a Log,
    sample: RowSample,
    default_links: Links,
    default_continuity: f64,
}

impl<'a> OrderScreen<'a> {
    fn build_alternative(
        &self,
        conflict: Conflict,
        ambiguity: Ambiguity,
        links: &Links,
    ) -> Alternative<'a> {
        let build = self.sample.prepare_episodes(&self.log.episodes, links);
        Alternative::new(self.log, conflict, ambiguity, build)
    }

    /// Screens for environments that take turns, with no column to identify them.
    fn screen_turns(&self) -> Option<Alternative<'a>> {
        let Self { log, sample, .. } = self;
        let (count, links) =
            find_stream_count(sample, self.default_continuity, log.has_episode_ids)?;
        if log.has_episode_ids && !log.report.sorted && !has_shared_ids(sample, count, &links) {
            return None;
        }
        Some(self.build_alternative(
            Conflict::MemoryDiffers,
            Ambiguity::from_stream_count(count),
            &links,
        ))
    }

    /// Screens the order in the file, if the rows were sorted by a column that no option specifies.
    fn screen_file_order(&self) -> Option<Vec<Alternative<'a>>> {
        let options = &self.log.options;
        let (role, flag, is_specified) = if self.log.report.has_role(Role::Step) {
            (Role::Step, "--step", options.step.is_some())
        } else {
            (Role::Time, "--time", !options.time.is_empty())
        };
        let names = self.log.list_column_names(&[role]);
        if !self.log.report.sorted || is_specified || names.is_empty() {
            return None;
        }
        let evidence = format!(
            "the rows were sorted by {}, which differs from their order in the file",
            format_name_list(&names)
        );
        let ambiguity = Ambiguity::new(evidence, format_flag(flag, names.clone()))
            .with_choice("the file is in order", format_flag("--ignore", names));
        let links = self.link_sorted_rows(|index| self.sample.rows[index].source_row, usize::MAX);
        // Episodes that are scattered over the file are not in order there.
        let conflict = self.compare_order(&links, false).filter(|_| !self.sample.is_scattered())?;
        // A column that does not order the rows does not time them either.
        let has_doubtful_times = conflict == Conflict::MemoryDiffers && role == Role::Time;
        let conflicts = [conflict]
            .into_iter()
            .chain(has_doubtful_times.then_some(Conflict::HoldingTimesVanish));
        Some(
            conflicts
                .map(|conflict| self.build_alternative(conflict, ambiguity.clone(), &links))
                .collect(),
        )
    }

    /// Screens the unused `column` for each role that would change the histories.
    fn screen_column(&self, column: &Column) -> Option<Alternative<'a>> {
        let is_integer = |number: f64| number.is_nan() || number.fract() == 0.0;
        let is_clock = may_be_clock(&column.name) || column.raw_text.has_clock_time;
        let has_only_integers = match &column.data {
            ColumnData::Numbers(numbers) => numbers.iter().copied().all(is_integer),
            ColumnData::Encoded(encoded) => {
                encoded.values.iter().all(|value| value.to_number().is_some_and(is_integer))
            }
        };
        if matches!(column.data, ColumnData::Numbers(_)) && !has_only_integers && !is_clock {
            return None;
        }
        let rows: Vec<u32> = self.sample.rows.iter().map(|row| row.source_row as u32).collect();
        let EncodedColumn { codes, values } = column.data.select_rows(&rows).into_encoded();
        let is_numeric = !matches!(values.last(), Some(Value::Text(_)));
        let can_order = !self.log.has_any_role(&[Role::Step, Role::Time])
            && (is_clock || (is_numeric && has_only_integers));
        let name = &column.name;
        self.screen_stream_id(name, &codes, values.len())
            .or_else(|| self.screen_boundaries(name, &codes, can_order))
            .or_else(|| can_order.then(|| self.screen_index(column, &codes, is_clock))?)
    }

    /// Formats the flag that adds the column `name` to those that identify an episode.
    fn format_episode_flag(&self, name: &str) -> String {
        format_flag(
            "--episode",
            self.log.list_column_names(&[Role::Episode]).into_iter().chain([name]),
        )
    }

    /// Screens a column with `codes` as the id of interleaved streams.
    fn screen_stream_id(
        &self,
        name: &str,
        codes: &[u32],
        value_count: usize,
    ) -> Option<Alternative<'a>> {
        let pairs = sample_pairs(&self.default_links);
        let change_count =
            pairs.clone().filter(|&(above, index)| codes[above] != codes[index]).count();
        if MIN_OCCURRENCES * value_count > codes.len()
            || change_count as f64 <= MIN_ID_CHANGE_FRACTION * pairs.count() as f64
            || has_unique_blocks(codes)
        {
            return None;
        }
        let links = link_equal_codes(&self.sample, codes);
        let get_key = |index: usize| codes[index] as usize;
        let evidence =
            "a row is predicted better by the last row with the same value than by the row above";
        are_independent_streams(&self.sample, &links, self.default_continuity, &[&get_key]).then(
            || {
                let ambiguity = Ambiguity::from_column(name, evidence, "--ignore").with_choice(
                    "it identifies interleaved environments",
                    self.format_episode_flag(name),
                );
                self.build_alternative(Conflict::MemoryDiffers, ambiguity, &links)
            },
        )
    }

    /// Screens a column with `codes` as an episode id, a counter or a flag, in a log that lacks them.
    fn screen_boundaries(
        &self,
        name: &str,
        codes: &[u32],
        can_order: bool,
    ) -> Option<Alternative<'a>> {
        let Self { log, sample, .. } = self;
        let has_restarts = sample.group_sizes.len() > 1 && !log.report.has_role(Role::Episode);
        if log.has_episode_ids || has_restarts {
            return None;
        }
        let describe = |evidence: &str| Ambiguity::from_column(name, evidence, "--ignore");
        let step_choice = |ambiguity: Ambiguity| {
            ambiguity.with_choice("it numbers the steps", format_flag("--step", [name]))
        };
        let split_before = |is_start: &dyn Fn(usize) -> bool| {
            sample.link_rows(|index| index.checked_sub(1).filter(|_| !is_start(index)))
        };
        let mean_length = log.row_flags.len() as f64 / log.histories.len() as f64;
        // A period equal to the mean episode length is that of a step counter.
        let period = detect_period(codes).filter(|&rows| (rows as f64 - mean_length).abs() > 1.0);
        let (ambiguity, links) = if let Some(period) = period {
            let ambiguity = describe(&format!("the same {period} values repeat cyclically"))
                .with_choice(
                    "it identifies interleaved environments",
                    self.format_episode_flag(name),
                );
            (
                if can_order { step_choice(ambiguity) } else { ambiguity },
                link_equal_codes(sample, codes),
            )
        } else if log.has_any_role(&[Role::Start, Role::End, Role::Mask]) {
            return None;
        } else if has_unique_blocks(codes) {
            let ambiguity = describe("each value spans one contiguous block of rows")
                .with_choice("the blocks are episodes", self.format_episode_flag(name));
            (ambiguity, split_before(&|index| codes[index] != codes[index - 1]))
        } else if let Some(flag) = find_isolated_flag(codes) {
            let ambiguity = describe("one value occurs only in isolated rows")
                .with_choice("it is true in an episode's last step", format_flag("--done", [name]))
                .with_choice("in its first row", format_flag("--start", [name]));
            // The flagged rows are detached on both sides, which covers both choices.
            (ambiguity, split_before(&|index| codes[index - 1..=index].contains(&flag)))
        } else if can_order && is_counter(codes) {
            let ambiguity = step_choice(describe("the values count up and restart"));
            (ambiguity, split_before(&|index| codes[index] <= codes[index - 1]))
        } else {
            return None;
        };
        // The rows of one subject or session may well be one history.
        let has_streams = log.report.has_role(Role::Episode);
        let conflict = if has_streams { Conflict::MemoryVanishes } else { Conflict::MemoryDiffers };
        let splits_histories = links != self.default_links && !(has_streams && period.is_some());
        splits_histories.then(|| self.build_alternative(conflict, ambiguity, &links))
    }

    /// Screens a column with the sorted `codes` as the step index or the time of unordered rows.
    fn screen_index(
        &self,
        column: &Column,
        codes: &[u32],
        is_clock: bool,
    ) -> Option<Alternative<'a>> {
        let name = column.name.as_str();
        // Episodes may overlap in time, so the ranks of their timestamps need not be close.
        let is_timestamp = column.raw_text.has_clock_time || (is_clock && !may_be_duration(name));
        let mut remaining_codes = codes;
        let groups = self.sample.rows.chunk_by(|a, b| a.group == b.group).map(|rows| {
            let mut sorted = remaining_codes.split_off(..rows.len()).unwrap_or_default().to_vec();
            sorted.sort_unstable();
            let span = (sorted[rows.len() - 1] - sorted[0]) as usize;
            sorted.array_windows().all(|[a, b]| a < b)
                && (is_timestamp
                    || span <= MAX_INDEX_SPAN_RATIO * self.sample.group_sizes[rows[0].group])
        });
        if !is_mostly_true(groups) {
            return None;
        }
        let evidence =
            "each row of an episode has its own value, and the rows are not sorted by it";
        let ambiguity = Ambiguity::from_column(name, evidence, "--ignore");
        let (ambiguity, max_increment) = if is_clock {
            let flag = format_flag("--time", [name]);
            let ambiguity = ambiguity
                .with_choice("it times the steps", flag.clone())
                .with_choice("it only orders them", flag + " --duration none");
            (ambiguity, usize::MAX)
        } else {
            (ambiguity.with_choice("it numbers the steps", format_flag("--step", [name])), 1)
        };
        let links = self.link_sorted_rows(|index| codes[index] as usize, max_increment);
        let conflict = self.compare_order(&links, may_be_index(name))?;
        Some(self.build_alternative(conflict, ambiguity, &links))
    }

    /// Links the rows of each group in the order of `get_key`, where the key increases by at most
    /// `max_increment`.
    fn link_sorted_rows(&self, get_key: impl Fn(usize) -> usize, max_increment: usize) -> Links {
        let rows = &self.sample.rows;
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.sort_by_key(|&index| (rows[index].group, get_key(index)));
        let mut predecessors = vec![None; rows.len()];
        for &[previous, index] in order.array_windows() {
            let increment = get_key(index).saturating_sub(get_key(previous));
            predecessors[index] = (increment <= max_increment).then_some(previous);
        }
        self.sample.link_rows(|index| predecessors[index])
    }

    /// Returns the conflict that would count against the default order, or `None` if the order of
    /// `links` is implausible. `is_named` is whether a column's name suggests that order.
    fn compare_order(&self, links: &Links, is_named: bool) -> Option<Conflict> {
        let pairs = sample_pairs(links);
        let pair_count = pairs.clone().count();
        if pair_count < MIN_PATTERN_ROWS
            || pairs.clone().all(|(previous, index)| previous + 1 == index)
        {
            return None;
        }
        let continuity = self.sample.measure_continuity(&pairs, false);
        // Reversing an MDP, by a countdown such as `steps_left`, can create memory.
        let is_implausible = is_stronger(self.default_continuity, continuity, pair_count)
            || is_mostly_true(pairs.map(|(previous, index)| previous == index + 1));
        let is_favored = is_named || is_stronger(continuity, self.default_continuity, pair_count);
        match is_favored {
            false if is_implausible => None,
            _ if self.sample.is_scattered() => Some(Conflict::Untestable),
            true => Some(Conflict::MemoryDiffers),
            false => Some(Conflict::MemoryAppears),
        }
    }
}
