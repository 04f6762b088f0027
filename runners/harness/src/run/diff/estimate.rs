//! The interval for the difference of a mean between two runs.
//!
//! A run stores sums per block of cases, not per case. Two runs with the same seed and size have
//! the same blocks, so the blocks are paired, and are the independent units of a t interval.

use rungs_stats::{Interval, Level, Moments};

use crate::{Scale, measures::get_support};

/// With fewer blocks, the t quantile costs more precision than pairing gains.
const MIN_PAIRED_BLOCKS: u64 = 8;

/// Estimates the mean in run B minus the mean in run A.
pub(super) struct DifferenceEstimator {
    scale: Scale,
    totals: [Moments; 2],
    /// For each run, the number of blocks added that have an eligible case.
    block_counts: [u64; 2],
    /// The sum of the squared contributions of the blocks to the estimate's error.
    squared_residuals: f64,
    is_identical: bool,
}

impl DifferenceEstimator {
    /// Creates an estimator from the `totals` of A and B, which must not be empty.
    pub(super) fn new(scale: Scale, totals: [Moments; 2]) -> Self {
        let is_identical = totals[0] == totals[1];
        Self { scale, totals, block_counts: [0; 2], squared_residuals: 0.0, is_identical }
    }

    /// Adds the sums of one block in A and in B.
    pub(super) fn add_block(&mut self, sums: [Moments; 2]) {
        // A mean over eligible cases is a ratio of sums; this is its linearization.
        let [a, b] = [0, 1].map(|side| {
            let (total, block) = (self.totals[side], sums[side]);
            self.block_counts[side] += u64::from(block.count > 0);
            (block.sum - total.mean() * block.count as f64) / total.count as f64
        });
        self.squared_residuals += (b - a) * (b - a);
        self.is_identical &= sums[0] == sums[1];
    }

    /// Returns whether the runs have equal sums, in total and in every block added.
    pub(super) fn is_identical(&self) -> bool {
        self.is_identical
    }

    pub(super) fn is_paired(&self) -> bool {
        self.block_counts.iter().all(|&count| count >= MIN_PAIRED_BLOCKS)
    }

    pub(super) fn compute_interval(&self, level: Level) -> Interval {
        let estimate = self.totals[1].mean() - self.totals[0].mean();
        let interval = if self.is_paired() {
            let block_count = self.block_counts[0].min(self.block_counts[1]);
            let mut variance =
                self.squared_residuals * block_count as f64 / (block_count - 1) as f64;
            if self.scale == Scale::Rate {
                // Two discordant pseudo-cases, as in Bonett and Price's interval, keep the width
                // positive when no block differs.
                variance += 2.0 / (self.totals[0].count as f64 * self.totals[1].count as f64);
            }
            let radius = level.compute_t_critical_value(block_count - 1) * variance.sqrt();
            Interval::from_radius(estimate, radius)
        } else {
            // Newcombe's combination of two intervals, which is conservative for shared cases.
            let support = get_support(self.scale, false);
            let [a, b] = self.totals.map(|total| support.compute_interval(total, level));
            let combine = |x: f64, y: f64| (x * x + y * y).sqrt();
            Interval {
                estimate,
                low: estimate - combine(b.estimate - b.low, a.high - a.estimate),
                high: estimate + combine(b.high - b.estimate, a.estimate - a.low),
            }
        };
        let (min, max) = get_support(self.scale, true).range();
        interval.clamp_to_range(min, max)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rungs_stats::{Seed, Stream};

    use super::*;

    fn build_estimator(
        scale: Scale,
        blocks: &[[Moments; 2]],
        is_paired: bool,
    ) -> DifferenceEstimator {
        let mut totals = [Moments::default(); 2];
        for block in blocks {
            (0..2).for_each(|side| totals[side].merge_sample(block[side]));
        }
        let mut estimator = DifferenceEstimator::new(scale, totals);
        blocks.iter().filter(|_| is_paired).for_each(|&block| estimator.add_block(block));
        estimator
    }

    #[test]
    fn matches_paired_t_interval_on_student_sleep_data() {
        let a = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0];
        let b = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4];
        let to_moments = |sum: f64| Moments { count: 1, sum, squares: sum * sum };
        let blocks: Vec<_> = a.into_iter().zip(b).map(|(a, b)| [a, b].map(to_moments)).collect();
        let interval =
            build_estimator(Scale::Signed, &blocks, true).compute_interval(Level::default());
        // From `scipy.stats.ttest_rel(b, a).confidence_interval()`.
        assert!(
            (interval.low - 0.700_114).abs() < 1e-6 && (interval.high - 2.459_886).abs() < 1e-6
        );
    }

    #[test]
    fn simulated_coverage_is_nominal() {
        type SampleCase = fn(&mut Stream) -> [Option<f64>; 2];
        let sample_rate: SampleCase = |stream| {
            let uniform: f64 = stream.random();
            [0.9, 0.95].map(|rate| Some(f64::from(uniform < rate)))
        };
        // Eligibility differs between the runs and depends on the value: the means are 0.35 and 0.45.
        let sample_conditional: SampleCase = |stream| {
            let uniform: f64 = stream.random();
            [0.7, 0.9].map(|limit| (uniform < limit).then_some(uniform))
        };
        let mut stream = Seed::new("diff coverage").to_stream();
        for (scale, sample_case, truth) in
            [(Scale::Rate, sample_rate, 0.05), (Scale::Amount, sample_conditional, 0.1)]
        {
            for is_paired in [true, false] {
                let is_covered = |_: &u32| {
                    let mut blocks = [[Moments::default(); 2]; 12];
                    for case in 0..48 {
                        let values = sample_case(&mut stream);
                        for (sums, value) in blocks[case / 4].iter_mut().zip(values) {
                            value.into_iter().for_each(|value| sums.add_value(value));
                        }
                    }
                    let estimator = build_estimator(scale, &blocks, is_paired);
                    estimator.compute_interval(Level::default()).contains(truth)
                };
                let covered_count = (0..2000).filter(is_covered).count();
                // 95% less three standard errors.
                assert!(covered_count >= 1870, "{scale:?} {is_paired}: {covered_count}");
            }
        }
    }
}
