//! Gate options, which must be chosen before the trials are inspected.

use std::collections::BTreeMap;

use rungs_logs::is_cost_name;
use rungs_relic::agents::Schedule;
use rungs_relic::sequential::Design;
use rungs_stats::Level;
use rungs_stats::sequential::BetMixture;
use rungs_stats::trials::RewardRange;
use serde::Deserialize;

use super::Error;

/// The sequential gate's settings, in reward units.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// One minus the probability of a false admission.
    pub level: f64,
    /// One minus the probability of abstaining when the gain exceeds the tolerance.
    pub power: f64,
    /// The largest negligible difference in mean reward; `None` scales it to the rewards of a
    /// policy, and sets none for agents or for a single context.
    pub tolerance: Option<f64>,
    /// The minimum number of trials requested per batch for an undecided comparison.
    pub batch: u64,
    /// The maximum number of trials per cell and batch; `None` lets batches grow with the sample.
    pub max_batch: Option<u64>,
    /// The total trial count at which the gate abstains; `None` sets no limit.
    pub budget: Option<u64>,
    /// For agents, the maximum number of units that each will play.
    pub horizon: Option<u64>,
    /// For agents, whether the results are complete and are examined only once.
    #[serde(rename = "final")]
    pub is_final: bool,
    /// Whether the score or reward is minimized.
    pub lower_is_better: bool,
    /// Whether it is maximized, even if it is named like a cost.
    pub higher_is_better: bool,
}

impl Default for Options {
    fn default() -> Self {
        let Design { level, power, tolerance, batch, .. } = Design::default();
        Self {
            level: level.get(),
            power: power.get(),
            tolerance,
            batch,
            max_batch: None,
            budget: None,
            horizon: None,
            is_final: false,
            lower_is_better: false,
            higher_is_better: false,
        }
    }
}

impl Options {
    pub(crate) fn select_schedule(&self) -> Result<Schedule, Error> {
        match (self.horizon, self.is_final) {
            (None, false) => Ok(Schedule::Anytime),
            (None, true) => Ok(Schedule::Final),
            (Some(horizon @ 1..=1_000_000_000), false) => Ok(Schedule::Horizon(horizon)),
            (Some(horizon), false) => Err(Error::Batch("horizon", horizon)),
            (Some(_), true) => Err(Error::Conflict("--horizon", "--final")),
        }
    }

    /// Fails if both agents of a pair have `unit_count` units, and that exceeds the horizon.
    pub(super) fn check_horizon(&self, unit_count: u64) -> Result<(), Error> {
        let exceeded = self.horizon.filter(|&horizon| unit_count > horizon);
        exceeded.map_or(Ok(()), |horizon| Err(Error::HorizonExceeded(unit_count, horizon)))
    }

    /// Fails if the column `score_name` may be a cost, and no direction is specified.
    pub(super) fn check_direction(&self, score_name: &str) -> Result<(), Error> {
        match self.lower_is_better || self.higher_is_better || !is_cost_name(score_name) {
            true => Ok(()),
            false => Err(Error::AmbiguousDirection(score_name.to_owned())),
        }
    }

    /// Builds the design for a table of trials, which allows any number of looks.
    pub(crate) fn build_policy_design(&self, range: RewardRange) -> Result<Design, Error> {
        match self.select_schedule()? {
            Schedule::Anytime => self.build_design(Some(range)),
            _ => Err(Error::OnlyForAgents),
        }
    }

    /// Builds the design for scores in `range`, or for unbounded ones.
    pub(crate) fn build_design(&self, range: Option<RewardRange>) -> Result<Design, Error> {
        if self.lower_is_better && self.higher_is_better {
            return Err(Error::Conflict("--lower-is-better", "--higher-is-better"));
        }
        let parse_level = |name, value| Level::new(value).map_err(|_| Error::Level(name, value));
        let width = range.map_or(f64::INFINITY, RewardRange::width);
        if let Some(tolerance) = self.tolerance.filter(|&gap| !(gap > 0.0 && gap < width)) {
            return Err(Error::Tolerance(tolerance, width));
        }
        for (name, trials) in [("batch", self.batch), ("max_batch", self.max_batch.unwrap_or(1))] {
            if !(1..=1_000_000_000).contains(&trials) {
                return Err(Error::Batch(name, trials));
            }
        }
        Ok(Design {
            level: parse_level("level", self.level)?,
            power: parse_level("power", self.power)?,
            tolerance: self.tolerance.map(|gap| gap / range.map_or(1.0, RewardRange::width)),
            bet_mixture: BetMixture::for_unknown_odds_ratio(),
            batch: self.batch,
            max_batch: self.max_batch.unwrap_or(u64::MAX),
            budget: self.budget.unwrap_or(u64::MAX),
            ..Design::default()
        })
    }
}

/// Table structure that cannot be inferred from the trials.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Layout {
    /// Contexts to include even if they have no trials.
    pub contexts: Vec<String>,
    /// Actions to include even if they have no trials.
    pub actions: Vec<String>,
    /// Each context's weight in a policy's value; empty for equal weights.
    pub weights: BTreeMap<String, f64>,
}
