//! Boundaries for a z-score, whose numerator is a Gaussian random walk.
//!
//! Another test uses them through its p-value (Pocock, 1977). Its error rate at each look is then
//! exact, and that over all looks is approximate.

use super::function::{compute_recycled_fraction, compute_spent_fraction};
use crate::compute_normal_tail;

/// The fraction of the error rate that is spent at the ends of batches, where most looks occur.
const BATCH_END_FRACTION: f64 = 0.8;
/// Every count up to this one is a step of the recursion. Later steps grow by `STEP_DIVISOR`.
const MAX_UNIT_STEP_COUNT: u64 = 100;
const STEP_DIVISOR: u64 = 20;
/// The spacing of the integration grid, at most half the standard deviation of a step.
const GRID_SPACING: f64 = 0.05;
const Z_RANGE: [f64; 2] = [-6.0, 9.0];
/// The expected overshoot of a Gaussian random walk, in standard deviations (Siegmund, 1985).
const OVERSHOOT: f64 = 0.5826;
/// The precision of the normal mixture. Its boundary is tightest at about ten times this count.
const MIXTURE_PRECISION: f64 = 4.0;

/// Returns the z-score at `count` observations that a Gaussian random walk ever exceeds with
/// probability at most `alpha`: the one-sided normal mixture boundary (Robbins, 1970).
pub fn compute_unlimited_z_threshold(count: u64, alpha: f64) -> f64 {
    let (count, variance) = (count as f64, count as f64 + MIXTURE_PRECISION);
    let log_term = libm::log1p((variance / MIXTURE_PRECISION).sqrt() / (2.0 * alpha));
    (2.0 * variance * log_term / count).sqrt()
}

/// An error-spending boundary that allows a look at every count.
#[derive(Debug, Clone)]
pub struct NormalBoundary {
    /// Increasing counts, each with its threshold.
    thresholds: Vec<(u64, f64)>,
}

impl NormalBoundary {
    /// Computes the boundary for at most `horizon` observations and a one-sided `alpha`. It is
    /// lowest at the multiples of `batch`. `recycled_alpha` is the part of `alpha` that other
    /// hypotheses have freed, which is spent later.
    pub fn new(horizon: u64, batch: u64, alpha: f64, recycled_alpha: f64) -> Self {
        let compute_budget = |count| {
            (alpha - recycled_alpha) * compute_spent_fraction(count, horizon)
                + recycled_alpha * compute_recycled_fraction(count, horizon)
        };
        // The z-scores that have not crossed, each with its probability mass.
        let mut nodes = vec![(0.0, 1.0)];
        let (mut thresholds, mut count, mut spent) = (Vec::new(), 0, 0.0);
        while count < horizon {
            let step = if count < MAX_UNIT_STEP_COUNT { 1 } else { count / STEP_DIVISOR };
            let step = step.min(horizon - count);
            count += step;
            let is_batched = count <= MAX_UNIT_STEP_COUNT && count < horizon;
            let batch_end = if is_batched { count - count % batch.max(1) } else { count };
            let budget = BATCH_END_FRACTION * compute_budget(batch_end)
                + (1.0 - BATCH_END_FRACTION) * compute_budget(count);
            let deviation = (step as f64 / count as f64).sqrt();
            let shrinkage = (1.0 - deviation * deviation).sqrt();
            nodes.iter_mut().for_each(|node: &mut (f64, f64)| node.0 *= shrinkage);
            let threshold = solve_threshold(&nodes, deviation, budget - spent);
            nodes = propagate_nodes(&nodes, deviation, threshold);
            spent = budget;
            // This correction accounts for the looks within a step.
            let correction = OVERSHOOT * (deviation - 1.0 / (count as f64).sqrt());
            thresholds.push((count, threshold + correction));
        }
        Self { thresholds }
    }

    /// Returns the significant z-score at `count` observations; infinite beyond the horizon.
    pub fn get_z_threshold(&self, count: u64) -> f64 {
        match self.thresholds.binary_search_by_key(&count, |entry| entry.0) {
            Ok(index) => self.thresholds[index].1,
            Err(index) if index == 0 || index == self.thresholds.len() => f64::INFINITY,
            Err(index) => self.thresholds[index - 1].1.max(self.thresholds[index].1),
        }
    }
}

