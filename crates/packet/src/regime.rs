//! The ground truth of a regime world, for evaluators only, and the external simulator interface.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Fault, Payload, clic, optic, relic};

/// The ground truth of a regime world. No role accepts it as input.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Truth {
    /// Whether the world is one of the registration's boundary worlds.
    pub boundary: bool,
    /// The mean reward of each action after each response of the probe.
    pub means: Vec<Vec<f64>>,
    /// The probability of each response. One minus the sum is the probability of no valid response.
    pub response_rates: Vec<f64>,
    /// The value of the best policy that ignores the response.
    pub baseline_value: f64,
}

/// The outcome of one world under one arm. Its parents are the ground truth and the verdicts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Deployment {
    /// The deployed policy; `null` when none was admitted and the baseline is used.
    pub policy: Option<Vec<u32>>,
    /// The exact mean reward of the deployed policy.
    pub value: f64,
    /// The value of the best policy that ignores the response.
    pub baseline_value: f64,
}

impl Payload for Truth {
    const KIND: &'static str = "evaluator.regime-truth";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        let means = vec![vec![0.3, 0.7], vec![0.7, 0.3]];
        Self { boundary: false, means, response_rates: vec![0.5, 0.5], baseline_value: 0.5 }
    }
}

impl Payload for Deployment {
    const KIND: &'static str = "evaluator.deployment";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { policy: Some(vec![1, 0]), value: 0.7, baseline_value: 0.5 }
    }
}

/// The index of a world and its random seeds. Both seeds are unsigned 64-bit integers, serialized
/// as strings.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Draw {
    /// The world's zero-based index in its split.
    pub index: u64,
    /// The seed of the world's fixed parameters, such as the best action in each regime.
    pub world: String,
    /// The seed of this response's samples. It differs for each request of a task.
    pub sample: String,
}

/// An external simulator of regime worlds. A response must depend only on `draw` and `request`, so
/// that results are identical across threads, shards and replays.
pub trait Simulator {
    /// Returns the ground truth of the world, which only the evaluator receives.
    ///
    /// # Errors
    /// Returns a [`Fault`] if the world cannot be generated.
    fn truth(&self, draw: &Draw) -> Result<Truth, Fault>;

    /// Samples episodes for CLIC's `request`.
    ///
    /// # Errors
    /// Returns a [`Fault`] if the evidence is unavailable, such as an unknown exact distribution.
    fn clic(&self, draw: &Draw, request: &clic::Request) -> Result<clic::Evidence, Fault>;

    /// Runs the scripted episodes of OPTIC's `request`.
    ///
    /// # Errors
    /// As for `clic`.
    fn optic(&self, draw: &Draw, request: &optic::Request) -> Result<optic::Evidence, Fault>;

    /// Runs the decision trials of RELIC's `request`.
    ///
    /// # Errors
    /// As for `clic`.
    fn relic(&self, draw: &Draw, request: &relic::Request) -> Result<relic::Evidence, Fault>;
}
