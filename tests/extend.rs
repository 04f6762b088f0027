//! Tests of `rungs extend` on models, and of the run directories that it writes.

mod faults;
mod ladder;
mod policy;
mod stored;
mod support;

use serde_json::json;

use crate::support::Sandbox;
use support::{MAZE, write_environment};

#[test]
fn admits_policy_and_saves_replayable_run() {
    let sandbox = Sandbox::new();
    sandbox.write_file("maze.pomdp", MAZE);
    let result = sandbox.capture_json("extend maze.pomdp --steps 2000 --out run");
    assert_eq!((&result["decision"], &result["reason"]), (&json!("admit"), &json!(null)));
    assert_eq!((&result["learning_steps"], &result["discount"]), (&json!(2000), &json!(0.8)));
    assert!(result["gate_steps"].as_u64().unwrap() > 0);
    // The optimal policy earns 1 at every third step, and a memoryless one earns 0 on average.
    let gain = &result["returns"][2];
    assert!(gain["low"].as_f64().unwrap() > 0.0 && gain["high"].as_f64().unwrap() > 1.3, "{gain}");
    assert!(sandbox.read_file("run/report.html").contains("maze.pomdp"));

    std::fs::remove_file(sandbox.resolve_path("maze.pomdp")).unwrap();
    assert_eq!(sandbox.capture_json("verify run")["intact"], true);
    assert_eq!(sandbox.capture_json("replay run")["reproduced"], true);
    let stderr = sandbox.capture_stderr(2, "replay run --set relic.level=0.9");
    assert!(stderr.contains("a changed component changes the episodes"), "{stderr}");
    for name in ["policy.json", "extension.json", "rungs/extend/packets.jsonl"] {
        let (path, text) = (format!("run/{name}"), sandbox.read_file(&format!("run/{name}")));
        sandbox.write_file(&path, text.replacen("\"left\"", "\"lift\"", 1));
        assert!(sandbox.capture_stderr(1, "verify run").contains(name));
        sandbox.write_file(&path, text);
    }
}

#[test]
fn bytes_depend_on_seed_but_not_on_threads_or_paths() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.resolve_path("models")).unwrap();
    for (model, threads, out) in [("maze.pomdp", "1", "one"), ("models/maze.pomdp", "3", "three")] {
        sandbox.write_file(model, MAZE);
        let mut command = sandbox.build_command(&format!("extend {model} --steps 500 --out {out}"));
        assert!(command.env("RAYON_NUM_THREADS", threads).output().unwrap().status.success());
    }
    sandbox.assert_directories_equal("one", "three");
    let line = "extend maze.pomdp --steps 500 --seed 1 --out other";
    let result = sandbox.capture_json(line);
    assert_ne!(sandbox.read_file("one/policy.json"), sandbox.read_file("other/policy.json"));
    assert!(sandbox.capture_stderr(2, line).contains("a run never overwrites"));
    assert_eq!(sandbox.capture_json(&format!("{line} --resume")), result);
}

#[test]
fn abstains_without_gain_or_without_evidence_of_it() {
    let sandbox = Sandbox::new();
    let result = sandbox.capture_json("extend inventory --steps 1000");
    assert_eq!((&result["decision"], &result["extension"]), (&json!("abstain"), &json!([])));

    let result = sandbox.capture_json("extend cue-corridor --steps 2000 --gate-steps 30");
    assert_eq!(result["reason"], json!({"type": "gate", "reason": {"type": "budget-exhausted"}}));
    assert_eq!((&result["decision"], &result["extension"]), (&json!("abstain"), &json!([])));
    assert!(result["gate_steps"].as_u64().unwrap() <= 30);
}

#[test]
fn gate_refuses_memory_that_stops_helping() {
    let sandbox = Sandbox::new();
    let command = write_environment(&sandbox, "inverted", 1000);
    let result = sandbox.capture_json(&format!("extend {command} --steps 1000"));
    assert_eq!(result["reason"], json!({"type": "gate", "reason": {"type": "no-gain"}}));
}

