//! Tests of `rungs policy`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use rungs_api::extend::{PolicyFile, PolicyRunner};
use rungs_packet::Sealed;
use serde_json::{Value, json};

use super::support::{MAZE, write_environment};
use crate::support::Sandbox;

fn create_maze_run() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_file("maze.pomdp", MAZE);
    sandbox.capture_stdout("extend maze.pomdp --steps 600 --out run");
    sandbox
}

#[test]
fn responds_to_each_line_before_next_one() {
    let sandbox = create_maze_run();
    let mut command = sandbox.build_command("policy run");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut request_action = |request: Value| {
        writeln!(stdin, "{request}").unwrap();
        serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["action"].take()
    };
    for (reset, cue, expected) in [
        (json!({"reset": true}), json!("0"), "left"),
        (json!({"reset": true, "observation": "ignored"}), json!(1), "right"),
        (json!({"reset": true, "observation": null}), json!([0.0]), "left"),
    ] {
        assert!(request_action(reset).is_string());
        request_action(json!({"observation": cue, "reward": 0}));
        assert_eq!(request_action(json!({"observation": "2", "reward": 0.0})), expected);
    }
    drop(stdin);
    assert!(child.wait().unwrap().success());
}

#[test]
fn returns_native_actions_for_several_columns() {
    let sandbox = Sandbox::new();
    let command = write_environment(&sandbox, "valid", 0);
    sandbox.capture_stdout(&format!("extend {command} --steps 600 --out run"));
    let steps = "{\"observation\": [1, \"none\"], \"reward\": 0}\r\n\r\n\
        {\"observation\": {\"position\": 2, \"cue\": \"none\"}, \"reward\": 0}\r\n";
    let episodes = ["a", "b"]
        .map(|cue| format!("{{\"reset\": true, \"observation\": [0, \"{cue}\"]}}\r\n{steps}"));
    let input = format!("\u{feff}{}", episodes.concat());
    let output = sandbox.run_with_input("policy run/policy.json", &input).stdout;
    let lines: Vec<_> = output.lines().collect();
    assert_eq!((lines.len(), lines[2], lines[5]), (6, r#"{"action":0}"#, r#"{"action":[1,2]}"#));
    let stderr = sandbox.run_with_input("policy run", "{\"reset\": true}").stderr;
    assert_eq!(stderr, "error: line 1: a reset of this policy needs the first `observation`\n");
}

#[test]
fn names_invalid_line() {
    let sandbox = create_maze_run();
    let (long_line, nested) = (" ".repeat(2 << 20) + "1", "[".repeat(10_000));
    for (line, expected) in [
        (
            r#"{"observation": 9, "reward": 0}"#,
            "invalid observation: `obs` must be one of 0, 1, 2, 3",
        ),
        (r#"{"observation": 1}"#, r#"expected {"reset": true} or {"observation""#),
        (r#"{"observation": 1, "reward": NaN}"#, "not valid JSON"),
        ("[]", "expected"),
        (&long_line, "over the limit"),
        (&nested, ""),
    ] {
        let output =
            sandbox.run_with_input("policy run", &format!("{{\"reset\": true}}\n{line}\n"));
        assert_eq!((output.status, output.stdout.lines().count()), (2, 1));
        assert!(output.stderr.contains(&format!("line 2: {expected}")), "{}", output.stderr);
    }
    let output = sandbox.run_with_input("policy run", r#"{"observation": 1, "reward": 0}"#);
    assert_eq!(output.stderr, "error: line 1: an episode must start with a reset\n");
    assert!(sandbox.capture_stderr(2, "policy .").contains("has no policy.json"));
    assert!(sandbox.capture_stderr(2, "policy run/run.json").contains("expected the policy.json"));
    sandbox.write_file("edited.json", sandbox.read_file("run/policy.json").replace("left", "lift"));
    assert!(sandbox.capture_stderr(2, "policy edited.json").contains("edited.json: "));
}

/// Appends the JSON pointer of `value`, and of the first two items of each array in it.
fn collect_pointers(value: &Value, pointer: String, pointers: &mut Vec<String>) {
    for (key, item) in value.as_object().into_iter().flatten() {
        collect_pointers(item, format!("{pointer}/{key}"), pointers);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate().take(2) {
        collect_pointers(item, format!("{pointer}/{index}"), pointers);
    }
    pointers.push(pointer);
}

#[test]
fn resealed_policy_with_any_invalid_field_never_panics() {
    let file: Value =
        serde_json::from_str(&create_maze_run().read_file("run/policy.json")).unwrap();
    let sealed = Sealed::from_value(file["policy"].clone()).unwrap();
    let mut pointers = Vec::new();
    collect_pointers(&sealed.body, String::new(), &mut pointers);
    let replacements = json!([null, [], 0, 1, 4_000_000_000_u32, -1e308, 1e308, "action", "obs"]);
    let mut counts = [0, 0];
    for pointer in &pointers {
        for replacement in replacements.as_array().unwrap() {
            let mut edited = sealed.clone();
            *edited.body.pointer_mut(pointer).unwrap() = replacement.clone();
            edited.digest = edited.compute_content_digest();
            let text = json!({"format": 1, "actions": file["actions"], "policy": edited});
            let runner = PolicyFile::from_json(&text.to_string());
            let runner = runner.and_then(|file| PolicyRunner::new(&file, "0"));
            counts[usize::from(runner.is_ok())] += 1;
            let Ok(mut runner) = runner else { continue };
            drop(runner.reset(Some(&json!(3))));
            [0, 2, 3, 1].iter().for_each(|label| drop(runner.step(&json!(label), 0.0)));
        }
    }
    assert!(counts.iter().all(|&count| count > 20), "{counts:?}");
}
