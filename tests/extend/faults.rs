//! Tests of environments in a process: their faults, and their recordings.

use std::{fs, io::Write, process::Stdio};

use super::support::write_environment;
use crate::support::{Sandbox, send_signal, wait_until};

#[test]
fn each_fault_is_named_and_keeps_episodes() {
    let sandbox = Sandbox::new();
    for (behaviour, expected) in [
        ("raise", ["crash: the process exited", "ValueError: the motor stalled"]),
        ("hang", ["hang: no complete line within 2s", "--timeout"]),
        ("print", ["malformed response: not valid JSON", "`debugging`"]),
        ("error", ["exception: KeyError: 7", "stderr"]),
        ("nan", ["invalid reward", "NaN"]),
        ("huge", ["reward", "1e100"]),
        ("outside", ["invalid observation", "`position` must be one of 0, 1, 2; got 3"]),
        ("short", ["invalid observation", "each of 2 columns; got [1]"]),
        ("typo", ["malformed response", "`terminated` instead of `Terminted`"]),
        ("done", ["malformed response", "`terminated` instead of `done`"]),
    ] {
        let command = write_environment(&sandbox, behaviour, 31);
        let timeout = if behaviour == "hang" { 2 } else { 30 };
        let line = format!("extend {command} --timeout {timeout} --out {behaviour}");
        let stderr = sandbox.capture_stderr(1, &line);
        let common = ["fault in environment", "step 2 of learning episode 11", "--resume"];
        for part in expected.into_iter().chain(common) {
            assert!(stderr.contains(part), "{behaviour} lacks `{part}`: {stderr}");
        }
        assert!(stderr.lines().next().unwrap().contains("with seed"), "{stderr}");
        let journal = sandbox.read_file(&format!("{behaviour}.partial/episodes.jsonl"));
        assert_eq!(journal.lines().count(), 1 + 10);
    }
}

#[test]
fn fault_before_first_episode_leaves_no_directory() {
    let sandbox = Sandbox::new();
    let command = write_environment(&sandbox, "raise", 0);
    assert!(
        !sandbox.capture_stderr(1, &format!("extend {command} --out run")).contains("--resume")
    );
    assert!(sandbox.capture_stderr(1, "extend --command 'exit 3' --out run").contains("crash"));
    assert!(!sandbox.resolve_path("run.partial").exists());
}

#[test]
fn rejects_invalid_spaces() {
    let sandbox = Sandbox::new();
    for (spaces, expected) in [
        (r#"{"actions": 2}"#, "`observations` must be a count or a list of values; got null"),
        (r#"{"observations": 2, "actions": 0}"#, "`action` must have 1 to 1000000 values; got 0"),
        (r#"{"observations": ["a", "a"], "actions": 2}"#, "`obs` has the value `a` twice"),
        (r#"{"observations": [[0, 1]], "actions": 2}"#, "must be strings, numbers or Booleans"),
        (r#"{"observations": 99999999999, "actions": 2}"#, "exceeds the limit of 1000000"),
        (r#"{"observations": [{"name": "reward", "values": 2}], "actions": 2}"#, "got `reward`"),
    ] {
        sandbox.write_file("spaces.json", format!("{spaces}\n"));
        let stderr = sandbox.capture_stderr(2, "extend --command 'read -r _; cat spaces.json'");
        assert!(stderr.contains(expected), "{stderr}");
    }
}

#[test]
fn resumed_run_has_same_bytes_and_replays_without_environment() {
    let sandbox = Sandbox::new();
    let format_line = |behaviour, step_count, out| {
        let command = write_environment(&sandbox, behaviour, step_count);
        format!("extend {command} --steps 900 --out {out} --resume")
    };
    let result = sandbox.capture_json(&format_line("valid", 0, "complete"));
    assert_eq!(result["decision"], "admit");

    sandbox.capture_stderr(1, &format_line("raise", 400, "resumed"));
    // A killed process can leave part of a line.
    let path = sandbox.resolve_path("resumed.partial/episodes.jsonl");
    fs::File::options().append(true).open(&path).unwrap().write_all(b"{\"seed\":1").unwrap();
    let changed = format_line("valid", 0, "resumed") + " --seed 1";
    assert!(sandbox.capture_stderr(2, &changed).contains(r#"`seed` was "0", and is now "1""#));
    sandbox.write_file("spaces.json", "{\"observations\": 2, \"actions\": 2}\n");
    let changed =
        "extend --command 'read -r _; cat spaces.json' --steps 900 --out resumed --resume";
    assert!(sandbox.capture_stderr(2, changed).contains("spaces have changed"));

    // 399 steps are recorded, so this attempt is stopped in the gate.
    let mut command = sandbox.build_command(&format_line("slow", 520, "resumed"));
    let child = command.stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the gate did not start", || sandbox.resolve_path("started").exists());
    send_signal(&child, "INT");
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert!(String::from_utf8(output.stderr).unwrap().contains("episodes so far are kept"));

    // The environment fails if the recorded steps are requested again.
    let remaining_steps = result["gate_steps"].as_u64().unwrap() as u32;
    sandbox.capture_stdout(&format_line("raise", remaining_steps, "resumed"));
    sandbox.assert_directories_equal("complete", "resumed");

    fs::remove_file(sandbox.resolve_path("environment.py")).unwrap();
    assert_eq!(sandbox.capture_json("replay resumed")["reproduced"], true);
    sandbox.write_file("resumed/episodes.jsonl.gz", "");
    assert!(sandbox.capture_stderr(1, "verify resumed").contains("episodes.jsonl.gz was altered"));
}

#[test]
fn resume_refuses_recording_with_other_actions() {
    let sandbox = Sandbox::new();
    let line = format!("extend {} --out run --resume", write_environment(&sandbox, "raise", 30));
    sandbox.capture_stderr(1, &line);
    let journal = sandbox.read_file("run.partial/episodes.jsonl");
    sandbox.write_file("run.partial/episodes.jsonl", journal.replace("ions\":[1,", "ions\":[0,"));
    assert!(sandbox.capture_stderr(1, &line).contains("the actions differ"));
}