#[test]
fn extension_augments_log() {
    let sandbox = Sandbox::new();
    sandbox.capture_stdout("extend cue-corridor --steps 2000 --out run");
    let rows =
        ["red", "blue"].map(|cue| format!("{cue},{cue},forward,0\n{cue},corridor,forward,0\n"));
    sandbox.write_file("log.csv", format!("episode,obs,action,reward\n{}", rows.concat()));
    sandbox.capture_stdout("augment log.csv --extension run/extension.json --out new.csv");
    let augmented = sandbox.read_file("new.csv");
    let corridor_rows = augmented.lines().filter(|line| line.contains("corridor"));
    let values: Vec<_> = corridor_rows.map(|line| line.split_once(',').unwrap().1).collect();
    assert!(values.len() == 2 && values[0] != values[1], "{augmented}");
}

#[test]
fn rejects_invalid_arguments() {
    let sandbox = Sandbox::new();
    sandbox.write_file("broken.pomdp", "states: 2\nactions: 1\nT: * nonsense");
    for (arguments, expected) in [
        ("detur", "or a built-in environment (noisy-sensor, cue-corridor, detour,"),
        ("CartPole", "a Gymnasium id with its version"),
        ("missing-v1.pomdp", "cannot read missing-v1.pomdp"),
        ("broken.pomdp", "broken.pomdp, line 3"),
        ("environment.py", "run a program with --command"),
        ("detour --steps 0", "`steps`: must be from 1 to 20000000; got 0\n"),
        ("detour --discount 1", "`discount`: must be greater than 0 and at most 0.9999; got 1"),
        ("detour --discount nan", "`discount`"),
        ("detour --horizon 0", "`horizon`: must be from 1 to"),
        ("detour --set relic.levle=0.9", "`relic.levle`"),
        ("detour --set world=weather", "`world` is not a setting"),
        ("detour --component monitor=cat", "`monitor`"),
        ("detour --command cat", "cannot be used with"),
    ] {
        let stderr = sandbox.capture_stderr(2, &format!("extend {arguments} --out run"));
        assert!(stderr.contains(expected), "{arguments}: {stderr}");
    }
    assert!(!sandbox.resolve_path("run.partial").exists());
}

#[test]
fn gymnasium_id_runs_in_selected_interpreter() {
    let sandbox = Sandbox::new();
    let run_with_python = |python: &str| {
        let mut command = sandbox.build_command("extend 'my tasks:Maze-v0'");
        let output = command.env("RUNGS_PYTHON", python).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(run_with_python("./missing").contains("or set RUNGS_PYTHON to an interpreter"));
    sandbox
        .write_file("python", "#!/bin/sh\nread -r _; echo \"{\\\"error\\\": \\\"$2 got $3\\\"}\"");
    let permissions = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(sandbox.resolve_path("python"), permissions).unwrap();
    assert_eq!(run_with_python("./python"), "error: rungs.gym got my tasks:Maze-v0\n");
}

#[test]
fn abstention_reports_that_every_reward_was_zero() {
    let sandbox = Sandbox::new();
    let command = write_environment(&sandbox, "unrewarded", 0);
    let stdout = sandbox.capture_stdout(&format!("extend {command} --steps 300"));
    assert!(stdout.starts_with("Abstained") && stdout.contains("Every reward was 0"), "{stdout}");
}

/// Returns the admitted return in an environment that is truncated after `time_limit` steps. Its
/// action `stop` terminates. `reward` is a Python expression of `is_stopped` and the step `count`.
fn extend_with_time_limit(time_limit: u32, reward: &str) -> f64 {
    let script = format!(
        r#"
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    count = count + 1 if request["request"] == "step" else 0
    is_stopped = request.get("action") == "stop"
    spaces = dict(observations=1, actions=["wait", "stop"])
    print(json.dumps(dict(spaces, observation=0, reward={reward}, terminated=is_stopped, truncated=count == {time_limit})))
"#
    );
    let sandbox = Sandbox::new();
    sandbox.write_file("environment.py", script);
    let result = sandbox.capture_json("extend --command 'python3 environment.py'");
    assert_eq!(result["decision"], "admit", "{result}");
    result["returns"][1]["estimate"].as_f64().unwrap()
}

#[test]
fn policy_does_not_seek_time_limit() {
    assert!(extend_with_time_limit(10, "int(is_stopped and count == 4)") > 0.97);
}

#[test]
fn policy_does_not_rely_on_rewards_after_time_limit() {
    // Waiting to the limit earns 0.68, and stopping at the sixth step or the seventh 1.92 or 2.28.
    assert!(extend_with_time_limit(7, "0.3 * (count - 1) if is_stopped else 0.1") > 1.9);
}
