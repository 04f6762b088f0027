//! The parts of a diagnosis that say what to do next: a repair, or the cause of an abstention.

use crate::extension::StateExtension;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The smallest state extension found, and its effect on held-out episodes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Repair {
    /// The features to append to the observation.
    pub extension: StateExtension,
    /// The likely cause of the memory, inferred from the predictive features.
    pub cause: Cause,
    /// The held-out gain of the history over the observation, in nats per step.
    pub gain_before: f64,
    /// The held-out gain of the history over the extended observation, in nats per step.
    pub gain_after: f64,
}

/// The likely cause of memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// An earlier action or observation takes effect after a fixed number of steps.
    Delay,
    /// The observation lacks a rate of change.
    HiddenVelocity,
    /// The observation is a noisy measurement of the state.
    SensorNoise,
    /// An unobserved parameter is constant within each episode.
    HiddenParameter,
    /// The dynamics change at a fixed step of the episode.
    Deadline,
    /// A value that is observed briefly matters later.
    Cue,
    /// The dynamics change gradually.
    Drift,
    /// The outcome depends on how often earlier values occurred.
    HiddenCount,
    /// None of the other causes.
    HiddenState,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Delay => "a delay",
            Self::HiddenVelocity => "a hidden velocity",
            Self::SensorNoise => "sensor noise",
            Self::HiddenParameter => "a hidden parameter of each episode",
            Self::Deadline => "a hidden deadline",
            Self::Cue => "a cue that is no longer visible",
            Self::Drift => "drift",
            Self::HiddenCount => "a hidden count",
            Self::HiddenState => "a hidden state",
        })
    }
}

/// The reason why a diagnosis has no type, and the action that would resolve it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Abstention {
    /// The category of the cause.
    pub cause: AbstentionCause,
    /// The cause in this log, as a lower-case clause.
    pub explanation: String,
    /// The recommended action, as a lower-case clause.
    pub next_step: String,
}

/// The category of an abstention.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AbstentionCause {
    /// The sampling error exceeds the threshold.
    TooFewEpisodes,
    /// Most contexts have too few visits to bound the gain from above.
    SparseContexts,
    /// The gain is positive, and its interval contains the threshold.
    NearThreshold,
    /// The logged action is a function of the history, so it can conceal memory.
    HistoryDeterminesAction,
    /// The gain cannot be distinguished from the predictor's error.
    ModelError,
    /// The result depends on extreme values.
    Outliers,
    /// No episode is long enough to have a history.
    ShortEpisodes,
    /// Memory is decided, and holding times are not.
    HoldingTimes,
}
