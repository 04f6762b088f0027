//! The result types of DIAL-URL.

use super::advice::{Abstention, Repair};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The minimal model class that describes a decision process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ProcessType {
    /// The observation is a Markov state, and step durations are constant.
    Mdp,
    /// The history has predictive information that the observation lacks.
    Pomdp,
    /// The observation is a Markov state, and step durations vary.
    Smdp,
    /// Both memory and holding times.
    Posmdp,
}

impl ProcessType {
    /// Returns the type obtained by applying the selected constructors to an MDP.
    pub fn from_constructors(memory: bool, holding_times: bool) -> Self {
        match (memory, holding_times) {
            (false, false) => Self::Mdp,
            (true, false) => Self::Pomdp,
            (false, true) => Self::Smdp,
            (true, true) => Self::Posmdp,
        }
    }

    /// Whether the type has hidden state.
    pub fn has_memory(self) -> bool {
        matches!(self, Self::Pomdp | Self::Posmdp)
    }

    /// Whether the type has holding times.
    pub fn has_holding_times(self) -> bool {
        matches!(self, Self::Smdp | Self::Posmdp)
    }
}

impl fmt::Display for ProcessType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Mdp => "MDP",
            Self::Pomdp => "POMDP",
            Self::Smdp => "SMDP",
            Self::Posmdp => "POSMDP",
        })
    }
}

/// The result of a DIAL-URL analysis.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Diagnosis {
    /// The minimal type; missing on abstention, when a constructor is undecided.
    pub process: Option<ProcessType>,
    /// Whether the history improves on predictions from the current observation and action.
    pub memory: Memory,
    /// Whether step durations vary; missing when no durations were logged.
    pub holding_times: Option<HoldingTimes>,
    /// The simultaneous confidence level of the bounds over the scan; 1 for exact operators.
    pub level: f64,
    /// The number of episodes read.
    pub episodes: u64,
    /// The number of steps read.
    pub transitions: u64,
    /// On abstention, the estimated number of additional episodes needed for a decision. Missing
    /// when a type was found, or when more data from the same distribution would not help.
    pub more_episodes: Option<u64>,
    /// The state extension; missing unless memory is present and an extension was found.
    pub repair: Option<Repair>,
    /// The cause of an abstention; missing when a type was found.
    pub abstention: Option<Abstention>,
}

/// The result of comparing a confidence interval with its threshold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Finding {
    /// The lower bound is above the threshold.
    Present,
    /// The upper bound is below the threshold.
    Absent,
    /// For memory only: the lower bound is above 0, and the upper bound is below the threshold.
    Negligible,
    /// The interval contains the threshold.
    Undecided,
}

/// An estimate with its bounds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bounds {
    /// The point estimate.
    pub estimate: f64,
    /// The lower bound.
    pub low: f64,
    /// The upper bound; missing when the data do not bound the quantity from above.
    pub high: Option<f64>,
}

/// The test for memory (the observation constructor).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Memory {
    /// The decision.
    pub finding: Finding,
    /// The maximum history gain in the scan, in nats per step.
    pub gain: Bounds,
    /// The gain above which memory is reported as present.
    pub threshold: f64,
    /// The history gain in nats per episode, summed over the steps in which the gain is large;
    /// missing if it was not estimated.
    pub episode_gain: Option<Bounds>,
    /// The value of `episode_gain` above which memory is reported as present.
    pub episode_threshold: f64,
    /// The basis of the lower bounds' coverage.
    pub lower_bound: Guarantee,
    /// The basis of the upper bounds' coverage.
    pub upper_bound: Guarantee,
    /// The estimator of the gain.
    pub estimator: Estimator,
    /// The maximum lag scanned, starting from 1; 0 when no episode is long enough for a history.
    pub lags: u32,
    /// The gain of every lag and carrier scanned. The lower bounds have simultaneous coverage; a
    /// window has no upper bound.
    pub scan: Vec<LagGain>,
    /// The entry of `scan` that best explains the memory; missing unless memory is present.
    pub strongest: Option<LagGain>,
    /// The gain of `strongest` by context, in descending order; empty unless memory is present.
    pub contexts: Vec<ContextGain>,
    /// The estimated gain of single columns at single lags. It may omit pairs.
    pub columns: Vec<ColumnGain>,
}

/// The basis of a bound's coverage.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Guarantee {
    /// The value is computed, not estimated.
    Exact,
    /// The coverage holds at every sample size, by a theorem.
    Proved,
    /// The coverage is asymptotic or heuristic, and was measured by simulation.
    Measured,
}

impl fmt::Display for Guarantee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Exact => "exact",
            Self::Proved => "proved",
            Self::Measured => "measured",
        })
    }
}

/// The estimated gain of one column at one lag.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ColumnGain {
    /// The column's name.
    pub column: String,
    /// The lag in steps.
    pub lag: u32,
    /// The gain, in nats per step.
    pub gain: f64,
}

/// The estimator of a history gain.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Estimator {
    /// Computed from exact operators.
    Exact,
    /// Held-out log score of two count tables. It bounds the gain from below only.
    HeldOut,
    /// Conditional mutual information of counts, for discrete logs.
    Counts,
    /// Cross-fitted regression, for logs with a continuous column.
    Regression,
}

/// The information gain of one earlier step for predicting the reward and the next observation.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LagGain {
    /// The lag in steps: 1 is the step before the current one.
    pub lag: u32,
    /// The part of the lagged step that is used as a predictor.
    pub carrier: Carrier,
    /// The gain, in nats per step.
    pub gain: Bounds,
}

/// A part of an earlier step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Carrier {
    /// The step's observation.
    Observation,
    /// The step's action.
    Action,
    /// The step's reward.
    Reward,
    /// The step's observation, action and reward jointly.
    Step,
    /// The step and all later steps jointly.
    Window,
}

impl fmt::Display for Carrier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Observation => "observation",
            Self::Action => "action",
            Self::Reward => "reward",
            Self::Step => "whole step",
            Self::Window => "steps since",
        })
    }
}

/// The contribution of one context to a history gain.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ContextGain {
    /// The context, in the log's column names and labels, such as `obs=3, action=left`.
    pub context: String,
    /// The number of steps in this context.
    pub visits: u64,
    /// The gain in this context, in nats per visit.
    pub gain: f64,
    /// This context's fraction of the total gain, from 0 to 1.
    pub share: f64,
}

/// The test for variable step durations (the time constructor).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HoldingTimes {
    /// The decision.
    pub finding: Finding,
    /// The fraction of steps whose duration differs from `usual`.
    pub rate: Bounds,
    /// The fraction above which holding times are reported as present.
    pub threshold: f64,
    /// The reference step duration, in the log's time unit.
    pub usual: f64,
}
