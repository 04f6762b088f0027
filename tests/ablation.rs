//! Tests of `rungs ablate`.

mod diff;
mod metrics;

use insta::assert_snapshot;
use serde_json::Value;

use crate::support::Sandbox;

/// Returns the metrics of `arm` in `run`, keyed by `split.measure`.
fn extract_arm_metrics(run: &Value, arm: &str) -> Vec<(String, Value)> {
    let all_metrics = run["rungs"][0]["metrics"].as_object().unwrap();
    let infix = format!(".{arm}.");
    // Only an ablation defines `deployed_value`.
    let is_selected = |key: &str| key.contains(&infix) && !key.ends_with(".deployed_value");
    let arm_entries = all_metrics.iter().filter(|(key, _)| is_selected(key));
    let arm_metrics: Vec<_> =
        arm_entries.map(|(key, value)| (key.replace(&infix, "."), value.clone())).collect();
    assert!(!arm_metrics.is_empty(), "no metrics for arm {arm}");
    arm_metrics
}

#[test]
fn removal_ablation_matches_registered_necessity_arms() {
    let sandbox = Sandbox::new();
    let get_arms = |line| sandbox.capture_json(line)["rungs"][0]["registration"]["arms"].clone();
    assert_eq!(
        get_arms("ablate agentic-0a --remove clic,optic,relic --dry-run"),
        get_arms("run agentic-0a --dry-run")
    );
}

#[test]
fn swap_ablation_matches_registered_allocation_metrics() {
    let sandbox = Sandbox::new();
    let rung = sandbox.capture_json("run agentic-0d.2 --keep 0");
    let ablation = sandbox.capture_json("ablate agentic-0d.2 --swap relic=fixed,uniform,matched-random --shuffle-rewards --force-null --keep 0");
    let equivalent_arms = [
        ("active", "base"),
        ("fixed", "relic=fixed"),
        ("uniform", "relic=uniform"),
        ("random", "relic=matched-random"),
        ("shuffled", "shuffled-rewards"),
        ("forced-null", "forced-null"),
    ];
    equivalent_arms.into_iter().for_each(|(rung_arm, ablation_arm)| {
        assert_eq!(
            extract_arm_metrics(&rung, rung_arm),
            extract_arm_metrics(&ablation, ablation_arm)
        );
    });
    assert_eq!(ablation["rungs"][0]["exploratory"], true);
}

#[test]
fn sweep_modes_generate_expected_arms() {
    let sandbox = Sandbox::new();
    let format_arms = |sweep| {
        let line = format!(
            "ablate agentic-0d.2 --vary relic.batch=10,40 --vary relic.margin=0.04,0.12 --sweep {sweep} --dry-run"
        );
        let arms = sandbox.capture_json(&line)["rungs"][0]["registration"]["arms"]
            .as_array()
            .unwrap()
            .clone();
        format!(
            "{sweep}: {:?}",
            arms.iter().map(|arm| arm["name"].as_str().unwrap()).collect::<Vec<_>>()
        )
    };
    assert_snapshot!(["grid", "paired", "one-at-a-time"].map(format_arms).join("\n"));
    assert!(!sandbox.resolve_path("runs").exists());
    let unequal_lengths =
        "ablate agentic-0d.2 --vary relic.batch=10,40 --vary relic.margin=0.04 --sweep paired";
    assert!(sandbox.capture_stderr(2, unequal_lengths).contains("equal lengths"));
    assert!(
        sandbox
            .capture_stderr(2, "ablate agentic-0d.2 --vary relic.bach=10")
            .contains("unknown field `bach`")
    );
    assert!(
        sandbox
            .capture_stderr(2, "ablate agentic-0d.2 --remove relik")
            .contains("unknown field `relik`")
    );
    assert!(sandbox.capture_stderr(2, "ablate agentic-0d.2").contains("needs a change"));
}

#[test]
fn ablation_file_matches_flags_and_can_be_registered() {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        "ablation.toml",
        "rung = \"agentic-0d.2\"\nremove = [\"optic\"]\n[vary]\nrelic.batch = [10, 40]\n",
    );
    let from_flags = sandbox
        .capture_json("ablate agentic-0d.2 --remove optic --vary relic.batch=10,40 --keep 0");
    assert_eq!(sandbox.capture_json("ablate ablation.toml --keep 0")["rungs"], from_flags["rungs"]);
    sandbox.write_file("planned.toml", sandbox.capture_stdout("ablate ablation.toml --toml"));
    sandbox.capture_stdout("register planned.toml");
    let registered = &sandbox.capture_json("run planned.toml --keep 0")["rungs"][0];
    assert_eq!(
        (&registered["exploratory"], &registered["endpoints"]),
        (&false.into(), &from_flags["rungs"][0]["endpoints"])
    );
}

#[test]
fn additional_comparisons_widen_intervals() {
    let sandbox = Sandbox::new();
    let compute_width = |flags: &str| {
        let run = sandbox.capture_json(&format!(
            "ablate agentic-0d.2 --swap relic=fixed --measure admitted --keep 0 {flags}"
        ));
        let interval = &run["rungs"][0]["endpoints"][0]["figure"]["interval"];
        interval[1].as_f64().unwrap() - interval[0].as_f64().unwrap()
    };
    // Two splits give 2 comparisons; three more arms give 8, so z rises from 2.2414 to 2.7344.
    let ratio = compute_width("--vary relic.batch=10,30,40") / compute_width("");
    assert!((ratio - 2.7344 / 2.2414).abs() < 1e-3, "{ratio}");
}

