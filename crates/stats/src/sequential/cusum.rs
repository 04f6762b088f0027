//! A CUSUM detector for a decrease in a mean.

use crate::Moments;

/// The decrease in log odds that the detector is tuned for: from 0.7 to 0.34, or 0.1 to 0.024.
const LOG_ODDS_SHIFT: f64 = 1.5;

/// Page's cumulative sum for values from 0 to 1, with the mean of earlier values as the baseline.
///
/// The baseline is estimated, so the error rate is not guaranteed. Use it to decide when to test.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cusum {
    baseline: Moments,
    /// The values since `sum` was last zero. Not in `baseline`, as they may follow a change.
    pending: Moments,
    sum: f64,
}

impl Cusum {
    /// Creates a detector with `baseline` as the in-control sample.
    pub fn new(mut baseline: Moments) -> Self {
        // Pseudo-observations at 0 and 1 keep the mean of a constant sample away from the bounds.
        baseline.merge_sample(Moments::from_successes(1, 2));
        Self { baseline, pending: Moments::default(), sum: 0.0 }
    }

    /// Adds `values`, and returns the log likelihood ratio of the most likely change point.
    pub fn add_values(&mut self, values: Moments) -> f64 {
        let log_normalizer = libm::log1p(self.baseline.mean() * libm::expm1(-LOG_ODDS_SHIFT));
        self.sum = (self.sum - LOG_ODDS_SHIFT * values.sum - values.count as f64 * log_normalizer)
            .max(0.0);
        self.pending.merge_sample(values);
        if self.sum == 0.0 {
            self.reset_statistic();
        }
        self.sum
    }

    /// Merges the pending values into the baseline and sets the statistic to 0.
    pub fn reset_statistic(&mut self) {
        self.baseline.merge_sample(std::mem::take(&mut self.pending));
        self.sum = 0.0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accumulates_log_likelihood_ratio_clamped_at_zero() {
        let mut detector = Cusum::new(Moments::from_successes(699_999, 999_998));
        assert_eq!(detector.add_values(Moments::from_successes(7, 10)), 0.0);
        // Odds of 7 to 3, divided by e^1.5, correspond to a rate of 0.342381.
        let expected = 3.0 * libm::log(0.342_381 / 0.7) + 7.0 * libm::log(0.657_619 / 0.3);
        assert!((detector.add_values(Moments::from_successes(3, 10)) - expected).abs() < 1e-3);
    }
}
