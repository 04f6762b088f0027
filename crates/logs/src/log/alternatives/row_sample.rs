//! The first rows of a log's source, and ways to link them into histories.

use rungs_packet::dial::{Column, Episodes, LastRow};
use rungs_table::limits::MAX_SAMPLED_ROWS;

use super::selection::select_segments;
use crate::log::association::{CLASS_COUNT, SYMBOL_COUNT, encode_symbols, measure_association};
use crate::log::parsed::Log;
use crate::log::report::Role;
use crate::log::row_flags::{ENDS, STARTS};
use crate::log::thresholds::{MAX_SCREENED_COLUMNS, SAMPLE_SIZE};

/// A row of the sample.
pub(super) struct SampledRow {
    /// Its index in the source.
    pub source_row: usize,
    /// The index of its group: the rows of one id, until the step or time restarts.
    pub group: usize,
    /// Its index in the episodes, or `None` if it was excluded.
    episode_row: Option<u32>,
    can_precede: bool,
    can_follow: bool,
}

/// For each row of a sample, the index of the row that precedes it in its history, if any.
pub(super) type Links = Vec<Option<u32>>;

/// The rows of a log for which unused columns are sampled, in the order of the default reading.
pub(super) struct RowSample {
    pub rows: Vec<SampledRow>,
    /// The row count of each group, including the rows beyond the sample.
    pub group_sizes: Vec<usize>,
    /// The symbols of some observation columns.
    observations: Vec<Vec<u16>>,
    /// The symbols of the first action column, or zeros.
    action: Vec<u16>,
}

impl RowSample {
    /// Samples `log`, which must have no next observations.
    pub(super) fn new(log: &Log) -> Self {
        let episodes = &log.episodes;
        // Without ids, a start flag belongs to its own row, whichever row precedes it.
        let has_groups = !log.report.has_role(Role::Start) || log.report.has_role(Role::Episode);
        let has_placeholders = episodes.last_row == LastRow::Observation
            && !(episodes.action.is_empty() && episodes.reward.is_empty());
        let histories = log.histories.iter().map(|history| history.rows());
        let mut included_rows = histories
            .flat_map(|rows| rows.clone().map(move |row| (row, row + 1 == rows.end)))
            .zip(0..)
            .peekable();
        let (mut rows, mut group_sizes) = (Vec::new(), vec![0]);
        for (row, flags) in log.row_flags.iter().enumerate() {
            if has_groups && flags & STARTS != 0 {
                group_sizes.push(0);
            }
            let group = group_sizes.len() - 1;
            group_sizes[group] += 1;
            let included = included_rows.next_if(|((included_row, _), _)| *included_row == row);
            let source_row = log.source_map.get_original_row(row);
            if source_row < MAX_SAMPLED_ROWS {
                let has_step =
                    included.is_some_and(|((_, is_last), _)| !(is_last && has_placeholders));
                rows.push(SampledRow {
                    source_row,
                    group,
                    episode_row: included.map(|(_, episode_row)| episode_row),
                    can_precede: has_step && flags & ENDS == 0,
                    can_follow: included.is_some() && (has_groups || flags & STARTS == 0),
                });
            }
        }
        let encode = |column: &Column| {
            encode_symbols(
                &column.values,
                rows.iter().map(|row| row.episode_row.unwrap_or(0) as usize),
            )
        };
        let stride = episodes.observation.len().div_ceil(MAX_SCREENED_COLUMNS);
        let observations = episodes.observation.iter().step_by(stride).map(encode).collect();
        let action = episodes.action.first().map_or_else(|| vec![0; rows.len()], encode);
        Self { rows, group_sizes, observations, action }
    }

    /// Returns whether most rows of the sampled groups lie beyond the sample.
    pub(super) fn is_scattered(&self) -> bool {
        let groups = self.rows.chunk_by(|a, b| a.group == b.group);
        groups.map(|rows| self.group_sizes[rows[0].group]).sum::<usize>() > 2 * self.rows.len()
    }

    /// Returns whether the row at `index` may follow the row at `previous`.
    pub(super) fn can_link(&self, previous: usize, index: usize) -> bool {
        let (previous, row) = (&self.rows[previous], &self.rows[index]);
        previous.can_precede && row.can_follow && previous.group == row.group
    }

    /// Links each row to the one that `find_previous` returns for its index, where that is allowed.
    pub(super) fn link_rows(&self, mut find_previous: impl FnMut(usize) -> Option<usize>) -> Links {
        let link_row =
            |index| find_previous(index).filter(|&previous| self.can_link(previous, index));
        (0..self.rows.len())
            .map(link_row)
            .map(|link| link.map(|previous| previous as u32))
            .collect()
    }

