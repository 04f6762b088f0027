//! The result of one run of the workflow.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::decisions::DecisionPoint;
use super::environment::{Spaces, build_example_spaces};
use super::gate::GateReason;
use super::memory::Memory;
use super::probes::Probe;
use crate::{Estimate, Payload};

/// Everything that a report of one run shows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Outcome {
    /// The spaces of the environment.
    pub spaces: Spaces,
    /// The discount factor of every return.
    pub discount: f64,
    /// The maximum number of steps of an episode.
    pub horizon: u32,
    /// Why no policy with memory was admitted; missing if one was.
    pub abstention: Option<Abstention>,
    /// The number of steps of discovery.
    pub learning_steps: u64,
    /// The number of steps that the gate used.
    pub gate_steps: u64,
    /// The learning curve, with one entry per round of discovery.
    pub rounds: Vec<Round>,
    /// The last round's model; missing if DIAL-URL fitted none.
    pub memory: Option<Memory>,
    /// The last round's decision points, which refer to that model.
    pub points: Vec<DecisionPoint>,
    /// The last round's probes, which refer to `points`.
    pub probes: Vec<Probe>,
    /// The gate's intervals, named as in `RETURN_NAMES`; empty if it did not run.
    pub returns: Vec<Estimate>,
    /// The confidence level of `returns`; missing if the gate did not run or declared none.
    pub level: Option<f64>,
}

/// The state of discovery after one round.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Round {
    /// The number of steps so far.
    pub steps: u64,
    /// The total number of hidden states of the model.
    pub state_count: u32,
    /// The model's gain over the observation alone, in nats per step.
    pub gain: f64,
    /// The return that the model predicts for the policy with memory.
    pub candidate_value: f64,
    /// The return that the model predicts for the memoryless policy.
    pub baseline_value: f64,
}

/// The reason why no policy with memory was admitted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Abstention {
    /// No memory improved the model.
    #[error("no memory was found that predicts the rewards or the observations")]
    NoMemory,
    /// The model has memory, but a memoryless policy is as good in it.
    #[error("the history predicts the outcome, but a memoryless policy is as good")]
    MemoryDoesNotHelp,
    /// The gate ran, and did not admit.
    #[error("{reason}")]
    Gate {
        /// The gate's reason.
        reason: GateReason,
    },
    /// A component that the gate depends on was removed, or admitted nothing.
    #[error("{role} admitted nothing")]
    NotEvaluated {
        /// That component's role.
        role: String,
    },
}

impl Payload for Outcome {
    const KIND: &'static str = "extend.outcome";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        let round = Round {
            steps: 1000,
            state_count: 2,
            gain: 0.0,
            candidate_value: 1.0,
            baseline_value: 1.0,
        };
        Self {
            spaces: build_example_spaces(),
            discount: 0.95,
            horizon: 90,
            abstention: Some(Abstention::NoMemory),
            learning_steps: 1000,
            gate_steps: 0,
            rounds: vec![round],
            memory: None,
            points: Vec::new(),
            probes: Vec::new(),
            returns: Vec::new(),
            level: None,
        }
    }
}
