//! Tests of `rungs diagnose --extension` and `rungs augment`.

use rand::RngExt;
use rungs_stats::Seed;
use serde_json::{Value, json};

use crate::support::Sandbox;

/// Generates a log whose reward is for repeating the side that was observed two steps earlier.
fn generate_delay_log() -> String {
    let mut stream = Seed::new("augment").to_stream();
    let mut log = "episode,side,action,reward\n".to_owned();
    for episode in 0..200 {
        let sides: [bool; 25] = stream.random();
        for (step, &side) in sides.iter().enumerate() {
            let action: bool = stream.random();
            let reward = u8::from(step >= 2 && action == sides[step - 2]);
            let (side, action) = (if side { "heads" } else { "tails" }, u8::from(action));
            log += &format!("{episode},{side},{action},{reward}\n");
        }
    }
    log
}

/// Returns an extension with the step index and the previous value of the continuous column `x`.
fn build_extension() -> Value {
    json!({
        "inputs": [{ "name": "x", "role": "observation", "labels": [] }],
        "features": [
            { "name": "x_lag_1", "predictive": true, "definition": { "type": "lag", "column": "x", "lag": 1 } },
            { "name": "step_index", "predictive": true, "definition": { "type": "step-index" } },
        ],
    })
}

/// Augments `log` with [`build_extension`], checks that the result is read with the same counts and
/// no flag, and returns it as CSV.
fn augment_log(log: &str, flags: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write_file("log.csv", log);
    sandbox.write_file("extension.json", build_extension().to_string());
    let original = sandbox.capture_json(&format!("diagnose log.csv {flags}"));
    for out in ["new.csv", "new.parquet"] {
        sandbox.capture_stdout(&format!(
            "augment log.csv --extension extension.json --out {out} {flags}"
        ));
        let augmented = sandbox.capture_json(&format!("diagnose {out}"));
        for key in ["episodes", "steps", "alignment"] {
            assert_eq!(augmented["reading"][key], original["reading"][key], "{key} of {out}");
        }
        assert_eq!(augmented["holding_times"], original["holding_times"], "{out}");
        assert_eq!(augmented["reading"]["unused"], json!(["source_row"]), "{out}");
    }
    sandbox.read_file("new.csv")
}

#[test]
fn augmented_log_is_diagnosed_as_mdp() {
    let sandbox = Sandbox::new();
    sandbox.write_file("log.csv", generate_delay_log());
    let result = sandbox.capture_json("diagnose log.csv --obs side --extension extension.json");
    let features = result["extension"].as_array().unwrap();
    assert_eq!(
        features.iter().map(|feature| &feature["name"]).collect::<Vec<_>>(),
        ["side_lag_1", "side_lag_2"]
    );
    sandbox.capture_stdout("packet check extension.json");
    sandbox.write_file("result.json", result.to_string());
    for (extension, out) in [("extension.json", "new.parquet"), ("result.json", "new.csv")] {
        let written =
            sandbox.capture_json(&format!("augment log.csv --extension {extension} --out {out}"));
        assert_eq!(written["rows"], 5000);
        assert_eq!(
            written["added"][1],
            json!({ "feature": "side_lag_2", "column": "obs_side_lag_2" })
        );
        assert_eq!(sandbox.capture_json(&format!("diagnose {out}"))["type"], "mdp");
    }
    // A diagnosis with no repair replaces the earlier extension with an empty one.
    assert_eq!(
        sandbox.capture_json("diagnose new.csv --extension extension.json")["extension"],
        json!([])
    );
    assert!(
        sandbox
            .capture_stdout("augment new.csv --extension extension.json --out same.csv")
            .contains("empty")
    );
}

#[test]
fn options_of_diagnosis_apply_unless_any_is_specified() {
    let (sandbox, log) = (Sandbox::new(), generate_delay_log());
    sandbox.write_file("log.csv", log.replacen("episode", "flip", 1));
    sandbox.write_file("other.csv", log);
    sandbox.capture_stdout("diagnose log.csv --obs side --episode flip --extension e.json");
    let result = sandbox.capture_json("augment log.csv --extension e.json --out new.csv");
    assert_eq!(result["reading"]["episodes"], 200);
    let command = "augment other.csv --extension e.json --out new.csv";
    assert!(sandbox.capture_stderr(2, command).contains("diagnosis's --episode, --observation"));
    assert_eq!(sandbox.capture_json(&format!("{command} --obs side"))["reading"]["episodes"], 200);
}

/// Returns the model of a coin that is hidden for the whole episode. It is state 0 or 1 with equal
/// probability, and the action `[0,1]` is rewarded with probability 3/4 or 1/4.
fn build_belief_extension() -> Value {
    let build_transition = |reward: f64, counts: [f64; 4]| json!({ "from": 0, "action": 0, "reward": reward, "to": 0, "counts": counts });
    json!({
        "inputs": [
            { "name": "obs", "role": "observation", "labels": ["True"] },
            { "name": "action", "role": "action", "labels": ["[0,1]"] },
            { "name": "reward", "role": "reward", "labels": [] },
        ],
        "features": [
            { "name": "belief_0", "predictive": true, "definition": { "type": "belief", "state": 0 } },
        ],
        "model": {
            "columns": ["obs"], "action": "action", "reward": "reward", "reward_boundaries": [0.5],
            "contexts": [{ "values": [0.0], "start": [1.0, 1.0] }],
            "transitions": [
                build_transition(0.0, [1.0, 0.0, 0.0, 3.0]),
                build_transition(1.0, [3.0, 0.0, 0.0, 1.0]),
            ],
        },
    })
}

