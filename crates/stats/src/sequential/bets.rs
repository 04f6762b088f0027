//! Two families of bets that a mean exceeds a bound, and the mixture weights over them.
//!
//! An exponential *tilt* `t` multiplies wealth by `exp(t x) / (1 - m + m exp(t))` for each value
//! `x`. It is a Bernoulli likelihood ratio, with an expectation of at most 1 for any distribution
//! on `[0, 1]` with a mean of at most `m` (Hoeffding, 1963).
//!
//! A *fractional* bet `s` multiplies wealth by `1 - s + s x / m`, which grows faster when the
//! variance is low. Its wealth is bounded from below using [`Sample::iter_worst_case`].
//!
//! The log wealth of both families, and of any mixture of them, is decreasing and convex in `m`.

use std::array::from_fn;

use super::Sample;
use super::convex::Tangent;
use super::wealth::{Wealth, WealthVector};
use crate::Moments;

/// The tilts decrease, down to effect sizes of about 1/2000 of the range.
const TILT_COUNT: usize = 12;
const BET_FRACTIONS: [f64; 10] = [0.97, 0.8, 0.55, 0.35, 0.2, 0.1, 0.05, 0.02, 0.008, 0.003];
const FRACTION_WEIGHTS: [f64; 10] = [0.22, 0.18, 0.16, 0.13, 0.1, 0.07, 0.05, 0.04, 0.03, 0.02];
const TILT_WEIGHTS: [f64; TILT_COUNT] =
    [0.08, 0.17, 0.22, 0.17, 0.11, 0.07, 0.05, 0.04, 0.03, 0.02, 0.02, 0.02];

/// The fraction of a skewed pair's weight that suits rare rewards, such as clicks. The rest suits
/// rare failures.
const RARE_FRACTION: f64 = 2.0 / 3.0;

/// Keeps the wealth of a fractional bet finite. Raising the null's bound is conservative.
const MIN_BOUND: f64 = 1e-12;

/// A test's mixture weights over effect sizes. They affect power but not validity.
#[derive(Debug, Clone, PartialEq)]
pub struct BetMixture {
    tilts: [f64; TILT_COUNT],
    /// `exp(tilt) - 1`.
    tilt_expm1: [f64; TILT_COUNT],
    /// The weight of each tilt applied up on one sample and down on the other, which suits
    /// equal sample sizes. The remaining weight bets on each sample independently, for any sizes.
    mirrored_weights: [f64; TILT_COUNT],
    /// Pairs of different tilts, with their weight over both orders. Equal tilts are the
    /// likelihood ratio only for rates around 0.5; rare rewards need a larger tilt down than up.
    skewed_weights: &'static [([usize; 2], f64)],
}

impl BetMixture {
    /// Creates a mixture concentrated on a rate difference of `gap`, with some weight on all sizes.
    pub fn from_expected_gap(gap: f64) -> Self {
        let mirrored_weights =
            [0.005, 0.06, 0.66, 0.12, 0.025, 0.01, 0.005, 0.003, 0.002, 0.002, 0.001, 0.001];
        Self::new(2.0 * libm::atanh(gap.clamp(1e-3, 0.9)), mirrored_weights)
    }

    /// Creates a mixture for an unknown odds ratio at an unknown base rate. Its weights are a smoothed
    /// optimum for base rates from 0.02 to 0.5, and odds ratios from 1.25 to 12.
    pub fn for_unknown_odds_ratio() -> Self {
        let tilts = [2.4, 1.3, 0.85, 0.6, 0.42, 0.28, 0.2, 0.14, 0.09, 0.045, 0.015, 0.003];
        let mirrored_weights =
            [0.015, 0.025, 0.02, 0.04, 0.08, 0.02, 0.01, 0.11, 0.02, 0.015, 0.006, 0.004];
        let skewed_weights = &[
            ([2, 3], 0.04),
            ([2, 4], 0.2),
            ([3, 4], 0.02),
            ([3, 5], 0.02),
            ([4, 5], 0.03),
            ([5, 6], 0.09),
            ([7, 8], 0.06),
        ];
        Self { tilts, tilt_expm1: tilts.map(libm::expm1), mirrored_weights, skewed_weights }
    }

    /// Creates a mixture in which each tilt is half the previous one.
    fn new(third_tilt: f64, mirrored_weights: [f64; TILT_COUNT]) -> Self {
        let tilts = from_fn(|index| 4.0 * third_tilt / f64::from(1 << index));
        Self { tilts, tilt_expm1: tilts.map(libm::expm1), mirrored_weights, skewed_weights: &[] }
    }

