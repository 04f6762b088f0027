//! Tests that the components of `extend` conform, and that each scenario rejects a wrong one.

use insta::assert_snapshot;
use rungs_clic::aliasing::AliasFinder;
use rungs_dial_url::latent::{self, MemoryLearner};
use rungs_optic::routes::RouteFinder;
use rungs_packet::extend::{
    Admission, DecisionsRole, Environment, GateEvidence, GateRequest, GateRole, MemoryRole,
    Outcome, PlannerRole, Probe, ProbesRole, RETURN_NAMES, Spaces, StepResult,
};
use rungs_packet::{Component, Estimate, Fault, Input, Payload, Role, Step, Uncertainty, Verdict};
use rungs_relic::planner::Planner;
use rungs_relic::returns::{self, ReturnGate};
use rungs_testkit::{Suite, TestableRole, check_environment};

use crate::assert_conforms;

fn create_learner() -> MemoryLearner {
    MemoryLearner::new(latent::Settings::default())
}

fn create_gate() -> ReturnGate {
    ReturnGate::new(returns::Settings::default())
}

#[test]
fn built_in_components_conform() {
    assert_conforms("memory", || Box::new(create_learner()));
    assert_conforms("decisions", || Box::new(AliasFinder));
    assert_conforms("probes", || Box::new(RouteFinder));
    assert_conforms("planner", || Box::new(Planner));
    assert_conforms("gate", || Box::new(create_gate()));
}

/// A wrapper that modifies each extension that a component admits.
struct ExtensionInterceptor<R: Role, C>(C, fn(&mut R::Extension));

impl<R: Role, C> ExtensionInterceptor<R, C> {
    fn modify_step(&self, mut step: Step<R>) -> Step<R> {
        if let Step::Conclude(Verdict::Admitted { extension }, _) = &mut step {
            self.1(extension);
        }
        step
    }
}

impl<R: Role, C: Component<R>> Component<R> for ExtensionInterceptor<R, C> {
    fn start(&mut self, input: &Input<R>) -> Result<Step<R>, Fault> {
        self.0.start(input).map(|step| self.modify_step(step))
    }

    fn observe(&mut self, evidence: &R::Evidence) -> Result<Step<R>, Fault> {
        self.0.observe(evidence).map(|step| self.modify_step(step))
    }
}

/// Returns the name of the scenario that rejects the component, once `modify` is applied to it.
fn find_failed_scenario<R: TestableRole, C: Component<R> + 'static>(
    create_component: fn() -> C,
    modify: fn(&mut R::Extension),
) -> String {
    let create_interceptor = || Box::new(ExtensionInterceptor(create_component(), modify)) as _;
    let message = Suite::<R>::default().check(create_interceptor).unwrap_err().why;
    assert!(message.contains("false admission"), "{message}");
    message.split(", it made").next().unwrap().into()
}

