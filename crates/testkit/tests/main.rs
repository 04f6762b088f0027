//! Tests that the built-in variants conform, and that each check detects a violation.

#![allow(clippy::unwrap_used)]

mod extend;

use std::cell::Cell;

use insta::assert_snapshot;
use rungs_packet::dial::{self, DialUrl, ProcessClassification, ProcessType};
use rungs_packet::regime::{Draw, Simulator, Truth};
use rungs_packet::relic::{self, Relic};
use rungs_packet::text_game::Composer;
use rungs_packet::{Component, Fault, Input, Payload, Role, Step, Uncertainty, Verdict};
use rungs_packet::{clic, optic};
use rungs_testkit::{Suite, TestableRole, check_world, transcript};
use rungs_worlds::regime::{Family, Null, Settings};
use serde_json::json;

fn parse_variant_settings<S: serde::de::DeserializeOwned>(name: &str) -> S {
    serde_json::from_value(json!({ "variant": name })).unwrap()
}

fn assert_conforms<R: TestableRole>(
    name: &str,
    create_component: impl Fn() -> Box<dyn Component<R>>,
) {
    Suite::default().check(create_component).unwrap_or_else(|failure| panic!("{name}: {failure}"));
}

fn build_relic(name: &str) -> Box<dyn Component<Relic>> {
    parse_variant_settings::<rungs_relic::Settings>(name)
        .into_validated()
        .unwrap()
        .create_component()
}

#[test]
fn all_clic_and_optic_variants_conform() {
    for name in ["exact", "fixed", "active", "sequential"] {
        assert_conforms(name, || {
            parse_variant_settings::<rungs_clic::Settings>(name)
                .into_validated()
                .unwrap()
                .create_component()
        });
    }
    for name in ["exact", "fixed", "active", "sequential", "search"] {
        assert_conforms(name, || {
            parse_variant_settings::<rungs_optic::Settings>(name)
                .into_validated()
                .unwrap()
                .create_component()
        });
    }
}

#[test]
fn all_gated_relic_variants_conform() {
    let names = [
        "exact",
        "fixed",
        "uniform",
        "active",
        "matched-random",
        "sequential",
        "sequential-uniform",
    ];
    names.into_iter().for_each(|name| assert_conforms(name, || build_relic(name)));
    for settings in [
        json!({}),
        json!({ "variant": "supplied", "supplied": ["find", "take", "reach", "place"] }),
    ] {
        let composer = rungs_relic::schema::Relic::new(
            serde_json::from_value(settings).unwrap(),
            rungs_text_skills::count_valid_stages,
        );
        assert_conforms::<Composer>("composer", || Box::new(composer.clone().unwrap()));
    }
}

#[test]
fn gated_monitor_conforms() {
    let gate = rungs_relic::monitor::Settings::default().into_validated().unwrap();
    assert_conforms("monitor", || gate.create_component());
}

#[test]
fn all_dial_url_variants_conform() {
    for name in ["exact", "held-out", "scan"] {
        let settings =
            parse_variant_settings::<rungs_dial_url::Settings>(name).validate_settings().unwrap();
        assert_conforms(name, || Box::new(rungs_dial_url::Diagnoser::new(settings)));
    }
}

/// A wrapper that modifies each step of a built-in RELIC.
struct StepInterceptor<F>(Box<dyn Component<Relic>>, F);

impl<F: FnMut(Step<Relic>) -> Step<Relic>> Component<Relic> for StepInterceptor<F> {
    fn start(&mut self, input: &Input<Relic>) -> Result<Step<Relic>, Fault> {
        self.0.start(input).map(&mut self.1)
    }

    fn observe(&mut self, evidence: &relic::Evidence) -> Result<Step<Relic>, Fault> {
        self.0.observe(evidence).map(&mut self.1)
    }
}

fn get_failure_message(
    name: &str,
    modify_step: impl FnMut(Step<Relic>) -> Step<Relic> + Clone + 'static,
) -> String {
    let create_component =
        || Box::new(StepInterceptor(build_relic(name), modify_step.clone())) as _;
    Suite::<Relic>::default().check(create_component).unwrap_err().to_string()
}

#[test]
fn reports_excess_false_admission_rate() {
    let overstate_level = |mut step| {
        if let Step::Conclude(_, Uncertainty::Estimated { level, .. }) = &mut step {
            *level = 0.95;
        }
        step
    };
    assert_snapshot!(get_failure_message("point-estimate", overstate_level), @"conformance failed: false-positive rate too high: where rewards are shuffled, it made a false admission in 461 of 1000 worlds (46.1%), and its declared level of 0.95 allows 5.0%");
    let message = get_failure_message("point-estimate", |step| step);
    assert!(message.ends_with("the default level of 0.95 allows 5.0%"), "{message}");
}

