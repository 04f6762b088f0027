//! OPTIC's role in `extend`: which actions reveal the distinction, and where do the next episodes go?

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::decisions::DecisionPoint;
use super::memory::Memory;
use super::no_request::define_no_requests;
use crate::role::{check_condition, validate_index};
use crate::{Extension, Packet, Payload, Role, Verdict};

/// The role that finds probes in a model, and directs the next episodes.
#[derive(Debug, Clone, Copy)]
pub enum ProbesRole {}

/// A task on the upstream model, whose dimensions it repeats.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProbesTask {
    /// The discount factor, in (0, 1).
    pub discount: f64,
    /// The number of hidden states of each context of the model.
    pub state_counts: Vec<u32>,
    /// The number of actions.
    pub action_count: u32,
    /// CLIC's decision points; empty if it admitted none.
    pub points: Vec<DecisionPoint>,
}

/// The probes, and the routes that the next episodes follow.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Exploration {
    /// The most informative probe of each explained decision point that has one.
    pub probes: Vec<Probe>,
    /// The subgoals that `routes` refer to.
    pub subgoals: Vec<Subgoal>,
    /// The routes. An episode repeatedly draws one by its weight and follows it.
    pub routes: Vec<Route>,
    /// The contexts and hidden states that are absorbing, in which an episode may end early.
    pub absorbing: Vec<[u32; 2]>,
}

/// An action sequence that reveals which action is best at a decision point.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    /// The index of the decision point in the task.
    pub point: u32,
    /// The most likely actions from the start of an episode, of which the last one reveals the
    /// distinction; empty if the first observation does.
    pub actions: Vec<u32>,
    /// The mutual information between that outcome and the best action, in nats.
    pub information: f64,
}

/// An action to execute in a context, with the action values that lead there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Subgoal {
    /// The index of the context.
    pub context: u32,
    /// The weight with which each action is drawn there; their sum is positive.
    pub action_weights: Vec<f64>,
    /// The discounted probability of reaching the context, for each hidden state of each context
    /// and then for each action.
    pub values: Vec<f32>,
}

/// A sequence of subgoals, such as a probe and then the decision that it informs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Route {
    /// The relative frequency of this route; greater than 0.
    pub weight: f64,
    /// The indices of the subgoals, in order; at least one.
    pub subgoals: Vec<u32>,
}

/// The reason why the next episodes are not directed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum ProbesReason {
    /// No context is worth directing episodes to.
    #[error("there is no context to direct episodes to")]
    NoSubgoal,
}

impl Role for ProbesRole {
    const NAME: &'static str = "optic";
    type Upstream = Packet<Verdict<Memory>>;
    type Task = ProbesTask;
    type Extension = Exploration;
    define_no_requests!();

    fn check_extension(task: &ProbesTask, exploration: &Exploration) -> Result<(), String> {
        let ProbesTask { state_counts, action_count, points, .. } = task;
        let Exploration { probes, subgoals, routes, absorbing } = exploration;
        let validate_context = |index| validate_index("context", index, state_counts.len() as u32);
        for probe in probes {
            validate_index("decision point", probe.point, points.len() as u32)?;
            probe.actions.iter().try_for_each(|&i| validate_index("action", i, *action_count))?;
        }
        let state_count: usize = state_counts.iter().map(|&count| count as usize).sum();
        for Subgoal { context, action_weights, values } in subgoals {
            validate_context(*context)?;
            let total: f64 = action_weights.iter().sum();
            let is_valid = action_weights.len() == *action_count as usize
                && action_weights.iter().all(|&weight| weight >= 0.0)
                && (total > 0.0 && total.is_finite())
                && values.len() == state_count * *action_count as usize;
            check_condition(is_valid, || {
                "a subgoal must have a weight per action, and a value per state and action".into()
            })?;
        }
        for route in routes {
            let is_valid =
                route.weight > 0.0 && route.weight.is_finite() && !route.subgoals.is_empty();
            check_condition(is_valid, || {
                "a route must have a subgoal, and a finite `weight` greater than 0".into()
            })?;
            let subgoal_count = subgoals.len() as u32;
            route.subgoals.iter().try_for_each(|&i| validate_index("subgoal", i, subgoal_count))?;
        }
        absorbing.iter().try_for_each(|&[context, state]| {
            validate_context(context)?;
            validate_index("hidden state", state, state_counts[context as usize])
        })
    }
}

impl Payload for ProbesTask {
    const KIND: &'static str = "extend.probes-task";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { discount: 0.95, state_counts: vec![2], action_count: 2, points: Vec::new() }
    }
}

impl Extension for Exploration {
    const VERDICT: &'static str = "extend.probes-verdict";
    const VERSION: u32 = 1;
    type Reason = ProbesReason;

    fn build_example() -> Self {
        let subgoal = Subgoal { context: 0, action_weights: vec![1.0, 0.0], values: vec![1.0; 4] };
        let routes = vec![Route { weight: 1.0, subgoals: vec![0] }];
        Self { subgoals: vec![subgoal], routes, ..Self::default() }
    }
}
