//! Tests of `rungs admit` on the results of two agents.

use rand::RngExt;
use rungs_stats::Seed;
use serde_json::json;

use crate::support::Sandbox;

/// Writes `baseline` to `old.csv` and `candidate` to `new.csv`. `|` separates the rows.
fn create_agent_files(baseline: &str, candidate: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_file("old.csv", baseline.replace('|', "\n"));
    sandbox.write_file("new.csv", candidate.replace('|', "\n"));
    sandbox
}

const COMPARE_COMMAND: &str = "admit --baseline old.csv --candidate new.csv";

#[test]
fn pairs_unambiguous_ids() {
    for (baseline, candidate, paired) in [
        ("game,won|a,0|b,1", "Task ID,success|b,1|a,1", true),
        ("game,seed,won|a,1,0|a,2,1", "seed,task,won|2.0,a,1|1.0,a,1", true),
        ("game,won|a,0|b,1|c,0|d,0|e,0", "game,won|a,1", true),
        ("won|0|1", "won|1|1", false),
        ("game,won|a,0", "game,won|", false),
    ] {
        assert_eq!(
            create_agent_files(baseline, candidate).capture_json(COMPARE_COMMAND)["paired"],
            paired,
            "{candidate}"
        );
    }
}

#[test]
fn ambiguous_pairing_requires_explicit_flag() {
    let cases = [
        ("game,won|a,0|b,1", "level,won|a,1|b,1", "--unpaired", false),
        ("game,won|g1,0|g2,1", "game,won|1,1|2,1", "--unpaired", false),
        ("episode,won|1,0|2,1", "seed,won|1,1|2,1", "--id none", false),
        ("game,seed,won|a,1,0|b,2,1", "game,won|a,1|b,1", "--id game", true),
        ("episode,game,won|1,a,0|2,b,1", "episode,game,won|1,b,1|2,a,1", "--id game", true),
        ("game,score,won|a,0.5,0", "game,score|a,0.4", "--score score", true),
    ];
    let errors = cases.map(|(baseline, candidate, flag, paired)| {
        let sandbox = create_agent_files(baseline, candidate);
        assert_eq!(
            sandbox.capture_json(&format!("{COMPARE_COMMAND} {flag}"))["paired"],
            paired,
            "{candidate}"
        );
        sandbox.capture_stderr(2, COMPARE_COMMAND)
    });
    insta::assert_snapshot!(errors.concat());
}

/// Writes both agents' files with `header`. `rows(agent)` yields the rows of agent 0 or 1.
fn generate_agent_files<R: Iterator<Item = String>>(
    header: &str,
    rows: impl Fn(usize) -> R,
) -> Sandbox {
    let format_file = |agent| format!("{header}|{}", rows(agent).collect::<Vec<_>>().join("|"));
    create_agent_files(&format_file(0), &format_file(1))
}

#[test]
fn step_rows_require_explicit_aggregation() {
    // The baseline wins 90 of 100 episodes in 20 steps, and the candidate 60 in 2.
    let create_step_logs = |header: &str| {
        generate_agent_files(header, |agent| {
            let (wins, steps) = [(90, 20), (60, 2)][agent];
            (0..100 * steps).map(move |row| {
                let (episode, step) = (row / steps, row % steps);
                let last = step + 1 == steps;
                format!("{episode},{step},{},{last}", u8::from(last && episode < wins))
            })
        })
    };
    for (header, expected_message) in [
        ("episode,step,reward,x", "`step` counts up"),
        ("game,Env Step,score,x", "`Env Step` counts up"),
        ("episode,x,reward,y", "several rewards"),
        ("game,action,reward,y", "its own `action`"),
        ("game,x,success,y", "last row"),
    ] {
        let sandbox = create_step_logs(header);
        assert!(sandbox.capture_stderr(2, COMPARE_COMMAND).contains(expected_message), "{header}");
        for flags in ["--rows steps", "--rows steps --unpaired"] {
            let result = sandbox.capture_json(&format!("{COMPARE_COMMAND} {flags}"));
            assert_eq!([&result["baseline"]["mean"], &result["candidate"]["mean"]], [0.9, 0.6]);
            assert_eq!(result["paired"], flags == "--rows steps");
        }
        assert_eq!(
            sandbox.capture_json(&format!("{COMPARE_COMMAND} --rows episodes"))["candidate"]["mean"],
            0.3
        );
    }
    for header in ["x,t,reward,y", "x,action,reward,done"] {
        assert!(
            create_step_logs(header).capture_stderr(2, COMPARE_COMMAND).contains("--rows steps"),
            "{header}"
        );
        assert!(
            create_step_logs(header)
                .capture_stderr(2, &format!("{COMPARE_COMMAND} --rows steps"))
                .contains("--id")
        );
    }
    let repeated_steps = "game,step,reward|a,0,0|a,1,1|a,0,0|a,1,0";
    let error = create_agent_files(repeated_steps, repeated_steps)
        .capture_stderr(2, &format!("{COMPARE_COMMAND} --rows steps"));
    assert!(error.contains("line 4, column `step`: the step numbers of this id restart"));
}

