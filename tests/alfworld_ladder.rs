//! Tests of `rungs run` on the ALFWorld ladder, and of `rungs alfworld eval`.

use insta::assert_snapshot;
use serde_json::Value;

use crate::support::{Sandbox, resolve_shared_path};

#[test]
fn b3_reports_fallback_to_generated_games() {
    let sandbox = Sandbox::new();
    let rung = &sandbox.capture_json("run alfworld-b3 --out run")["rungs"][0];
    assert_eq!([&rung["id"], &rung["outcome"]], ["alfworld-b3-generated", "passed"]);
    assert_eq!(rung["exploratory"], false);
    assert!(rung["notes"][0].as_str().unwrap().contains("generated households"));

    assert!(
        sandbox
            .capture_stderr(2, "alfworld eval nowhere --run run --rung alfworld-b3")
            .contains("nowhere")
    );
    sandbox.write_file("game.tw-pddl", r#"{"solvable": false}"#);
    assert_snapshot!(sandbox.capture_stderr(2, "alfworld eval . --run run"), @"error: no game in . is marked solvable");
    assert_snapshot!(sandbox.capture_stderr(2, "alfworld eval . --run run --rung alfworld-b4"), @"error: run has no policy from `alfworld-b4`; it has one from: alfworld-b3-generated");
    sandbox.write_file("run/rungs/alfworld-b3-generated/text-dqn-0.bin", "other weights");
    assert!(
        sandbox
            .capture_stderr(1, "alfworld eval . --run run")
            .contains("text-dqn-0.bin was altered")
    );
}

#[test]
fn eval_rejects_run_without_admitted_policy() {
    let sandbox = Sandbox::new();
    sandbox.capture_stdout("run alfworld-a0 --replications 2 --out run");
    assert!(
        sandbox
            .capture_stderr(2, "alfworld eval . --run run")
            .contains("admitted no ALFWorld policy")
    );
}

#[test]
fn missing_games_directory_fails_without_fallback() {
    assert!(
        Sandbox::new().capture_stderr(2, "run alfworld-b3 --games nowhere").contains("nowhere")
    );
}

#[test]
#[ignore = "needs ../shared/data"]
fn environment_variable_selects_official_games() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.build_command("run alfworld-b3 --out run --json");
    let output =
        command.env("ALFWORLD_DATA", resolve_shared_path("alfworld/games")).output().unwrap();
    let rung = &serde_json::from_slice::<Value>(&output.stdout).unwrap()["rungs"][0];
    assert_eq!([&rung["id"], &rung["outcome"]], ["alfworld-b3", "passed"]);
    assert!(rung["notes"][0].as_str().unwrap().contains("official"));
}

#[test]
#[ignore = "needs ../shared/data"]
fn evaluates_generated_game_policy_on_official_games() {
    let sandbox = Sandbox::new();
    sandbox.capture_stdout("run alfworld-b3 --out run");
    let eval = format!("alfworld eval {} --run run", resolve_shared_path("alfworld/games/train"));
    let result = sandbox.capture_json(&eval);
    assert_eq!([&result["games"], &result["invalid"], &result["without_schema"]], [54, 0, 45]);
    assert_eq!(result["tasks"]["pick_and_place_simple"]["won"], 9);
    assert_eq!(sandbox.capture_json(&format!("{eval} --steps 3"))["won"], 0);
    assert!(sandbox.capture_stdout(&eval).contains("admitted on generated games"));

    sandbox.capture_stdout(&format!("{eval} --steps 3 --csv short.csv"));
    assert_eq!(sandbox.capture_json(&format!("{eval} --csv long.csv")), result);
    let compared = sandbox.capture_json("admit --baseline short.csv --candidate long.csv");
    assert_eq!(compared["paired"], true);
    for (agent, won) in [("baseline", 0.0), ("candidate", result["won"].as_f64().unwrap())] {
        assert_eq!(compared[agent]["episodes"], 54);
        assert!((compared[agent]["mean"].as_f64().unwrap() - won / 54.0).abs() < 1e-9);
    }
}
