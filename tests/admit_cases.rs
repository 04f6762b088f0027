//! Inputs on which `rungs admit` could decide from the wrong unit or from part of the results.
//! Each is tested with 20 seeds.

use rand::RngExt;
use rungs_stats::{Seed, Stream};
use serde_json::{Value, json};

use crate::support::Sandbox;

const PAIR_COMMAND: &str = "admit --baseline old.csv --candidate new.csv";

fn run_with_seeds(name: &str, test: impl Fn(&Sandbox, &mut Stream)) {
    for index in 0..20 {
        test(&Sandbox::new(), &mut Seed::new(name).derive_index(index).to_stream());
    }
}

fn write_table(sandbox: &Sandbox, name: &str, header: &str, rows: impl Iterator<Item = String>) {
    sandbox
        .write_file(name, format!("{header}\n{}", rows.map(|row| row + "\n").collect::<String>()));
}

fn draw_outcomes(stream: &mut Stream, rate: f64, count: usize) -> Vec<u8> {
    (0..count).map(|_| u8::from(stream.random_bool(rate))).collect()
}

/// Writes one row per outcome, numbered from 0.
fn write_outcomes(sandbox: &Sandbox, name: &str, header: &str, outcomes: &[u8]) {
    let rows = outcomes.iter().enumerate().map(|(index, outcome)| format!("{index},{outcome}"));
    write_table(sandbox, name, header, rows);
}

/// Returns the rows of `(labels, rate, count)` cells.
fn draw_cells(stream: &mut Stream, cells: &[(&str, f64, usize)]) -> std::vec::IntoIter<String> {
    let mut rows = Vec::new();
    for &(labels, rate, count) in cells {
        rows.extend(draw_outcomes(stream, rate, count).iter().map(|won| format!("{labels},{won}")));
    }
    rows.into_iter()
}

#[test]
fn unique_shared_column_pairs_results() {
    run_with_seeds("unlisted id", |sandbox, stream| {
        let header = ["doc_id,score", "qnum,score", ",score"][stream.random_range(0..3)];
        let outcomes = draw_outcomes(stream, 0.5, 300);
        write_outcomes(sandbox, "old.csv", header, &outcomes);
        let kept = outcomes.iter().enumerate().filter(|&(index, &won)| won == 1 || index % 5 == 0);
        write_table(sandbox, "new.csv", header, kept.map(|(index, won)| format!("{index},{won}")));
        let result = sandbox.capture_json(PAIR_COMMAND);
        assert_eq!((&result["decision"], &result["paired"]), (&json!("continue"), &json!(true)));
        assert_eq!(result["candidate"]["next"], result["candidate"]["missing"]);
        assert_eq!(result["gain"], 0.0);
    });
}

#[test]
fn results_missing_at_end_block_decision_in_both_directions() {
    run_with_seeds("renumbered crashes", |sandbox, stream| {
        write_outcomes(sandbox, "old.csv", "episode,success", &draw_outcomes(stream, 0.55, 400));
        let mut survivors = draw_outcomes(stream, 0.5, 400);
        survivors.retain(|&won| won == 1 || stream.random_bool(0.1));
        write_outcomes(sandbox, "new.csv", "episode,success", &survivors);
        let reversed = "admit --baseline new.csv --candidate old.csv";
        for (command, waived) in [(PAIR_COMMAND, Value::Null), (reversed, json!({"type": "worse"}))]
        {
            assert_eq!(sandbox.capture_json(command)["decision"], "continue");
            let result = sandbox.capture_json(&format!("{command} --skip-missing"));
            assert!(result["decision"] != "continue" && result["reason"] == waived);
            assert!(
                sandbox.capture_stderr(2, &format!("{command} --final")).contains("--skip-missing")
            );
        }
    });
}

#[test]
fn episodes_count_by_cluster() {
    run_with_seeds("training seeds", |sandbox, stream| {
        let column = ["seed", "user", "scene_id"][stream.random_range(0..3)];
        let header = format!("{column},{},success", ["episode", "task"][stream.random_range(0..2)]);
        let offset = 10 * stream.random_range(0..2);
        for (name, offset, rates) in
            [("old.csv", 0, [0.2, 0.4, 0.7]), ("new.csv", offset, [0.8, 0.8, 0.4])]
        {
            let rows = (0..450).map(|row| {
                let won = u8::from(stream.random_bool(rates[row / 150]));
                format!("{},{},{won}", row / 150 + offset, row % 150)
            });
            write_table(sandbox, name, &header, rows);
        }
        let result = sandbox.capture_json(PAIR_COMMAND);
        assert_eq!(
            (&result["decision"], &result["cluster"]),
            (&json!("continue"), &json!([column]))
        );
        assert_eq!(
            (&result["candidate"]["episodes"], &result["paired"]),
            (&json!(3), &json!(offset == 0))
        );
        let waived =
            format!("{PAIR_COMMAND} --cluster none {}", if offset > 0 { "--unpaired" } else { "" });
        assert_eq!(sandbox.capture_json(&waived)["decision"], "admit");
    });
}

