//! A sequential test of the difference of two means, for samples of any sizes.

use super::Sample;
use super::bets::{BetMixture, is_binary};
use super::convex::bound_minimum;
use super::mean::bisect_rejection_boundary;
use crate::Moments;

/// A test of the mean of `first` minus the mean of `second`, for values from 0 to 1.
///
/// If the difference is at most `d`, then for some `m` the first mean is at most `m + d` and the
/// second is at least `m`. Each `m` has a wealth process, and the evidence is the minimum over `m`.
///
/// ```
/// use rungs_stats::Moments;
/// use rungs_stats::sequential::{BetMixture, Contrast, compute_threshold};
///
/// let (first, second) = (Moments::from_successes(35, 50), Moments::from_successes(60, 200));
/// let contrast = Contrast { first, second, mixture: &BetMixture::default() };
/// assert!(contrast.exceeds_margin(0.0, compute_threshold(0.05)));
/// assert!(!contrast.exceeds_margin(0.3, compute_threshold(0.05)));
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Contrast<'a> {
    /// The sample whose mean is hypothesized to be higher.
    pub first: Moments,
    /// The other sample.
    pub second: Moments,
    /// The bet mixture, which must be chosen independently of the samples.
    pub mixture: &'a BetMixture,
}

impl Contrast<'_> {
    /// Returns the sample mean of `first` minus that of `second`.
    pub fn mean_difference(self) -> f64 {
        self.first.mean() - self.second.mean()
    }

    /// Returns an approximate standard error of the difference, for planning only (no guarantee).
    pub fn estimate_standard_error(self) -> f64 {
        let compute_mean_variance = |mut sample: Moments| {
            // Pseudo-observations at 0 and 1 prevent zero variance in a small, constant sample.
            sample.merge_sample(Moments { count: 2, sum: 1.0, squares: 1.0 });
            sample.compute_variance() / sample.count as f64
        };
        (compute_mean_variance(self.first) + compute_mean_variance(self.second)).sqrt()
    }

    /// Whether the evidence for a difference above `margin` is at least `min_evidence`.
    pub fn exceeds_margin(self, margin: f64, min_evidence: f64) -> bool {
        // Early exit for the common case: the maximum likelihood ratio bounds any bet's wealth.
        if is_binary(self.first) && is_binary(self.second) && margin.abs() < 1.0 {
            let m = self.estimate_null_mean(margin);
            let upper_bound = bound_log_likelihood_ratio(self.first, m + margin)
                + bound_log_likelihood_ratio(self.second.to_complement(), 1.0 - m);
            if upper_bound < min_evidence {
                return false;
            }
        }
        self.bound_min_log_wealth(margin, |lower_bound, observed| {
            lower_bound >= min_evidence || observed < min_evidence
        }) >= min_evidence
    }

    /// Returns the evidence for a difference above `margin`, underestimated by at most 0.02.
    pub fn compute_evidence(self, margin: f64) -> f64 {
        self.bound_min_log_wealth(margin, |lower_bound, observed| observed - lower_bound < 0.02)
    }

    fn bound_min_log_wealth(self, margin: f64, should_stop: impl Fn(f64, f64) -> bool) -> f64 {
        if !(-1.0..1.0).contains(&margin) {
            return f64::INFINITY.copysign(-margin);
        }
        let samples = [self.first, self.second.to_complement()];
        let compute_log_wealth =
            |m| self.mixture.compute_two_sample_evidence(samples, [m + margin, 1.0 - m]);
        bound_minimum(
            compute_log_wealth,
            compute_mean_range(margin),
            (self.estimate_null_mean(margin), self.estimate_standard_error() / 2.0),
            should_stop,
        )
    }

    /// Approximates the best-fitting mean of `second`, given that the difference equals `margin`.
    fn estimate_null_mean(self, margin: f64) -> f64 {
        let Self { first: ahead, second: behind, .. } = self;
        let sum = ahead.sum - margin * ahead.count as f64 + behind.sum;
        let [min_mean, max_mean] = compute_mean_range(margin);
        (sum / (ahead.count + behind.count).max(1) as f64).clamp(min_mean, max_mean)
    }

    /// Returns the largest margin that the difference exceeds with at least `evidence`, or -1.
    pub fn compute_lower_bound(self, evidence: f64) -> f64 {
        bisect_rejection_boundary(-1.0, self.mean_difference(), |margin| {
            self.exceeds_margin(margin, evidence)
        })
    }

    /// Returns the contrast with `first` and `second` swapped.
    pub fn swap_samples(self) -> Self {
        Self { first: self.second, second: self.first, ..self }
    }
}

/// Returns the feasible range of the second mean, given that the means differ by `margin`.
fn compute_mean_range(margin: f64) -> [f64; 2] {
    [(-margin).max(0.0), (1.0 - margin).min(1.0)]
}

