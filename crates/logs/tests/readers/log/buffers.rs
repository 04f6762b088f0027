//! Tests of training-loop logs: padding, partly filled buffers, reset rows and nonstandard names.

use serde_json::json;

use crate::support::{
    capture_parse_error, parse_log, render_log, render_log_with_options, try_parse_log,
};

/// Returns CSV text with `header`, followed by `row(index)` for each index in `0..rows`.
fn build_table(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    (0..rows).fold(format!("{header}\n"), |text, index| text + &row(index) + "\n")
}

#[test]
fn excludes_masked_padding() {
    let rows = "obs,action,mask\n1,a,1\n2,b,1\n0,a,0\n0,a,0\n0,a,0\n3,a,1\n0,a,0\n0,a,0\n";
    let lists = r#"{"obs": [1, 2, 0, 0, 0], "action": ["a", "b", "a", "a", "a"], "mask": [1, 1, 0, 0, 0]}
                   {"obs": [3, 0, 0], "action": ["a", "a", "a"], "mask": [true, false, false]}"#;
    for text in [rows, lists] {
        assert_eq!(render_log(text), "1 (a) 2 (b) | 3 (a)");
        assert_eq!(parse_log(text).1.padding, 5);
    }
}

#[test]
fn mask_column_ends_episodes_or_is_ignored() {
    for name in ["not_done", "masks", "discount"] {
        assert_eq!(render_log(format!("obs,{name}\na,1\nb,0\nc,1\nd,0\n")), "a b | c d");
    }
    let report = parse_log("obs,mask\na,1\nb,0\nc,0\nd,0\n").1;
    assert_eq!((report.steps, report.table.unused), (3, vec!["mask".to_owned()]));
}

#[test]
fn excludes_trailing_zero_rows() {
    let build_buffer = |rows| format!("obs,action,done\n1,0,0\n0,1,1\n{}", "0,0,0\n".repeat(rows));
    assert_eq!(render_log(build_buffer(100)), "1 (0) 0 (1)");
    assert_eq!(parse_log(build_buffer(100)).1.padding, 100);
    assert_eq!(parse_log(build_buffer(99)).1.steps, 101);
}

#[test]
fn excludes_reset_rows() {
    let repeat_episodes = |header, rows: &str| format!("{header}\n{}", rows.repeat(6));
    let expected = ["s (1) m (1) t"; 6].join(" | ");
    assert_eq!(
        render_log(repeat_episodes("obs,reward,next_obs,done", "s,1,m,0\nm,1,t,1\nt,0,s,0\n")),
        expected
    );

    // Without a first-step reward or next observations, reset rows are ambiguous with steps.
    let zero_first_reward =
        repeat_episodes("obs,reward,next_obs,done", "s,0,m,0\nm,1,t,1\nt,0,s,0\n");
    insta::assert_snapshot!(capture_parse_error(&zero_first_reward), @"FILE, line 4: this row, like the others after a done flag, appears to be the autoreset of a Gymnasium vector environment, not a step; pass --reset-rows true to skip these rows, or --reset-rows false if they are steps");
    assert!(
        capture_parse_error(repeat_episodes("obs,reward,done", "s,1,0\nm,1,1\nt,0,0\n"))
            .contains("--reset-rows")
    );
    let count_resets = |reset_rows| {
        try_parse_log(&zero_first_reward, json!({"reset_rows": reset_rows})).unwrap().1.resets
    };
    assert_eq!([count_resets(true), count_resets(false)], [6, 0]);

    // Here a last step's next observation is the next episode's first, so that row is kept.
    let same_step_reset = repeat_episodes("obs,reward,next_obs,done", "s,0,m,0\nm,1,s,1\n");
    assert_eq!(parse_log(same_step_reset).1.steps, 12);
}

#[test]
fn rejects_lists_with_ambiguous_environment_axis() {
    let buffer = r#"{"observations": [1, 2, 3], "actions": [0, 1, 0], "dones": [1, 0, 0]}"#;
    let text = format!("{buffer}\n").repeat(4);
    insta::assert_snapshot!(capture_parse_error(&text), @"FILE: episodes end inside the lists, so the lists may be indexed by environment, as in a buffer of shape (time, environments). Store each environment's steps contiguously, or pass --sequences if the lists are indexed by time");
    assert_eq!(try_parse_log(&text, json!({"sequences": true})).unwrap().1.steps, 12);
}

#[test]
fn recognizes_stream_column_aliases() {
    for name in ["environment", "env_num", "Worker Index", "subj", "robot_nr", "env_rank"] {
        assert_eq!(render_log(format!("{name},obs\n0,a\n1,x\n0,b\n1,y\n")), "a b | x y", "{name}");
    }
    assert_eq!(render_log("eps,unit,obs\n0.5,m,a\n0.4,s,b\n"), "a b");
}

#[test]
fn invalid_unused_column_does_not_fail_parsing() {
    let deep = format!("{}{}", "[".repeat(40), "]".repeat(40));
    assert_eq!(render_log(format!("{{\"x\": {deep}, \"obs\": 1}}\n{{\"obs\": 2}}")), "1 2");
    assert_eq!(render_log_with_options("obs,time\na,5\nb,4\n", json!({"ignore": ["time"]})), "a b");
}

#[test]
fn step_column_with_frequent_gaps_requires_explicit_role() {
    let text = build_table("timestep,obs", 60, |row| format!("{},a", row + row / 3));
    insta::assert_snapshot!(capture_parse_error(&text), @"FILE, column `timestep`: the sequence has 19 gaps in 60 rows. If the column contains times, pass it to --time; if rows are missing, to --step");
    assert!(
        render_log_with_options(&text, json!({"time": ["timestep"]}))
            .starts_with("a (@1) a (@1) a (@2) a")
    );
    assert!(
        render_log_with_options(&text, json!({"step": "timestep"})).starts_with("a a a | a a a")
    );
}