#[test]
fn confounder_of_action_and_reward_is_rejected() {
    run_with_seeds("time trend", |sandbox, stream| {
        let mut write_trials = |name: &str, effect: f64| {
            let mut rows = Vec::new();
            for (day, rate, counts) in [(1, 0.2, [150, 30]), (2, 0.6, [30, 150])] {
                for (cell, side) in [("x,A", 0), ("x,B", 1), ("y,A", 1), ("y,B", 0)] {
                    let rate = rate + effect * side as f64;
                    rows.extend(draw_cells(
                        stream,
                        &[(&format!("{day},{cell}"), rate, 2 * counts[side])],
                    ));
                }
            }
            write_table(sandbox, name, "day,context,action,reward", rows.into_iter());
        };
        write_trials("equal.csv", 0.0);
        write_trials("different.csv", 0.35);
        assert!(sandbox.capture_stderr(2, "admit equal.csv").contains("`day` predicts both"));
        assert_ne!(
            sandbox.capture_json("admit equal.csv --context context,day")["decision"],
            "admit"
        );
        assert_eq!(sandbox.capture_json("admit equal.csv --ignore day")["decision"], "admit");
        assert_eq!(
            sandbox.capture_json("admit different.csv")["policy"],
            json!({"x": "B", "y": "A"})
        );
    });
}

#[test]
fn gain_names_its_weights_and_holds_at_observed_frequencies() {
    run_with_seeds("skewed contexts", |sandbox, stream| {
        let rare = [("r,A", 0.0, 20), ("r,B", 1.0, 20), ("s,A", 1.0, 20), ("s,B", 0.0, 20)];
        let header = "context,action,reward";
        let clear = [&[("c,A", 0.9, 980), ("c,B", 0.1, 980)], &rare[..2]].concat();
        write_table(sandbox, "clear.csv", header, draw_cells(stream, &clear));
        let result = sandbox.capture_json("admit clear.csv");
        assert_eq!(result["weights"], json!({"c": 0.5, "r": 0.5}));
        assert!((result["gain_at_frequencies"].as_f64().unwrap() - 0.02).abs() < 1e-9);
        assert!(sandbox.capture_stdout("admit clear.csv").contains("at equal weights"));

        let tied = [&[("c,A", 0.5, 3000), ("c,B", 0.5, 3000)], &rare[..]].concat();
        write_table(sandbox, "tied.csv", header, draw_cells(stream, &tied));
        assert_eq!(sandbox.capture_json("admit tied.csv")["decision"], "continue");
        let weighted = "admit tied.csv --weight c=1 --weight r=1 --weight s=1";
        assert_eq!(sandbox.capture_json(weighted)["decision"], "admit");
    });
}

#[test]
fn better_arm_is_admitted_without_context() {
    run_with_seeds("two arms", |sandbox, stream| {
        let rows = draw_cells(stream, &[("control", 0.1, 1500), ("treatment", 0.2, 1500)]);
        write_table(sandbox, "arms.csv", "group,converted", rows);
        let command = "admit arms.csv --action group --reward converted";
        assert_eq!(sandbox.capture_json(command)["policy"], json!({"all": "treatment"}));
        let minimized = sandbox.capture_json(&format!("{command} --lower-is-better"));
        assert_eq!(minimized["policy"], json!({"all": "control"}));
        assert!(minimized["intervals"][0]["high"].as_f64().unwrap() < 0.2);
    });
}

#[test]
fn abstention_tolerance_is_above_upper_bound() {
    run_with_seeds("tolerance", |sandbox, stream| {
        for name in ["old.csv", "new.csv"] {
            write_outcomes(sandbox, name, "game,won", &draw_outcomes(stream, 0.5, 300));
        }
        let high = sandbox.capture_json(PAIR_COMMAND)["high"].as_f64().unwrap();
        for (factor, reason) in [(0.97, Value::Null), (1.03, json!({"type": "gain-too-small"}))] {
            let result = sandbox
                .capture_json(&format!("{PAIR_COMMAND} --tolerance {}", high.abs() * factor));
            assert!(
                result["reason"] == reason || result["decision"] == "admit" || high <= 0.0,
                "{result}"
            );
        }
    });
}

#[test]
fn cost_requires_direction() {
    run_with_seeds("cost", |sandbox, stream| {
        for (name, scale) in [("old.csv", 0.4), ("new.csv", 0.9)] {
            let rows = (0..100).map(|task| format!("{task},{}", scale * stream.random::<f64>()));
            write_table(sandbox, name, "task,cost", rows);
        }
        let command = format!("{PAIR_COMMAND} --score cost");
        assert!(sandbox.capture_stderr(2, &command).contains("--lower-is-better"));
        let result = sandbox.capture_json(&format!("{command} --lower-is-better"));
        assert_eq!(result["reason"]["type"], "worse");
        assert!(
            result["gain"].as_f64() < Some(0.0) && result["candidate"]["mean"].as_f64() > Some(0.3)
        );
        assert_eq!(
            sandbox.capture_json(&format!("{command} --higher-is-better"))["decision"],
            "admit"
        );
    });
}
