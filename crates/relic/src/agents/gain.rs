//! The one-sided test that a candidate's gain exceeds a margin.

use std::sync::OnceLock;

use rungs_stats::permutation::{
    compute_boschloo_p_value, compute_permutation_p_value, compute_sign_flip_p_value,
};
use rungs_stats::sequential::{Contrast, Histogram, MeanTest, compute_threshold};
use rungs_stats::spending::Pairing;
use rungs_stats::{
    FrequencyTable, Moments, estimate_paired_difference, estimate_unpaired_difference,
};
use serde::Serialize;

use super::procedure::{Procedure, Schedule, compute_student_radius, to_two_sided_level};
use super::sample::PairSample;

/// No sample size above this one is projected.
const MAX_PROJECTED_COUNT: u64 = 1_000_000_000_000;

/// The test that a schedule and a kind of score select.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// A betting test, for bounded scores and any number of looks.
    Betting,
    /// The exact boundary for binary scores and a horizon.
    ExactBoundary,
    /// McNemar's exact test, for paired binary scores.
    #[serde(rename = "mcnemar")]
    McNemar,
    /// Boschloo's exact test, for unpaired binary scores and one look.
    Boschloo,
    /// Fisher's exact test, for unpaired binary scores and several looks.
    Fisher,
    /// A continuity-corrected interval, for binary scores and a nonzero margin.
    RateInterval,
    /// The sign-flip test, for other paired scores.
    SignFlip,
    /// The permutation test, for other unpaired scores.
    Permutation,
}

/// A test of one sample against one margin, which can be evaluated at several error rates.
pub(super) struct GainTest<'a> {
    procedure: &'a Procedure,
    sample: PairSample,
    margin: f64,
    method: Method,
    /// The wins of the candidate and of the baseline, if the scores are binary.
    wins: Option<(Pairing, [u64; 2])>,
    p_value: OnceLock<f64>,
}

impl<'a> GainTest<'a> {
    pub(super) fn new(procedure: &'a Procedure, sample: PairSample, margin: f64) -> Self {
        let wins = sample.count_wins().filter(|_| procedure.is_bounded);
        let [baseline_count, candidate_count] = sample.count_units();
        let method = match (wins, &sample) {
            _ if procedure.is_betting() => Method::Betting,
            (None, PairSample::Paired(_)) => Method::SignFlip,
            (None, PairSample::Unpaired(_)) => Method::Permutation,
            _ if margin != 0.0 => Method::RateInterval,
            _ if procedure.find_exact_horizon().is_some() && baseline_count == candidate_count => {
                Method::ExactBoundary
            }
            (_, PairSample::Paired(_)) => Method::McNemar,
            _ if procedure.schedule == Schedule::Final => Method::Boschloo,
            _ => Method::Fisher,
        };
        Self { procedure, sample, margin, method, wins, p_value: OnceLock::new() }
    }

    pub(super) fn method(&self) -> Method {
        self.method
    }

    /// Whether the gain exceeds the margin, with an error rate of `alpha` over all looks.
    pub(super) fn is_significant(&self, alpha: f64) -> bool {
        let count = self.sample.count_min_units();
        if count == 0 || self.sample.compute_gain() <= self.margin {
            return false;
        }
        match (self.method, self.wins, self.procedure.find_exact_horizon()) {
            (Method::Betting, ..) => self.is_betting_significant(alpha, None),
            (Method::RateInterval, ..) => self.estimate_lower_bound(alpha) > self.margin,
            (Method::ExactBoundary, Some(wins), Some(horizon)) => {
                self.procedure.crosses_binary_boundary(wins, [count, horizon], alpha)
            }
            _ => self.compute_p_value() <= self.procedure.compute_nominal_alpha(count, alpha),
        }
    }

    /// Returns the p-value if it can be interpreted without a boundary.
    pub(super) fn compute_final_p_value(&self) -> Option<f64> {
        (self.procedure.schedule == Schedule::Final && self.method != Method::RateInterval)
            .then(|| self.compute_p_value())
    }

    fn compute_p_value(&self) -> f64 {
        let procedure = self.procedure;
        *self.p_value.get_or_init(|| {
            let count = self.sample.count_min_units();
            let min_alpha = procedure.compute_nominal_alpha(count, procedure.compute_pair_alpha());
            let subtract_margin = |sample: &FrequencyTable| sample.map_values(|v| v - self.margin);
            match (&self.sample, self.wins) {
                (PairSample::Paired(differences), _) => {
                    compute_sign_flip_p_value(&subtract_margin(differences), min_alpha)
                }
                (PairSample::Unpaired([baseline, candidate]), Some((_, wins)))
                    if self.method == Method::Boschloo =>
                {
                    let first = (wins[0], candidate.count());
                    compute_boschloo_p_value(first, (wins[1], baseline.count()))
                }
                (PairSample::Unpaired([baseline, candidate]), _) => {
                    compute_permutation_p_value(&subtract_margin(candidate), baseline, min_alpha)
                }
            }
        })
    }

