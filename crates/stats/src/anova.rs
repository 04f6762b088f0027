//! Analysis of variance: whether values depend on a grouping.

use std::collections::BTreeMap;

use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use crate::Moments;

/// An F test of the null hypothesis that all groups within a block have the same mean.
///
/// ```
/// let mut anova = rungs_stats::Anova::default();
/// for (group, value) in [(0, 1.0), (0, 2.0), (1, 8.0), (1, 9.0)] {
///     anova.add_value(0, group, value, 1);
/// }
/// assert!(anova.compute_p_value() < 0.05);
/// ```
#[derive(Debug, Clone, Default)]
pub struct Anova {
    groups: BTreeMap<(u32, u32), Moments>,
    /// The first value, which is subtracted from all to avoid cancellation in the sums of squares.
    offset: Option<f64>,
    removed_freedom: u64,
}

impl Anova {
    /// Adds `count` observations of `value` to `group` of `block`.
    pub fn add_value(&mut self, block: u32, group: u32, value: f64, count: u64) {
        if count > 0 {
            let value = value - *self.offset.get_or_insert(value);
            let sum = value * count as f64;
            let sample = Moments { count, sum, squares: sum * value };
            self.groups.entry((block, group)).or_default().merge_sample(sample);
        }
    }

    /// Adds all values of `sample` to `group` of `block`.
    pub fn merge_sample(&mut self, block: u32, group: u32, sample: Moments) {
        if sample.count > 0 {
            let offset = *self.offset.get_or_insert(sample.mean());
            let sum = sample.sum - offset * sample.count as f64;
            let squares = sample.squares - offset * (sample.sum + sum);
            let shifted = Moments { count: sample.count, sum, squares };
            self.groups.entry((block, group)).or_default().merge_sample(shifted);
        }
    }

    /// Records that the values are the residuals of `count` further fitted parameters.
    pub fn remove_degrees_of_freedom(&mut self, count: u64) {
        self.removed_freedom += count;
    }

    /// Returns the p-value, which is 1 if the values are constant or no group has two of them.
    pub fn compute_p_value(&self) -> f64 {
        let sum_squared_deviations =
            |sample: &Moments| (sample.squares - sample.sum * sample.mean()).max(0.0);
        let mut blocks: BTreeMap<u32, Moments> = BTreeMap::new();
        for (&(block, _), &sample) in &self.groups {
            blocks.entry(block).or_default().merge_sample(sample);
        }
        let within: f64 = self.groups.values().map(sum_squared_deviations).sum();
        let total: f64 = blocks.values().map(sum_squared_deviations).sum();
        let count: u64 = blocks.values().map(|block| block.count).sum();
        let between_freedom = (self.groups.len() - blocks.len()) as f64;
        let within_freedom =
            count.saturating_sub(self.groups.len() as u64 + self.removed_freedom) as f64;
        let rounding_error = 1e-9 * blocks.values().map(|block| block.squares).sum::<f64>();
        match FisherSnedecor::new(between_freedom, within_freedom) {
            Ok(distribution) if total - within > rounding_error => distribution
                .sf((total - within)
                    / between_freedom
                    / (within.max(rounding_error) / within_freedom)),
            _ => 1.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compute_p_value(blocks: &[&[&[f64]]]) -> f64 {
        let mut anova = Anova::default();
        for (block, groups) in (0..).zip(blocks) {
            for (group, values) in (0..).zip(*groups) {
                values.iter().for_each(|&value| anova.add_value(block, group, value, 1));
            }
        }
        anova.compute_p_value()
    }

    #[test]
    fn p_value_matches_scipy() {
        // scipy.stats.f_oneway([1, 2, 4], [3, 5, 6, 8], [7, 9])
        let p_value = compute_p_value(&[&[&[1.0, 2.0, 4.0], &[3.0, 5.0, 6.0, 8.0], &[7.0, 9.0]]]);
        assert!((p_value - 0.035_216).abs() < 1e-6, "{p_value}");
    }

    #[test]
    fn differences_between_blocks_are_not_group_effects() {
        let blocks: [&[&[f64]]; 2] = [&[&[0.0, 1.0], &[1.0, 0.0]], &[&[9.0, 8.0], &[8.0, 9.0]]];
        assert_eq!(compute_p_value(&blocks), 1.0);
        assert_eq!(compute_p_value(&[&[&[1.0], &[2.0]]]), 1.0);
    }
}
