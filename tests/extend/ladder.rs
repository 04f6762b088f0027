//! Tests of the `extend` ladder.

use super::support::MAZE;
use crate::support::Sandbox;

const RUNG: &str = "id = 'small'\nladder = 'extend'\nquestion = 'Does memory help?'
expected = 'not-tested'\nreplications = 2\nsettings = { steps = 600, evaluation_episodes = 200 }
arms = [{ name = 'extend' }]
splits = [{ name = 'maze', set.world = 'maze.pomdp' }, { name = 'weather', set.world = 'weather' }]";

fn create_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_file("maze.pomdp", MAZE);
    sandbox.write_file("small.toml", RUNG);
    sandbox
}

#[test]
fn ablation_measures_each_bypass_and_control() {
    let removals =
        ["dial-url", "clic", "optic", "planner", "relic"].map(|r| format!("--remove {r}"));
    let line = format!("ablate small.toml {} --shuffle-rewards --force-null", removals.join(" "));
    let run = create_sandbox().capture_json(&line);
    let get_metric = |name: &str| run["rungs"][0]["metrics"][name].as_f64();
    for arm in ["base", "without-clic", "without-optic"] {
        assert_eq!(get_metric(&format!("maze.{arm}.admitted")), Some(1.0));
        assert!((get_metric(&format!("maze.{arm}.gap_closed")).unwrap() - 1.0).abs() < 0.01);
        assert_eq!(get_metric(&format!("maze.{arm}.false_admission")), None);
    }
    assert!(get_metric("maze.base.steps_to_close").unwrap() < 600.0);
    for arm in ["without-dial-url", "without-planner", "without-relic"] {
        assert_eq!(get_metric(&format!("maze.{arm}.admitted")), Some(0.0));
        assert!(get_metric(&format!("maze.{arm}.gap_closed")).unwrap().abs() < 0.2);
    }
    assert_eq!(get_metric("maze.without-dial-url.steps_to_close"), Some(600.0));
    for cell in ["maze.shuffled-rewards", "maze.forced-null", "weather.base"] {
        assert_eq!(get_metric(&format!("{cell}.false_admission")), Some(0.0));
        assert_eq!(get_metric(&format!("{cell}.gap_closed")), None);
    }
}

#[test]
fn run_is_reproducible_at_any_thread_count() {
    let sandbox = create_sandbox();
    sandbox.capture_stdout("run small.toml --threads 1 --out one");
    sandbox.capture_stdout("run small.toml --threads 3 --out three");
    sandbox.assert_directories_equal("one", "three");
    assert_eq!(sandbox.capture_json("replay one")["reproduced"], true);
}

#[test]
fn served_components_match_built_in_ones() {
    let sandbox = Sandbox::new();
    let flags = ["dial-url", "clic", "optic", "planner", "relic"]
        .map(|role| format!("--component \"{role}='{}' serve\"", env!("CARGO_BIN_EXE_rungs")))
        .join(" ");
    let line = "extend cue-corridor --steps 1500";
    let external = sandbox.capture_json(&format!("{line} {flags} --out external"));
    assert_eq!(external["returns"], sandbox.capture_json(line)["returns"]);
    assert_eq!(external["decision"], "admit");
    assert!(sandbox.read_file("external/rungs/extend/packets.jsonl").contains("planner/external"));
    assert_eq!(sandbox.capture_json(&format!("replay external {flags}"))["reproduced"], true);
    let stderr = sandbox.capture_stderr(1, &format!("{line} --component planner=false"));
    assert!(stderr.contains("fault in planner/external: crash"), "{stderr}");
}

#[test]
fn registered_rung_scores_added_models() {
    // The seed keeps this test off the registered random streams.
    let line = "run extend --models maze.pomdp --seed test --replications 1 --set steps=300";
    let run = create_sandbox().capture_json(line);
    let endpoints = run["rungs"][0]["endpoints"].as_array().unwrap();
    let get_estimate = |split: &str, measure: &str| {
        let mut matching = endpoints.iter().filter(|result| result["split"] == split);
        let result = matching.find(|result| result["endpoint"]["measure"] == measure).unwrap();
        result["figure"]["estimate"].as_f64().unwrap()
    };
    assert!(get_estimate("maze", "gap_closed") > 0.9);
    assert_eq!(get_estimate("maze-revealed", "false_admission"), 0.0);
}
