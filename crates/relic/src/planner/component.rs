//! The component: builds both policies.

use super::memoryless::MemorylessSearch;
use super::point_based::Solver;
use rungs_features::{Dynamics, StateGraph, group_contexts};
use rungs_packet::extend::{
    Controller, NoRequest, Plan, PlannedPolicy, PlannerReason, PlannerRole, PlannerTask, Policy,
    Rule,
};
use rungs_packet::extension::{BeliefModel, Context, StateExtension};
use rungs_packet::{Component, Fault, Input, Step, Uncertainty, Verdict};
use rungs_stats::Seed;
use serde::{Deserialize, Serialize};

/// The planning algorithm.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Variant {
    /// Point-based policy iteration on the beliefs that the policy reaches.
    #[default]
    PointBased,
}

/// The table `planner` of an `extend` rung.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The algorithm.
    pub variant: Variant,
}

/// The built-in implementation of [`PlannerRole`].
#[derive(Debug, Clone, Copy, Default)]
pub struct Planner;

impl Planner {
    /// Plans in the model of `extension`. Returns `None` if the model has no transition.
    ///
    /// # Errors
    /// With the cause, if `extension` is not valid for the task's spaces, or the discount is not.
    pub fn compute_plan(
        task: &PlannerTask,
        extension: &StateExtension,
    ) -> Result<Option<Plan>, String> {
        let &PlannerTask { ref spaces, discount, is_final, seed } = task;
        if !(discount > 0.0 && discount < 1.0) {
            return Err(format!("`discount` must be in (0, 1); got {discount}"));
        }
        let model = spaces.check_extension(extension)?;
        if model.transitions.is_empty() {
            return Ok(None);
        }
        let action_count = spaces.actions.len();
        let dynamics = Dynamics::from_extension(extension, action_count)?;
        let graph = StateGraph::new(&dynamics);
        let mut stream = Seed::new("planner").derive_index(seed.into()).to_stream();
        let build_policy = |extension, rules, value| {
            let fallback = vec![1.0 / action_count as f64; action_count];
            let controller = Controller { rules, fallback };
            PlannedPolicy {
                policy: Policy { spaces: spaces.clone(), extension, controller },
                value,
            }
        };

        let solution =
            Solver::new(&dynamics, &graph, discount).compute_solution(is_final, &mut stream);
        let observations = group_contexts(extension);
        let search = MemorylessSearch::new(&dynamics, &graph, &observations, discount);
        let (probabilities, value) = search.find_policy(&solution.rules, is_final, &mut stream);
        let rules = (probabilities.into_iter())
            .map(|probabilities| vec![Rule { values: vec![0.0], probabilities }])
            .collect();
        Ok(Some(Plan {
            candidate: build_policy(extension.clone(), solution.rules, solution.value),
            baseline: build_policy(remove_memory(extension, model, &observations), rules, value),
        }))
    }
}

/// Returns an extension whose contexts are the observations of `model`, with one state each.
fn remove_memory(
    extension: &StateExtension,
    model: &BeliefModel,
    observations: &[usize],
) -> StateExtension {
    let width = extension.inputs.len() - 2;
    let mut contexts = Vec::new();
    for (context, &observation) in model.contexts.iter().zip(observations) {
        if observation == contexts.len() {
            let values = context.values.iter().take(width).copied().collect();
            contexts.push(Context { values, start: vec![1.0] });
        }
    }
    let model = BeliefModel {
        columns: model.columns.iter().take(width).cloned().collect(),
        action: model.action.clone(),
        reward: model.reward.clone(),
        contexts,
        ..BeliefModel::default()
    };
    StateExtension {
        inputs: extension.inputs.clone(),
        features: Vec::new(),
        model: Some(model),
        log: None,
    }
}

impl Component<PlannerRole> for Planner {
    fn start(&mut self, input: &Input<PlannerRole>) -> Result<Step<PlannerRole>, Fault> {
        let memory = input.upstream().body().as_admitted().expect("the interface checks this");
        let verdict = match Self::compute_plan(input.task(), &memory.extension) {
            Ok(Some(extension)) => Verdict::Admitted { extension },
            Ok(None) => Verdict::Abstained { reason: PlannerReason::EmptyModel },
            Err(cause) => return Err(Fault::new("planner", cause)),
        };
        Ok(Step::Conclude(verdict, Uncertainty::Exact))
    }

    fn observe(&mut self, _: &NoRequest) -> Result<Step<PlannerRole>, Fault> {
        Err(Fault::new("planner", "evidence without a request"))
    }
}
