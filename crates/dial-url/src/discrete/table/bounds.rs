//! Converts table statistics to bounds on the gain per step.

use super::null::compute_log_count;
use super::repeats::RepeatCounts;
use super::statistics::TableStatistics;
use super::variance::{VarianceModel, compute_one_sided_critical_value};
use crate::batches::estimate_total_variance;
use crate::discrete::index::Index;
use crate::discrete::log::EncodedLog;
use rungs_packet::dial::Bounds;
use rungs_stats::Level;

/// The number of nats up to which unpaired visits are assumed to have the largest possible gain.
/// Beyond it, the paired visits of their context are taken to represent them.
const WORST_CASE_LIMIT: f64 = 100.0;

/// The number of steps with the largest possible gain that a log may lack by chance.
const UNOBSERVED_STEP_COUNT: f64 = 3.0;

/// An allowance, in nats, for the gain that tables cannot show, because an outcome that occurred
/// once may be one of many.
#[derive(Clone, Copy, Default)]
pub(crate) struct Allowance {
    /// The allowance if each context has as many outcomes as a typical one.
    typical: f64,
    /// The further allowance if each context can have every outcome of the log.
    worst_case: f64,
}

impl Allowance {
    /// Computes the allowance for `index`. `outcome_count` is the number in the whole log.
    pub(crate) fn new(index: &Index, outcome_count: usize) -> Self {
        let sum_surprisal = |surprisal: f64| {
            let in_tables = index.iter_contexts().map(|context| {
                let singleton_count = context.group_sizes.iter().filter(|&&size| size == 1).count();
                let counted = compute_log_count(context.visits.len() as u32);
                singleton_count as f64 * (surprisal - counted).max(0.0)
            });
            in_tables.sum::<f64>() + index.singleton_context_count as f64 * surprisal
        };
        let weighted = index.iter_contexts().map(|context| {
            context.visits.len() as f64 * compute_log_count(context.group_sizes.len() as u32)
        });
        let mean_surprisal = weighted.sum::<f64>() / index.visits.len().max(1) as f64;
        let typical = sum_surprisal(mean_surprisal.max(std::f64::consts::LN_2));
        let max_surprisal = compute_log_count(outcome_count as u32);
        let worst_case = sum_surprisal(max_surprisal) + UNOBSERVED_STEP_COUNT * max_surprisal;
        Self { typical, worst_case: (worst_case - typical).max(0.0) }
    }

    pub(crate) fn add_target(self, other: Self) -> Self {
        Self {
            typical: self.typical + other.typical,
            worst_case: self.worst_case.max(other.worst_case),
        }
    }
}

/// The constants of the bounds for one log.
pub(crate) struct BoundCalculator<'a> {
    batch_sizes: &'a [f64],
    level: Level,
    degrees: u64,
    /// The critical value of every upper bound.
    critical: f64,
    step_count: f64,
    /// The fraction of the information that is retained after binning.
    efficiency: f64,
}

impl<'a> BoundCalculator<'a> {
    /// Each upper bound has `upper_level`, and all lower bounds together have `level`.
    pub(crate) fn new(
        log: &'a EncodedLog,
        upper_level: Level,
        level: Level,
        efficiency: f64,
    ) -> Self {
        let degrees = log.batch_sizes.len() as u64 - 1;
        let critical = compute_one_sided_critical_value(upper_level, degrees);
        let step_count = log.estimate_size(log.row_count()).0;
        Self { batch_sizes: &log.batch_sizes, level, degrees, critical, step_count, efficiency }
    }

    /// Returns the estimate and the lower bound of the gain that `counts` imply.
    pub(crate) fn bound_repeats(&self, counts: &RepeatCounts, alpha_divisor: usize) -> (f64, f64) {
        let excess: f64 = counts.excess.iter().sum();
        let batches = counts.excess.iter().copied().zip(self.batch_sizes.iter().copied());
        let deviation = libm::sqrt(estimate_total_variance(batches).max(excess));
        let mut low = 0.0;
        if excess > self.critical * deviation {
            let critical = self.level.jointly(alpha_divisor).compute_t_critical_value(self.degrees);
            low = counts.compute_min_gain(excess - critical * deviation);
        }
        (counts.compute_min_gain(excess) / self.step_count, low / self.step_count)
    }

    /// Returns the bounds of a feature. The lower bound uses `1 / alpha_divisor` of the error rate,
    /// and the upper bound includes `allowance`.
    pub(crate) fn compute_bounds(
        &self,
        statistics: &TableStatistics,
        alpha_divisor: usize,
        allowance: Allowance,
    ) -> Bounds {
        let Self { batch_sizes, level, degrees, critical, step_count, efficiency } = *self;
        let (TableStatistics { totals, pairs, .. }, gain) = (statistics, statistics.compute_gain());
        let influence = statistics.influence.iter().copied().zip(batch_sizes.iter().copied());
        // The jackknife counts the permutation variance twice (Efron and Stein, 1981).
        let variance = estimate_total_variance(influence) - totals.variance;
        let model = VarianceModel::fit_line(totals.variance, gain, variance);
        // The t quantile costs more than a small table, and most gains are insignificant at any level.
        let low = (model.compute_lower_bound(gain, critical) > 0.0)
            .then(|| level.jointly(alpha_divisor).compute_t_critical_value(degrees))
            .filter(|&critical| model.standardize_under_null(gain) > critical)
            .map_or(0.0, |critical| model.compute_lower_bound(gain, critical));

        let pair_model =
            VarianceModel { null_variance: pairs.variance.max(totals.variance), ..model };
        let from_pairs = pair_model.compute_upper_bound(pairs.gain.max(gain), critical)
            + pairs.unpaired_contexts
            + (pairs.unpaired_visits + allowance.worst_case).min(WORST_CASE_LIMIT);
        // For a small, dense table, the uncorrected information is the tighter bound.
        let from_plug_in = model.compute_upper_bound(totals.plug_in, critical)
            + allowance.worst_case.min(WORST_CASE_LIMIT);
        let high = from_pairs.min(from_plug_in) + allowance.typical;
        Bounds {
            estimate: gain / step_count,
            low: low / step_count,
            high: (degrees > 0).then_some(high / (step_count * efficiency)),
        }
    }
}
