//! Tests of `rungs diagnose`, from input files to verdicts.

mod augment;
mod termination;

use std::{fs, process::Command};

use rand::RngExt;
use rungs_stats::Seed;
use serde_json::Value;

use crate::support::{Sandbox, get_workspace_root, resolve_shared_path};

/// Generates a CSV log of coin tosses. They are independent if `lag` is `None`; otherwise each one
/// copies the toss `lag + 1` steps earlier with probability 0.8. `time` formats a row's timestamp.
fn generate_coin_log(
    episodes: usize,
    lag: Option<usize>,
    time: impl Fn(usize) -> String,
) -> String {
    let mut stream = Seed::new("diagnose").to_stream();
    let mut log = "episode,time,obs,action\n".to_owned();
    for episode in 0..episodes {
        let mut tosses: Vec<bool> = Vec::new();
        for step in 0..25usize {
            let earlier = lag.and_then(|lag| step.checked_sub(lag + 1)).map(|step| tosses[step]);
            tosses.push(
                earlier.filter(|_| stream.random_bool(0.8)).unwrap_or_else(|| stream.random()),
            );
            let (side, action) =
                (if tosses[step] { "heads" } else { "tails" }, stream.random_range(0..2));
            log += &format!("{episode},{},{side},{action}\n", time(25 * episode + step));
        }
    }
    log
}

fn format_empty_time(_: usize) -> String {
    String::new()
}

#[test]
fn verdict_text_states_scope() {
    let sandbox = Sandbox::new();
    let format_irregular_time = |row: usize| (row + row / 3).to_string();
    for (name, log) in [
        ("mdp", generate_coin_log(200, None, format_empty_time)),
        ("pomdp", generate_coin_log(200, Some(2), format_empty_time)),
        ("smdp", generate_coin_log(200, None, format_irregular_time)),
        ("abstain", generate_coin_log(3, None, format_empty_time)),
    ] {
        sandbox.write_file("log.csv", log);
        assert_eq!(sandbox.capture_json("diagnose log.csv")["type"], name);
        // Mask the numbers: the unit tests of the decision rule cover them.
        let text = sandbox
            .capture_stdout("diagnose log.csv")
            .replace(|character: char| character.is_ascii_digit(), "9");
        let tokens: Vec<_> = text
            .split("\n\n")
            .next()
            .unwrap()
            .split_whitespace()
            .map(|token| if token.starts_with('9') { "N" } else { token })
            .collect();
        insta::assert_snapshot!(name, tokens.join(" "));
    }
}

#[test]
fn reports_lag_and_contexts_of_memory() {
    let sandbox = Sandbox::new();
    sandbox.write_file("log.csv", generate_coin_log(200, Some(2), format_empty_time));
    assert_eq!(sandbox.capture_json("diagnose log.csv")["memory"]["strongest"]["lag"], 2);
    assert_eq!(sandbox.capture_json("diagnose log.csv --lags 1")["memory"]["lags"], 1);
    let text = sandbox.capture_stdout("diagnose log.csv");
    assert!(text.contains("What carries the memory") && text.contains("obs=heads"), "{text}");
}

#[test]
fn rounded_constant_time_step_is_not_holding_time() {
    let sandbox = Sandbox::new();
    let time_formatters: [fn(usize) -> String; 5] = [
        |row| (row as f64 * 0.02).to_string(),
        |row| format!("{:.2}", row as f64 / 30.0),
        |row| (20_000.0 + row as f32 * 0.02).to_string(),
        |row| (1_700_000_000_000_000_000 + 20_000_000 * row).to_string(),
        |row| format!("2024-01-31T10:{:02}:{:06.3}Z", row / 3000, (row % 3000) as f64 * 0.02),
    ];
    for format_time in time_formatters {
        sandbox.write_file("log.csv", generate_coin_log(200, None, format_time));
        assert_eq!(
            sandbox.capture_json("diagnose log.csv")["holding_times"]["finding"],
            "absent",
            "{}",
            format_time(7)
        );
    }
}

#[test]
fn report_escapes_labels_and_never_overwrites_log() {
    let sandbox = Sandbox::new();
    let log = generate_coin_log(200, Some(1), format_empty_time).replace("heads", "<script>");
    sandbox.write_file("log.csv", &log);
    sandbox.capture_stdout("diagnose log.csv --report page.html");
    let page = sandbox.read_file("page.html");
    assert!(page.contains("POMDP") && page.contains("obs=&lt;script&gt;"));
    assert!(
        sandbox.capture_stderr(2, "diagnose log.csv --report log.csv").contains("not an HTML file")
    );
    assert_eq!(sandbox.read_file("log.csv"), log);
}

