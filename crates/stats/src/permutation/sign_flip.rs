//! The sign-flip test for paired differences.

use rand::RngExt;

use super::discrete::compute_binomial_tail;
use super::monte_carlo::{MAX_REPORTED_BOUND, MonteCarloTest, expand_entries};
use crate::{FrequencyTable, compute_normal_tail};

/// The maximum number of nonzero differences whose sign patterns are all counted.
const MAX_ENUMERATED_COUNT: u64 = 30;

/// Returns the p-value for a positive mean of `differences`, under the null hypothesis that each is
/// symmetric about 0. A p-value below `min_alpha` may be overestimated, up to `min_alpha`.
///
/// ```
/// let differences = [1.5, 0.2, 3.0, 0.0, 0.7].into_iter().collect();
/// assert_eq!(rungs_stats::permutation::compute_sign_flip_p_value(&differences, 0.05), 1.0 / 16.0);
/// ```
pub fn compute_sign_flip_p_value(differences: &FrequencyTable, min_alpha: f64) -> f64 {
    let entries: Vec<_> =
        differences.entries().iter().copied().filter(|entry| entry.0 != 0.0).collect();
    let count = entries.iter().map(|entry| entry.1).sum();
    let max_magnitude = entries.iter().fold(0.0, |max, entry| entry.0.abs().max(max));
    if entries.iter().all(|entry| entry.0.abs() == max_magnitude) {
        let wins = entries.iter().filter(|entry| entry.0 > 0.0).map(|entry| entry.1).sum();
        return compute_binomial_tail(wins, count);
    }
    // Flipping a subset gives at least the observed sum if the subset's own sum is at most 0.
    let tolerance = 1e-12 * max_magnitude * count as f64;
    if count <= MAX_ENUMERATED_COUNT {
        let values = expand_entries(&entries);
        let (left, right) = values.split_at(values.len() / 2);
        let mut right_sums = list_subset_sums(right);
        right_sums.sort_unstable_by(f64::total_cmp);
        let count_matches = |left| right_sums.partition_point(|right| left + right <= tolerance);
        let match_count: usize = list_subset_sums(left).into_iter().map(count_matches).sum();
        return match_count as f64 / (1u64 << count) as f64;
    }
    let moments = differences.to_moments();
    let z_score = moments.sum / moments.squares.sqrt();
    let hoeffding_bound = libm::exp(-z_score * z_score.max(0.0) / 2.0);
    let test = MonteCarloTest::new(min_alpha);
    if !test.is_feasible(count) {
        return compute_normal_tail(z_score);
    }
    if hoeffding_bound <= min_alpha.min(MAX_REPORTED_BOUND) {
        return hoeffding_bound;
    }
    // One random byte selects a subset of 8 values.
    let tables: Vec<Vec<f64>> = expand_entries(&entries).chunks(8).map(list_subset_sums).collect();
    test.estimate_p_value(|stream| {
        let mut sum = 0.0;
        for tables in tables.chunks(8) {
            for (table, byte) in tables.iter().zip(stream.random::<u64>().to_le_bytes()) {
                sum += table[usize::from(byte) & (table.len() - 1)];
            }
        }
        sum <= tolerance
    })
}

fn list_subset_sums(values: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0];
    for value in values {
        let length = sums.len();
        sums.extend_from_within(..);
        sums[length..].iter_mut().for_each(|sum| *sum += value);
    }
    sums
}