#[test]
fn belief_is_posterior_of_model() {
    let sandbox = Sandbox::new();
    sandbox.write_file("extension.json", build_belief_extension().to_string());
    let log = "state,act_0,act_1,rewards\nTrue,0,1,1\nTrue,0,1,1\nTrue,0,1,0\nTrue,0,1,0\n";
    sandbox.write_file("log.csv", log);
    sandbox.write_file("other.csv", log.replace("True", "7"));
    sandbox.capture_stdout("augment log.csv --extension extension.json --out new.csv");
    let table = sandbox.read_file("new.csv");
    let cells: Vec<&str> = table.lines().map(|line| line.split(',').nth(3).unwrap()).collect();
    assert_eq!((cells[0], cells.len()), ("state_belief_0", 5));
    // The model's shrinkage moves each probability by less than 0.01.
    for (cell, expected) in cells[1..].iter().zip([0.5, 0.75, 0.9, 0.75]) {
        assert!((cell.parse::<f64>().unwrap() - expected).abs() < 0.01, "{table}");
    }
    let error =
        sandbox.capture_stderr(2, "augment other.csv --extension extension.json --out new.csv");
    assert!(error.contains("the values `7`, but the extension's model expects `True`"), "{error}");
}

#[test]
fn keeps_next_observations_and_end_flags() {
    let log = "x,move,reward,x2,terminated,truncated\n0.5,left,0,1.5,0,0\n1.5,right,1,2.5,1,0\n\
               7.5,left,0,8.5,0,0\n8.5,left,0,9.5,0,1\n";
    insta::assert_snapshot!(augment_log(log, "--obs x --next-obs x2"));
}

#[test]
fn sorts_rows_and_keeps_final_observations_and_times() {
    let log = "episode,time,x,action\nb,0.03,8.5,\na,0.00,0.5,1\nb,0.00,7.5,0\na,0.07,2.5,\na,0.03,1.5,0\n";
    insta::assert_snapshot!(augment_log(log, "--obs x"));
}

#[test]
fn keeps_last_step_and_restarts_features_after_missing_value() {
    let log = "x,action,reward,dt\n0.5,0,0,1\n1.5,1,1,2\n,0,0,1\n3.5,1,0,1\n4.5,0,1,3\n";
    insta::assert_snapshot!(augment_log(log, "--obs x"));
}

#[test]
fn never_overwrites_input() {
    let (sandbox, log) = (Sandbox::new(), "x,action\n0.5,0\n1.5,1\n");
    std::fs::create_dir(sandbox.resolve_path("logs")).unwrap();
    sandbox.write_file("logs/log.csv", log);
    sandbox.write_file("extension.json", build_extension().to_string());
    std::os::unix::fs::symlink("logs/log.csv", sandbox.resolve_path("link.csv")).unwrap();
    let errors = [
        "augment logs/log.csv --extension extension.json --out logs/../logs/log.csv",
        "augment logs/log.csv --extension extension.json --out link.csv",
        "augment logs --extension extension.json --out logs/new.csv",
        "augment logs/log.csv --extension extension.json --out extension.json",
        "diagnose logs/log.csv --extension logs/log.csv",
        "diagnose logs/log.csv --extension extension.json",
        "diagnose logs/log.csv --extension page.html --report page.html",
    ];
    insta::assert_snapshot!(
        errors.map(|line| sandbox.capture_stderr(2, &format!("{line} --obs x"))).concat()
    );
    let mut command =
        sandbox.build_command("augment - --obs x --extension extension.json --out link.csv");
    let stdin = std::fs::File::open(sandbox.resolve_path("link.csv")).unwrap();
    assert_eq!(command.stdin(stdin).output().unwrap().status.code(), Some(2));
    assert_eq!(sandbox.read_file("logs/log.csv"), log);
    assert_eq!(sandbox.read_file("extension.json"), build_extension().to_string());
}

#[test]
fn rejects_invalid_or_oversized_extension() {
    let sandbox = Sandbox::new();
    sandbox.write_file("log.csv", "x,action\n0.5,0\n1.5,1\n");
    sandbox.capture_stdout("diagnose log.csv --obs x --extension sealed.json");
    let valid = build_extension().to_string();
    let repeat_feature = |count: usize| {
        let features = (0..count).map(|index| {
            json!({ "name": format!("f{index}"), "predictive": true, "definition": { "type": "step-index" } })
        });
        json!({ "inputs": [], "features": features.collect::<Vec<_>>() }).to_string()
    };
    let extensions = [
        "{\n\"inputs\": [,".to_owned(),
        "[".repeat(100_000),
        "[]".into(),
        valid.replace("step-index", "shell"),
        valid.replace("\"lag\":1", "\"lag\":4000000000"),
        valid.replace("\"x\"", "\"y\""),
        valid.replace("\"observation\"", "\"reward\""),
        sandbox.read_file("sealed.json").replace("dial-url", "other"),
        repeat_feature(2000),
        repeat_feature(10_001),
        " ".repeat(65 << 20),
        build_belief_extension().to_string().replace("[1.0,1.0]", &format!("{:?}", [1.0; 1025])),
        build_belief_extension().to_string().replace("[3.0,0.0,0.0,1.0]", "[3.0]"),
    ];
    let errors = extensions.map(|extension| {
        sandbox.write_file("extension.json", extension);
        sandbox
            .capture_stderr(2, "augment log.csv --obs x --extension extension.json --out new.csv")
    });
    insta::assert_snapshot!(errors.concat());
    assert!(!sandbox.resolve_path("new.csv").exists());
}
