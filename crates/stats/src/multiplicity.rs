//! Family-wise error control for all pairwise comparisons of several means.

use std::collections::BTreeSet;

/// Above this many means Shaffer's divisors are nearly Holm's, and slow to enumerate.
const MAX_SHAFFER_MEANS: usize = 40;

/// Applies Shaffer's step-down procedure (1986) to the pairs of `mean_count` means.
///
/// `reject_pairs(alpha)` must reject each remaining pair that is significant at `alpha`, and return
/// the number of pairs that then remain. Returns the last `alpha` that it was called with.
///
/// The procedure is Holm's, except that it divides `family_alpha` by the largest number of pairs
/// that can still be equal. For example, one difference among 4 means implies at least 3.
pub fn run_step_down(
    mean_count: usize,
    family_alpha: f64,
    mut reject_pairs: impl FnMut(f64) -> usize,
) -> f64 {
    let possible_counts = (mean_count <= MAX_SHAFFER_MEANS).then(|| list_null_counts(mean_count));
    let mut divisor = count_pairs(mean_count).max(1);
    loop {
        let alpha = family_alpha / divisor as f64;
        let remaining = reject_pairs(alpha);
        let next_divisor = (possible_counts.as_ref())
            .map_or(remaining, |counts| counts.range(..=remaining).last().copied().unwrap_or(0));
        if next_divisor == 0 || next_divisor >= divisor {
            return alpha;
        }
        divisor = next_divisor;
    }
}

/// Returns the number of unordered pairs of `count` items.
pub fn count_pairs(count: usize) -> usize {
    count * count.saturating_sub(1) / 2
}

/// Returns every possible number of equal pairs among `mean_count` means.
fn list_null_counts(mean_count: usize) -> BTreeSet<usize> {
    let mut counts: Vec<BTreeSet<usize>> = vec![BTreeSet::from([0])];
    for size in 1..=mean_count {
        let extend_partitions =
            |group: usize| counts[size - group].iter().map(move |count| count + count_pairs(group));
        let next_counts = (1..=size).flat_map(extend_partitions).collect();
        counts.push(next_counts);
    }
    counts.swap_remove(mean_count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn null_counts_match_shaffer_table() {
        assert_eq!(Vec::from_iter(list_null_counts(4)), [0, 1, 2, 3, 6]);
        assert_eq!(Vec::from_iter(list_null_counts(5)), [0, 1, 2, 3, 4, 6, 10]);
    }

    #[test]
    fn step_down_stops_at_first_unrejected_pair() {
        let count_remaining = |p_values: [f64; 6]| {
            let count = |alpha| p_values.iter().filter(|&&p_value| p_value > alpha).count();
            count(run_step_down(4, 0.05, count))
        };
        // Holm's procedure would stop at 0.015, which exceeds 0.05 / 5.
        assert_eq!(count_remaining([0.008, 0.015, 0.016, 0.016, 0.024, 0.06]), 1);
        assert_eq!(count_remaining([0.009; 6]), 6);
    }
}