#[test]
fn rejects_low_power_stateful_and_over_budget_components() {
    let force_abstention = |step| match step {
        Step::Conclude(_, uncertainty) => Step::Conclude(
            Verdict::Abstained { reason: relic::Reason::NotDifferentiated },
            uncertainty,
        ),
        request @ Step::Request(_) => request,
    };
    let mut task_count = 0;
    let leak_state = move |mut step| {
        if let Step::Request(relic::Request::Trials { orders }) = &mut step {
            (orders[0].trials, task_count) = (80 + task_count, task_count + 1);
        }
        step
    };
    let budget_failure = Suite::default().budget(100).check(|| build_relic("fixed")).unwrap_err();
    assert_snapshot!(
        [
            get_failure_message("fixed", force_abstention),
            get_failure_message("fixed", leak_state),
            budget_failure.to_string()
        ]
        .join("\n")
    );
}

/// A component that admits a fixed extension without requesting evidence.
struct AlwaysAdmit<R: Role>(R::Extension);

impl<R: Role> Component<R> for AlwaysAdmit<R> {
    fn start(&mut self, _: &Input<R>) -> Result<Step<R>, Fault> {
        Ok(Step::Conclude(Verdict::Admitted { extension: self.0.clone() }, Uncertainty::Exact))
    }

    fn observe(&mut self, _: &R::Evidence) -> Result<Step<R>, Fault> {
        unreachable!("`start` never requests evidence")
    }
}

#[test]
fn all_suites_reject_always_admitting_component() {
    fn get_always_admit_failure<R: TestableRole>(verdict: Verdict<R::Extension>) -> String {
        let create_component =
            || Box::new(AlwaysAdmit::<R>(verdict.as_admitted().unwrap().clone())) as _;
        Suite::<R>::default().check(create_component).unwrap_err().to_string()
    }
    let extension = ProcessClassification { process: ProcessType::Mdp, memory: None };
    let failures = [
        get_always_admit_failure::<clic::Clic>(Payload::build_example()),
        get_always_admit_failure::<optic::Optic>(Payload::build_example()),
        get_always_admit_failure::<Relic>(Payload::build_example()),
        get_always_admit_failure::<Composer>(Payload::build_example()),
        get_always_admit_failure::<rungs_packet::monitor::Monitor>(Payload::build_example()),
        get_always_admit_failure::<DialUrl>(dial::Verdict::Admitted { extension }),
    ];
    assert_snapshot!(failures.join("\n"));
}

#[test]
fn transcript_includes_all_messages() {
    assert_snapshot!("relic", transcript(&mut *build_relic("fixed")).unwrap());
    let mut clic = parse_variant_settings::<rungs_clic::Settings>("fixed")
        .into_validated()
        .unwrap()
        .create_component();
    assert_snapshot!("clic", transcript(&mut *clic).unwrap());
}

#[test]
fn built_in_worlds_conform() {
    for null in [None, Some(Null::CommonLift), Some(Null::ProbeRandom), Some(Null::ProbeGarbles)] {
        let settings =
            Settings { null, actions: 3, reward_range: [-2.0, 6.0], ..Settings::default() };
        check_world(&settings.clone().into_family().unwrap(), settings).unwrap();
    }
}

/// A wrapper that modifies the draws and the ground truth of the built-in worlds.
struct FaultySimulator<'a>(Family, &'a dyn Fn(&Draw) -> Draw, fn(&mut Truth));

impl Simulator for FaultySimulator<'_> {
    fn truth(&self, draw: &Draw) -> Result<Truth, Fault> {
        let mut truth = self.0.truth(draw)?;
        self.2(&mut truth);
        Ok(truth)
    }

    fn clic(&self, draw: &Draw, request: &clic::Request) -> Result<clic::Evidence, Fault> {
        self.0.clic(&self.1(draw), request)
    }

    fn optic(&self, draw: &Draw, request: &optic::Request) -> Result<optic::Evidence, Fault> {
        self.0.optic(&self.1(draw), request)
    }

    fn relic(&self, draw: &Draw, request: &relic::Request) -> Result<relic::Evidence, Fault> {
        self.0.relic(&self.1(draw), request)
    }
}

#[test]
fn rejects_inconsistent_repeating_and_nondeterministic_worlds() {
    let get_world_failure = |modify_draw: &dyn Fn(&Draw) -> Draw, modify_truth: fn(&mut Truth)| {
        let faulty =
            FaultySimulator(Settings::default().into_family().unwrap(), modify_draw, modify_truth);
        check_world(&faulty, Settings::default()).unwrap_err().to_string()
    };
    let (with_sample_seed, call_count) =
        (|draw: &Draw, sample| Draw { sample, ..draw.clone() }, Cell::new(0));
    let failures = [
        get_world_failure(&Draw::clone, |truth| truth.means.reverse()),
        get_world_failure(&Draw::clone, |truth| truth.baseline_value = 0.3),
        get_world_failure(&Draw::clone, |truth| truth.response_rates = vec![0.9, 0.1]),
        get_world_failure(&Draw::clone, |truth| truth.means.truncate(1)),
        get_world_failure(&|draw| with_sample_seed(draw, "1".into()), |_| {}),
        get_world_failure(
            &|draw| with_sample_seed(draw, call_count.replace(call_count.get() + 1).to_string()),
            |_| {},
        ),
    ];
    assert_snapshot!(failures.join("\n"));
}
