//! The permutation test for two independent samples.

use rand::RngExt;

use super::discrete::{compute_fisher_p_value, compute_log_choose};
use super::monte_carlo::{MAX_REPORTED_BOUND, MonteCarloTest, expand_entries};
use crate::{FrequencyTable, compute_normal_tail};

/// The maximum number of splits that are all counted. 10 values against 10 have 184,756.
const MAX_ENUMERATED_SPLITS: f64 = 200_000.0;
/// The maximum number of values that are stored one by one.
const MAX_EXPANDED_COUNT: u64 = 10_000_000;

/// The sum and the sum of squares of a subset of the pooled values.
type Sums = [f64; 2];

fn add_value([sum, squares]: Sums, value: f64) -> Sums {
    [sum + value, squares + value * value]
}

/// Returns the p-value for `first` having a higher mean than `second`, under the null hypothesis
/// that both have the same distribution. A p-value below `min_alpha` may be overestimated, up to
/// `min_alpha`.
///
/// The statistic is Welch's t, so in large samples the test is also valid for equal means with
/// unequal variances (Janssen, 1997).
pub fn compute_permutation_p_value(
    first: &FrequencyTable,
    second: &FrequencyTable,
    min_alpha: f64,
) -> f64 {
    if first.count() > second.count() {
        let [first, second] = [first, second].map(|sample| sample.map_values(|value| -value));
        return compute_permutation_p_value(&second, &first, min_alpha);
    }
    let pooled = FrequencyTable::from_counts([first.entries(), second.entries()].concat());
    let (mode, mode_count) = match *pooled.entries() {
        _ if first.count() == 0 => return 1.0,
        [] | [_] => return 1.0,
        [_, (high, _)] => {
            let [first, second] =
                [first, second].map(|sample| (sample.count_value(high), sample.count()));
            return compute_fisher_p_value(first, second);
        }
        ref entries => entries.iter().copied().max_by_key(|entry| entry.1).unwrap_or_default(),
    };
    // With the most frequent value at 0, a sparse sample costs only its other values.
    let [first, pooled] = [first, &pooled].map(|sample| sample.map_values(|value| value - mode));
    let get_sums = |sample: &FrequencyTable| {
        let moments = sample.to_moments();
        [moments.sum, moments.squares]
    };
    let (size, total_size) = (first.count(), pooled.count());
    let statistic =
        WelchStatistic { sizes: [size as f64, second.count() as f64], totals: get_sums(&pooled) };
    let observed = statistic.compute_value(get_sums(&first));
    let threshold = observed - 1e-9 * (1.0 + observed.abs());
    let is_exceedance = |sums| statistic.compute_value(sums) >= threshold;

    let split_count = libm::round(libm::exp(compute_log_choose(total_size, size)));
    if split_count <= MAX_ENUMERATED_SPLITS {
        let values = expand_entries(pooled.entries());
        return count_subsets(&values, size as usize, [0.0; 2], &is_exceedance) as f64
            / split_count;
    }
    let (test, nonzero_count) = (MonteCarloTest::new(min_alpha), total_size - mode_count);
    let (bound, pooled_z_score) = bound_mean_p_value(&first, &pooled);
    let approximation = compute_normal_tail(observed.min(pooled_z_score));
    if !test.is_feasible(size.min(nonzero_count)) || nonzero_count > MAX_EXPANDED_COUNT {
        return approximation;
    }
    if bound.max(approximation) <= min_alpha.min(MAX_REPORTED_BOUND) {
        return bound.max(approximation);
    }
    let nonzero: Vec<_> = pooled.entries().iter().copied().filter(|entry| entry.0 != 0.0).collect();
    let mut values = expand_entries(&nonzero);
    test.estimate_p_value(|stream| {
        let mut sums = [0.0; 2];
        if nonzero_count <= size {
            let mut free_slots = size;
            for (index, &value) in (0..).zip(&values) {
                if stream.random_range(0..total_size - index) < free_slots {
                    (sums, free_slots) = (add_value(sums, value), free_slots - 1);
                }
            }
        } else {
            // A partial shuffle, in which the indices past `values` represent the zeros.
            let mut selected_count = 0;
            for index in 0..size {
                let choice = selected_count + stream.random_range(0..total_size - index) as usize;
                if choice < values.len() {
                    values.swap(selected_count, choice);
                    sums = add_value(sums, values[selected_count]);
                    selected_count += 1;
                }
            }
        }
        is_exceedance(sums)
    })
}

/// Welch's t statistic of a split of the pooled values.
struct WelchStatistic {
    sizes: [f64; 2],
    totals: Sums,
}

impl WelchStatistic {
    /// Returns the statistic for a first sample with `sums`.
    fn compute_value(&self, sums: Sums) -> f64 {
        let ([n, m], [total, total_squares]) = (self.sizes, self.totals);
        let compute_mean_variance = |[sum, squares]: Sums, size: f64| {
            (squares - sum * sum / size).max(0.0) / (size * (size - 1.0).max(1.0))
        };
        let variance = compute_mean_variance(sums, n)
            + compute_mean_variance([total - sums[0], total_squares - sums[1]], m);
        (sums[0] / n - (total - sums[0]) / m) / variance.max(f64::MIN_POSITIVE).sqrt()
    }
}

/// Counts the subsets of `size` of `values` whose sums, added to `sums`, satisfy `predicate`.
fn count_subsets(
    values: &[f64],
    size: usize,
    sums: Sums,
    predicate: &impl Fn(Sums) -> bool,
) -> u64 {
    if size == 0 {
        return u64::from(predicate(sums));
    }
    let count_from = |index: usize| {
        count_subsets(&values[index + 1..], size - 1, add_value(sums, values[index]), predicate)
    };
    (0..=values.len() - size).map(count_from).sum()
}

/// Returns an upper bound on the permutation p-value of the mean of `first`, and its z-score.
///
/// The bound is Chernoff's for selecting each of `pooled` independently, divided by the probability
/// that the selection has the size of `first`.
fn bound_mean_p_value(first: &FrequencyTable, pooled: &FrequencyTable) -> (f64, f64) {
    let (size, total_size) = (first.count() as f64, pooled.count() as f64);
    let (fraction, excess) = (size / total_size, size * (first.mean() - pooled.mean()));
    let variance = size * (1.0 - fraction) * pooled.compute_variance();
    let tilt = excess.max(0.0) / variance;
    let compute_cumulant = |&(value, count): &(f64, u64)| {
        count as f64 * libm::log1p(fraction * libm::expm1(tilt * (value - pooled.mean())))
    };
    let log_size_probability = compute_log_choose(pooled.count(), first.count())
        + size * libm::log(fraction)
        + (total_size - size) * libm::log1p(-fraction);
    let cumulant: f64 = pooled.entries().iter().map(compute_cumulant).sum();
    (libm::exp(cumulant - tilt * excess - log_size_probability), excess / variance.sqrt())
}
