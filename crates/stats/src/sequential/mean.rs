//! A sequential test of one mean against a bound.

use super::{BetMixture, Sample, compute_threshold};
use crate::{Interval, Level};

/// An anytime-valid test of one mean, for values from 0 to 1.
///
/// ```
/// use rungs_stats::{Moments, sequential::MeanTest};
///
/// let test = MeanTest::new(0.05, 0.05);
/// let build_sample = |count| (0..count).map(|_| 1.0).collect::<Moments>();
/// assert!(!test.is_above(&build_sample(4), 0.5));
/// assert!(test.is_above(&build_sample(8), 0.5));
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct MeanTest {
    mixture: BetMixture,
    above_threshold: f64,
    below_threshold: f64,
}

impl MeanTest {
    /// Creates a test whose probability of ever falsely finding that the mean is above a bound is
    /// at most `alpha_above`, and that it is below a bound at most `alpha_below`.
    pub fn new(alpha_above: f64, alpha_below: f64) -> Self {
        let (above_threshold, below_threshold) =
            (compute_threshold(alpha_above), compute_threshold(alpha_below));
        Self { mixture: BetMixture::default(), above_threshold, below_threshold }
    }

    /// Creates a test whose intervals for `count` means have simultaneous coverage at `level`.
    pub fn from_joint_level(level: Level, count: f64) -> Self {
        let one_sided_alpha = level.alpha() / (2.0 * count);
        Self::new(one_sided_alpha, one_sided_alpha)
    }

    /// Whether the mean of `sample` is significantly above `bound`.
    pub fn is_above(&self, sample: &impl Sample, bound: f64) -> bool {
        self.has_evidence(sample, bound, self.above_threshold)
    }

    /// Whether the mean of `sample` is significantly below `bound`.
    pub fn is_below(&self, sample: &impl Sample, bound: f64) -> bool {
        self.has_evidence(&sample.to_complement(), 1.0 - bound, self.below_threshold)
    }

    /// Returns the means that neither one-sided test rejects: a time-uniform confidence sequence.
    pub fn compute_interval(&self, sample: &impl Sample) -> Interval {
        if sample.moments().count == 0 {
            return Interval::from_radius(0.5, 0.5);
        }
        let estimate = sample.moments().mean().clamp(0.0, 1.0);
        Interval {
            estimate,
            low: bisect_rejection_boundary(0.0, estimate, |bound| self.is_above(sample, bound)),
            high: bisect_rejection_boundary(1.0, estimate, |bound| self.is_below(sample, bound)),
        }
    }

    fn has_evidence(&self, sample: &impl Sample, bound: f64, evidence: f64) -> bool {
        bound < 0.0
            || (sample.moments().mean() > bound
                && self.mixture.compute_one_sample_evidence(sample, bound).value >= evidence)
    }
}

/// Bisects from `outer` towards `estimate` for the last bound for which `is_rejected` is true. The
/// tolerance is 0.001 of that bound's distance to `estimate`.
pub(super) fn bisect_rejection_boundary(
    mut outer: f64,
    estimate: f64,
    is_rejected: impl Fn(f64) -> bool,
) -> f64 {
    let mut inner = estimate;
    while (outer - inner).abs() > 1e-3 * (outer - estimate).abs() + 1e-12 {
        let middle = f64::midpoint(outer, inner);
        *(if is_rejected(middle) { &mut outer } else { &mut inner }) = middle;
    }
    outer
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Moments, Seed, Stream};
    use rand::RngExt;

    type Draw = fn(&mut Stream) -> f64;

    #[test]
    fn optional_stopping_preserves_type_i_error_rate() {
        let test = MeanTest::new(0.1, 0.1);
        let mut stream = Seed::new("mean test").to_stream();
        let distributions: [(f64, Draw); 3] = [
            (0.5, |stream| f64::from(stream.random_bool(0.5))),
            (0.03, |stream| f64::from(stream.random_bool(0.03))),
            // Rare outliers, which invalidate a test that relies on the sample variance.
            (0.588, |stream| 0.6 * f64::from(stream.random_bool(0.98))),
        ];
        for (mean, draw) in distributions {
            let is_false_rejection = |_: &u32| {
                let mut sample = Moments::default();
                (0..200).any(|_| {
                    sample.add_value(draw(&mut stream));
                    test.is_above(&sample, mean)
                })
            };
            let error_count = (0..1000).filter(is_false_rejection).count();
            assert!((1..=100).contains(&error_count), "{mean}: {error_count}");
        }
    }

    #[test]
    fn low_variance_interval_is_narrower_than_bernoulli() {
        let test = MeanTest::new(0.025, 0.025);
        let compute_width = |low: f64, high: f64| {
            let interval = test.compute_interval(&Moments::from_iter([low, high].repeat(500)));
            assert!(interval.contains(0.5));
            interval.high - interval.low
        };
        assert!(compute_width(0.0, 1.0) < 0.11 && compute_width(0.45, 0.55) < 0.02);
    }
}
