//! Running means and variances.

use crate::{Interval, Level};

/// The count, sum and sum of squares of a sample. Sums of integers are exact.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Moments {
    /// The number of values.
    pub count: u64,
    /// The sum of the values.
    pub sum: f64,
    /// The sum of the squared values.
    pub squares: f64,
}

impl Moments {
    /// Creates a binary sample of `count` values, of which `successes` are 1 and the rest 0.
    pub fn from_successes(successes: u64, count: u64) -> Self {
        Self { count, sum: successes as f64, squares: successes as f64 }
    }

    /// Adds `value` to the sample.
    #[inline]
    pub fn add_value(&mut self, value: f64) {
        self.merge_sample(Self { count: 1, sum: value, squares: value * value });
    }

    /// Adds all values of `other` to the sample.
    #[inline]
    pub fn merge_sample(&mut self, other: Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.squares += other.squares;
    }

    /// Returns the moments of `count` values with the same distribution as this sample.
    pub fn scale_to_count(self, count: u64) -> Self {
        let factor = count as f64 / self.count.max(1) as f64;
        Self { count, sum: self.sum * factor, squares: self.squares * factor }
    }

    /// Returns the mean, or 0 for an empty sample.
    #[inline]
    pub fn mean(self) -> f64 {
        self.sum / self.count.max(1) as f64
    }

    /// Returns the unbiased variance, or 0 if `count` is below 2.
    pub fn compute_variance(self) -> f64 {
        if self.count < 2 {
            return 0.0;
        }
        (self.squares - self.sum * self.mean()).max(0.0) / (self.count - 1) as f64
    }

    /// Returns the standard error of the mean.
    pub fn compute_standard_error(self) -> f64 {
        (self.compute_variance() / self.count.max(1) as f64).sqrt()
    }

    /// Returns Student's t interval for the mean of independent values; unbounded if `count` < 2.
    pub fn compute_interval(self, level: Level) -> Interval {
        let radius = match self.count {
            0 | 1 => f64::INFINITY,
            count => level.compute_t_critical_value(count - 1) * self.compute_standard_error(),
        };
        Interval::from_radius(self.mean(), radius)
    }
}

impl FromIterator<f64> for Moments {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut moments = Self::default();
        values.into_iter().for_each(|value| moments.add_value(value));
        moments
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interval_matches_closed_form() {
        // Mean 3, standard error sqrt(1/2), and t(4) = 2.776445.
        let interval =
            (1..=5).map(f64::from).collect::<Moments>().compute_interval(Level::default());
        assert!((interval.low - 1.036_757).abs() < 1e-6 && interval.estimate == 3.0);
    }

    #[test]
    fn single_value_interval_is_unbounded() {
        assert_eq!(
            Moments::from_iter([2.0]).compute_interval(Level::default()).high,
            f64::INFINITY
        );
    }
}
