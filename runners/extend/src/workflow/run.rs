//! Runs discovery and then the gate, and assembles the result.

use super::components::Components;
use super::discovery::{Discovery, build_uniform_policy};
use super::gate::{PairSource, Pilot, compute_return_range, randomize_policy};
use super::session::{Dispatcher, Workflow, WorkflowError};
use rungs_packet::extend::{
    ACTION_COLUMN, Abstention, Admission, GateRole, GateTask, Memory, MemoryRole, Outcome, Plan,
    PlannerRole, Policy, REWARD_COLUMN, Spaces,
};
use rungs_packet::extension::{BeliefModel, StateExtension};
use rungs_packet::{Link, Packet, Role, Uncertainty, Verdict};

/// An episode is long enough when the discount has removed all but this fraction of the return.
const HORIZON_WEIGHT: f64 = 0.01;
/// A predicted gain below this fraction of the range of returns is not tested. The gate would need
/// at least 30,000 pairs of episodes to show it.
const MIN_RELATIVE_GAIN: f64 = 1e-4;

/// Returns the default maximum number of steps of an episode, for `discount` in (0, 1).
pub fn compute_horizon(discount: f64) -> u32 {
    (libm::log(HORIZON_WEIGHT) / libm::log(discount)).ceil().max(1.0) as u32
}

/// The result of one run.
pub struct WorkflowResult {
    /// The outcome, whose ancestors are the last round's verdicts and the gate's.
    pub outcome: Packet<Outcome>,
    /// The admitted policy, or else the memoryless one.
    pub policy: Packet<Policy>,
    /// The last round's plan, whether or not its candidate was admitted.
    pub plan: Option<Plan>,
    /// The values that each role's component reported for its last task.
    pub measures: Vec<(&'static str, Vec<(String, f64)>)>,
}

/// The gate's verdict and the steps that it used, or the reason why it did not run.
type GateRun = Result<(Packet<Verdict<Admission>>, u64), Abstention>;

impl Workflow<'_> {
    /// Runs the workflow with `components`.
    ///
    /// # Errors
    /// If the environment or a component fails, or `on_progress` stops the run.
    pub fn run(mut self, components: &mut Components) -> Result<WorkflowResult, WorkflowError> {
        let mut dispatcher = Dispatcher {
            origin: self.origin.clone(),
            retention: self.retention,
            measures: Vec::new(),
        };
        let discovery = Discovery::run(&mut self, components, &mut dispatcher)?;
        let mut plan = discovery.plan.as_admitted().cloned();
        let gate = self.run_gate(&discovery, plan.as_mut(), components, &mut dispatcher)?;
        let (verdict, gate_steps) = gate.as_ref().map_or((None, 0), |run| (Some(&run.0), run.1));
        let abstention = match &gate {
            Ok((verdict, _)) => verdict.body().reason().map(|&reason| Abstention::Gate { reason }),
            Err(abstention) => Some(abstention.clone()),
        };
        let spaces = self.environment.spaces();
        let policy = match &plan {
            Some(plan) if abstention.is_none() => plan.candidate.policy.clone(),
            Some(plan) => plan.baseline.policy.clone(),
            None => build_uniform_policy(spaces, &build_empty_memory(spaces)),
        };
        let outcome = Outcome {
            spaces: spaces.clone(),
            discount: self.limits.discount,
            horizon: self.limits.horizon,
            abstention,
            learning_steps: discovery.log.count_steps() as u64,
            gate_steps,
            rounds: discovery.rounds.clone(),
            memory: discovery.memory.as_admitted().cloned(),
            points: discovery.decisions.as_admitted().map_or_default(|found| found.points.clone()),
            probes: discovery
                .exploration
                .as_admitted()
                .map_or_default(|found| found.probes.clone()),
            returns: verdict.map_or_default(|verdict| verdict.uncertainty().intervals().to_vec()),
            level: verdict.and_then(|verdict| match verdict.uncertainty() {
                Uncertainty::Estimated { level, .. } => Some(*level),
                Uncertainty::Exact => None,
            }),
        };
        let parents: [Option<Link>; 5] = [
            discovery.memory.0.as_ref().map(Packet::to_link),
            discovery.decisions.0.as_ref().map(Packet::to_link),
            discovery.exploration.0.as_ref().map(Packet::to_link),
            discovery.plan.0.as_ref().map(Packet::to_link),
            verdict.map(Packet::to_link),
        ];
        let parents = parents.into_iter().flatten().collect();
        let outcome = Packet::new_exact(self.origin.clone(), parents, outcome);
        let policy = Packet::new_exact(self.origin.clone(), vec![outcome.to_link()], policy);
        Ok(WorkflowResult { outcome, policy, plan, measures: dispatcher.measures })
    }

