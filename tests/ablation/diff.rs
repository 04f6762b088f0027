//! Tests of `rungs diff`.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::Sandbox;

fn run_rung(sandbox: &Sandbox, directory: &str, flags: &str) -> Value {
    sandbox.capture_json(&format!("run agentic-0d --keep 0 --out {directory} {flags}"))["rungs"][0]
        .take()
}

#[test]
fn reports_changed_settings_and_paired_differences() {
    let sandbox = Sandbox::new();
    let (a, b) = (run_rung(&sandbox, "a", ""), run_rung(&sandbox, "b", "--set relic.trials=30"));
    assert_snapshot!(sandbox.capture_stdout("diff a b --measure admitted,trials"));
    let diff = &sandbox.capture_json("diff a b")["rungs"][0];
    assert_eq!(diff["settings"][0]["b"], 30);
    let rows = diff["differences"].as_array().unwrap();
    assert!(rows.iter().any(|row| row["paired"] == true && row["identical"] == false));
    for row in rows.iter().filter(|row| row["estimate"].is_number()) {
        let key = ["split", "arm", "measure"].map(|key| row[key].as_str().unwrap()).join(".");
        let [a, b] = [&a, &b].map(|rung| rung["metrics"][&key].as_f64().unwrap());
        assert_eq!(row["estimate"], b - a, "{key}");
    }

    let same = &sandbox.capture_json("diff a a")["rungs"][0];
    assert_eq!(same["settings"], json!([]));
    assert!(same["differences"].as_array().unwrap().iter().all(|row| row["identical"] == true));
}

#[test]
fn unset_setting_has_its_default_value() {
    let sandbox = Sandbox::new();
    run_rung(&sandbox, "a", "--replications 2");
    let flags = "--set relic.batch=30 --set clic.pulls=4 --set monitor.variant=sequential";
    run_rung(&sandbox, "b", &format!("--replications 2 {flags}"));
    let diff = sandbox.capture_json("diff a b");
    let changes = diff["rungs"][0]["settings"].as_array().unwrap().iter();
    let actual: Value = changes.map(|c| json!([c["key"], c["a"], c["b"]])).collect();
    // 4 is the default of `clic.pulls`, and A has no monitor whose defaults could apply.
    assert_eq!(actual, json!([["monitor.variant", null, "sequential"], ["relic.batch", 20, 30]]));
}

#[test]
fn runs_with_other_seed_or_size_are_unpaired() {
    let sandbox = Sandbox::new();
    run_rung(&sandbox, "a", "");
    for (directory, flags, key) in
        [("b", "--seed other", "seed"), ("c", "--replications 40", "replications of admission")]
    {
        run_rung(&sandbox, directory, flags);
        let diff = &sandbox.capture_json(&format!("diff a {directory}"))["rungs"][0];
        assert_eq!(diff["settings"][0]["key"], key);
        assert!(diff["differences"].as_array().unwrap().iter().all(|row| row["paired"] == false));
    }
}

#[test]
fn rejects_shard_unrelated_run_unknown_measure_and_modified_run() {
    let sandbox = Sandbox::new();
    run_rung(&sandbox, "a", "--replications 4");
    sandbox.capture_stdout("run agentic-0d --replications 4 --shard 1/2 --out shard");
    sandbox.capture_stdout("run dial-url-0 --out other");
    for (line, expected) in [
        ("diff a shard", "merge the shards first"),
        ("diff a other", "no rung in common"),
        ("diff a a --measure trails", "unknown measure `trails`"),
    ] {
        assert!(sandbox.capture_stderr(2, line).contains(expected), "{line}");
    }
    sandbox.write_file("a/summary.csv", "");
    assert!(sandbox.capture_stderr(1, "diff a a").contains("was altered"));
}