#[test]
fn reads_log_from_stdin() {
    let output = Sandbox::new()
        .run_with_input("diagnose - --json", &generate_coin_log(200, Some(1), format_empty_time));
    assert_eq!(serde_json::from_str::<Value>(&output.stdout).unwrap()["type"], "pomdp");
}

#[test]
fn invalid_input_exits_with_status_2_and_suggests_fix() {
    let sandbox = Sandbox::new();
    sandbox.write_file("log.csv", "x,reward\n1,0\n2,lots\n");
    let errors = ["diagnose log.csv", "diagnose log.csv --obs x", "diagnose log.csv --lags 0"]
        .map(|line| sandbox.capture_stderr(2, line));
    insta::assert_snapshot!(errors.concat());
    assert!(sandbox.capture_stderr(2, "diagnose nowhere.csv").contains("no such file"));
    assert_eq!(sandbox.capture_json("diagnose log.csv --obs x --missing lots")["type"], "abstain");
}

#[test]
fn resolves_minari_dataset_by_id() {
    let root = get_workspace_root().join("crates/logs/tests/readers");
    let sandbox = Sandbox::new();
    let output = sandbox
        .build_command("diagnose fixtures/hdf5-v0 --json")
        .env("MINARI_DATASETS_PATH", root)
        .output()
        .unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["reading"]["steps"], 4);
}

fn resolve_gymnasium_log(name: &str) -> String {
    resolve_shared_path(&format!("logs/gymnasium/{name}.csv"))
}

#[test]
#[ignore = "needs ../shared/data"]
fn classifies_known_environments_correctly() {
    let sandbox = Sandbox::new();
    let diagnose_type = |name| {
        sandbox.capture_json(&format!("diagnose '{}'", resolve_gymnasium_log(name)))["type"].clone()
    };
    for name in ["frozenlake_large", "taxi_large", "blackjack_large", "cartpole_large"] {
        assert_eq!(diagnose_type(name), "mdp", "{name}");
    }
    for name in ["cartpole_novel", "cartpole_novel_large"] {
        assert_eq!(diagnose_type(name), "pomdp", "{name}");
    }
    for name in ["icu_sepsis_sim", "frozenlake", "taxi", "cartpole", "cartpole_dict"] {
        assert_ne!(diagnose_type(name), "pomdp", "{name}");
    }
    let cav =
        sandbox.capture_json(&format!("diagnose '{}'", resolve_shared_path("logs/real/cav.csv")));
    assert_eq!(cav["holding_times"]["finding"], "present");
}

#[test]
#[ignore = "needs ../shared/data"]
fn detects_lag_3_in_repeat_previous_with_or_without_initial_steps() {
    let sandbox = Sandbox::new();
    for name in ["repeatprevious", "repeatprevious_large"] {
        let full_log = fs::read_to_string(resolve_gymnasium_log(name)).unwrap();
        let later_rows = full_log
            .lines()
            .filter(|line| !matches!(line.split(',').nth(1), Some("0" | "1" | "2" | "3")));
        for log in [later_rows.collect::<Vec<_>>().join("\n"), full_log] {
            sandbox.write_file("log.csv", log);
            let result = sandbox.capture_json("diagnose log.csv");
            assert_eq!(
                (&result["type"], &result["memory"]["strongest"]["lag"]),
                (&"pomdp".into(), &3.into()),
                "{name}"
            );
        }
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn minari_datasets_match_csv_results() {
    let sandbox = Sandbox::new();
    let unpacked = Command::new("tar")
        .arg("xf")
        .arg(resolve_shared_path("minari/datasets.tar.xz"))
        .current_dir(sandbox.resolve_path(""))
        .status();
    assert!(unpacked.unwrap().success());
    let collect_results = |log: &str| {
        let result = sandbox.capture_json(&format!("diagnose '{log}'"));
        [&result["type"], &result["episodes"], &result["transitions"], &result["memory"]["scan"]]
            .map(Value::clone)
    };
    for name in
        ["cartpole", "cartpole_dict", "cartpole_novel", "frozenlake", "repeatprevious", "taxi"]
    {
        let expected = collect_results(&resolve_gymnasium_log(name));
        for storage in ["hdf5", "arrow", "parquet"] {
            assert!(
                collect_results(&format!("{name}/{storage}-v0")) == expected,
                "{name} as {storage}"
            );
        }
    }
}
