//! Converts scores to the values that the gates take, in which higher is better.

use rungs_stats::trials::RewardRange;
use rungs_stats::{Interval, Moments};

/// An affine map from scores to values. Bounded scores are mapped to [0, 1].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Scale {
    /// The a priori bounds of the scores; `None` if they are unbounded.
    pub range: Option<RewardRange>,
    pub is_lower_better: bool,
}

impl Scale {
    /// Returns the difference in scores that corresponds to a difference of 1 in values.
    pub(crate) fn width(self) -> f64 {
        self.range.map_or(1.0, RewardRange::width)
    }

    /// Converts `score`, which must be within the range.
    pub(super) fn to_value(self, score: f64) -> f64 {
        self.orient_value(self.range.and_then(|range| range.to_unit(score).ok()).unwrap_or(score))
    }

    pub(super) fn to_score(self, value: f64) -> f64 {
        let value = self.orient_value(value);
        self.range.map_or(value, |range| range.denormalize_reward(value))
    }

    pub(super) fn to_score_interval(self, interval: Interval) -> Interval {
        let [estimate, a, b] =
            [interval.estimate, interval.low, interval.high].map(|v| self.to_score(v));
        Interval { estimate, low: a.min(b), high: a.max(b) }
    }

    /// Converts the moments of rewards that are already normalized to [0, 1].
    pub(super) fn orient_moments(self, moments: Moments) -> Moments {
        use rungs_stats::sequential::Sample;
        if self.is_lower_better { moments.to_complement() } else { moments }
    }

    fn orient_value(self, value: f64) -> f64 {
        if self.is_lower_better { f64::from(self.range.is_some()) - value } else { value }
    }
}
