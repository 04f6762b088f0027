//! Tests of the decisions and validation errors of `rungs admit`.

use rand::{RngExt, seq::SliceRandom};
use rungs_stats::Seed;
use serde_json::{Value, json};

use crate::support::{Sandbox, resolve_shared_path};

/// Returns the CSV rows for `cells`, each given as `(context, action, wins, trial count)`.
fn build_trial_rows(cells: &[(&str, &str, usize, usize)]) -> Vec<String> {
    let expand_cell = |&(context, action, wins, count): &(&str, &str, usize, usize)| {
        let cell = format!("{context},{action}");
        (0..count).map(move |trial| format!("{cell},{}", u8::from(trial < wins)))
    };
    cells.iter().flat_map(expand_cell).collect()
}

fn write_trials(sandbox: &Sandbox, rows: &[String]) {
    sandbox.write_file("trials.csv", format!("context,action,reward\n{}\n", rows.join("\n")));
}

fn build_weather_rows(wet_brake_wins: usize) -> Vec<String> {
    build_trial_rows(&[
        ("dry", "brake", 12, 40),
        ("dry", "coast", 30, 40),
        ("wet", "brake", wet_brake_wins, 40),
        ("wet", "coast", 18, 60),
    ])
}

/// Writes the results file `name`. `wins` has one `0` or `1` per game, starting at game 0.
fn write_results(sandbox: &Sandbox, name: &str, wins: &str) {
    let format_row = |(game, won)| format!("g{game},{won}\n");
    sandbox.write_file(
        name,
        format!("game,success\n{}", wins.chars().enumerate().map(format_row).collect::<String>()),
    );
}

#[test]
fn decision_output_matches_snapshot() {
    let sandbox = Sandbox::new();
    let run_admit = |wins| {
        write_trials(&sandbox, &build_weather_rows(wins));
        sandbox.capture_stdout("admit trials.csv")
    };
    insta::assert_snapshot!([31, 17, 2].map(run_admit).join("\n-----\n"));
}

#[test]
fn output_is_invariant_to_row_order() {
    let (sandbox, mut stream) = (Sandbox::new(), Seed::new("row order").to_stream());
    let mut format_row = |trial: usize| {
        format!("{},{},{}", trial % 3, trial % 7 % 4, stream.random_range(-2.0..7.0))
    };
    let mut rows: Vec<String> = (0..900).map(&mut format_row).collect();
    let run_admit = |rows: &[String]| {
        write_trials(&sandbox, rows);
        sandbox.capture_stdout("admit trials.csv --range -2,7 --json")
    };
    let expected = run_admit(&rows);
    rows.sort();
    assert_eq!(run_admit(&rows), expected);
    rows.shuffle(&mut stream);
    assert_eq!(run_admit(&rows), expected);
}

#[test]
fn running_requested_trials_reaches_correct_decision() {
    let mut stream = Seed::new("driver").to_stream();
    let mut run_until_decision = |rates: [[f64; 2]; 2]| -> Value {
        let (sandbox, mut rows) = (Sandbox::new(), Vec::new());
        for _ in 0..400 {
            write_trials(&sandbox, &rows);
            let result = sandbox.capture_json("admit trials.csv --contexts 0,1 --actions 0,1");
            if result["decision"] != "continue" {
                assert_eq!(result["next"], json!([]));
                return result;
            }
            assert_eq!(result["policy"], json!({}));
            for next in result["next"].as_array().unwrap() {
                let [context, action] = ["context", "action"]
                    .map(|key| next[key].as_str().unwrap().parse::<usize>().unwrap());
                for _ in 0..next["trials"].as_u64().unwrap().min(10) {
                    let reward = u8::from(stream.random_bool(rates[context][action]));
                    rows.push(format!("{context},{action},{reward}"));
                }
            }
        }
        panic!("no decision on {rates:?}")
    };
    assert_eq!(
        run_until_decision([[0.3, 0.7], [0.7, 0.3]])["policy"],
        json!({ "0": "1", "1": "0" })
    );
    let reason = json!({ "type": "one-action-suffices", "action": "1" });
    assert_eq!(run_until_decision([[0.3, 0.7], [0.5, 0.5]])["reason"], reason);
}

#[test]
fn single_context_abstains_until_second_is_declared() {
    let sandbox = Sandbox::new();
    write_trials(
        &sandbox,
        &build_trial_rows(&[("dry", "brake", 12, 40), ("dry", "coast", 38, 40)]),
    );
    let result = sandbox.capture_json("admit trials.csv");
    assert_eq!(result["reason"]["type"], "no-choice");
    assert_eq!(result["leaders"], json!({ "dry": "coast" }));
    let next = &sandbox.capture_json("admit trials.csv --contexts wet")["next"];
    assert_eq!(
        next.as_array().unwrap().iter().filter(|order| order["context"] == "wet").count(),
        2
    );
}

