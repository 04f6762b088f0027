//! The planner's role in `extend`: the best policy in a model, with and without its memory.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::memory::Memory;
use super::no_request::define_no_requests;
use super::policy::Policy;
use crate::role::check_condition;
use crate::{Extension, Packet, Payload, Role, Verdict};

/// The role that plans in a model.
#[derive(Debug, Clone, Copy)]
pub enum PlannerRole {}

/// The task of planning in the upstream model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlannerTask {
    /// The spaces of the environment.
    pub spaces: super::environment::Spaces,
    /// The discount factor, in (0, 1).
    pub discount: f64,
    /// Whether this plan goes to the gate. An earlier one only collects episodes, and may be coarse.
    pub is_final: bool,
    /// The seed of the search.
    pub seed: u32,
}

/// A policy, with its expected return in the model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlannedPolicy {
    /// The policy.
    pub policy: Policy,
    /// Its expected discounted return in the model.
    pub value: f64,
}

/// The two policies that the gate compares.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// The best policy on the extended state.
    pub candidate: PlannedPolicy,
    /// The best policy of the last observation alone, which may be stochastic.
    pub baseline: PlannedPolicy,
}

/// The reason why there is no plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum PlannerReason {
    /// The model has no transition.
    #[error("the model has no transition")]
    EmptyModel,
}

impl Role for PlannerRole {
    const NAME: &'static str = "planner";
    type Upstream = Packet<Verdict<Memory>>;
    type Task = PlannerTask;
    type Extension = Plan;
    define_no_requests!();

    fn check_extension(task: &PlannerTask, plan: &Plan) -> Result<(), String> {
        for PlannedPolicy { policy, value } in [&plan.candidate, &plan.baseline] {
            check_condition(policy.spaces == task.spaces && value.is_finite(), || {
                "a policy must have the task's `spaces` and a finite `value`".into()
            })?;
            let model = task.spaces.check_extension(&policy.extension)?;
            policy.controller.check_dimensions(model, task.spaces.actions.len())?;
        }
        let baseline = &plan.baseline.policy.extension;
        let mut contexts = baseline.model.iter().flat_map(|model| &model.contexts);
        let is_memoryless =
            baseline.features.is_empty() && contexts.all(|context| context.start.len() == 1);
        check_condition(is_memoryless, || {
            "`baseline` must have no feature, and one hidden state per context".into()
        })
    }
}

impl Payload for PlannerTask {
    const KIND: &'static str = "extend.planner-task";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { spaces: Policy::build_example().spaces, discount: 0.95, is_final: true, seed: 1 }
    }
}

impl Extension for Plan {
    const VERDICT: &'static str = "extend.planner-verdict";
    const VERSION: u32 = 1;
    type Reason = PlannerReason;

    fn build_example() -> Self {
        let [candidate, baseline] =
            [2.0, 1.0].map(|value| PlannedPolicy { policy: Policy::build_example(), value });
        Self { candidate, baseline }
    }
}
