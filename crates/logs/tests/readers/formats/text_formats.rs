//! Tests of one table in different encodings, dialects and number formats.

use std::io::Write;

use rungs_logs::SkipReason;
use serde_json::json;

use crate::support::{parse_log, render_log, render_log_with_options};

const CANONICAL_CSV: &str =
    "episode,obs,action,reward\n0,café,left,1200.5\n0,bar,right,-1\n1,café,left,0\n";
const EXPECTED_STEPS: &str = "café (left ~1200.5) bar (right ~-1) | café (left ~0)";

pub(crate) fn compress_gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn csv_dialects_parse_identically() {
    let european = CANONICAL_CSV.replace(',', ";");
    let prefix_rows = |prefix: fn(usize) -> String| {
        CANONICAL_CSV
            .lines()
            .enumerate()
            .map(|(row, line)| format!("{}{line}\n", prefix(row)))
            .collect::<String>()
    };
    for text in [
        CANONICAL_CSV.to_owned(),
        CANONICAL_CSV.trim_end().to_owned(),
        CANONICAL_CSV.replace('\n', "\r\n"),
        CANONICAL_CSV.replace('\n', "\r"),
        CANONICAL_CSV.replace('\n', ",\n"),
        CANONICAL_CSV.replace('\n', "\n\n ,,\n"),
        CANONICAL_CSV.replace(',', "\t"),
        CANONICAL_CSV.replace(',', "|"),
        CANONICAL_CSV.replace(',', ", "),
        CANONICAL_CSV.replace(',', "   "),
        format!("# {}", CANONICAL_CSV.replace(',', " ")),
        CANONICAL_CSV.replace("left", "\"left\"").replace(',', ", "),
        CANONICAL_CSV.replace("episode,obs", "Episode ID ,OBSERVATION"),
        CANONICAL_CSV.replacen('é', "e\u{301}", 1),
        CANONICAL_CSV.replace("1200.5", "\"1,200.5\"").replace('-', "−"),
        CANONICAL_CSV.replace("\n0,b", "\n0.00,b").replace("1200.5", "1.2005E3"),
        european.replace("1200.5", "1200,5"),
        european.replace("1200.5", "1.200,5"),
        format!("sep=;\n{european}"),
        format!("\u{feff}{CANONICAL_CSV}"),
        format!("State of the action log\nDate,2024-01-31\n\n{CANONICAL_CSV}"),
        format!("```csv\n{CANONICAL_CSV}```\n"),
        format!("{CANONICAL_CSV}Total,,,1199.5\n\n"),
        CANONICAL_CSV.replace("reward\n", "reward\n,,,(points)\n"),
        CANONICAL_CSV.replace("\n1,", "\nepisode,obs,action,reward\n1,"),
        prefix_rows(|row| if row == 0 { ",".to_owned() } else { format!("{row},") }),
        prefix_rows(|row| if row == 0 { String::new() } else { format!("\"{row}\",") }),
    ] {
        assert_eq!(render_log(&text), EXPECTED_STEPS, "{text}");
    }
}

