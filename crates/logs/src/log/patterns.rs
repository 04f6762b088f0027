//! Patterns in the values of one column, by which a proposed role is validated.

use rustc_hash::FxHashSet;

use super::thresholds::{
    MAX_DENSE_STREAM_COUNT, MAX_STREAM_COUNT, MIN_OCCURRENCES, MIN_PATTERN_FRACTION,
    MIN_PATTERN_ROWS, STREAM_COUNT_FACTORS,
};

/// Returns whether there are `cases`, and at least [`MIN_PATTERN_FRACTION`] of them are true.
pub(super) fn is_mostly_true(cases: impl Iterator<Item = bool>) -> bool {
    let (true_count, count) = cases.fold((0usize, 0usize), |(true_count, count), case| {
        (true_count + usize::from(case), count + 1)
    });
    count > 0 && true_count as f64 >= MIN_PATTERN_FRACTION * count as f64
}

/// Returns the period of `codes` if they cycle through distinct values in a fixed order.
pub(super) fn detect_period(codes: &[u32]) -> Option<usize> {
    let mut visited = FxHashSet::default();
    let period = codes.iter().position(|code| !visited.insert(code))?;
    (period > 1
        && codes.len() >= MIN_PATTERN_ROWS * period
        && is_mostly_true(codes.iter().zip(&codes[period..]).map(|(a, b)| a == b)))
    .then_some(period)
}

/// Returns whether each value in `codes` occupies exactly one contiguous block of rows.
pub(super) fn has_unique_blocks(codes: &[u32]) -> bool {
    let (mut blocks, mut visited) = (codes.chunk_by(u32::eq), FxHashSet::default());
    blocks.all(|block| visited.insert(block[0]))
        && (MIN_OCCURRENCES..=codes.len() / MIN_OCCURRENCES).contains(&visited.len())
}

/// Returns whether the sorted `codes` count up by one, and restart several times.
pub(super) fn is_counter(codes: &[u32]) -> bool {
    let iter_pairs = || codes.array_windows().map(|&[previous, code]| (previous, code));
    let iter_restarts = || iter_pairs().filter(|(previous, code)| code <= previous);
    (MIN_OCCURRENCES..=codes.len() / MIN_OCCURRENCES).contains(&iter_restarts().count())
        && is_mostly_true(iter_restarts().map(|(_, code)| code == codes[0]))
        && is_mostly_true(iter_pairs().map(|(previous, code)| code <= previous + 1))
}

/// Returns the rare value of `codes`, if they have two values and it is never in consecutive rows.
pub(super) fn find_isolated_flag(codes: &[u32]) -> Option<u32> {
    let values = [*codes.first()?, *codes.iter().find(|&code| *code != codes[0])?];
    let is_flag = |value: &u32| {
        let row_count = codes.iter().filter(|&code| code == value).count();
        row_count >= MIN_OCCURRENCES
            && MIN_OCCURRENCES * row_count <= codes.len()
            && !codes.array_windows().any(|pair| *pair == [*value; 2])
    };
    codes.iter().all(|code| values.contains(code)).then(|| values.into_iter().find(is_flag))?
}

/// Iterates over the numbers of interleaved environments to try in a log of `row_count` rows.
pub(super) fn iter_stream_counts(row_count: usize) -> impl Iterator<Item = usize> {
    (2..=MAX_STREAM_COUNT.min(row_count / MIN_PATTERN_ROWS)).filter(|count| {
        *count <= MAX_DENSE_STREAM_COUNT
            || STREAM_COUNT_FACTORS.iter().any(|&factor| count.is_multiple_of(factor))
    })
}