/// Returns the threshold that `nodes` cross with `probability`, after adding noise of `deviation`.
fn solve_threshold(nodes: &[(f64, f64)], deviation: f64, probability: f64) -> f64 {
    let [mut low, mut high] = [0.0, Z_RANGE[1]];
    while high - low > 1e-4 {
        let middle = f64::midpoint(low, high);
        let nearby = nodes.iter().take_while(|node| middle - node.0 < Z_RANGE[1] * deviation);
        let crossing: f64 =
            nearby.map(|(z, mass)| mass * compute_normal_tail((middle - z) / deviation)).sum();
        *(if crossing > probability { &mut low } else { &mut high }) = middle;
    }
    high
}

/// Returns the nodes of Simpson's rule below `threshold`, in decreasing order, for the distribution
/// of `nodes` plus noise of `deviation`.
fn propagate_nodes(nodes: &[(f64, f64)], deviation: f64, threshold: f64) -> Vec<(f64, f64)> {
    let scale = GRID_SPACING / (3.0 * deviation * std::f64::consts::TAU.sqrt());
    let build_node = |index: usize| {
        let z = threshold - index as f64 * GRID_SPACING;
        let start = nodes.partition_point(|node| node.0 > z + Z_RANGE[1] * deviation);
        let nearby = nodes[start..].iter().take_while(|node| z - node.0 < Z_RANGE[1] * deviation);
        let compute_term = |(source, mass): &(f64, f64)| {
            mass * libm::exp(-(z - source) * (z - source) / (2.0 * deviation * deviation))
        };
        let weight = if index == 0 { 1.0 } else { [2.0, 4.0][index % 2] };
        (z, weight * scale * nearby.map(compute_term).sum::<f64>())
    };
    (0..((threshold - Z_RANGE[0]) / GRID_SPACING) as usize).map(build_node).collect()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::Seed;

    /// Returns the fraction of `walk_count` Gaussian random walks that cross `thresholds`.
    fn simulate_crossings(thresholds: impl Iterator<Item = f64>, walk_count: u32) -> f64 {
        let limits: Vec<f64> =
            (1..).zip(thresholds).map(|(n, z)| z * f64::from(n).sqrt()).collect();
        let mut stream = Seed::new("random walks").to_stream();
        let mut draw_normal = || {
            let radius = (-2.0 * libm::log(1.0 - stream.random::<f64>())).sqrt();
            radius * libm::cos(std::f64::consts::TAU * stream.random::<f64>())
        };
        let is_crossing = |_: &u32| {
            let mut sum = 0.0;
            limits.iter().any(|limit| {
                sum += draw_normal();
                sum > *limit
            })
        };
        (0..walk_count).filter(is_crossing).count() as f64 / f64::from(walk_count)
    }

    #[test]
    fn two_looks_match_bivariate_normal_quantiles() {
        // The second solves scipy.stats.multivariate_normal(cov=[[1, r], [r, 1]]).cdf = 0.95.
        let boundary = NormalBoundary::new(2, 1, 0.05, 0.0);
        for (count, expected) in [(1, 1.8848), (2, 1.8663)] {
            assert!((boundary.get_z_threshold(count) - expected).abs() < 1e-3, "{boundary:?}");
        }
        assert_eq!(boundary.get_z_threshold(3), f64::INFINITY);
    }

    #[test]
    fn boundary_spends_whole_error_rate() {
        for (horizon, recycled_alpha, walk_count, tolerance) in
            [(30, 0.04, 100_000, 0.002), (400, 0.0, 20_000, 0.005)]
        {
            let boundary = NormalBoundary::new(horizon, 5, 0.05, recycled_alpha);
            let thresholds = (1..=horizon).map(|count| boundary.get_z_threshold(count));
            let error_rate = simulate_crossings(thresholds, walk_count);
            assert!((error_rate - 0.05).abs() < tolerance, "{horizon}: {error_rate}");
        }
    }

    #[test]
    fn unlimited_boundary_bounds_error_rate() {
        let thresholds = (1..=500).map(|count| compute_unlimited_z_threshold(count, 0.05));
        assert!((0.02..0.05).contains(&simulate_crossings(thresholds, 5000)));
    }
}