    /// Returns how well a row's observation and action predict the observation of its successor,
    /// summed over columns. `pairs` holds the indices of both rows. If `with_row_above`, the
    /// observation in the row above the successor is a predictor too.
    pub(super) fn measure_continuity(
        &self,
        pairs: &(impl Iterator<Item = (usize, usize)> + Clone),
        with_row_above: bool,
    ) -> f64 {
        self.measure_prediction(pairs, [with_row_above, true, true])
    }

    /// Returns how much better a row's action and observation predict its successor in `pairs`
    /// than either alone.
    pub(super) fn measure_joint_effect(
        &self,
        pairs: &(impl Iterator<Item = (usize, usize)> + Clone),
    ) -> f64 {
        let measure = |with_action: bool, with_observation: bool| {
            self.measure_prediction(pairs, [false, with_action, with_observation])
        };
        measure(true, true) - measure(true, false).max(measure(false, true))
    }

    /// Returns how much a row's observation adds to its action in predicting its successor.
    pub(super) fn measure_observation_effect(
        &self,
        pairs: &(impl Iterator<Item = (usize, usize)> + Clone),
    ) -> f64 {
        self.measure_prediction(pairs, [false, true, true])
            - self.measure_prediction(pairs, [false, true, false])
    }

    /// Returns the number of sampled observation columns.
    pub(super) fn count_columns(&self) -> usize {
        self.observations.len()
    }

    fn measure_prediction(
        &self,
        pairs: &(impl Iterator<Item = (usize, usize)> + Clone),
        [with_row_above, with_action, with_observation]: [bool; 3],
    ) -> f64 {
        let Self { observations, action, .. } = self;
        let to_class = |symbol: u16| usize::from(symbol) % CLASS_COUNT;
        let context_count = CLASS_COUNT.pow(2 + u32::from(with_row_above));
        let measure_column = |symbols: &Vec<u16>| {
            let encode_pair = |(previous, index): (usize, usize)| {
                let above = if with_row_above { symbols[index.saturating_sub(1)] } else { 0 };
                let action = if with_action { action[previous] } else { 0 };
                let observation = if with_observation { symbols[previous] } else { 0 };
                let context = [above, action, observation]
                    .into_iter()
                    .fold(0, |context, symbol| context * CLASS_COUNT + to_class(symbol));
                (context, symbols[index])
            };
            measure_association(context_count, pairs.clone().map(encode_pair))
        };
        observations.iter().map(measure_column).sum()
    }

    /// Returns how well the key that `get_key` returns for a row's index predicts its observation.
    pub(super) fn measure_key_association(&self, get_key: impl Fn(usize) -> usize) -> f64 {
        let context_count = SYMBOL_COUNT * CLASS_COUNT;
        let measure_column = |symbols: &Vec<u16>| {
            let pairs = symbols.iter().enumerate();
            measure_association(
                context_count,
                pairs.map(|(index, &symbol)| (get_key(index) % context_count, symbol)),
            )
        };
        self.observations.iter().map(measure_column).sum()
    }

    /// Returns a function that builds the histories that `links` define, up to a number of rows.
    pub(super) fn prepare_episodes<'a>(
        &self,
        episodes: &'a Episodes,
        links: &Links,
    ) -> impl Fn(usize) -> Episodes + use<'a> {
        let mut successors = vec![None; links.len()];
        iter_pairs(links).for_each(|(previous, index)| successors[previous] = Some(index as u32));
        let first_rows: Vec<u32> = (0..links.len())
            .filter(|&index| links[index].is_none() && successors[index].is_some())
            .map(|index| index as u32)
            .collect();
        let episode_rows: Vec<u32> =
            self.rows.iter().map(|row| row.episode_row.unwrap_or(0)).collect();
        move |max_rows| {
            let segments = first_rows.iter().map(|&first| {
                std::iter::successors(Some(first), |&index| successors[index as usize])
                    .map(|index| episode_rows[index as usize] as usize)
            });
            select_segments(episodes, segments, max_rows)
        }
    }
}

/// Iterates over the linked rows, as the index of a row's predecessor and its own.
fn iter_pairs(links: &Links) -> impl Iterator<Item = (usize, usize)> + Clone {
    links.iter().enumerate().filter_map(|(index, previous)| Some(((*previous)? as usize, index)))
}

/// Iterates over the first [`SAMPLE_SIZE`] linked pairs of rows.
pub(super) fn sample_pairs(links: &Links) -> impl Iterator<Item = (usize, usize)> + Clone {
    iter_pairs(links).take(SAMPLE_SIZE)
}
