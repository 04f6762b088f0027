//! CLIC's role in `extend`: at which observations does the best action depend on the history?

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::memory::Memory;
use super::no_request::define_no_requests;
use crate::role::{check_condition, validate_index};
use crate::{Extension, Packet, Payload, Role, Verdict};

/// The role that locates the aliased decisions in a model.
#[derive(Debug, Clone, Copy)]
pub enum DecisionsRole {}

/// A task on the upstream model, whose dimensions it repeats.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DecisionsTask {
    /// The discount factor, in (0, 1).
    pub discount: f64,
    /// The number of contexts of the model.
    pub context_count: u32,
    /// The number of actions.
    pub action_count: u32,
}

/// The decisions to which further episodes are directed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Decisions {
    /// The decision points, most important first; at least one.
    pub points: Vec<DecisionPoint>,
}

/// An observation at which the best action depends, or may depend, on the history.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DecisionPoint {
    /// The indices of the model's contexts that have this observation; at least one.
    pub contexts: Vec<u32>,
    /// The actions that are best after some history; at least one.
    pub actions: Vec<u32>,
    /// The return lost per visit by ignoring the history; 0 or more.
    pub regret: f64,
    /// Whether the model has that dependence. Otherwise the outcome there varies for no known
    /// cause, and `regret` is what predicting it would gain.
    pub explained: bool,
}

/// The reason why no decision point was admitted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum DecisionsReason {
    /// Every observation has one action that is best after every history.
    #[error("no best action depends on the history")]
    NoAliasing,
}

impl Role for DecisionsRole {
    const NAME: &'static str = "clic";
    type Upstream = Packet<Verdict<Memory>>;
    type Task = DecisionsTask;
    type Extension = Decisions;
    define_no_requests!();

    fn check_extension(task: &DecisionsTask, decisions: &Decisions) -> Result<(), String> {
        check_condition(!decisions.points.is_empty(), || "`points` must not be empty".into())?;
        decisions.points.iter().try_for_each(
            |DecisionPoint { contexts, actions, regret, .. }| {
                let is_valid = !contexts.is_empty()
                    && !actions.is_empty()
                    && regret.is_finite()
                    && *regret >= 0.0;
                check_condition(is_valid, || {
                    "a point must have a context, an action and a finite `regret` of 0 or more"
                        .into()
                })?;
                contexts
                    .iter()
                    .try_for_each(|&i| validate_index("context", i, task.context_count))?;
                actions.iter().try_for_each(|&i| validate_index("action", i, task.action_count))
            },
        )
    }
}

impl Payload for DecisionsTask {
    const KIND: &'static str = "extend.decisions-task";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { discount: 0.95, context_count: 1, action_count: 2 }
    }
}

impl Extension for Decisions {
    const VERDICT: &'static str = "extend.decisions-verdict";
    const VERSION: u32 = 1;
    type Reason = DecisionsReason;

    fn build_example() -> Self {
        let (contexts, actions) = (vec![0], vec![0, 1]);
        Self { points: vec![DecisionPoint { contexts, actions, regret: 0.5, explained: true }] }
    }
}