    /// Returns the wealth of each tilt against the null that the mean is at most `bound`.
    fn compute_tilt_wealth(&self, sample: Moments, bound: f64) -> WealthVector<TILT_COUNT> {
        let count = sample.count as f64;
        let zero_factors = self.tilt_expm1.map(|tilt_expm1| 1.0 / (1.0 + bound * tilt_expm1));
        let one_factors = from_fn(|index| zero_factors[index] * (1.0 + self.tilt_expm1[index]));
        let slopes = from_fn(|index| -count * self.tilt_expm1[index] * zero_factors[index]);
        // A tilt depends only on the sum, so an integer sum is equivalent to that many ones.
        let ones = sample.sum as u64;
        let zeros = sample.count.checked_sub(ones).filter(|_| ones as f64 == sample.sum);
        zeros
            .and_then(|zeros| {
                WealthVector::from_powers([(zero_factors, zeros), (one_factors, ones)], slopes)
            })
            .unwrap_or_else(|| {
                WealthVector::from_logarithms(self.compute_log_tilt_wealth(sample, bound), slopes)
            })
    }

    fn compute_log_tilt_wealth(
        &self,
        Moments { count, sum, .. }: Moments,
        bound: f64,
    ) -> [f64; TILT_COUNT] {
        from_fn(|index| {
            self.tilts[index] * sum - count as f64 * libm::log1p(bound * self.tilt_expm1[index])
        })
    }

    /// Returns the evidence that the mean of `sample` exceeds `bound`, and its slope in `bound`.
    pub(super) fn compute_one_sample_evidence(&self, sample: &impl Sample, bound: f64) -> Tangent {
        let tilts =
            self.compute_tilt_wealth(sample.moments(), bound).compute_weighted_sum(&TILT_WEIGHTS);
        (tilts * 0.25 + compute_fraction_wealth(sample, bound) * 0.75).to_evidence()
    }

    /// Returns the evidence that the mean of either of `samples` exceeds its entry in `bounds`, and
    /// the slope as the first bound increases and the second decreases.
    pub(super) fn compute_two_sample_evidence(
        &self,
        samples: [Moments; 2],
        bounds: [f64; 2],
    ) -> Tangent {
        let (first_wealth, second_wealth) = (
            self.compute_tilt_wealth(samples[0], bounds[0]),
            self.compute_tilt_wealth(samples[1], bounds[1]),
        );
        let compute_marginal_wealth = |side: usize, tilts: &WealthVector<TILT_COUNT>| {
            let (sample, base_wealth) = (
                samples[side],
                Wealth::ONE * 0.1 + tilts.compute_weighted_sum(&TILT_WEIGHTS) * 0.6,
            );
            // Fractional bets add negligible power on binary data; omitting them is conservative.
            if is_binary(sample) {
                base_wealth
            } else {
                base_wealth + compute_fraction_wealth(&sample, bounds[side]) * 0.3
            }
        };
        let independent = compute_marginal_wealth(0, &first_wealth)
            .multiply_opposing(compute_marginal_wealth(1, &second_wealth));
        let mut wealth = first_wealth
            .multiply_opposing(&second_wealth)
            .compute_weighted_sum(&self.mirrored_weights);
        for &([larger, smaller], weight) in self.skewed_weights {
            for (up, down, fraction) in
                [(smaller, larger, RARE_FRACTION), (larger, smaller, 1.0 - RARE_FRACTION)]
            {
                wealth = wealth
                    + first_wealth.get(up).multiply_opposing(second_wealth.get(down))
                        * (fraction * weight);
            }
        }
        (wealth + independent * self.compute_independent_weight()).to_evidence()
    }

    fn compute_independent_weight(&self) -> f64 {
        let skewed_weight: f64 = self.skewed_weights.iter().map(|entry| entry.1).sum();
        1.0 - self.mirrored_weights.iter().sum::<f64>() - skewed_weight
    }
}

impl Default for BetMixture {
    /// Returns the mixture for an unknown effect size.
    fn default() -> Self {
        Self::new(0.8, [0.02, 0.08, 0.2, 0.18, 0.19, 0.05, 0.02, 0.01, 0.01, 0.005, 0.005, 0.005])
    }
}

/// Whether every value is 0 or 1.
pub(super) fn is_binary(sample: Moments) -> bool {
    sample.squares >= sample.sum
}