#[test]
fn pairs_agent_results_by_game() {
    let sandbox = Sandbox::new();
    let common = "10".repeat(30);
    write_results(&sandbox, "old.csv", &format!("{common}000000000000"));
    write_results(&sandbox, "new.csv", &format!("{common}11111111111111"));
    let line = "admit --baseline old.csv --candidate new.csv";
    let run_admit = |flags| sandbox.capture_stdout(&format!("{line} {flags}"));
    let flags = ["", "--unpaired", "--gate b3", "--gate b3 --margin 0.1 --min-success 0.5"];
    insta::assert_snapshot!(flags.map(run_admit).join("\n-----\n"));
    assert_eq!(
        sandbox.capture_json("admit --baseline new.csv --candidate old.csv")["reason"]["type"],
        "worse"
    );
}

#[test]
fn rejects_cell_names_over_total_size_limit() {
    let sandbox = Sandbox::new();
    let others: String = (0..200).map(|action| format!("b,{action},1\n")).collect();
    sandbox.write_file(
        "long.csv",
        format!("context,action,reward\n{},0,1\n{others}", "x".repeat(600_000)),
    );
    assert!(
        sandbox
            .capture_stderr(2, "admit long.csv")
            .contains("121 MB, which exceeds the limit of 100 MB")
    );
}

#[test]
fn invalid_input_reports_cause() {
    let sandbox = Sandbox::new();
    write_trials(&sandbox, &build_weather_rows(31));
    sandbox.write_file("stars.csv", "context,action,reward\na,x,1\na,y,4\n");
    sandbox.write_file("empty.csv", "context,action,reward\n");
    write_results(&sandbox, "old.csv", "0101");
    sandbox.write_file("other.csv", "game,success\ng0,1\nx,1\ny,0\nz,0.5\n");
    let lines = [
        "admit stars.csv",
        "admit empty.csv",
        "admit trials.csv --level 95",
        "admit trials.csv --tolerance 2",
        "admit trials.csv --batch 0",
        "admit trials.csv --weight dry=3",
        "admit --baseline old.csv --candidate other.csv",
        "admit --baseline old.csv --candidate other.csv --unpaired --gate b3",
        "admit --baseline old.csv --candidate old.csv --margin 5",
        "power --gap 1.2",
        "power --rates 0.5,0.6 --rates 0.5",
        "power --baseline 0 --candidate 0.9 --gate b3",
        "power --baseline 0 --candidate 0.9 --gate b3 --episodes 18446744073709551615",
    ];
    insta::assert_snapshot!(
        lines.map(|line| format!("{line}\n{}", sandbox.capture_stderr(2, line))).join("\n")
    );
}

#[test]
#[ignore = "needs ../shared/data"]
fn rat_dataset_admits_stimulus_matching_policy() {
    let file = resolve_shared_path("logs/real/rat_psytrack.csv");
    let result = Sandbox::new()
        .capture_json(&format!("admit {file} --context answer --action choice --reward correct"));
    assert_eq!(result["policy"], json!({ "1": "1", "2": "2" }));
}

#[test]
#[ignore = "needs ../shared/data"]
fn shuffled_clicks_are_not_admitted() {
    let log = csv::Reader::from_path(resolve_shared_path("logs/real/obd_random_men.csv")).unwrap();
    let rows: Vec<_> = log.into_records().map(Result::unwrap).collect();
    let mut clicks: Vec<&str> = rows.iter().map(|row| &row[3]).collect();
    let (sandbox, mut stream) = (Sandbox::new(), Seed::new("clicks").to_stream());
    for context in [2, 5, 6, 7, 8] {
        clicks.shuffle(&mut stream);
        let format_click_row = |(format_click_row, click): (&csv::StringRecord, _)| {
            format!("{},{},{click}", &format_click_row[context], &format_click_row[1])
        };
        write_trials(&sandbox, &rows.iter().zip(&clicks).map(format_click_row).collect::<Vec<_>>());
        assert_ne!(sandbox.capture_json("admit trials.csv")["decision"], "admit");
    }
}

#[test]
fn declared_labels_match_file_values() {
    let sandbox = Sandbox::new();
    write_trials(
        &sandbox,
        &build_trial_rows(&[
            ("True", "0.5", 36, 40),
            ("True", "1.0", 4, 40),
            ("False", "0.5", 4, 40),
            ("False", "1.0", 36, 40),
        ]),
    );
    let result =
        sandbox.capture_json("admit trials.csv --actions 0.5,1.0 --weight True=1 --weight False=2");
    assert_eq!(result["policy"], json!({ "True": "0.5", "False": "1.0" }));
}

#[test]
fn rejects_agent_comparison_flags_for_trials() {
    let sandbox = Sandbox::new();
    write_trials(&sandbox, &build_weather_rows(30));
    for flag in ["--margin 0.9", "--gate b3"] {
        assert!(
            sandbox
                .capture_stderr(2, &format!("admit trials.csv {flag}"))
                .contains("belong to --baseline")
        );
    }
}
