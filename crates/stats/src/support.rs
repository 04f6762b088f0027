//! The support of a sample, which determines the confidence interval method for its mean.

use crate::{Interval, Level, Moments, estimate_paired_difference, wilson};

/// The values that one observation can take.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Support {
    /// 0 or 1.
    Binary,
    /// -1, 0 or 1: the difference of two binary values.
    BinaryDifference,
    /// Any finite number from the first bound to the second. A bound may be infinite.
    Between(f64, f64),
}

impl Support {
    /// Returns the minimum and maximum value.
    pub fn range(self) -> (f64, f64) {
        match self {
            Self::Binary => (0.0, 1.0),
            Self::BinaryDifference => (-1.0, 1.0),
            Self::Between(min, max) => (min, max),
        }
    }

    /// Whether `value` is in the support.
    #[inline]
    pub fn contains(self, value: f64) -> bool {
        let (min, max) = self.range();
        let is_support_point =
            matches!(self, Self::Between(..)) || value == 0.0 || value.abs() == 1.0;
        is_support_point && value.is_finite() && min <= value && value <= max
    }

    /// Returns the support of the difference of two observations.
    #[must_use]
    pub fn to_difference(self) -> Self {
        let (min, max) = self.range();
        match self {
            Self::Binary => Self::BinaryDifference,
            _ => Self::Between(min - max, max - min),
        }
    }

    /// Returns the interval for the mean of the independent `sample`: [`wilson`] for binary values,
    /// [`estimate_paired_difference`] for their differences, and otherwise a clamped Student's t.
    pub fn compute_interval(self, sample: Moments, level: Level) -> Interval {
        let Moments { count, sum, squares } = sample;
        match self {
            Self::Binary => wilson(sum as u64, count, level),
            // `squares` is the number of discordant pairs.
            Self::BinaryDifference => estimate_paired_difference(
                (squares + sum) as u64 / 2,
                (squares - sum) as u64 / 2,
                count,
                level,
            ),
            // Student's t interval would have zero width here, which understates the uncertainty.
            Self::Between(0.0, 1.0) if sum == 0.0 || sum == count as f64 => {
                wilson(sum as u64, count, level)
            }
            Self::Between(min, max) => sample.compute_interval(level).clamp_to_range(min, max),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selects_interval_method_by_support() {
        let level = Level::default();
        let compute_interval = |support: Support, values: &[f64]| {
            assert!(values.iter().all(|&value| support.contains(value)));
            support.compute_interval(values.iter().copied().collect(), level)
        };
        let unit_range = Support::Between(0.0, 1.0);
        assert_eq!(compute_interval(Support::Binary, &[1.0, 0.0, 1.0]), wilson(2, 3, level));
        let differences = [1.0, 1.0, 0.0, -1.0];
        assert_eq!(
            compute_interval(Support::Binary.to_difference(), &differences),
            estimate_paired_difference(2, 1, 4, level)
        );
        assert_eq!(compute_interval(unit_range, &[1.0, 1.0]), wilson(2, 2, level));
        let clamped = Interval { estimate: 0.0, low: -1.0, high: 1.0 };
        assert_eq!(compute_interval(unit_range.to_difference(), &[-0.5, 0.5]), clamped);
        assert!(!Support::Binary.contains(0.5) && !unit_range.contains(1.5));
    }
}
