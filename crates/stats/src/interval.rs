//! Fixed-sample confidence intervals for rates.

use crate::Level;

/// A point estimate with its confidence bounds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Interval {
    /// The point estimate.
    pub estimate: f64,
    /// The lower bound.
    pub low: f64,
    /// The upper bound.
    pub high: f64,
}

impl Interval {
    /// Creates a zero-width interval at `value`.
    pub fn from_point(value: f64) -> Self {
        Self::from_radius(value, 0.0)
    }

    /// Creates the interval `estimate ± radius`.
    pub fn from_radius(estimate: f64, radius: f64) -> Self {
        Self { estimate, low: estimate - radius, high: estimate + radius }
    }

    /// Clamps the estimate and both bounds to the range from `min` to `max`.
    pub fn clamp_to_range(self, min: f64, max: f64) -> Self {
        let clamp_value = |value: f64| value.max(min).min(max);
        Self {
            estimate: clamp_value(self.estimate),
            low: clamp_value(self.low),
            high: clamp_value(self.high),
        }
    }

    /// Whether `value` lies between the bounds.
    pub fn contains(self, value: f64) -> bool {
        self.low <= value && value <= self.high
    }
}

/// Returns Wilson's score interval (1927) for a binomial rate, or `[0, 1]` if `trials` is 0.
///
/// ```
/// let interval = rungs_stats::wilson(7, 8, rungs_stats::Level::default());
/// assert_eq!(format!("[{:.3}, {:.3}]", interval.low, interval.high), "[0.529, 0.978]");
/// ```
#[inline]
pub fn wilson(successes: u64, trials: u64, level: Level) -> Interval {
    if trials == 0 {
        return Interval { estimate: 0.5, low: 0.0, high: 1.0 };
    }
    let (n, z) = (trials as f64, level.z());
    let rate = successes.min(trials) as f64 / n;
    let centre = (rate * n + z * z / 2.0) / (n + z * z);
    let radius = z * (n * rate * (1.0 - rate) + z * z / 4.0).sqrt() / (n + z * z);
    Interval {
        estimate: rate,
        low: (centre - radius).clamp(0.0, rate),
        high: (centre + radius).clamp(rate, 1.0),
    }
}

/// Estimates the difference of two rates from `pair_count` independent pairs. `gained` counts the
/// pairs in which only the first succeeded, and `lost` those in which only the second did.
///
/// This is Bonett and Price's adjusted Wald interval (2012), which has a positive width even when
/// no pair is discordant.
pub fn estimate_paired_difference(
    gained: u64,
    lost: u64,
    pair_count: u64,
    level: Level,
) -> Interval {
    let n = pair_count as f64 + 2.0;
    let (gain_rate, loss_rate) = ((gained as f64 + 1.0) / n, (lost as f64 + 1.0) / n);
    let radius = level.z()
        * ((gain_rate + loss_rate - (gain_rate - loss_rate) * (gain_rate - loss_rate)) / n).sqrt();
    let estimate = (gained as f64 - lost as f64) / pair_count.max(1) as f64;
    Interval {
        estimate,
        low: (gain_rate - loss_rate - radius).min(estimate),
        high: (gain_rate - loss_rate + radius).max(estimate),
    }
    .clamp_to_range(-1.0, 1.0)
}

/// Estimates the rate of `first` minus that of `second`, two independent `(successes, trials)`.
///
/// This is Newcombe's hybrid score interval (1998).
pub fn estimate_unpaired_difference(
    first: (u64, u64),
    second: (u64, u64),
    level: Level,
) -> Interval {
    let [first_interval, second_interval] =
        [first, second].map(|(successes, trials)| wilson(successes, trials, level));
    let [n, m] = [first, second].map(|(_, trials)| trials.max(1) as f64);
    // A single division, so that 7/10 - 2/10 is exactly 0.5.
    let estimate = (first.0 as f64 * m - second.0 as f64 * n) / (n * m);
    Interval {
        estimate,
        low: estimate
            - libm::hypot(
                first_interval.estimate - first_interval.low,
                second_interval.high - second_interval.estimate,
            ),
        high: estimate
            + libm::hypot(
                first_interval.high - first_interval.estimate,
                second_interval.estimate - second_interval.low,
            ),
    }
    .clamp_to_range(-1.0, 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Seed;
    use rand::RngExt;

    #[test]
    fn wilson_matches_scipy() {
        // scipy.stats.binomtest(k, n).proportion_ci(method="wilson")
        for (k, n, low, high) in [(5, 8, 0.305_742, 0.863_156), (0, 8, 0.0, 0.324_408)] {
            let interval = wilson(k, n, Level::default());
            assert!((interval.low - low).abs() < 1e-6 && (interval.high - high).abs() < 1e-6);
        }
    }

    #[test]
    fn unpaired_difference_matches_newcombe_example() {
        let interval = estimate_unpaired_difference((56, 70), (48, 80), Level::default());
        assert!((interval.low - 0.0524).abs() < 1e-4 && (interval.high - 0.3339).abs() < 1e-4);
    }

    #[test]
    fn paired_difference_has_nominal_coverage() {
        let mut stream = Seed::new("paired rates").to_stream();
        for (gain_rate, loss_rate) in [(0.25, 0.02), (0.02, 0.02), (0.4, 0.4)] {
            let covered = (0..4000).filter(|_| {
                let draws: Vec<f64> = (0..48).map(|_| stream.random()).collect();
                let gained = draws.iter().filter(|&&draw| draw < gain_rate).count() as u64;
                let lost = draws.iter().filter(|&&draw| draw > 1.0 - loss_rate).count() as u64;
                estimate_paired_difference(gained, lost, 48, Level::default())
                    .contains(gain_rate - loss_rate)
            });
            assert!(covered.count() >= 3740, "{gain_rate} {loss_rate}");
        }
    }
}
