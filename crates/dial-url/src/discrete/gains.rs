//! Bounds the gain of each tested feature, and divides the error rate among the lower bounds.
//!
//! The tables of the last steps get half of the error rate for the sum over targets, and a quarter
//! for single targets. The screened candidates get an eighth, and the held-out tests an eighth.

use super::candidate::Candidate;
use super::catalog::Catalog;
use super::evidence::{HISTORY_ROLES, TargetEvidence};
use super::log::EncodedLog;
use super::screen::MAX_PAIR_FEATURES;
use super::table::{Allowance, BoundCalculator, RepeatCounts, TableStatistics};
use crate::symbols::Symbols;
use crate::top_contexts::TopContexts;
use rayon::prelude::*;
use rungs_packet::dial::{Bounds, Carrier, LagGain};
use rungs_packet::extension::ColumnRole;

/// The lags up to this one are tabulated without screening.
const MAX_TABULATED_LAG: u32 = 8;
/// In a log with more rows, the parts of a step are tabulated only if the step is significant.
const MAX_EXHAUSTIVE_ROWS: usize = 20_000;
const STEP_PARTS: [(Carrier, ColumnRole); 3] = [
    (Carrier::Observation, ColumnRole::Observation),
    (Carrier::Action, ColumnRole::Action),
    (Carrier::Reward, ColumnRole::Reward),
];

/// The bounds of one feature.
pub(super) struct FeatureGain {
    pub feature: Candidate,
    /// The entry of the reported scan; `None` for a feature that is not made of lags.
    pub position: Option<(u32, Carrier)>,
    pub gain: Bounds,
    /// The index of the target that gains most, and its top contexts.
    pub target_index: usize,
    pub top_contexts: TopContexts,
}

impl FeatureGain {
    pub(super) fn to_lag_gain(&self) -> Option<LagGain> {
        let (lag, carrier) = self.position?;
        // A window is one of many joint features, so its upper bound would be misleading.
        let high = self.gain.high.filter(|_| carrier != Carrier::Window);
        Some(LagGain { lag, carrier, gain: Bounds { high, ..self.gain } })
    }
}

/// The tables of a set of targets.
pub(super) struct Tables<'a> {
    pub log: &'a EncodedLog<'a>,
    pub targets: &'a [TargetEvidence],
    pub calculator: &'a BoundCalculator<'a>,
}

