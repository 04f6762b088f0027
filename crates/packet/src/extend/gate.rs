//! RELIC's role in `extend`: does the candidate beat the memoryless baseline on fresh episodes?

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::role::check_condition;
use crate::{Extension, Payload, Role};

/// The names of the intervals in the gate's verdict: the baseline's mean return, the candidate's,
/// and their difference.
pub const RETURN_NAMES: [&str; 3] = ["memoryless return", "extended return", "gain"];

/// The role that admits the candidate policy. Its budget is in pairs of episodes.
#[derive(Debug, Clone, Copy)]
pub enum GateRole {}

/// The task of comparing two policies, which are fixed before the first pair is run.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GateTask {
    /// The maximum number of pairs of episodes.
    pub pairs: u64,
    /// The smallest and largest discounted return that the rewards of discovery allow.
    pub range: [f64; 2],
    /// The gain that the model predicts; greater than 0.
    pub predicted_gain: f64,
}

/// The request for fresh episodes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GateRequest {
    /// The number of pairs; at least 1. Both episodes of a pair have the same seed.
    pub pairs: u32,
}

/// The discounted returns of fresh episodes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GateEvidence {
    /// The baseline's and the candidate's return in each pair. There are fewer pairs than were
    /// requested if the budget of steps is exhausted.
    pub returns: Vec<[f64; 2]>,
}

/// The admission of the candidate.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Admission {
    /// The mean of the candidate's return minus the baseline's.
    pub gain: f64,
}

/// The reason why the candidate was not admitted.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum GateReason {
    /// The gain is significantly less than the model predicts, and not significantly positive.
    #[error("on fresh episodes, the policy with memory does not gain what its model predicts")]
    NoGain,
    /// The budget ended before the test decided.
    #[error("the gate's budget ended before the gain was significant")]
    BudgetExhausted,
}

impl Role for GateRole {
    const NAME: &'static str = "relic";
    type Upstream = ();
    type Task = GateTask;
    type Request = GateRequest;
    type Evidence = GateEvidence;
    type Extension = Admission;

    fn get_budget(task: &GateTask) -> u64 {
        task.pairs
    }

    fn compute_cost(request: &GateRequest) -> u64 {
        request.pairs.into()
    }

    fn check_request(_: &GateTask, request: &GateRequest) -> Result<(), String> {
        check_condition(request.pairs > 0, || "`pairs` must be at least 1".into())
    }

    fn check_evidence(
        _: &GateTask,
        request: &GateRequest,
        GateEvidence { returns }: &GateEvidence,
    ) -> Result<(), String> {
        let is_finite = returns.as_flattened().iter().all(|value| value.is_finite());
        check_condition(returns.len() <= request.pairs as usize && is_finite, || {
            format!("expected at most {} pairs of finite returns", request.pairs)
        })
    }

    fn check_extension(_: &GateTask, admission: &Admission) -> Result<(), String> {
        check_condition(admission.gain > 0.0 && admission.gain.is_finite(), || {
            format!("`gain` must be finite and greater than 0; got {}", admission.gain)
        })
    }

    fn merge_evidence(pooled: &mut GateEvidence, batch: GateEvidence) {
        pooled.returns.extend(batch.returns);
    }

    fn count_values(evidence: &GateEvidence) -> usize {
        2 * evidence.returns.len()
    }
}

impl Payload for GateTask {
    const KIND: &'static str = "extend.gate-task";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { pairs: 1000, range: [0.0, 1.0], predicted_gain: 0.5 }
    }
}

impl Payload for GateRequest {
    const KIND: &'static str = "extend.gate-request";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { pairs: 1 }
    }
}

impl Payload for GateEvidence {
    const KIND: &'static str = "extend.gate-evidence";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { returns: vec![[0.0, 1.0]] }
    }
}

impl Extension for Admission {
    const VERDICT: &'static str = "extend.gate-verdict";
    const VERSION: u32 = 1;
    type Reason = GateReason;

    fn build_example() -> Self {
        Self { gain: 0.5 }
    }
}
