//! Tests of headers, JSON orientations and encoded columns.

use serde_json::json;

use crate::support::{capture_parse_error, render_log, render_log_with_options};

#[test]
fn consistent_first_line_is_the_header() {
    // `Open ticket` splits at the space, and `state` is a recognized name.
    let text = "case:id,activity\nA1,Open state\nA1,Close ticket\nA2,Open ticket\n";
    insta::assert_snapshot!(capture_parse_error(text), @"FILE: no column found for the observation; specify it with --observation (or pass --header if the file has no header). The columns are `case:id`, `activity`");
    let paths = "route,count\ns a r,1\na r s,1\nr s a,2\n";
    assert_eq!(
        render_log_with_options(paths, json!({"observation": ["route"]})),
        "s a r a r s r s a"
    );
    assert_eq!(render_log("obs\ngo a r\ngo s a\n"), "go a r go s a");
}

#[test]
fn reads_split_and_table_orientations() {
    for text in [
        r#"{"columns":["obs",7,"action"],"index":[0,1],"data":[[1,0,"a"],[2,0,"b"]]}"#,
        "{\n\"data\": [[1, \"a\"], [2, \"b\"]],\n\"columns\": [\"obs\", \"action\"]\n}",
        r#"{"schema":{"fields":[]},"data":[{"obs":1,"action":"a"},{"obs":2,"action":"b"}]}"#,
    ] {
        assert_eq!(render_log(text), "1 (a) 2 (b)", "{text}");
    }
    insta::assert_snapshot!(capture_parse_error(r#"{"columns":["obs"],"data":[[1,2]]}"#), @"FILE: invalid JSON: the length is 2, expected 1, at character 32");
}

#[test]
fn rllib_batches_continue_across_lines() {
    let text = r#"{"type": "SampleBatch", "obs": [[1], [2]], "actions": [0, 1], "dones": [false, false]}
{"type": "MultiAgentBatch", "count": 3, "policy_batches": {"default_policy": {"obs": [[3], [4], [5]], "actions": [1, 0, 0], "dones": [true, false, true]}}}
"#;
    assert_eq!(render_log(text), "1 (0) 2 (1) 3 (1) | 4 (0) 5 (0)");
}

#[test]
fn rejects_encoded_observations() {
    let batch = r#"{"type": "SampleBatch", "obs": "BCJNGGhA", "actions": [0, 1]}"#;
    insta::assert_snapshot!(capture_parse_error(batch), @"FILE, line 1, column `obs`: the column is encoded: it contains base64 text, not values. Save it unencoded (in RLlib, with `output_compress_columns=[]`), or pass --labels exact if each text is a label");
    let build_log = |prefix: &str, modulus: usize| {
        let rows = (0..6).map(|row| format!("{}{:04}\n", prefix.repeat(16), row % modulus));
        format!("obs\n{}", rows.collect::<String>())
    };
    assert!(capture_parse_error(build_log("gA+V", 6)).contains("the column is encoded"));
    // Repeating text, hashes and confirmed labels are accepted.
    render_log(build_log("gA+V", 2));
    render_log(build_log("0f3a", 6));
    render_log_with_options(build_log("gA+V", 6), json!({"labels": "exact"}));
}