#[test]
fn reads_utf16_latin1_and_gzip() {
    let utf16: Vec<u8> =
        format!("\u{feff}{CANONICAL_CSV}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(render_log(&utf16), EXPECTED_STEPS);
    assert_eq!(render_log(compress_gzip(&utf16)), EXPECTED_STEPS);
    let (head, tail) = CANONICAL_CSV.as_bytes().split_at(30);
    assert_eq!(render_log([compress_gzip(head), compress_gzip(tail)].concat()), EXPECTED_STEPS);
    let latin: Vec<u8> = CANONICAL_CSV.chars().map(|character| character as u8).collect();
    assert_eq!(render_log_with_options(latin, json!({"encoding": "latin-1"})), EXPECTED_STEPS);
}

#[test]
fn reads_json_lines_and_json_array() {
    let records = [
        r#"{"episode": 0, "obs": "caf\u00e9", "action": "left", "reward": 1200.5, "loss": NaN}"#,
        r#"{"reward": "-1", "action": "right", "obs": "bar", "episode": 0.0, "q": [-Infinity, "NaN"]}"#,
        r#"{"episode": 1, "obs": "café", "action": "left", "reward": 0}"#,
    ];
    for text in [
        records.join("\n"),
        format!("// log\n{}", records.join(",\r\n\n")),
        format!("[\n  {}\n]", records.join(",\n  ")),
    ] {
        assert_eq!(render_log(&text), EXPECTED_STEPS, "{text}");
    }
}

#[test]
fn counts_skipped_lines() {
    let (_, report) = parse_log(format!("A title\n\n{CANONICAL_CSV}\n# the end\n"));
    assert_eq!(
        report.table.skipped,
        [(SkipReason::Title, 2), (SkipReason::Empty, 1), (SkipReason::Comment, 1)].into()
    );
}

#[test]
fn equal_numbers_in_different_formats_are_one_value() {
    assert_eq!(parse_log("state\n1\n1.0\n1.00\n-0\n0\n").1.columns[0].distinct, Some(2));
    assert_eq!(render_log("state\n01\n1\n001\n"), "01 1 001");
}

#[test]
fn missing_value_tokens_depend_on_column_type() {
    assert_eq!(render_log("state\n1\n2\nNone\n3\n4\n#N/A\n"), "1 2 | 3 4");
    assert_eq!(render_log("state\nyes\nnone\nno\n"), "yes none no");
    assert_eq!(render_log("state\nup\nNone\ndown\nNA\n"), "up None down");
    assert_eq!(
        render_log_with_options("state\nEU\nNA\n-999.0\n", json!({"missing": ["-999"]})),
        "EU NA"
    );
}

#[test]
fn parses_vectors_in_single_cell() {
    for [first, second] in [
        ["\"[0.5, 2]\"", "\"[1e-1, 3]\""],
        ["[0.5, 2]", "[0.1, 3]"],
        ["\"(0.5, 2)\"", "\"(0.1, 3)\""],
        ["[ 0.5  2. ]", "\"[ 0.1\n  3. ]\""],
        ["[[0.5] [2]]", "[[0.1] [3]]"],
        ["\"array([0.5, 2. ], dtype=float32)\"", "\"tensor([0.1, 3.], device='cuda:0')\""],
        ["\"(np.float32(0.5), np.int64(2))\"", "\"(0.1, 3)\""],
        ["\"{'a': 0.5, 'b': array([2])}\"", "\"{\"\"b\"\": [3], \"\"a\"\": 0.1}\""],
    ] {
        assert_eq!(
            render_log(format!("step,obs,action\n0,{first},a\n1,{second},b\n")),
            "~0.5,2 (a) ~0.1,3 (b)",
            "{first}"
        );
    }
    assert_eq!(render_log("obs\n(start)\n[a b]\n(5)\n"), "(start) [a b] (5)");
    assert_eq!(
        render_log("obs;action\n[1, 2];a\n[3];b\n[];a\n"),
        "(none),1,2 (a) (none),3,(none) (b) [],(none),(none) (a)"
    );
}

#[test]
fn ignores_columns_that_only_resemble_aliases() {
    let text = "obs_10,obs_2,action,action_prob,reward_total,state,next_obs_2,next_obs_10\n1,2,a,0.5,9,hidden,4,3\n";
    assert_eq!(render_log(text), "2,1 (a) 4,3");
    assert_eq!(
        render_log_with_options(text, json!({"observation": ["OBS 2"], "ignore": ["action"]})),
        "2 4"
    );
    assert_eq!(
        render_log("obs_date,state_dist,state_x,action_dist,action_id\n1,2,3,4,5\n"),
        "2,3 (5)"
    );
    assert_eq!(
        render_log_with_options("0,s1\n0,s2\n", json!({"header": ["episode", "state"]})),
        "s1 s2"
    );
}

#[test]
fn infers_ambiguous_decimal_separator_from_other_column() {
    assert_eq!(render_log("obs;reward\n0,5;2.500\n1,5;7\n"), "~0.5 (2500) ~1.5 (7)");
    assert_eq!(render_log("obs;reward\n0.5;2.500\n1.5;7\n"), "~0.5 (~2.5) ~1.5 (~7)");
}

#[test]
fn parses_files_spanning_multiple_blocks() {
    // Quoted newlines cross block boundaries, and each numeric column changes its storage type.
    let format_row = |row: u32| {
        format!(
            "{};\"two\r\nlines\";{row},5;2024-01-13 {:02}:{:02}:{:02}\r\n",
            row / 2,
            row / 3600,
            row / 60 % 60,
            row % 60
        )
    };
    let text = format!(
        "episode;note;obs;timestamp\r\n{}",
        (0..20_000).map(format_row).collect::<String>()
    );
    let expected: Vec<_> = (0..10_000)
        .map(|episode| format!("~{}.5 (@1) ~{}.5", 2 * episode, 2 * episode + 1))
        .collect();
    assert_eq!(render_log(&text), expected.join(" | "));
    let error = crate::support::capture_parse_error(format!("{text}10000;;oops;2024-01-14\r\n"));
    assert!(error.starts_with("FILE, line 40002, column `obs`: `oops` is not"), "{error}");
}
