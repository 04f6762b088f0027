//! Screens for independent streams whose rows are interleaved.

use super::row_sample::{Links, RowSample, sample_pairs};
use crate::log::association::{SYMBOL_COUNT, is_stronger};
use crate::log::patterns::{is_mostly_true, iter_stream_counts};
use crate::log::thresholds::{
    MAX_CROSS_STREAM_FRACTION, MIN_OCCURRENCES, MIN_PATTERN_FRACTION, STREAM_SEARCH_PAIRS,
};

/// Links each row of `sample` to the last earlier row with the same value in `codes`.
pub(super) fn link_equal_codes(sample: &RowSample, codes: &[u32]) -> Links {
    let mut last_rows = vec![None; codes.iter().max().map_or(0, |&code| code as usize + 1)];
    sample.link_rows(|index| last_rows[codes[index] as usize].replace(index))
}

/// Returns whether `links` join rows of independent streams. `default_continuity` is that of the
/// default reading, and each of `keys` maps a row's index to a key, such as its stream.
///
/// A row must be predicted better by its stream's previous row than by the row above or by a key
/// alone, and the row above must add little. That excludes a key that is part of the state, and a
/// lag that is only one of several causes.
pub(super) fn are_independent_streams(
    sample: &RowSample,
    links: &Links,
    default_continuity: f64,
    keys: &[&dyn Fn(usize) -> usize],
) -> bool {
    let pairs = sample_pairs(links);
    let (continuity, pair_count) =
        (sample.measure_continuity(&pairs, false), pairs.clone().count());
    is_stronger(continuity, default_continuity, pair_count)
        && sample.measure_continuity(&pairs, true) - continuity
            <= MAX_CROSS_STREAM_FRACTION * (continuity - default_continuity)
        && keys.iter().all(|get_key| {
            is_stronger(continuity, sample.measure_key_association(get_key), pair_count)
        })
}

/// Returns the number of streams that take turns in the source rows of `sample`, with their links.
/// If `has_episode_ids`, each group has the rows of only one episode per stream.
pub(super) fn find_stream_count(
    sample: &RowSample,
    default_continuity: f64,
    has_episode_ids: bool,
) -> Option<(usize, Links)> {
    let row_count = sample.rows.len();
    let mean_group_size =
        row_count / sample.rows.chunk_by(|a, b| a.group == b.group).count().max(1);
    let get_source_row = |index: usize| sample.rows[index].source_row;
    let mut indices = vec![None; (0..row_count).map(get_source_row).max()? + 1];
    (0..row_count).for_each(|index| indices[get_source_row(index)] = Some(index));
    let score_count = |count: usize| {
        let pairs = indices.iter().zip(indices.iter().skip(count)).take(STREAM_SEARCH_PAIRS);
        let pairs = pairs.filter_map(|(previous, index)| previous.zip(*index));
        let pairs = pairs.filter(|&(previous, index)| sample.can_link(previous, index));
        (count, sample.measure_continuity(&pairs, false))
    };
    let max_rows = mean_group_size * if has_episode_ids { MIN_OCCURRENCES } else { 1 };
    let scores: Vec<_> = iter_stream_counts(max_rows).map(score_count).collect();
    let best_score = scores.iter().map(|&(_, score)| score).fold(0.0, f64::max);
    // In a slow process, multiples of the true count score nearly as well.
    let &(count, _) =
        scores.iter().find(|(_, score)| *score >= MIN_PATTERN_FRACTION * best_score)?;
    let links = sample.link_rows(|index| indices[get_source_row(index).checked_sub(count)?]);
    // A schedule within episodes, such as a cue and then a junction, also links distant rows.
    let mut step_indices = vec![0; row_count];
    for index in (1..row_count).filter(|&index| sample.can_link(index - 1, index)) {
        step_indices[index] = step_indices[index - 1] + 1;
    }
    // The phase in two rounds also reveals a periodic sequence that alternates within each stream.
    let keys: [&dyn Fn(usize) -> usize; 2] =
        [&|index| get_source_row(index) % (2 * count), &|index| step_indices[index] % SYMBOL_COUNT];
    are_independent_streams(sample, &links, default_continuity, &keys).then_some((count, links))
}

/// Returns whether the contiguous episodes of `sample` are more likely to be `count` environments,
/// which `links` separate, than one chain whose value depends on that at lag `count`.
pub(super) fn has_shared_ids(sample: &RowSample, count: usize, links: &Links) -> bool {
    let sizes = || sample.group_sizes.iter().filter(|&&size| size > 0);
    let has_whole_turns = is_mostly_true(sizes().map(|size| size.is_multiple_of(count)));
    let pairs = sample_pairs(links);
    let is_significant = |effect: f64| is_stronger(effect, 0.0, pairs.clone().count());
    // Equal lengths are multiples of a lag by coincidence. One column may be a lagged chain, and any
    // number of them a delayed action.
    let is_unlike_lag = sizes().min() != sizes().max()
        || sample.count_columns() > 1 && is_significant(sample.measure_observation_effect(&pairs));
    (has_whole_turns && is_unlike_lag) || is_significant(sample.measure_joint_effect(&pairs))
}