#[test]
fn all_ladders_support_removal_and_control_ablations() {
    let sandbox = Sandbox::new();
    for (rung, component) in
        [("agentic-0d", "clic"), ("dial-url-1", "dial-url"), ("alfworld-b3", "relic")]
    {
        let line = format!(
            "ablate {rung} --remove {component} --shuffle-rewards --force-null --replications 2 --keep 0"
        );
        let endpoints =
            sandbox.capture_json(&line)["rungs"][0]["endpoints"].as_array().unwrap().clone();
        assert!(
            endpoints.iter().any(|endpoint| endpoint["endpoint"]["minus"] == "base"
                && endpoint["figure"]["cases"] == 2),
            "{rung}"
        );
    }
}

#[test]
fn default_measures_detect_inverted_policy() {
    let sandbox = Sandbox::new();
    let sed_script =
        r#"s/"actions":\[0,1\]/"actions":[1,0]/;t;s/"actions":\[1,0\]/"actions":[0,1]/"#;
    let binary_path = env!("CARGO_BIN_EXE_rungs");
    sandbox.write_file("inverted.sh", format!("'{binary_path}' serve | sed -u '{sed_script}'"));
    let run = sandbox.capture_json(
        "ablate agentic-0d.2 --replications 8 --keep 0 --component 'relic=sh inverted.sh'",
    );
    let get_difference = |measure: &str| {
        let mut endpoints = run["rungs"][0]["endpoints"].as_array().unwrap().iter();
        let endpoint = endpoints.find(|entry| entry["endpoint"]["measure"] == measure).unwrap();
        endpoint["figure"]["estimate"].as_f64().unwrap()
    };
    let admitted = run["rungs"][0]["metrics"]["admission.base.admitted"].as_f64().unwrap();
    assert!(admitted > 0.5 && get_difference("value") < -0.1);
    assert_eq!([get_difference("admitted"), get_difference("admitted_falsely")], [0.0, admitted]);
}

#[test]
fn reports_arms_without_effect() {
    let sandbox = Sandbox::new();
    let line = "ablate agentic-0d.2 --vary relic.uniform_trials=10,500 --vary relic.trials=40 \
                --sweep one-at-a-time --replications 8 --out run";
    let notes = &sandbox.capture_json(line)["rungs"][0]["notes"];
    assert_snapshot!(notes, @r#"["`relic.uniform_trials=10`, `relic.uniform_trials=500` changed nothing: no case differs from `base` in a compared measure, and no other figure does. A setting may already have that value, or the variant may not read it."]"#);
    assert!(sandbox.read_file("run/report.html").contains("changed nothing"));
    sandbox.capture_stdout("verify run");
}

#[test]
fn opens_with_table_that_includes_cost_of_swapped_component() {
    let sandbox = Sandbox::new();
    let text = sandbox.capture_stdout(
        "ablate agentic-0d.2 --swap optic=fixed --remove optic --bypass optic --keep 0 --out run",
    );
    assert_snapshot!(text.split("\n\n").nth(1).unwrap());
    let page = sandbox.read_file("run/report.html");
    let first_figure = page.split("<figure>").nth(1).unwrap();
    assert!(first_figure.contains("Success and cost") && first_figure.contains("optic_episodes"));
}

#[test]
fn deployed_value_counts_worlds_without_admission() {
    let run = Sandbox::new().capture_json("ablate agentic-0d.2 --remove relic --keep 0");
    let get_metric =
        |name: &str| run["rungs"][0]["metrics"][format!("admission.{name}")].as_f64().unwrap();
    let expected =
        get_metric("base.baseline") + get_metric("base.workflow") * get_metric("base.gain");
    assert!((get_metric("base.deployed_value") - expected).abs() < 1e-12);
    assert_eq!(get_metric("without-relic.deployed_value"), get_metric("base.baseline"));
}

#[test]
fn bypass_runs_later_stages_and_shows_what_each_gate_prevents() {
    let sandbox = Sandbox::new();
    let measure_arms = |flags: &str, component: &str, measure: &str| {
        let line =
            format!("ablate agentic-0d.2 --bypass {component} --replications 16 --keep 1 {flags}");
        let metrics = &sandbox.capture_json(&line)["rungs"][0]["metrics"];
        ["base".into(), format!("bypass-{component}")]
            .map(|arm: String| metrics[format!("admission.{arm}.{measure}")].as_f64().unwrap())
    };
    let [base, bypassed] = measure_arms("--set world.null=probe-stalls", "optic", "workflow");
    assert!(base == 0.0 && bypassed > 0.5, "{bypassed}");
    let [base, bypassed] = measure_arms("--set world.null=no-regime", "clic", "stopped_at_clic");
    assert!(base > 0.9 && bypassed == 0.0, "{base}");
    let [base, bypassed] =
        measure_arms("--set control=shuffled-rewards", "relic", "admitted_falsely");
    assert!(base < 0.1 && bypassed > 0.1, "{base} {bypassed}");

    let error = sandbox.capture_stderr(2, "ablate agentic-0d.2 --bypass world");
    assert!(error.contains("no bypass for `world`"), "{error}");
    let error = sandbox.capture_stderr(2, "ablate agentic-1c --bypass optic");
    assert!(error.contains("a bypass requires a registered probe"), "{error}");
}
