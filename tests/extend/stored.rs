//! Backward compatibility: the run directories that `rungs extend` wrote open in every later release.
//! They are not replayed, because the algorithm may change.

use crate::support::{Sandbox, get_workspace_root};

#[test]
fn stored_extend_runs_verify_and_their_policies_run() {
    const PROCESS_STEPS: [&str; 2] = [r#"[1, "none"]"#, r#"[2, "none"]"#];
    let episodes = [
        ("extend-model-1", r#"{"reset": true}"#, [r#""0""#, r#""2""#], r#""left""#),
        ("extend-model-1", r#"{"reset": true}"#, [r#""1""#, r#""2""#], r#""right""#),
        ("extend-process-1", r#"{"reset": true, "observation": [0, "a"]}"#, PROCESS_STEPS, "0"),
        ("extend-process-1", r#"{"reset": true, "observation": [0, "b"]}"#, PROCESS_STEPS, "[1,2]"),
    ];
    for (name, reset, observations, action) in episodes {
        let (sandbox, directory) =
            (Sandbox::new(), get_workspace_root().join("tests/stored").join(name));
        let path = shlex::try_quote(directory.to_str().unwrap()).unwrap();
        assert_eq!(sandbox.capture_json(&format!("verify {path}"))["intact"], true);
        let steps = observations.map(|value| format!(r#"{{"observation": {value}, "reward": 0}}"#));
        let input = format!("{reset}\n{}\n", steps.join("\n"));
        let output = sandbox.run_with_input(&format!("policy {path}"), &input);
        assert_eq!(output.stdout.lines().nth(2), Some(&*format!(r#"{{"action":{action}}}"#)));
        let extension = directory.join("extension.json");
        assert!(rungs_api::augment::read_extension(&extension).unwrap().model.is_some());
    }
}