#[test]
fn rejects_missing_or_needless_memory() {
    let create_markov_learner = || {
        MemoryLearner::new(latent::Settings {
            variant: latent::Variant::Markov,
            ..Default::default()
        })
    };
    let scenarios = [
        find_failed_scenario::<MemoryRole, _>(create_markov_learner, |_| {}),
        find_failed_scenario::<MemoryRole, _>(create_learner, |memory| {
            let (name, definition) =
                ("unused".into(), rungs_packet::extension::Definition::StepIndex);
            let feature = rungs_packet::extension::Feature { name, predictive: true, definition };
            memory.extension.features.push(feature);
        }),
    ];
    assert_snapshot!(scenarios.join("\n"), @r"
    where an earlier cue predicts the reward
    where the reward is independent of the history
    ");
}

#[test]
fn rejects_wrong_decisions_and_probes() {
    let find_decisions_failure = |f| find_failed_scenario::<DecisionsRole, _>(|| AliasFinder, f);
    let find_probes_failure = |f| find_failed_scenario::<ProbesRole, _>(|| RouteFinder, f);
    let scenarios = [
        find_decisions_failure(|decisions| decisions.points[0].contexts = vec![0]),
        find_decisions_failure(|decisions| decisions.points[0].actions = vec![0, 1, 2]),
        find_probes_failure(|found| found.probes.iter_mut().for_each(|p| p.actions.truncate(1))),
        find_probes_failure(|found| found.subgoals.iter_mut().for_each(|s| s.values.fill(0.0))),
        find_probes_failure(|found| {
            let invented = Probe { point: 0, actions: vec![0], information: 0.69 };
            found.probes.resize(1, invented);
        }),
    ];
    assert_snapshot!(scenarios.join("\n"), @r"
    where the first observation selects the best action
    where the first observation selects the best action
    where a sequence of two actions reveals the cue
    where a sequence of two actions reveals the cue
    where no action reveals the cue
    ");
}

#[test]
fn rejects_planner_with_suboptimal_policy_or_wrong_value() {
    let find_failure = |modify| find_failed_scenario::<PlannerRole, _>(|| Planner, modify);
    let scenarios = [
        find_failure(|plan| plan.candidate.policy = plan.baseline.policy.clone()),
        find_failure(|plan| plan.candidate.value *= 2.0),
        find_failure(|plan| {
            for rule in plan.baseline.policy.controller.rules.iter_mut().flatten() {
                let action = rule.probabilities.iter().position(|&probability| probability > 0.3);
                rule.probabilities = (0..3).map(|index| f64::from(Some(index) == action)).collect();
            }
        }),
    ];
    assert_snapshot!(scenarios.join("\n"), @r"
    where the best policy probes, and then remembers the outcome
    where the best policy probes, and then remembers the outcome
    where the best memoryless policy is stochastic
    ");
}

/// A gate that requests one batch, and admits if `should_admit` holds for the mean difference and
/// its standard error.
#[derive(Clone, Copy)]
struct BatchGate {
    pairs: u32,
    should_admit: fn(f64, f64) -> bool,
    interval_count: usize,
}

impl Component<GateRole> for BatchGate {
    fn start(&mut self, _: &Input<GateRole>) -> Result<Step<GateRole>, Fault> {
        Ok(Step::Request(GateRequest { pairs: self.pairs }))
    }

    fn observe(&mut self, evidence: &GateEvidence) -> Result<Step<GateRole>, Fault> {
        let count = evidence.returns.len() as f64;
        let differences = evidence.returns.iter().map(|[baseline, candidate]| candidate - baseline);
        let mean = differences.clone().sum::<f64>() / count;
        let error =
            differences.map(|value| (value - mean) * (value - mean)).sum::<f64>().sqrt() / count;
        let verdict = if (self.should_admit)(mean, error) {
            Verdict::Admitted { extension: Admission { gain: 1.0 } }
        } else {
            Verdict::Abstained { reason: rungs_packet::extend::GateReason::NoGain }
        };
        let intervals = RETURN_NAMES[..self.interval_count].iter().map(|&name| Estimate {
            name: name.into(),
            estimate: 0.0,
            low: -1.0,
            high: 1.0,
            samples: 1,
            threshold: None,
        });
        let (method, intervals) = ("normal".into(), intervals.collect());
        Ok(Step::Conclude(verdict, Uncertainty::Estimated { method, level: 0.95, intervals }))
    }
}

#[test]
fn rejects_invalid_or_powerless_gates() {
    let get_failure = |pairs, interval_count, should_admit| {
        let gate = BatchGate { pairs, should_admit, interval_count };
        Suite::<GateRole>::default().check(|| Box::new(gate)).unwrap_err().to_string()
    };
    let failures = [
        get_failure(100, 3, |mean, _| mean > 0.0),
        get_failure(100, 3, |mean, error| mean >= 2.0 * error),
        get_failure(100, 3, |mean, error| mean.abs() > 3.0 * error),
        get_failure(100, 3, |mean, error| mean > 2.0 * error),
        get_failure(1000, 3, |mean, _| mean > 0.15),
        get_failure(100, 3, |_, _| false),
        get_failure(100, 1, |mean, _| mean > 0.2),
    ];
    assert_snapshot!(failures.join("\n"));
}

/// An environment of 5 steps, whose results pass through `modify` with the total number of steps.
struct TestEnvironment {
    spaces: Spaces,
    state: u32,
    total_steps: u32,
    modify: fn(&mut StepResult, u32),
}

impl Environment for TestEnvironment {
    fn spaces(&self) -> &Spaces {
        &self.spaces
    }

    fn reset(&mut self, seed: u32) -> Result<Vec<u32>, Fault> {
        self.state = 5 * (seed / 3);
        Ok(vec![0])
    }

    fn step(&mut self, action: u32) -> Result<StepResult, Fault> {
        (self.state, self.total_steps) = (self.state + 1, self.total_steps + 1);
        let (observation, terminated) =
            (vec![(self.state + action) % 2], self.state.is_multiple_of(5));
        let mut result = StepResult { observation, reward: 1.0, terminated, truncated: false };
        (self.modify)(&mut result, self.total_steps);
        Ok(result)
    }
}

#[test]
fn environment_check_rejects_invalid_or_unrepeatable_responses() {
    let run_check = |modify_spaces: fn(&mut Spaces), modify| {
        let mut spaces = Outcome::build_example().spaces;
        modify_spaces(&mut spaces);
        check_environment(&mut TestEnvironment { spaces, state: 0, total_steps: 0, modify })
            .map_or_else(|failure| failure.to_string(), |report| report.to_string())
    };
    let results = [
        run_check(|_| {}, |_, _| {}),
        run_check(|_| {}, |step, _| step.observation = vec![0]),
        run_check(|spaces| spaces.actions.clear(), |_, _| {}),
        run_check(|spaces| spaces.observation[0].name = "reward".into(), |_, _| {}),
        run_check(|_| {}, |step, total| step.observation[0] = total / 4),
        run_check(|_| {}, |step, _| step.reward = f64::NAN),
        run_check(|_| {}, |step, total| step.reward = total.into()),
    ];
    assert_snapshot!(results.join("\n\n"));
}
