//! Tests of `rungs alfworld play`.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::Stdio,
};

use serde_json::{Value, json};

use crate::support::{Sandbox, resolve_shared_path};

#[test]
fn interactive_session_matches_snapshot() {
    let stdin_text =
        "\u{feff}go to fridge 1\r\nopen fridge 1\n?\nput mug 1 in/on fridge 1\nput it on top";
    let output = Sandbox::new()
        .run_with_input("alfworld play --seed 3 --task pick_heat_then_place_in_recep", stdin_text);
    assert_eq!(output.status, 0);
    insta::assert_snapshot!(format!("{}--- stderr\n{}", output.stdout, output.stderr));
}

#[test]
fn json_mode_flushes_each_response() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.build_command("alfworld play --json");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut read_response =
        || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap();
    let reset = read_response();
    for sent in ["", "?"] {
        writeln!(child.stdin.as_ref().unwrap(), "{sent}").unwrap();
        let commands = &reset["admissible_commands"];
        let expected = json!({ "observation": "Nothing happens.", "admissible_commands": commands, "won": false });
        assert_eq!(read_response(), expected);
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn utf16_input_matches_utf8_input() {
    let (sandbox, stdin_text) = (Sandbox::new(), "\u{feff}look\r\ninventory\r\n");
    let utf16_bytes = Vec::from_iter(stdin_text.encode_utf16().flat_map(u16::to_le_bytes));
    sandbox.write_file("commands.txt", utf16_bytes);
    let input = fs::File::open(sandbox.resolve_path("commands.txt")).unwrap();
    let played = sandbox.build_command("alfworld play").stdin(input).output().unwrap().stdout;
    assert_eq!(
        String::from_utf8_lossy(&played),
        sandbox.run_with_input("alfworld play", stdin_text).stdout
    );
}

#[test]
fn invalid_input_reports_cause() {
    let sandbox = Sandbox::new();
    sandbox.write_file("empty.tw-pddl", "");
    sandbox.write_file("cut.tw-pddl", r#"{"pddl_domain": "(def"#);
    for (game, message) in [
        ("empty.tw-pddl", "empty.tw-pddl: the file is empty"),
        ("cut.tw-pddl", "cut.tw-pddl: the file is truncated"),
        ("absent.tw-pddl", "absent.tw-pddl: cannot be read"),
        (".", "contains 2 games"),
    ] {
        let error = sandbox.capture_stderr(2, &format!("alfworld play {game}"));
        assert!(error.contains(message), "{error}");
    }
    for (input, message) in [
        (b"l\0o\0".to_vec(), "byte order mark"),
        (b"look\nlook\rlook\r".to_vec(), "line 2 of the input holds a NUL or a lone CR"),
        (vec![b'x'; 2 << 20], "1 MiB"),
    ] {
        sandbox.write_file("commands.txt", input);
        let input = fs::File::open(sandbox.resolve_path("commands.txt")).unwrap();
        let output = sandbox.build_command("alfworld play").stdin(input).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && error.contains(message), "{error}");
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn reproduces_recorded_transcript() {
    let trial =
        "valid_unseen/pick_and_place_simple-Vase-None-Safe-219/trial_T20190908_205204_244321";
    let name = trial.replace("/trial", "__trial");
    let recorded =
        fs::read_to_string(resolve_shared_path(&format!("alfworld/transcripts/{name}.jsonl")))
            .unwrap();
    let parse_line = |line| serde_json::from_str::<Value>(line).unwrap();
    let recorded: Vec<_> = recorded
        .lines()
        .map(parse_line)
        .skip_while(|line| line["episode"] != "walkthrough")
        .collect();
    let commands: Vec<_> = recorded.iter().filter_map(|line| line["command"].as_str()).collect();

    let game = resolve_shared_path(&format!("alfworld/games/{trial}"));
    let output = Sandbox::new()
        .run_with_input(&format!("alfworld play '{game}' --json"), &commands.join("\n"));
    let played: Vec<Value> =
        output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for key in ["observation", "admissible_commands", "won"] {
        let extract_column =
            |lines: &[Value]| Vec::from_iter(lines.iter().map(|line| line[key].clone()));
        assert_eq!(extract_column(&played), extract_column(&recorded));
    }
    assert_eq!(played.last().unwrap()["won"], true);
}
