//! The trait that gives a role its conformance suite, and the scenarios that it consists of.

use rungs_packet::{Fault, Role, Source, TaskOutcome};
use rungs_stats::Seed;

/// A role with fixtures and a conformance suite. Implemented for every role of `rungs-packet`.
pub trait TestableRole: Role {
    /// The default task budget. The built-in variants do not exceed it.
    const DEFAULT_BUDGET: u64;
    /// The default number of worlds per scenario.
    const DEFAULT_WORLD_COUNT: u64;
    /// Whether the task has no budget to set.
    const HAS_FIXED_BUDGET: bool = false;
    /// Whether an admission is a proposal from a sample. It may be false at the default error rate,
    /// even if it declares no uncertainty.
    const IS_PROPOSAL: bool = false;

    /// Builds the task for this role's scenarios, with the given `budget`.
    fn build_task(budget: u64) -> Self::Task;
    /// Builds the upstream verdicts.
    fn build_upstream() -> Self::Upstream;
    /// Builds the scenarios. The first has a large true effect.
    fn build_scenarios() -> Vec<Scenario<Self>>;
}

/// Runs the component under test against an evidence source.
pub(crate) type ComponentRunner<'a, R> =
    &'a mut dyn FnMut(&mut dyn Source<R>) -> Result<TaskOutcome<R>, Fault>;

/// The outcome of one world's task, and whether it is a true admission.
pub(super) type ScenarioResult<R> = Result<(TaskOutcome<R>, bool), Fault>;

/// Runs the world generated from a seed.
type WorldRunner<R> = Box<dyn Fn(Seed, ComponentRunner<R>) -> ScenarioResult<R>>;

/// Builds the task and the upstream verdicts of the world generated from a seed.
type InputBuilder<R> = Box<dyn Fn(Seed) -> (<R as Role>::Task, <R as Role>::Upstream)>;

/// A family of test worlds.
pub struct Scenario<R: Role> {
    pub(crate) name: &'static str,
    /// Whether the worlds have a true effect that a component is required to detect.
    pub(crate) has_effect: bool,
    pub(crate) run_world: WorldRunner<R>,
    /// `None` if every world has the role's fixtures as its input.
    pub(crate) build_input: Option<InputBuilder<R>>,
    /// The condition for an admission to be true, if the name does not imply it.
    pub(crate) requirement: Option<&'static str>,
}

impl<R: Role> Scenario<R> {
    /// Creates a scenario whose worlds have a large true effect.
    pub(super) fn with_effect(
        name: &'static str,
        run_world: impl Fn(Seed, ComponentRunner<R>) -> ScenarioResult<R> + 'static,
    ) -> Self {
        let run_world = Box::new(run_world);
        Self { name, has_effect: true, run_world, build_input: None, requirement: None }
    }

    /// Creates a scenario in which every admission is false.
    pub(super) fn with_null_effect(
        name: &'static str,
        run_world: impl Fn(Seed, ComponentRunner<R>) -> ScenarioResult<R> + 'static,
    ) -> Self {
        Self::with_effect(name, move |seed, run_component| {
            Ok((run_world(seed, run_component)?.0, false))
        })
        .allow_abstention()
    }

    /// Removes the requirement to admit.
    pub(super) fn allow_abstention(self) -> Self {
        Self { has_effect: false, ..self }
    }

    /// Gives each world the input that `build_input` returns for its seed.
    pub(super) fn with_input(
        self,
        build_input: impl Fn(Seed) -> (R::Task, R::Upstream) + 'static,
    ) -> Self {
        Self { build_input: Some(Box::new(build_input)), ..self }
    }

    /// Adds `requirement` to the message of a failure.
    pub(super) fn with_requirement(self, requirement: &'static str) -> Self {
        Self { requirement: Some(requirement), ..self }
    }
}

/// Returns `outcome`, and whether it admitted an extension that satisfies `is_true`.
pub(super) fn score_outcome<R: Role>(
    outcome: TaskOutcome<R>,
    is_true: impl FnOnce(&R::Extension) -> bool,
) -> (TaskOutcome<R>, bool) {
    let is_true = outcome.verdict.body().as_admitted().is_some_and(is_true);
    (outcome, is_true)
}
