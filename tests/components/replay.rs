//! Tests of `rungs replay`.

use serde_json::Value;

use super::{format_component_flag, format_example_flag, format_serve_flag, read_verdicts};
use crate::support::Sandbox;

#[test]
fn reproduces_run_and_shard_byte_for_byte() {
    let sandbox = Sandbox::new();
    sandbox.capture_stdout("run agentic-0d.2 dial-url-0 --replications 5 --keep 2 --out run");
    sandbox.capture_stdout("run agentic-0d --keep 1 --shard 2/3 --out shard");
    for directory in ["run", "shard"] {
        assert_eq!(
            sandbox.capture_json(&format!("replay {directory} --threads 1"))["reproduced"],
            true
        );
    }
    let path = "run/rungs/agentic-0d.2/packets.jsonl";
    sandbox.write_file(path, sandbox.read_file(path).replacen("\"trials\":80", "\"trials\":81", 1));
    for flags in ["", "--set relic.batch=10"] {
        assert!(
            sandbox.capture_stderr(1, &format!("replay run {flags}")).contains("provenance check")
        );
    }
}

#[test]
fn replay_detects_changed_world() {
    let sandbox = Sandbox::new();
    let world =
        std::fs::read_to_string(crate::support::get_workspace_root().join("examples/my_world.py"));
    sandbox.write_file("world.py", world.unwrap());
    let flag = format_component_flag("world", "python3 world.py");
    sandbox.capture_stdout(&format!("run agentic-0d --replications 1 --out run {flag}"));
    sandbox.write_file("world.py", sandbox.read_file("world.py").replace("0.7, 0.3", "0.8, 0.3"));
    let message = sandbox.capture_stderr(1, &format!("replay run {flag}"));
    assert!(
        message.contains("differs from run/rungs/agentic-0d/packets.jsonl, line 3"),
        "{message}"
    );
}

#[test]
fn replays_subprocess_only_in_external_arms() {
    let (sandbox, recorded_flag, other_flag) =
        (Sandbox::new(), format_example_flag("relic"), format_serve_flag("relic"));
    for command in ["run", "ablate"] {
        sandbox.capture_stdout(&format!(
            "{command} agentic-0d --replications 3 --out {command} {recorded_flag}"
        ));
        assert_eq!(
            sandbox.capture_json(&format!("replay {command} {recorded_flag}"))["reproduced"],
            true
        );
        let unchanged = &sandbox
            .capture_json(&format!("replay {command} --verdicts {recorded_flag}"))["rungs"][0];
        assert_eq!(
            (&unchanged["changed"], &unchanged["moved"]),
            (&Value::Array(vec![]), &0.into())
        );
        assert!(
            sandbox
                .capture_stderr(1, &format!("replay {command} {other_flag}"))
                .contains("differs from")
        );
    }
    // The base arm keeps the built-in RELIC, so only the other half of the verdicts can differ.
    let replay =
        &sandbox.capture_json(&format!("replay ablate --verdicts {other_flag}"))["rungs"][0];
    let changed = replay["changed"].as_array().unwrap();
    assert!(changed.iter().all(|change| change["arm"] == "relic=external"));
    assert_eq!(replay["replayed"], 2 * (changed.len() as u64 + replay["moved"].as_u64().unwrap()));
}

#[test]
fn replay_with_override_matches_full_rerun() {
    let sandbox = Sandbox::new();
    for (rung, change) in [
        ("agentic-0d --replications 8", "relic.trials=12"),
        ("dial-url-1 --replications 1", "dial-url.memory_threshold=0.5"),
    ] {
        let [before, after] = ["before", "after"].map(|name| format!("{name}-{change}"));
        sandbox.capture_stdout(&format!("run {rung} --out {before}"));
        sandbox.capture_stdout(&format!("run {rung} --out {after} --set {change}"));
        let extract_decision = |body: &Value| {
            [
                &body["verdict"],
                &body["reason"],
                &body["extension"]["actions"],
                &body["extension"]["process"],
            ]
            .map(Value::clone)
        };
        let pairs =
            read_verdicts(&sandbox, &before).into_iter().zip(read_verdicts(&sandbox, &after));
        let differing = pairs.filter(|(recorded, replayed)| {
            extract_decision(&recorded[1]) != extract_decision(&replayed[1])
        });
        let expected: Vec<_> = differing.map(|(_, replayed)| replayed[1].clone()).collect();
        let replay = sandbox.capture_json(&format!("replay {before} --set {change}"));
        let changed = replay["rungs"][0]["changed"].as_array().unwrap().iter();
        assert_eq!(changed.map(|entry| entry["replayed"].clone()).collect::<Vec<_>>(), expected);
        assert_ne!(expected, [] as [serde_json::Value; 0]);
    }
}

#[test]
fn replay_uses_recorded_packets_for_unavailable_upstream() {
    let sandbox = Sandbox::new();
    sandbox.capture_stdout(&format!(
        "run agentic-0d.2 --replications 4 --out run {}",
        format_serve_flag("clic")
    ));
    let rungs = env!("CARGO_BIN_EXE_rungs");
    for (role, upstream) in [("optic", 1), ("relic", 2)] {
        let flag = format_component_flag(role, &format!("tee heard | '{rungs}' serve"));
        let replay = &sandbox.capture_json(&format!("replay run --threads 1 {flag}"))["rungs"][0];
        assert_eq!((&replay["changed"], &replay["moved"]), (&Value::Array(vec![]), &0.into()));
        let task: Value =
            serde_json::from_str(sandbox.read_file("heard").lines().next().unwrap()).unwrap();
        let recorded = sandbox.capture_json("packet show run --split admission --index 0");
        let upstream_packets = task["upstream"].as_array().unwrap();
        assert_eq!(
            (upstream_packets.len(), &upstream_packets[0]["producer"]),
            (upstream, &"clic/external".into())
        );
        assert!(
            upstream_packets.iter().all(|packet| recorded.as_array().unwrap().contains(packet))
        );
    }
    assert!(
        sandbox
            .capture_stderr(2, "replay run --set world.good=0.6")
            .contains("has: clic, optic, relic")
    );
}

#[test]
fn replays_monitor_and_replacement_in_recorded_world() {
    let sandbox = Sandbox::new();
    sandbox.capture_stdout("run agentic-1d --replications 2 --out run --set monitor.episodes=400 --set world.drift=[50,50]");
    assert!(
        sandbox
            .capture_stdout("packet show run --kind relic.verdict")
            .contains("by replacement/relic")
    );
    for setting in ["relic.batch=1", "monitor.batch=4"] {
        let replay = &sandbox.capture_json(&format!("replay run --set {setting}"))["rungs"][0];
        assert_eq!((&replay["changed"], &replay["moved"]), (&Value::Array(vec![]), &0.into()));
    }
    let high_threshold_change =
        &sandbox.capture_json("replay run --set monitor.alarm=1000")["rungs"][0]["changed"][0];
    assert_eq!(
        [
            &high_threshold_change["recorded"]["verdict"],
            &high_threshold_change["replayed"]["verdict"]
        ],
        ["admitted", "abstained"]
    );
}