impl Tables<'_> {
    /// Bounds the sum of a feature's `statistics`, which has an element for each target. A single
    /// target can raise the lower bound, since the other targets' noise may mask its gain.
    fn bound_sum(
        &self,
        (feature, position): (Candidate, Option<(u32, Carrier)>),
        mut statistics: Vec<TableStatistics>,
        alpha_divisor: usize,
    ) -> FeatureGain {
        let allowances = self.targets.iter().map(|evidence| evidence.allowance);
        let allowance = allowances.fold(Allowance::default(), Allowance::add_target);
        let sum =
            statistics.iter().fold(TableStatistics::new(self.log), TableStatistics::add_target);
        let mut gain = self.calculator.compute_bounds(&sum, 2 * alpha_divisor, allowance);
        for single in &statistics {
            let divisor = 4 * alpha_divisor * statistics.len();
            let Bounds { estimate, low, high } =
                self.calculator.compute_bounds(single, divisor, Allowance::default());
            if low > gain.low {
                let high = gain.high.zip(high).map(|(left, right)| left.max(right));
                gain = Bounds { estimate: estimate.max(gain.estimate), low, high };
            }
        }
        let target_index = (0..statistics.len())
            .max_by(|&a, &b| statistics[a].compute_gain().total_cmp(&statistics[b].compute_gain()))
            .unwrap_or(0);
        let top_contexts = statistics
            .get_mut(target_index)
            .map_or_default(|best| std::mem::take(&mut best.top_contexts));
        FeatureGain { feature, position, gain, target_index, top_contexts }
    }

    /// Bounds the gain of the observation at `lag` from below, if it recurs significantly often.
    fn bound_repeats(&self, lag: u32, alpha_divisor: usize) -> Option<FeatureGain> {
        let Self { log, targets, calculator } = *self;
        let target_index =
            targets.iter().position(|evidence| evidence.target.role == ColumnRole::Observation)?;
        let TargetEvidence { target, index, .. } = &targets[target_index];
        let earlier = index.gather_lag(&log.join_variables(&target.variables), lag);
        let counts = RepeatCounts::new(log, index, &target.outcome, &earlier);
        let (estimate, low) = calculator.bound_repeats(&counts, 2 * alpha_divisor);
        (low > 0.0).then(|| FeatureGain {
            feature: Candidate::Lags(target.variables.iter().map(|&index| (index, lag)).collect()),
            position: Some((lag, Carrier::Observation)),
            // The interval is about symmetric on the scale of the square root.
            gain: Bounds {
                estimate,
                low,
                high: Some(4.0 * (estimate - libm::sqrt(estimate * low)) + low),
            },
            target_index,
            top_contexts: TopContexts::default(),
        })
    }

    /// Bounds the gain of the previous step's relevant columns, for targets with reduced contexts.
    pub(super) fn bound_previous_step(&self) -> FeatureGain {
        let Self { log, targets, .. } = *self;
        let statistics = targets
            .par_iter()
            .map(|evidence| evidence.tabulate_candidate(log, &evidence.build_previous_step(log)));
        let position = Some((1, Carrier::Step));
        let mut gain = self.bound_sum((Candidate::StepBin(1), position), statistics.collect(), 1);
        gain.feature = targets[gain.target_index].build_previous_step(log);
        gain
    }

    /// Bounds the gain of each of the last steps up to `max_lag`, and of their parts. The previous
    /// step comes first.
    pub(super) fn bound_last_steps(&self, max_lag: u32) -> Vec<FeatureGain> {
        let Self { log, targets, .. } = *self;
        let max_lag = max_lag.min(MAX_TABULATED_LAG);
        let join_roles = |carrier, roles: &[ColumnRole]| {
            let variables = log.list_variables(roles);
            (carrier, log.join_variables(&variables), variables)
        };
        let step = join_roles(Carrier::Step, &HISTORY_ROLES);
        let mut parts = Vec::from(STEP_PARTS.map(|(carrier, role)| join_roles(carrier, &[role])));
        parts.retain(|(.., variables)| !variables.is_empty());
        let bound_lags = |(carrier, symbols, variables): &(Carrier, Symbols, Vec<usize>),
                          lags: &[u32],
                          divisor| {
            let terms =
                lags.iter().flat_map(|&lag| variables.iter().map(move |&index| (index, lag)));
            let feature = Candidate::Lags(terms.collect());
            let statistics = targets.iter().map(|evidence| {
                let first = evidence.index.gather_lag(symbols, lags[0]);
                let cells = lags[1..].iter().fold(first, |cells, &lag| {
                    cells.join_symbols(&evidence.index.gather_lag(symbols, lag))
                });
                evidence.tabulate_cells(log, &feature, &cells)
            });
            let statistics = statistics.collect();
            let position = (lags[0], if lags.len() > 1 { Carrier::Window } else { *carrier });
            self.bound_sum((feature, Some(position)), statistics, divisor)
        };
        let bound_lag = |lag: u32| {
            // Lag 1 gets half of the error rate, since memory is most common there.
            let divisor = if lag == 1 { max_lag.min(2) } else { 2 * (max_lag - 1) } as usize;
            let mut gains = vec![bound_lags(&step, &[lag], 2 * divisor)];
            if log.row_count() <= MAX_EXHAUSTIVE_ROWS || gains[0].gain.low > 0.0 {
                gains.extend(parts.iter().map(|part| bound_lags(part, &[lag], 10 * divisor)));
                gains.extend(self.bound_repeats(lag, 10 * divisor));
                gains.extend((lag == 2).then(|| bound_lags(&step, &[2, 1], 10 * divisor)));
            }
            gains
        };
        (1..max_lag + 1).into_par_iter().flat_map_iter(bound_lag).collect()
    }

    /// Bounds the gain of the best screened candidates on all rows, and of the binned step index,
    /// whose effect in a long episode may lie outside the discovery rows.
    pub(super) fn bound_finalists(&self, catalog: &Catalog) -> Vec<FeatureGain> {
        let Self { log, targets, calculator } = *self;
        // Any candidate could have been selected, so each has its own fraction of the error rate.
        let pair_count = catalog.lags.len().min(MAX_PAIR_FEATURES).pow(2) / 2;
        let divisor = 8 * targets.len() * (catalog.count_candidates() + pair_count);
        let step_bin = Candidate::StepBin((log.find_max_lag() + 1).div_ceil(8));
        let bound_target = |(target_index, evidence): (usize, &TargetEvidence)| {
            let finalists = evidence.list_finalists().into_iter().chain([&step_bin]);
            let gains = finalists.map(|feature| {
                let statistics = evidence.tabulate_candidate(log, feature);
                let gain = calculator.compute_bounds(&statistics, divisor, Allowance::default());
                let (position, top_contexts) =
                    (find_position(log, feature), statistics.top_contexts);
                FeatureGain { feature: feature.clone(), position, gain, target_index, top_contexts }
            });
            gains.collect::<Vec<_>>()
        };
        targets.par_iter().enumerate().flat_map_iter(bound_target).collect()
    }
}

/// Returns the lag and the carrier under which a feature made of lags is reported.
fn find_position(log: &EncodedLog, feature: &Candidate) -> Option<(u32, Carrier)> {
    let Candidate::Lags(lags) = feature else { return None };
    let (max_lag, role) = (lags.iter().map(|&(_, lag)| lag).max()?, log.variables[lags[0].0].role);
    let part = STEP_PARTS.iter().find(|part| part.1 == role).map(|part| part.0);
    Some((max_lag, part.filter(|_| lags.len() == 1).unwrap_or(Carrier::Window)))
}
