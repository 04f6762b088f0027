//! Sequential Monte Carlo p-values.

use crate::{Seed, Stream};

/// The minimum number of random permutations behind a significant result.
const MIN_DRAWS: f64 = 40_000.0;
/// The maximum number of random permutations, which bounds the smallest p-value.
const MAX_DRAWS: f64 = 20_000_000.0;
/// The minimum number of exceedances at which sampling stops.
const MIN_EXCEEDANCES: f64 = 20.0;
/// The maximum number of values to permute, summed over all draws of one test.
const MAX_WORK: f64 = 2e8;
/// Samples with fewer values are always permuted, since a normal approximation would be poor.
const MIN_APPROXIMATED_SIZE: u64 = 100;

/// An upper bound on the p-value may replace it if the bound is at most this and `min_alpha`.
pub(super) const MAX_REPORTED_BOUND: f64 = 1e-4;

/// Besag and Clifford's test: draws until enough statistics exceed the observed one.
pub(super) struct MonteCarloTest {
    max_draws: u64,
    max_exceedances: u64,
}

impl MonteCarloTest {
    /// Creates a test that resolves p-values down to `min_alpha`.
    pub(super) fn new(min_alpha: f64) -> Self {
        let max_draws = (MIN_EXCEEDANCES / min_alpha).clamp(MIN_DRAWS, MAX_DRAWS);
        let max_exceedances = (max_draws * min_alpha).max(MIN_EXCEEDANCES).ceil();
        Self { max_draws: max_draws as u64, max_exceedances: max_exceedances as u64 }
    }

    /// Whether permuting `value_count` values in each draw stays within the work limit.
    pub(super) fn is_feasible(&self, value_count: u64) -> bool {
        value_count < MIN_APPROXIMATED_SIZE
            || value_count as f64 * self.max_draws as f64 <= MAX_WORK
    }

    /// Returns the p-value. `is_exceedance` draws one permutation and compares its statistic.
    pub(super) fn estimate_p_value(
        &self,
        mut is_exceedance: impl FnMut(&mut Stream) -> bool,
    ) -> f64 {
        let (mut stream, mut exceedances) = (Seed::new("permutation test").to_stream(), 0);
        for draw_count in 1..=self.max_draws {
            exceedances += u64::from(is_exceedance(&mut stream));
            if exceedances == self.max_exceedances {
                return exceedances as f64 / draw_count as f64;
            }
        }
        (exceedances + 1) as f64 / (self.max_draws + 1) as f64
    }
}

/// Returns the values of `entries`, each repeated by its count.
pub(super) fn expand_entries(entries: &[(f64, u64)]) -> Vec<f64> {
    entries.iter().flat_map(|&(value, count)| std::iter::repeat_n(value, count as usize)).collect()
}
