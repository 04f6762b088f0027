//! The schedule of looks, and the significance thresholds that follow from it.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use rungs_stats::sequential::{Histogram, MeanTest};
use rungs_stats::spending::{
    BinaryBoundary, NormalBoundary, Pairing, compute_unlimited_z_threshold,
};
use rungs_stats::{FrequencyTable, Interval, Level, compute_normal_tail, count_pairs, wilson};

use crate::sequential::{Design, compute_batch_size};

/// When the results may be examined. It must be chosen before they are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Schedule {
    /// Any number of looks, with no limit on the sample size.
    Anytime,
    /// Any number of looks, up to this many units per agent.
    Horizon(u64),
    /// One look at a finished sample.
    Final,
}

/// Everything that is fixed before agents are compared. It caches the boundaries that it computes.
#[derive(Debug)]
pub struct Procedure {
    pub(super) design: Design,
    pub(super) schedule: Schedule,
    pub(super) is_bounded: bool,
    pub(super) agent_count: usize,
    /// Both caches are keyed by the bits of `alpha`.
    normal_boundaries: Mutex<BTreeMap<u64, NormalBoundary>>,
    binary_boundaries: Mutex<BTreeMap<(u64, Pairing), BinaryBoundary>>,
}

impl Procedure {
    /// Creates the procedure for `agent_count` agents. If `is_bounded`, all scores are in [0, 1].
    pub fn new(design: Design, schedule: Schedule, is_bounded: bool, agent_count: usize) -> Self {
        let (normal_boundaries, binary_boundaries) = Default::default();
        Self { design, schedule, is_bounded, agent_count, normal_boundaries, binary_boundaries }
    }

    /// Whether tests are betting tests, which need bounded scores and allow any number of looks.
    pub(super) fn is_betting(&self) -> bool {
        self.is_bounded && self.schedule == Schedule::Anytime
    }

    /// Returns Bonferroni's error rate for one direction of one pair.
    pub(super) fn compute_pair_alpha(&self) -> f64 {
        self.design.level.alpha() / (2 * count_pairs(self.agent_count).max(1)) as f64
    }

    /// Returns the z-score that is significant at `count` units, for `alpha` over all looks.
    pub(super) fn compute_z_threshold(&self, count: u64, alpha: f64) -> f64 {
        let recycled_alpha = match self.agent_count {
            2 => 0.0,
            _ => (alpha - self.compute_pair_alpha()).max(0.0),
        };
        match self.schedule {
            Schedule::Anytime => compute_unlimited_z_threshold(count, alpha),
            Schedule::Final => to_two_sided_level(alpha).z(),
            Schedule::Horizon(horizon) => (self.normal_boundaries.lock())
                .unwrap_or_else(PoisonError::into_inner)
                .entry(alpha.to_bits())
                .or_insert_with(|| {
                    NormalBoundary::new(horizon, self.design.batch, alpha, recycled_alpha)
                })
                .get_z_threshold(count),
        }
    }

    /// Returns the p-value that is significant at `count` units, for `alpha` over all looks.
    pub(super) fn compute_nominal_alpha(&self, count: u64, alpha: f64) -> f64 {
        match self.schedule {
            Schedule::Final => alpha,
            _ => compute_normal_tail(self.compute_z_threshold(count, alpha)),
        }
    }

    /// Returns the horizon if the exact boundary for binary scores applies. Its rejection regions
    /// are not nested in `alpha`, which a step-down over several pairs would require.
    pub(super) fn find_exact_horizon(&self) -> Option<u64> {
        let Schedule::Horizon(horizon) = self.schedule else { return None };
        (horizon <= BinaryBoundary::MAX_HORIZON && self.agent_count == 2).then_some(horizon)
    }

    /// Whether `wins` cross the exact boundary for `horizon` and `alpha` at `count` units.
    pub(super) fn crosses_binary_boundary(
        &self,
        (pairing, wins): (Pairing, [u64; 2]),
        [count, horizon]: [u64; 2],
        alpha: f64,
    ) -> bool {
        (self.binary_boundaries.lock())
            .unwrap_or_else(PoisonError::into_inner)
            .entry((alpha.to_bits(), pairing))
            .or_insert_with(|| BinaryBoundary::new(pairing, horizon, alpha))
            .is_crossed(count, wins)
    }

    /// Returns the number of units per agent at which the next look is due, for an undecided pair
    /// with `counts` units; `None` if the schedule allows no further look.
    pub fn plan_next_look(&self, counts: [u64; 2]) -> Option<u64> {
        let (count, batch) = (counts[0].min(counts[1]), self.design.batch.max(1));
        let step = compute_batch_size(count, batch);
        match self.schedule {
            Schedule::Anytime => Some(count + step.min(self.design.max_batch)),
            Schedule::Horizon(horizon) if count < horizon => {
                let batch_end = (count + step) / batch * batch;
                Some(batch_end.min(count.saturating_add(self.design.max_batch)).min(horizon))
            }
            _ => None,
        }
    }

    /// Returns an interval for the mean of one agent's `scores`. The intervals of all agents have
    /// simultaneous coverage.
    pub fn compute_mean_interval(&self, scores: &FrequencyTable) -> Interval {
        let alpha = self.design.level.alpha() / (2 * self.agent_count) as f64;
        if self.is_betting() {
            let histogram = Histogram::from_counts(scores.entries().iter().copied());
            return MeanTest::new(alpha, alpha).compute_interval(&histogram);
        }
        let level = to_two_sided_level(self.compute_nominal_alpha(scores.count(), alpha));
        if self.is_bounded && scores.is_binary() {
            return wilson(scores.count_value(1.0), scores.count(), level);
        }
        let radius = compute_student_radius(std::slice::from_ref(scores), level);
        let interval = Interval::from_radius(scores.mean(), radius);
        if self.is_bounded { interval.clamp_to_range(0.0, 1.0) } else { interval }
    }
}

/// Returns the level of an interval each of whose bounds fails with probability `alpha`.
pub(super) fn to_two_sided_level(alpha: f64) -> Level {
    Level::new((1.0 - 2.0 * alpha).clamp(0.5, 1.0 - 1e-15)).unwrap_or_default()
}

/// Returns the radius of Welch's interval for a sum or difference of the means of `samples`.
pub(super) fn compute_student_radius(samples: &[FrequencyTable], level: Level) -> f64 {
    if samples.iter().any(|sample| sample.count() < 2) {
        return f64::INFINITY;
    }
    let compute_variance =
        |sample: &FrequencyTable| sample.compute_variance() / sample.count() as f64;
    let variance: f64 = samples.iter().map(compute_variance).sum();
    let compute_term = |sample: &FrequencyTable| {
        let fraction = compute_variance(sample) / variance.max(f64::MIN_POSITIVE);
        fraction * fraction / (sample.count() - 1) as f64
    };
    let degrees_of_freedom = 1.0 / samples.iter().map(compute_term).sum::<f64>() + 1e-6;
    level.compute_t_critical_value(degrees_of_freedom as u64) * variance.sqrt()
}