    /// Applies the betting test to the sample, resized to `projected_count` units if that is given.
    fn is_betting_significant(&self, alpha: f64, projected_count: Option<u64>) -> bool {
        match &self.sample {
            PairSample::Paired(differences) => {
                let mut histogram = build_histogram(differences);
                projected_count.inspect(|&count| histogram.scale_to_count(count));
                MeanTest::new(alpha, alpha).is_above(&histogram, (1.0 + self.margin) / 2.0)
            }
            PairSample::Unpaired(samples) => self
                .build_contrast(samples, projected_count)
                .exceeds_margin(self.margin, compute_threshold(alpha)),
        }
    }

    fn build_contrast(&self, samples: &[FrequencyTable; 2], count: Option<u64>) -> Contrast<'_> {
        let resize =
            |moments: Moments| count.map_or(moments, |count| moments.scale_to_count(count));
        let [second, first] = samples.each_ref().map(|sample| resize(sample.to_moments()));
        Contrast { first, second, mixture: &self.procedure.design.bet_mixture }
    }

    /// Returns a lower bound on the gain that agrees with [`Self::is_significant`].
    pub(super) fn compute_lower_bound(&self, alpha: f64) -> f64 {
        let bound = self.estimate_lower_bound(alpha);
        let bound = if self.procedure.is_bounded { bound.max(-1.0) } else { bound };
        if self.is_significant(alpha) { bound.max(self.margin) } else { bound.min(self.margin) }
    }

    fn estimate_lower_bound(&self, alpha: f64) -> f64 {
        let count = self.sample.count_min_units();
        if count == 0 {
            return f64::NEG_INFINITY;
        }
        let compute_level =
            || to_two_sided_level(self.procedure.compute_nominal_alpha(count, alpha));
        let continuity_correction = 0.5 / count as f64;
        match (&self.sample, self.wins) {
            (PairSample::Paired(differences), _) if self.method == Method::Betting => {
                let test = MeanTest::new(alpha, alpha);
                2.0 * test.compute_interval(&build_histogram(differences)).low - 1.0
            }
            (PairSample::Unpaired(samples), _) if self.method == Method::Betting => {
                self.build_contrast(samples, None).compute_lower_bound(compute_threshold(alpha))
            }
            (PairSample::Paired(_), Some((_, [wins, losses]))) => {
                estimate_paired_difference(wins, losses, count, compute_level()).low
                    - continuity_correction
            }
            (PairSample::Unpaired([baseline, candidate]), Some((_, wins))) => {
                let (first, second) = ((wins[0], candidate.count()), (wins[1], baseline.count()));
                estimate_unpaired_difference(first, second, compute_level()).low
                    - continuity_correction
            }
            (sample, None) => {
                sample.compute_gain()
                    - compute_student_radius(sample.get_samples(), compute_level())
            }
        }
    }

    /// Returns the smallest number of units per agent at which a sample with the same distribution
    /// would be significant; `None` if the schedule ends first.
    pub(super) fn project_unit_count(&self, alpha: f64) -> Option<u64> {
        let (count, excess) =
            (self.sample.count_min_units(), self.sample.compute_gain() - self.margin);
        let max_count = match self.procedure.schedule {
            Schedule::Anytime => MAX_PROJECTED_COUNT,
            Schedule::Horizon(horizon) => horizon,
            Schedule::Final => count,
        };
        let variance: f64 = self.sample.get_samples().iter().map(|s| s.compute_variance()).sum();
        let is_significant_at = |count: u64| {
            if self.method == Method::Betting {
                return self.is_betting_significant(alpha, Some(count));
            }
            // A permutation test of `count` units has a z-score of at most their square root.
            let z_score = excess * (count as f64 / (variance + excess * excess)).sqrt();
            z_score >= self.procedure.compute_z_threshold(count, alpha)
        };
        if count < 2 || count >= max_count || excess <= 0.0 || !is_significant_at(max_count) {
            return None;
        }
        let [mut low, mut high] = [count, max_count];
        while high - low > 1 + high / 100 {
            let middle = ((low as f64 * high as f64).sqrt() as u64).clamp(low + 1, high - 1);
            *(if is_significant_at(middle) { &mut high } else { &mut low }) = middle;
        }
        Some(high)
    }
}

/// Returns the histogram of `differences`, rescaled from [-1, 1] to [0, 1].
fn build_histogram(differences: &FrequencyTable) -> Histogram {
    Histogram::from_counts(differences.entries().iter().map(|&(d, count)| ((1.0 + d) / 2.0, count)))
}