/// Returns an upper bound on the log likelihood ratio of the rate of a Bernoulli `sample` against
/// `bound`, or 0 if the rate is at most `bound`.
///
/// Per value, the ratio is the integral of `(rate - x) / (x (1 - x))` from `bound` to the rate.
/// `1 / (x (1 - x))` is convex, so its chord bounds the integral, as does the chi-square statistic.
fn bound_log_likelihood_ratio(sample: Moments, bound: f64) -> f64 {
    let rate = sample.mean();
    if rate <= bound {
        return 0.0;
    }
    let [null_weight, sample_weight] = [bound, rate].map(|x| 1.0 / (x * (1.0 - x)).abs());
    sample.count as f64
        * (rate - bound)
        * (rate - bound)
        * null_weight.min(null_weight / 3.0 + sample_weight / 6.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Seed;
    use crate::sequential::compute_threshold;
    use rand::RngExt;

    #[test]
    fn minimization_matches_grid_search() {
        let mut stream = Seed::new("contrast grid").to_stream();
        let mixture = BetMixture::default();
        for case in 0..120 {
            let mut draw_sample = || -> Moments {
                let (count, rate) = (stream.random_range(0..150), stream.random::<f64>());
                let mut draw_value = || match case % 2 {
                    0 => f64::from(stream.random_bool(rate)),
                    _ => rate * stream.random::<f64>(),
                };
                (0..count).map(|_| draw_value()).collect()
            };
            let contrast =
                Contrast { first: draw_sample(), second: draw_sample(), mixture: &mixture };
            let margin: f64 = stream.random_range(-0.4..0.1);
            let samples = [contrast.first, contrast.second.to_complement()];
            let grid_min = (0..=1000)
                .map(|step| (-margin).max(0.0) + (1.0 - margin.abs()) * f64::from(step) / 1e3)
                .map(|m| mixture.compute_two_sample_evidence(samples, [m + margin, 1.0 - m]).value)
                .fold(f64::INFINITY, f64::min);
            assert!(!contrast.exceeds_margin(margin, grid_min + 1e-6), "{contrast:?} {margin}");
            assert!(contrast.exceeds_margin(margin, grid_min - 0.1), "{contrast:?} {margin}");
            assert!((grid_min - 0.1..=grid_min).contains(&contrast.compute_evidence(margin)));
        }
    }

    #[test]
    fn log_likelihood_ratio_bound_is_conservative() {
        for (successes, percent) in (0..=50)
            .flat_map(|successes| (0..2 * successes).map(move |percent| (successes, percent)))
        {
            let (rate, bound) = (successes as f64 / 50.0, percent as f64 / 100.0);
            let compute_kl_term = |p: f64, q: f64| if p > 0.0 { p * libm::log(p / q) } else { 0.0 };
            let ratio =
                50.0 * (compute_kl_term(rate, bound) + compute_kl_term(1.0 - rate, 1.0 - bound));
            assert!(
                bound_log_likelihood_ratio(Moments::from_successes(successes, 50), bound) >= ratio,
                "{rate} {bound}"
            );
        }
    }

    #[test]
    fn adaptive_sampling_preserves_type_i_error_rate() {
        let mut stream = Seed::new("contrast adaptive").to_stream();
        let mixture = BetMixture::default();
        for rate in [0.05, 0.5] {
            let is_false_rejection = |_: &u32| {
                let [mut first, mut second] = [Moments::default(); 2];
                (0..400).any(|_| {
                    // An adversarial sampler that knows `rate` extends the less favourable sample.
                    let compute_deviation =
                        |sample: Moments| sample.sum - rate * sample.count as f64;
                    let side = if compute_deviation(first) < -compute_deviation(second) {
                        &mut first
                    } else {
                        &mut second
                    };
                    side.add_value(f64::from(stream.random_bool(rate)));
                    Contrast { first, second, mixture: &mixture }
                        .exceeds_margin(0.0, compute_threshold(0.1))
                })
            };
            let error_count = (0..1000).filter(is_false_rejection).count();
            assert!((1..=100).contains(&error_count), "{rate}: {error_count}");
        }
    }

    #[test]
    fn billion_trials_converge_without_overflow() {
        let build_sample = |build_sample: f64| Moments {
            count: 1 << 30,
            sum: build_sample * 1e9,
            squares: build_sample * 1e9,
        };
        let mixture = BetMixture::default();
        let contrast =
            Contrast { first: build_sample(0.021), second: build_sample(0.02), mixture: &mixture };
        let bound = contrast.compute_lower_bound(compute_threshold(0.05));
        assert!(
            0.9 * contrast.mean_difference() < bound && bound < contrast.mean_difference(),
            "{bound}"
        );
    }
}
