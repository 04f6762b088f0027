//! Nearly independent row ranges, for batch-means variance estimates.
//!
//! Steps within an episode are dependent, so a batch consists of complete episodes where possible.
//! Only an episode that spans a large fraction of the log is split.

use std::ops::Range;

/// The target number of batches. The actual number exceeds it by at most 1.
const TARGET_BATCH_COUNT: usize = 96;
/// An episode is split if it has more than `1 / MIN_BATCH_COUNT` of the rows.
const MIN_BATCH_COUNT: usize = 24;
/// Episodes up to this length are never split: shorter segments would be too correlated.
const MIN_SPLIT_LENGTH: usize = 40;

/// Partitions `0..rows` into batches. `episodes` must be contiguous and cover that range.
pub(crate) fn partition_rows(
    episodes: impl Iterator<Item = Range<usize>>,
    rows: usize,
) -> Vec<Range<usize>> {
    let (target_length, max_length) =
        (rows.div_ceil(TARGET_BATCH_COUNT), rows.div_ceil(MIN_BATCH_COUNT).max(MIN_SPLIT_LENGTH));
    let (mut batches, mut start) = (Vec::new(), 0);
    for episode in episodes {
        let segment_count = episode.len().div_ceil(max_length);
        for segment in 1..=segment_count {
            let end = episode.start + episode.len() * segment / segment_count;
            if end - start >= target_length || end == rows {
                batches.push(start..end);
                start = end;
            }
        }
    }
    batches
}

/// Estimates the variance of a total from `(sum, size)` per batch; infinite below two batches.
pub(crate) fn estimate_total_variance(batches: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
    let batches = batches.filter(|&(_, size)| size > 0.0);
    let (total, size) =
        batches.clone().fold((0.0, 0.0), |sums, batch| (sums.0 + batch.0, sums.1 + batch.1));
    if batches.clone().count() < 2 {
        return f64::INFINITY;
    }
    let compute_squared_residual = |(sum, batch_size): (f64, f64)| {
        let residual = sum - total * batch_size / size;
        residual * residual / (1.0 - batch_size / size)
    };
    batches.map(compute_squared_residual).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_only_long_episodes() {
        let partition_equal_episodes = |count: usize, len| {
            partition_rows((0..count).map(move |i| i * len..(i + 1) * len), count * len)
        };
        assert!(partition_equal_episodes(12, 26).iter().all(|batch| batch.len() == 26));
        assert!(partition_equal_episodes(1000, 26).iter().all(|batch| batch.start % 26 == 0));
        assert_eq!(partition_equal_episodes(1, 24_000).len(), MIN_BATCH_COUNT);
        assert!(
            (1..400)
                .all(|count| partition_equal_episodes(count, 2).len() <= TARGET_BATCH_COUNT + 1)
        );
    }

    #[test]
    fn equal_batches_match_sample_variance() {
        // Three values of variance 1 have a total of variance 3.
        let batches = [1.0, 2.0, 3.0].into_iter().map(|sum| (sum, 5.0));
        assert!((estimate_total_variance(batches) - 3.0).abs() < 1e-12);
    }
}
