//! Tests of `rungs simulate` and of registrations that reference a `.pomdp` file.

use crate::support::{Sandbox, resolve_shared_path};

const DOOR_MODEL: &str = "# Grüße
states: left right
actions: listen
observations: hear-left hear-right
T: listen identity
O: listen 0.9 0.1 0.1 0.9
R: listen : * : * : * -1
";

#[test]
fn log_uses_model_names_and_distinct_initial_observation() {
    let sandbox = Sandbox::new();
    sandbox.write_file("door.pomdp", DOOR_MODEL);
    let logs = [
        "door.pomdp --episodes 2 --steps 2",
        "door.pomdp --episodes 1 --steps 2 --reveal-state",
        "door.pomdp --episodes 1 --steps 2 --json",
        "smdp --episodes 1 --steps 2 --behaviour win-stay",
    ];
    insta::assert_snapshot!(
        logs.map(|line| sandbox.capture_stdout(&format!("simulate {line}"))).join("\n")
    );
}

#[test]
fn log_depends_on_seed_but_not_encoding() {
    let sandbox = Sandbox::new();
    let simulate_log = |bytes: Vec<u8>, seed: u8| {
        sandbox.write_file("door.pomdp", bytes);
        sandbox.capture_stdout(&format!("simulate door.pomdp --seed {seed}"))
    };
    let expected = simulate_log(DOOR_MODEL.into(), 1);
    assert_eq!(expected.lines().count(), 1 + 120 * 25);
    assert_ne!(simulate_log(DOOR_MODEL.into(), 2), expected);
    let windows = format!("\u{feff}{}", DOOR_MODEL.replace('\n', "\r\n"));
    let latin = DOOR_MODEL.chars().map(|c| c as u8).collect();
    for encoded in
        [windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), windows.into(), latin]
    {
        assert_eq!(simulate_log(encoded, 1), expected);
    }
}

#[test]
fn invalid_input_reports_cause() {
    let sandbox = Sandbox::new();
    sandbox.write_file("door.pomdp", DOOR_MODEL.replace("0.1 0.9", "0.1 0.8"));
    let lines = ["door.pomdp", "ring", "direct --steps 0"];
    insta::assert_snapshot!(
        lines.map(|line| sandbox.capture_stderr(2, &format!("simulate {line}"))).concat()
    );
    assert!(
        sandbox.capture_stderr(2, "simulate absent.pomdp").contains("cannot read absent.pomdp")
    );
}

#[test]
fn rejects_oversized_model_within_memory_limit() {
    let sandbox = Sandbox::new();
    sandbox.write_file("dense.pomdp", "states: 1000000 actions: 1 T: * uniform");
    sandbox.write_file("long.pomdp", vec![b' '; (64 << 20) + 1]);
    sandbox.write_file(
        "long.toml",
        "id = 'long'\nladder = 'dial-url'\nquestion = 'Is it read?'\nexpected = 'passed'
         replications = 1\nsettings.world = 'long.pomdp'\nsplits = [{ name = 'long' }]
         arms = [{ name = 'scan' }]",
    );
    for (line, limit) in [
        ("simulate dense.pomdp", "limit of 20000000 cells"),
        ("simulate long.pomdp", "long.pomdp is over the limit of 64 MB"),
        ("run long.toml", "long.pomdp is over the limit of 64 MB"),
        ("simulate direct --steps 20000001", "1 to 20000000 steps"),
    ] {
        let error = sandbox.run_with_ulimit("-v 2000000", 2, line);
        assert!(error.contains(limit), "{error}");
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn tiger_registration_runs_end_to_end() {
    let sandbox = Sandbox::new();
    let rung = format!(
        "id = 'tiger'\nladder = 'dial-url'\nquestion = 'Is the tiger found?'\nexpected = 'passed'
         replications = 20\nsettings.world = '{}'\nsplits = [{{ name = 'tiger' }}]
         arms = [{{ name = 'scan' }}, {{ name = 'held-out', set.dial-url.variant = 'held-out' }}]
         endpoints = [{{ arm = 'scan', measure = 'correct', at_least = 0.9 }}]",
        resolve_shared_path("pomdp/tiger.95.POMDP")
    );
    sandbox.write_file("tiger.toml", rung);
    sandbox.capture_stdout("register tiger.toml");
    let rung = &sandbox.capture_json("run tiger.toml --out run")["rungs"][0];
    assert_eq!((&rung["outcome"], &rung["exploratory"]), (&"passed".into(), &false.into()));
    let get_metric = |name: &str| rung["metrics"][name].as_f64().unwrap();
    assert!((get_metric("tiger.scan.exact_gain") - 0.054_739).abs() < 1e-5);
    assert!(get_metric("tiger.held-out.correct") < 0.5);
    sandbox.capture_stdout("verify run");
}
