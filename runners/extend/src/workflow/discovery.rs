//! The rounds of discovery: collect episodes, fit a model, locate the decisions and plan.

use super::components::Components;
use super::episode::run_episode;
use super::explorer::{Explorer, Mode};
use super::session::{Dispatcher, Progress, Workflow, WorkflowError};
use crate::Agent;
use rand::RngExt;
use rungs_packet::extend::{
    Controller, Decisions, DecisionsTask, Exploration, Memory, MemoryRequest, MemoryRole,
    MemoryTask, NoRequest, Plan, PlannerTask, Policy, ProbesTask, Rollouts, Round,
};
use rungs_packet::{Extension, Fault, Packet, Role, Source, Verdict};
use rungs_stats::Seed;

/// The first round has at least this many steps, if the budget does.
const MIN_ROUND_STEPS: f64 = 150.0;
/// The ratio of the total steps after one round to those after the previous one.
const GROWTH_FACTOR: f64 = 1.5;
/// The steps that follow the plan per step of exploration, without and with a predicted gain.
const EXPLOIT_RATIOS: [f64; 2] = [0.25, 0.7];
/// A time limit matters if it removes more than this fraction of the discounted weights.
const MIN_LOST_WEIGHT: f64 = 0.2;

/// The verdict of one component; `None` if it is removed or was not evaluated.
pub(super) struct Finding<E: Extension>(pub Option<Packet<Verdict<E>>>);

impl<E: Extension> Default for Finding<E> {
    fn default() -> Self {
        Self(None)
    }
}

impl<E: Extension> Finding<E> {
    pub(super) fn as_admitted(&self) -> Option<&E> {
        self.0.as_ref()?.body().as_admitted()
    }
}

/// The episodes so far, and the verdicts of the last round.
#[derive(Default)]
pub(super) struct Discovery {
    pub log: Rollouts,
    /// The length of the longest episode that the environment truncated.
    time_limit: Option<usize>,
    pub rounds: Vec<Round>,
    pub memory: Finding<Memory>,
    pub decisions: Finding<Decisions>,
    pub exploration: Finding<Exploration>,
    pub plan: Finding<Plan>,
    /// The plan for the shorter horizon of `time_limit`; only in the last round.
    pub limited_plan: Finding<Plan>,
}

struct LogSource<'a>(&'a Rollouts);

impl Source<MemoryRole> for LogSource<'_> {
    fn collect_evidence(&mut self, _: &MemoryRequest) -> Result<Rollouts, Fault> {
        Ok(self.0.clone())
    }
}

struct NoSource;

impl<R: Role<Evidence = NoRequest>> Source<R> for NoSource {
    fn collect_evidence(&mut self, _: &R::Request) -> Result<NoRequest, Fault> {
        Ok(NoRequest {})
    }
}

/// Returns the total number of steps after each round.
fn plan_rounds(step_count: u64) -> Vec<u64> {
    let totals = std::iter::successors(Some(step_count as f64), |total| {
        Some(total / GROWTH_FACTOR).filter(|&earlier| earlier >= MIN_ROUND_STEPS)
    });
    let mut totals: Vec<u64> = totals.map(|total| total as u64).collect();
    totals.reverse();
    totals
}

/// Returns the discount factor whose weights sum to those of `discount` over `time_limit` steps, if
/// the limit matters.
///
/// A model does not predict truncations, so its plan may rely on rewards after the limit. A plan
/// with this factor does not, but it undervalues a late reward. Real episodes decide between them.
fn shorten_discount(discount: f64, time_limit: usize) -> Option<f64> {
    let lost_weight = libm::pow(discount, time_limit as f64);
    (time_limit > 1 && lost_weight > MIN_LOST_WEIGHT)
        .then(|| 1.0 - (1.0 - discount) / (1.0 - lost_weight))
}

/// Returns the policy that tracks the belief of `memory`, and selects uniformly random actions.
pub(super) fn build_uniform_policy(
    spaces: &rungs_packet::extend::Spaces,
    memory: &Memory,
) -> Policy {
    let action_count = spaces.actions.len();
    let controller = Controller {
        rules: vec![Vec::new(); memory.model().contexts.len()],
        fallback: vec![1.0 / action_count as f64; action_count],
    };
    Policy { spaces: spaces.clone(), extension: memory.extension.clone(), controller }
}

impl Discovery {
    pub(super) fn run(
        workflow: &mut Workflow,
        components: &mut Components,
        dispatcher: &mut Dispatcher,
    ) -> Result<Self, WorkflowError> {
        let mut discovery = Self::default();
        for (index, total) in (0..).zip(plan_rounds(workflow.limits.steps)) {
            let seed = workflow.seed.derive_child("round").derive_index(index);
            discovery.collect_episodes(workflow, total, seed)?;
            let task_seed = seed.derive_child("task").to_stream().random();
            discovery.analyze_log(workflow, components, dispatcher, task_seed)?;
        }
        Ok(discovery)
    }