    fn run_gate(
        &mut self,
        discovery: &Discovery,
        plan: Option<&mut Plan>,
        components: &mut Components,
        dispatcher: &mut Dispatcher,
    ) -> Result<GateRun, WorkflowError> {
        let skip_gate = |role: &str| Ok(Err(Abstention::NotEvaluated { role: role.into() }));
        let Some(memory) = discovery.memory.as_admitted() else {
            return skip_gate(MemoryRole::NAME);
        };
        let Some(plan) = plan else { return skip_gate(PlannerRole::NAME) };
        let Some(slot) = &mut components.gate else { return skip_gate(GateRole::NAME) };
        let has_hidden_states = memory.model().contexts.iter().any(|c| c.start.len() > 1);
        if memory.extension.features.is_empty() && !has_hidden_states {
            return Ok(Err(Abstention::NoMemory));
        }
        let range = compute_return_range(&discovery.log, self.limits);
        let Some(pilot_steps) = self.select_policies(discovery, memory, plan, range)? else {
            return Ok(Err(Abstention::MemoryDoesNotHelp));
        };
        let predicted_gain = predict_gain(plan);
        let max_steps = self.limits.gate_steps - pilot_steps;
        let task = GateTask { pairs: max_steps / 2, range, predicted_gain };
        let plans = discovery.plan.0.iter().chain(&discovery.limited_plan.0);
        let parents = plans.map(Packet::to_link).collect();
        let task = Packet::new_exact(self.origin.clone(), parents, task);
        let mut source = PairSource::new(
            self,
            [&plan.baseline.policy, &plan.candidate.policy],
            "gate",
            max_steps,
        )?;
        match dispatcher.run_packet(slot, (task, ()), &mut source) {
            Err(_) if source.is_interrupted => Err(WorkflowError::Interrupted),
            verdict => Ok(Ok((verdict?, pilot_steps + source.step_count))),
        }
    }

    /// Replaces the policies of `plan` where the model may have misjudged them, and an alternative
    /// earns more in a pilot. Returns the steps spent, or `None` if no plan predicts a gain.
    fn select_policies(
        &mut self,
        discovery: &Discovery,
        memory: &Memory,
        plan: &mut Plan,
        range: [f64; 2],
    ) -> Result<Option<u64>, WorkflowError> {
        let has_gain = |plan: &Plan| predict_gain(plan) > MIN_RELATIVE_GAIN * (range[1] - range[0]);
        let (mut pilot, limited) = (Pilot::default(), discovery.limited_plan.as_admitted());
        let mut other_baseline = limited.map(|other| other.baseline.policy.clone());
        if let Some(other) = limited.filter(|other| has_gain(other)) {
            let candidates = [&plan.candidate.policy, &other.candidate.policy];
            if !has_gain(plan) || pilot.is_better(self, candidates, "pilot-candidates")? {
                other_baseline = Some(std::mem::replace(plan, other.clone()).baseline.policy);
            }
        }
        if !has_gain(plan) {
            return Ok(None);
        }
        // A model with a long lag does not predict that lag's next value.
        let has_features =
            memory.model().columns.len() > self.environment.spaces().observation.len();
        let uniform = has_features.then(|| randomize_policy(&plan.baseline.policy));
        for (alternative, stream_name) in [(other_baseline, "pilot-baselines"), (uniform, "pilot")]
        {
            if let Some(alternative) = alternative
                && pilot.is_better(self, [&plan.baseline.policy, &alternative], stream_name)?
            {
                plan.baseline.policy = alternative;
            }
        }
        Ok(Some(pilot.step_count))
    }
}

fn predict_gain(plan: &Plan) -> f64 {
    plan.candidate.value - plan.baseline.value
}

/// Returns the model that has no context.
pub(super) fn build_empty_memory(spaces: &Spaces) -> Memory {
    let (action, reward) = (ACTION_COLUMN.into(), REWARD_COLUMN.into());
    let model = Some(BeliefModel { action, reward, ..BeliefModel::default() });
    let extension =
        StateExtension { inputs: spaces.build_inputs(), features: Vec::new(), model, log: None };
    Memory { extension, gain: 0.0 }
}
