//! The ladder's claims, checked by simulation.

#![allow(clippy::unwrap_used)]

use rungs_agentic::Agentic;
use rungs_harness::{Ablation, Catalog, Job, Overrides, RungSummary};
use rungs_packet::{Uncertainty, optic};
use serde_json::{Value, json};

fn build_catalog() -> Catalog {
    Catalog::default().with(Agentic::default())
}

fn override_world_count(worlds: u64) -> Overrides {
    Overrides { replications: Some(worlds), ..Overrides::default() }
}

fn run_rung(rung: &str, overrides: &Overrides) -> RungSummary {
    Job::default()
        .summarise(&build_catalog().select_designs(&[rung], overrides).unwrap())
        .unwrap()
        .rungs
        .remove(0)
}

/// Returns the mean of `metric` over the two splits.
fn average_splits(rung: &RungSummary, metric: &str) -> f64 {
    ["admission", "confirmation"]
        .iter()
        .map(|split| rung.metrics[&format!("{split}.{metric}")] / 2.0)
        .sum()
}

#[test]
fn first_eight_rungs_match_expected_outcomes() {
    for rung in ["0a", "0b", "0b.1", "0c", "0c.1", "0d", "0d.1", "0d.2"] {
        let rung = run_rung(&format!("agentic-{rung}"), &Overrides::default());
        assert_eq!((rung.outcome, rung.exploratory), (rung.expected, false), "{}", rung.id);
    }
}

#[test]
fn metrics_match_independent_simulation() {
    let rung = run_rung("agentic-0d.2", &override_world_count(10_000));
    // Each tolerance is four standard errors, plus the rounding error of the expected value.
    let expected = [
        ("fixed.admitted", 0.736, 0.013),
        ("uniform.admitted", 0.904, 0.009),
        ("active.admitted", 0.973, 0.005),
        ("active.repaired", 0.90, 0.022),
        ("active.trials", 345.0, 2.0),
        ("uniform.trials", 480.0, 0.0),
        ("fixed.coverage", 0.989, 0.002),
        ("shuffled-point.admitted", 0.44, 0.019),
        ("shuffled-point.admitted_own", 0.22, 0.017),
        ("shuffled.admitted", 0.0, 0.0),
        ("forced-null.admitted", 0.0, 0.0),
    ];
    for (metric, expected_value, tolerance) in expected {
        assert!(
            (average_splits(&rung, metric) - expected_value).abs() <= tolerance,
            "{metric}: {}",
            average_splits(&rung, metric)
        );
    }
    assert_eq!(average_splits(&rung, "random.trials"), average_splits(&rung, "active.trials"));
}

/// Returns the verdicts of `component` on 40 worlds of `null_kind`, for each of its variants.
fn collect_null_verdicts(null_kind: &str, component: &str) -> Vec<Value> {
    let set = json!({ "world.null": null_kind }).as_object().unwrap().clone();
    let ablation = Ablation::of("agentic-0d").swap(component, "exact").swap(component, "fixed");
    let design =
        ablation.design(&build_catalog(), &Overrides { set, ..override_world_count(20) }).unwrap();
    let output_directory = tempfile::tempdir().unwrap();
    let run_directory =
        Job::default().run_designs(&build_catalog(), &[design], output_directory.path()).unwrap();
    let packets = run_directory.rungs()[0].read_packets().unwrap().map(Result::unwrap);
    let verdicts = packets.filter(|packet| {
        packet.kind == format!("{component}.verdict") && packet.producer.starts_with(component)
    });
    verdicts.map(|packet| packet.body).collect()
}

#[test]
fn clic_rejects_null_worlds() {
    for null in ["no-regime", "same-best", "common-lift"] {
        let verdicts = collect_null_verdicts(null, "clic");
        assert!(
            verdicts.len() == 120
                && verdicts.iter().all(|verdict| verdict["verdict"] != "admitted"),
            "{null}"
        );
        assert!(
            null != "common-lift"
                || verdicts.iter().all(|verdict| verdict["reason"]["type"] == "counter-witness")
        );
    }
}

#[test]
fn optic_rejects_invalid_probes_and_reports_failed_clause() {
    let broken = [
        ("probe-stalls", "completes"),
        ("probe-garbles", "alphabet"),
        ("probe-random", "repeatable"),
        ("probe-disturbs", "undisturbed"),
        ("probe-constant", "reveals"),
        ("part-suffices", "compound"),
    ];
    for (null, clause) in broken {
        let verdicts = collect_null_verdicts(null, "optic");
        assert!(verdicts.iter().all(|verdict| verdict["verdict"] != "admitted"), "{null}");
        assert!(
            verdicts.iter().filter(|verdict| verdict["reason"]["clause"] == clause).count() >= 114,
            "{null}"
        );
    }
}

#[test]
fn rungs_0c_and_0c_1_use_identical_gates() {
    let get_gate_settings = |rung| {
        let settings = &build_catalog().find_rung(rung).unwrap().registration.settings;
        let optic = &settings["optic"];
        json!([
            settings["world"],
            optic["level"],
            optic["thresholds"],
            optic["pulls"],
            optic["episodes"]
        ])
    };
    assert_eq!(get_gate_settings("agentic-0c"), get_gate_settings("agentic-0c.1"));

    // In both rungs, every verdict follows from applying that gate to the verdict's intervals.
    let output_directory = tempfile::tempdir().unwrap();
    let designs = build_catalog()
        .select_designs(&["agentic-0c", "agentic-0c.1"], &override_world_count(16))
        .unwrap();
    let run_directory =
        Job::default().run_designs(&build_catalog(), &designs, output_directory.path()).unwrap();
    let mut gates = std::collections::BTreeSet::new();
    for packet in run_directory.rungs().iter().flat_map(|rung| rung.read_packets().unwrap()) {
        let Ok(verdict) = packet.unwrap().open::<optic::Verdict>() else { continue };
        let Uncertainty::Estimated { method, level, intervals } = verdict.uncertainty() else {
            continue;
        };
        let exceeds_thresholds =
            intervals.iter().all(|interval| interval.low > interval.threshold.unwrap());
        assert_eq!(verdict.body().as_admitted().is_some(), exceeds_thresholds);
        let thresholds: Vec<_> =
            intervals.iter().map(|interval| (&interval.name, interval.threshold)).collect();
        gates.insert(format!("{method} {level} {thresholds:?}"));
    }
    assert_eq!(gates.len(), 1);
}

#[test]
fn deployed_policy_value_matches_closed_form() {
    // The mean reward is 0.7 when the probe completes, and the baseline's 0.5 otherwise.
    let rung = run_rung("agentic-0a", &override_world_count(4));
    assert!((average_splits(&rung, "base.value") - (0.995 * 0.7 + 0.005 * 0.5)).abs() < 1e-12);
    assert!((average_splits(&rung, "base.baseline") - 0.5).abs() < 1e-12);
}