    /// Runs episodes until the log has `total` steps. Only the last round truncates an episode for
    /// that, so that a long dependence is not cut short.
    fn collect_episodes(
        &mut self,
        workflow: &mut Workflow,
        total: u64,
        seed: Seed,
    ) -> Result<(), WorkflowError> {
        let (spaces, limits) = (workflow.environment.spaces(), workflow.limits);
        let agent = self.memory.as_admitted().map(|memory| {
            let candidate = self.plan.as_admitted().map(|plan| &plan.candidate.policy);
            // The routes refer to the model of `memory`, so the policy must track that model.
            match candidate.filter(|policy| policy.extension == memory.extension) {
                Some(policy) => Agent::new(policy, seed.derive_child("policy")),
                None => {
                    Agent::new(&build_uniform_policy(spaces, memory), seed.derive_child("policy"))
                }
            }
        });
        let agent = agent.transpose().map_err(|cause| Fault::new(MemoryRole::NAME, cause))?;
        let exploration = self.exploration.0.clone();
        let exploration = exploration.as_ref().and_then(|packet| packet.body().as_admitted());
        let mut explorer = Explorer::new(
            agent,
            exploration,
            spaces.actions.len() as u32,
            seed.derive_child("behaviour").to_stream(),
        );
        let mut seeds = seed.derive_child("episodes").to_stream();
        let mut step_count = self.log.count_steps() as u64;
        let (mut explored, mut exploited) = (0.0, 0.0);
        let has_gain = self.plan.as_admitted().is_some_and(|plan| {
            plan.candidate.value - plan.baseline.value > 0.01 * plan.candidate.value.abs()
        });
        let exploit_ratio = EXPLOIT_RATIOS[usize::from(has_gain)];
        while step_count < total {
            let is_exploiting = self.plan.0.is_some() && exploited < exploit_ratio * explored;
            explorer.start_episode(if is_exploiting { Mode::Exploit } else { Mode::Explore });
            let number = self.log.episodes.len() + 1;
            let max_steps = explorer.sample_episode_length(limits.discount).min(limits.horizon);
            let (episode, is_truncated) = run_episode(
                workflow.environment,
                (seeds.random::<u32>() >> 1, &|| format!("learning episode {number}")),
                u64::from(max_steps).min(limits.steps - step_count),
                |reward, observation| explorer.select_action(reward, observation),
            )?;
            *(if is_exploiting { &mut exploited } else { &mut explored }) +=
                episode.actions.len() as f64;
            step_count += episode.actions.len() as u64;
            self.time_limit = self.time_limit.max(is_truncated.then_some(episode.actions.len()));
            self.log.episodes.push(episode);
            workflow.report_progress(Progress::Learning(step_count))?;
        }
        Ok(())
    }

    fn analyze_log(
        &mut self,
        workflow: &mut Workflow,
        components: &mut Components,
        dispatcher: &mut Dispatcher,
        seed: u32,
    ) -> Result<(), WorkflowError> {
        let steps = self.log.count_steps() as u64;
        if self.rounds.last().is_some_and(|round| round.steps == steps) {
            return Ok(());
        }
        let (spaces, discount) = (workflow.environment.spaces(), workflow.limits.discount);
        let previous = self.memory.as_admitted().cloned();
        let task = MemoryTask { spaces: spaces.clone(), previous, seed };
        let verdict =
            dispatcher.run_task(&mut components.memory, task, (), &mut LogSource(&self.log))?;
        self.memory = Finding(Some(verdict.clone()));
        (self.decisions, self.exploration, self.plan) = Default::default();
        let Some(memory) = verdict.body().as_admitted() else { return Ok(()) };
        let contexts = memory.model().contexts.iter();
        let state_counts: Vec<u32> = contexts.map(|context| context.start.len() as u32).collect();
        let (state_count, action_count) = (state_counts.iter().sum(), spaces.actions.len() as u32);

        if let Some(slot) = &mut components.decisions {
            let task =
                DecisionsTask { discount, context_count: state_counts.len() as u32, action_count };
            self.decisions.0 =
                Some(dispatcher.run_task(slot, task, verdict.clone(), &mut NoSource)?);
        }
        if let Some(slot) = &mut components.probes {
            let points = self.decisions.as_admitted().map_or_default(|found| found.points.clone());
            let task = ProbesTask { discount, state_counts, action_count, points };
            let parents =
                [verdict.to_link()].into_iter().chain(self.decisions.0.iter().map(Packet::to_link));
            let task = Packet::new_exact(dispatcher.origin.clone(), parents.collect(), task);
            self.exploration.0 =
                Some(dispatcher.run_packet(slot, (task, verdict.clone()), &mut NoSource)?);
        }
        if let Some(slot) = &mut components.planner {
            let is_final = steps == workflow.limits.steps;
            let task = PlannerTask { spaces: spaces.clone(), discount, is_final, seed };
            let limited_discount =
                self.time_limit.and_then(|limit| shorten_discount(discount, limit));
            if let Some(discount) = limited_discount.filter(|_| is_final) {
                let task = PlannerTask { discount, ..task.clone() };
                self.limited_plan.0 =
                    Some(dispatcher.run_task(slot, task, verdict.clone(), &mut NoSource)?);
            }
            self.plan.0 = Some(dispatcher.run_task(slot, task, verdict.clone(), &mut NoSource)?);
        }
        if let Some(plan) = self.plan.as_admitted() {
            let (candidate_value, baseline_value) = (plan.candidate.value, plan.baseline.value);
            let round =
                Round { steps, state_count, gain: memory.gain, candidate_value, baseline_value };
            workflow.report_progress(Progress::Round(&round, plan))?;
            self.rounds.push(round);
        }
        Ok(())
    }
}
