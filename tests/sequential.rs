//! Tests of the rungs with anytime-valid gates.

use serde_json::Value;

use crate::support::Sandbox;

/// Runs `rung` for `worlds` replications with a non-registered seed and returns its metrics.
fn collect_metrics(rung: &str, worlds: u32, flags: &str) -> Value {
    let line =
        format!("run {rung} --replications {worlds} --seed tests --keep 1 --out run {flags}");
    let sandbox = Sandbox::new();
    let metrics = sandbox.capture_json(&line)["rungs"][0]["metrics"].clone();
    sandbox.capture_stdout("verify run");
    metrics
}

/// Returns the metric `name` (`arm.measure`) of the admission split.
fn get_admission_metric(metrics: &Value, name: &str) -> f64 {
    metrics[format!("admission.{name}")].as_f64().unwrap()
}

#[test]
fn sequential_workflow_admits_early_and_abstains_on_null_worlds() {
    let run = collect_metrics("agentic-1a", 100, "");
    assert!(get_admission_metric(&run, "sequential.workflow") >= 0.95);
    assert!(
        get_admission_metric(&run, "sequential.trials")
            < 0.45 * get_admission_metric(&run, "active.trials")
    );
    assert!(get_admission_metric(&run, "tied.admitted") <= 0.08);
    assert_eq!(
        get_admission_metric(&run, "tied.admitted"),
        get_admission_metric(&run, "tied.admitted_falsely")
    );
    let upstream = [
        ("clic", "no-regime"),
        ("clic", "common-lift"),
        ("optic", "probe-stalls"),
        ("optic", "probe-garbles"),
        ("optic", "probe-random"),
        ("optic", "probe-constant"),
        ("optic", "probe-disturbs"),
        ("optic", "part-suffices"),
    ];
    for (role, null) in upstream {
        let run = collect_metrics("agentic-1a", 8, &format!("--set world.null={null}"));
        assert_eq!(
            get_admission_metric(&run, &format!("sequential.{role}_admitted")),
            0.0,
            "{null}"
        );
        assert!(
            get_admission_metric(&run, &format!("sequential.{role}_episodes")) < 800.0,
            "{null}"
        );
    }
}

#[test]
fn adaptive_allocation_halves_trial_count() {
    let run = collect_metrics("agentic-1b", 4, "");
    assert!(
        2.0 * get_admission_metric(&run, "sequential.trials")
            < get_admission_metric(&run, "uniform.trials")
    );
    assert_eq!(get_admission_metric(&run, "forced-null.admitted"), 0.0);
    let wide = ["admitted", "admitted_falsely", "coverage"];
    assert_eq!(
        wide.map(|measure| run[format!("wide.sequential.{measure}")].clone()),
        [1.0, 0.0, 1.0]
    );
}

#[test]
fn search_finds_hidden_probe_and_rejects_decoys() {
    let run = collect_metrics(
        "agentic-1c",
        10,
        "--set world.hidden_probe.max_length=3 --set optic.max_length=3",
    );
    assert!(get_admission_metric(&run, "sequential.probe_found") >= 0.9);
    assert!(
        2.0 * get_admission_metric(&run, "sequential.optic_episodes")
            < get_admission_metric(&run, "uniform.optic_episodes")
    );
    assert_eq!(get_admission_metric(&run, "no-probe.optic_admitted"), 0.0);
    let error = Sandbox::new().capture_stderr(2, "run agentic-1c --set optic.variant=active");
    assert!(error.contains("a hidden probe needs `search`"), "{error}");
}

#[test]
fn only_audit_distinguishes_reversal_from_noise() {
    let run = collect_metrics("agentic-1d", 30, "");
    assert!(
        get_admission_metric(&run, "sequential.replaced") >= 0.9
            && get_admission_metric(&run, "at-once.revoked") >= 0.9
    );
    assert!(get_admission_metric(&run, "sequential.delay") < 150.0);
    assert_eq!(get_admission_metric(&run, "stationary.revoked"), 0.0);
    assert!(get_admission_metric(&run, "stationary-alarm-only.revoked") > 0.5);
}