#[test]
fn unrecognized_repeated_id_column_requires_explicit_flag() {
    // Each of the 20 games has a deterministic outcome; the candidate wins three more of them.
    let create_repeated_games = |header: &str, rows: [usize; 2], game: fn(usize) -> usize| {
        generate_agent_files(header, move |agent| {
            (0..rows[agent]).map(move |row| {
                format!("{row},{},{}", game(row), u8::from(game(row) * 7 % 20 < 10 + 3 * agent))
            })
        })
    };
    for (sandbox, override_flag) in [
        (create_repeated_games("x,maze,won", [600, 600], |row| row / 30), "--ignore maze"),
        (create_repeated_games("x,maze,won", [600, 510], |row| row % 20), "--unpaired"),
        (create_repeated_games("x,maze,won", [400, 399], usize::isqrt), "--unpaired"),
        (create_repeated_games("episode,maze,won", [600, 600], |row| row % 20), "--id episode"),
    ] {
        let error = sandbox.capture_stderr(2, COMPARE_COMMAND);
        assert!(error.contains("`maze`") && error.contains("--ignore"), "{error}");
        let result = sandbox.capture_json(&format!("{COMPARE_COMMAND} --id maze"));
        assert_eq!(result["decision"], "continue");
        assert_eq!(result["baseline"]["episodes"], 20);
        assert_ne!(
            sandbox.capture_json(&format!("{COMPARE_COMMAND} {override_flag}"))["baseline"]["episodes"],
            20
        );
    }
    for header in ["game,maze,won", "x,task_type,won"] {
        assert_eq!(
            create_repeated_games(header, [600; 2], |row| row % 20).capture_json(COMPARE_COMMAND)["decision"],
            "admit"
        );
    }
}

#[test]
fn ignores_columns_that_are_not_ids_or_step_counters() {
    let sandbox = generate_agent_files("won,worker,bumps,step,model,note", |agent| {
        let mut stream = Seed::new("ordinary columns").derive_index(agent as u64).to_stream();
        (0..400).map(move |row| {
            let won = stream.random_bool([0.4, 0.7][agent]);
            let bumps = stream.random_range(0..if won { 5 } else { 20 });
            format!("{},{},{bumps},{row},m", u8::from(won), row % 8)
        })
    });
    assert_eq!(sandbox.capture_json(COMPARE_COMMAND)["decision"], "admit");
    let monitor =
        create_agent_files("#{\"t_start\": 1.0}|r,l,t|0,9,0.3|1,4,0.6", "r,l,t|1,5,0.2|1,4,0.5");
    assert_eq!(monitor.capture_json(COMPARE_COMMAND)["gain"], 0.5);
}

#[test]
fn rejects_admission_that_depends_on_missing_games() {
    // The baseline wins 3 of every 5 games; the candidate wins every game that it has a row for.
    let create_partial_logs = |has_row: fn(usize, usize) -> bool| {
        generate_agent_files("game,seed,won", move |agent| {
            (0..200).filter(move |&row| has_row(agent, row)).map(move |row| {
                format!("{},{},{}", row / 4, row % 4, u8::from(agent == 1 || row * 3 % 5 < 3))
            })
        })
    };
    let finished = create_partial_logs(|agent, row| agent == 0 || row % 5 < 2);
    insta::assert_snapshot!(finished.capture_stderr(2, COMPARE_COMMAND), @r#"error: the candidate has no result for 120 of the episodes, such as "0,2", and the missing results could reverse the decision. Add them, with a crash as a loss, or pass --skip-missing if they are missing independently of their outcomes"#);
    assert_eq!(
        finished.capture_json(&format!("{COMPARE_COMMAND} --skip-missing"))["decision"],
        "admit"
    );
    let sampled = create_partial_logs(|agent, row| agent == 1 || row % 5 == 1);
    let margin = format!("{COMPARE_COMMAND} --margin 0.3");
    assert!(sampled.capture_stderr(2, &margin).contains("the baseline has no result"));
    for (has_row, unmatched_count, decision) in [
        ((|agent, row| agent == 0 || row < 60) as fn(usize, usize) -> bool, 140, "continue"),
        (|agent, row| agent == 0 || row % 50 != 7, 4, "admit"),
    ] {
        let result = create_partial_logs(has_row).capture_json(COMPARE_COMMAND);
        assert_eq!(result["decision"], decision);
        assert_eq!(result["baseline"]["unmatched"], unmatched_count);
    }
}

#[test]
fn missing_repeats_count_against_candidate() {
    // The candidate is the baseline without most of its failed repeats.
    let sandbox = generate_agent_files("game,won", |agent| {
        let rows = (0..240).filter(move |row| agent == 0 || row % 2 == 0 || *row < 4);
        rows.map(|row| format!("{},{}", row / 4, 1 - row % 2))
    });
    let result = sandbox.capture_json(COMPARE_COMMAND);
    assert_eq!(
        (&result["decision"], &result["candidate"]["next"]),
        (&json!("continue"), &json!(118))
    );
}

#[test]
fn counts_invalid_actions_in_unpaired_episodes() {
    let run_admit = |invalid: u32| {
        let candidate = format!("game,won,invalid|a,1,0|b,1,{invalid}");
        create_agent_files("game,won|a,0", &candidate)
            .capture_json(&format!("{COMPARE_COMMAND} --gate b3"))
    };
    assert_eq!([0, 1].map(|invalid| run_admit(invalid)["decision"].clone()), ["admit", "abstain"]);
}

#[test]
fn repeated_games_are_not_independent_samples() {
    let sandbox = Sandbox::new();
    sandbox.write_file("old.csv", format!("game,success\n{}", "a,0\nb,1\n".repeat(50)));
    sandbox.write_file("new.csv", format!("game,success\n{}", "a,1\nb,1\n".repeat(50)));
    let result = sandbox.capture_json("admit --baseline old.csv --candidate new.csv");
    assert_eq!(
        (&result["decision"], &result["candidate"]["episodes"]),
        (&json!("continue"), &json!(2))
    );
    assert!(
        sandbox
            .capture_stderr(2, &format!("{COMPARE_COMMAND} --gate b3-interval"))
            .contains("more than once")
    );
}