/// Returns the total wealth of the fractional bets against a mean of at most `bound`.
fn compute_fraction_wealth(sample: &impl Sample, bound: f64) -> Wealth {
    let bound = bound.max(MIN_BOUND);
    let [mut logarithms, mut slopes] = [[0.0; BET_FRACTIONS.len()]; 2];
    for (value, weight) in sample.iter_worst_case() {
        for (bet, fraction) in BET_FRACTIONS.into_iter().enumerate() {
            let payoff = fraction * value / bound;
            logarithms[bet] += weight * libm::log1p(payoff - fraction);
            slopes[bet] -= weight * payoff / (bound * (1.0 - fraction + payoff));
        }
    }
    WealthVector::from_logarithms(logarithms, slopes).compute_weighted_sum(&FRACTION_WEIGHTS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Seed;
    use rand::RngExt;

    /// Enumerates every sample of `count` draws from `values`, with its probability.
    fn enumerate_samples(values: &[(f64, f64)], count: usize) -> Vec<(Moments, f64)> {
        (0..count).fold(vec![(Moments::default(), 1.0)], |samples, _| {
            let extend_sample = |&(sample, probability): &(Moments, f64)| {
                values.iter().map(move |&(value, weight)| {
                    let mut extended = sample;
                    extended.add_value(value);
                    (extended, probability * weight)
                })
            };
            samples.iter().flat_map(extend_sample).collect()
        })
    }

    #[test]
    fn initial_wealth_is_at_most_one() {
        for mixture in [
            BetMixture::default(),
            BetMixture::from_expected_gap(0.4),
            BetMixture::for_unknown_odds_ratio(),
        ] {
            assert!(mixture.compute_independent_weight() > 0.0);
            assert!(
                mixture.compute_one_sample_evidence(&Moments::default(), 0.3).value.abs() < 1e-12
            );
        }
        for weights in [&FRACTION_WEIGHTS[..], &TILT_WEIGHTS] {
            assert!((weights.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        }
    }

    #[test]
    fn power_and_log_forms_give_equal_wealth() {
        let mut stream = Seed::new("powers").to_stream();
        for mixture in [BetMixture::default(), BetMixture::from_expected_gap(0.9)] {
            for _ in 0..5000 {
                let count = libm::exp2(stream.random_range(0.0..22.0)) as u64;
                let sample = Moments::from_successes(stream.random_range(0..=count), count);
                let offset = stream.random_range(-30.0..30.0) / (count as f64).sqrt();
                let bound = (sample.mean() + offset).clamp(0.0, 1.0);
                let log_result = WealthVector::from_logarithms(
                    mixture.compute_log_tilt_wealth(sample, bound),
                    [0.0; TILT_COUNT],
                );
                let [power_result, log_result] =
                    [mixture.compute_tilt_wealth(sample, bound), log_result]
                        .map(|tilts| tilts.compute_weighted_sum(&TILT_WEIGHTS).to_evidence().value);
                assert!(
                    (power_result - log_result).abs() < 1e-8,
                    "{sample:?} {bound}: {power_result} {log_result}"
                );
            }
        }
    }

    #[test]
    fn slope_matches_finite_difference() {
        let mixture = BetMixture::for_unknown_odds_ratio();
        let low_variance: Moments = [0.3, 0.45, 0.7].repeat(9).into_iter().collect();
        for first in
            [Moments::from_successes(30, 40), Moments::from_successes(9000, 10_000), low_variance]
        {
            let evaluate_at = |m: f64| {
                mixture.compute_two_sample_evidence(
                    [first, Moments::from_successes(20, 25)],
                    [m, 1.0 - m],
                )
            };
            let secant = (evaluate_at(0.400_001).value - evaluate_at(0.399_999).value) / 2e-6;
            assert!((secant / evaluate_at(0.4).slope - 1.0).abs() < 1e-5, "{first:?}");
        }
    }

    #[test]
    fn expected_wealth_is_at_most_one_under_null() {
        for mixture in [BetMixture::default(), BetMixture::for_unknown_odds_ratio()] {
            assert_supermartingale(&mixture);
        }
    }

    fn assert_supermartingale(mixture: &BetMixture) {
        let bernoulli = [(0.0, 0.7), (1.0, 0.3)];
        let skewed = [(0.0, 0.1), (0.25, 0.8), (1.0, 0.1)];
        let compute_expected_wealth = |values: &[(f64, f64)]| -> f64 {
            let weight_wealth = |(sample, probability)| {
                probability * libm::exp(mixture.compute_one_sample_evidence(&sample, 0.3).value)
            };
            enumerate_samples(values, 7).into_iter().map(weight_wealth).sum()
        };
        assert!(
            (compute_expected_wealth(&bernoulli) - 1.0).abs() < 1e-9,
            "expected wealth must be 1 on Bernoulli data"
        );
        assert!(compute_expected_wealth(&skewed) < 1.0);

        for (first_distribution, second_distribution) in
            [(&bernoulli[..], &bernoulli[..]), (&skewed, &bernoulli), (&skewed, &skewed)]
        {
            let mut expected = 0.0;
            for (first, p) in enumerate_samples(first_distribution, 5) {
                for (second, q) in enumerate_samples(second_distribution, 3) {
                    let evidence = mixture
                        .compute_two_sample_evidence([first, second.to_complement()], [0.3, 0.7]);
                    expected += p * q * libm::exp(evidence.value);
                }
            }
            assert!(expected <= 1.0, "{expected}");
        }
    }
}
