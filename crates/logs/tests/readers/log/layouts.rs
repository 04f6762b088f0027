//! Tests of how rows are grouped into episodes.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rungs_logs::{Alignment, Array, Kind, LogOptions, Source, read_log};
use serde_json::json;

use crate::support::{format_episodes, parse_log, render_log, render_log_with_options};

const TWO_EPISODES: &str = "0 (a 1) 1 (b 0) 2 | 3 (a 0) 0";

#[test]
fn reads_table_with_next_observations() {
    let (episodes, report) =
        parse_log("episode,obs,action,reward,next_obs\n0,0,a,1,1\n0,1,b,0,2\n1,3,a,0,0\n");
    assert_eq!(format_episodes(&episodes), TWO_EPISODES);
    insta::assert_snapshot!(report.format_lines().join("\n"), @"
    3 rows of CSV.
    Episode: `episode`.
    Observation: `obs` (discrete, 4 values).
    Action: `action` (discrete, 2 values).
    Reward: `reward` (discrete, 2 values).
    Next observation: `next_obs`.
    3 steps in 2 episodes, each with its next observation.
    ");
}

#[test]
fn aligns_n_and_n_plus_one_observations() {
    let (episodes, report) =
        parse_log("episode,obs,action,reward\n0,0,a,1\n0,1,b,0\n0,2,,\n1,3,a,0\n1,0,,\n");
    assert_eq!(
        (format_episodes(&episodes).as_str(), report.alignment),
        (TWO_EPISODES, Alignment::FinalRow)
    );
    assert_eq!((report.steps, report.final_observations, report.missing.len()), (3, 2, 0));

    let (episodes, report) = parse_log("episode,obs,action,reward\n0,0,a,1\n0,1,b,0\n1,3,a,0\n");
    assert_eq!(
        (format_episodes(&episodes).as_str(), report.alignment),
        ("0 (a 1) 1 (b 0) | 3 (a 0)", Alignment::NoFinalObservation)
    );
}

#[test]
fn flags_split_episodes_without_id_column() {
    for (names, flags) in [
        ("terminated,truncated", ["0,0", "0,1", "1,0"]),
        ("terminals,timeouts", ["0.0,0.0", "1.0,0.0", "0.0,1.0"]),
        ("done", ["False", "TRUE", "true"]),
        ("done", ["", "yes", "yes"]),
        ("is_first", ["1", "0", "1"]),
    ] {
        let [a, b, c] = flags;
        let text = format!("obs,action,reward,{names}\n0,a,1,{a}\n1,b,0,{b}\n3,a,0,{c}\n");
        assert_eq!(render_log(&text), "0 (a 1) 1 (b 0) | 3 (a 0)", "{text}");
    }
}

#[test]
fn final_observation_after_end_flag_stays_in_episode() {
    assert_eq!(
        render_log("obs,action,reward,done\n0,a,1,0\n1,b,0,1\n2,,,\n3,a,0,1\n0,,,\n"),
        TWO_EPISODES
    );
    let padded =
        "episode,obs,action,reward,done\n0,0,a,1,0\n0,1,b,0,1\n0,2,a,0,0\n1,3,a,0,1\n1,0,a,0,0\n";
    assert_eq!(render_log(padded), TWO_EPISODES);
}

#[test]
fn shifts_late_values_up_one_row() {
    assert_eq!(
        render_log("obs,action,reward,done\n0,,,\n1,a,1,0\n2,b,0,1\n3,,,\n0,a,0,1\n"),
        TWO_EPISODES
    );
    assert_eq!(
        render_log("episode,obs,action,reward\n0,0,a,\n0,1,b,1\n0,2,,0\n1,3,a,\n1,0,,0\n"),
        TWO_EPISODES
    );
    let zeros = "episode,obs,action,reward\n0,0,a,0\n0,1,b,1\n0,2,,0\n1,3,a,0\n1,0,,0\n";
    assert_eq!(render_log_with_options(zeros, json!({"late": ["reward"]})), TWO_EPISODES);
}

#[test]
fn next_observation_mismatch_splits_history() {
    let (episodes, report) = parse_log("obs,action,reward,next_obs\n0,a,1,1\n1,b,0,2\n3,a,0,0\n");
    assert_eq!((format_episodes(&episodes).as_str(), report.breaks.mismatches), (TWO_EPISODES, 1));
    assert_eq!(
        render_log("s,s'\n0.1,0.25\n0.25000001,0.5\n0.51,0.7\n"),
        "~0.1 ~0.25000001 ~0.5 | ~0.51 ~0.7"
    );
}

#[test]
fn shuffled_replay_buffer_yields_single_step_histories() {
    let hash_bit = |row: u64, bit_index: u64| {
        (row + 1)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .rotate_left(17)
            .wrapping_mul(0xbf58_476d_1ce4_e5b9)
            >> (60 + bit_index)
            & 1
    };
    let rows: String =
        (0..3000).map(|row| format!("{},{}\n", hash_bit(row, 0), hash_bit(row, 1))).collect();
    let (episodes, report) = parse_log(format!("obs,next_obs\n{rows}"));
    assert!(report.shuffled);
    assert_eq!(episodes.ends.len(), 3000);
}

#[test]
fn reads_single_step_and_variable_length_episodes() {
    let expected = "0 (a 1) 1 | 1 (a 0) 2 | 2 (b 0) 0 (a 1) 4";
    assert_eq!(
        render_log("obs,action,reward,next_obs,done\n0,a,1,1,1\n1,a,0,2,1\n2,b,0,0,0\n0,a,1,4,1\n"),
        expected
    );
    assert_eq!(
        render_log("step,obs,action,reward,next_obs\n0,0,a,1,1\n0,1,a,0,2\n0,2,b,0,0\n1,0,a,1,4\n"),
        expected
    );
}

#[test]
fn flattens_dicts_and_tuples_into_columns() {
    let (episodes, _) = parse_log(
        "{\"obs\": {\"x\": [1, 2], \"door\": \"shut\"}}\n{\"obs\": {\"door\": \"open\", \"x\": [3, 4]}}\n",
    );
    assert_eq!(format_episodes(&episodes), "shut,1,2 open,3,4");
    assert_eq!(
        episodes.observation.iter().map(|column| &column.name).collect::<Vec<_>>(),
        ["obs.door", "obs.x[0]", "obs.x[1]"]
    );
}

#[test]
fn reads_state_sequences_with_initial_and_terminal_states() {
    let expected = "start a b end | start b";
    assert_eq!(render_log("id,state\n7,start\n7,a\n7,b\n7,end\n8,start\n8,b\n"), expected);
    assert_eq!(render_log("[\"start\", \"a\", \"b\", \"end\"]\n[\"start\", \"b\"]\n"), expected);
    let wide = "t1,t2,t3,t10\nstart,a,b,end\nstart,b,,\n";
    assert_eq!(
        render_log_with_options(wide, json!({"sequences": true, "observation": ["t*"]})),
        expected
    );
}

#[test]
fn reads_one_episode_per_record() {
    let lists = r#"{"observations": [0, 1, 2], "actions": ["a", "b"], "rewards": [1, 0]}
                   {"observations": [3, 0], "actions": ["a"], "rewards": [0]}"#;
    assert_eq!(render_log(lists), TWO_EPISODES);
    let records = r#"{"steps": [{"obs": 0, "action": "a", "reward": 1}, {"obs": 1, "action": "b", "reward": 0}, {"obs": 2}]}
                     {"steps": [{"obs": 3, "action": "a", "reward": 0}, {"obs": 0}]}"#;
    assert_eq!(render_log(records), TWO_EPISODES);
    let arrays = records.replace(r#"{"steps": "#, "").replace("]}", "]");
    let nested = format!("[\n{}]", arrays.replace('\n', ","));
    let wrapped = format!(r#"{{"env": "x", "episodes": [{}]}}"#, lists.replace('\n', ","));
    for text in [arrays, nested, wrapped] {
        assert_eq!(render_log(&text), TWO_EPISODES, "{text}");
    }
}

#[test]
fn missing_values_split_history_only_in_used_columns() {
    let (episodes, report) = parse_log("obs,note,action\n0,,a\n1,NA,b\n2,x,a\n");
    assert_eq!((format_episodes(&episodes).as_str(), report.left_out), ("0 (a) 1 (b) 2 (a)", 0));

    let (episodes, report) = parse_log("obs,action,next_obs\n0,a,1\n1,NA,2\n2,a,3\n3,b,0\n");
    assert_eq!(format_episodes(&episodes), "0 (a) 1 | 2 (a) 3 (b) 0");
    assert!(report.format_lines().contains(
        &"`action` is missing in 1 row, first at line 3; history breaks there.".to_owned()
    ));

    let (episodes, report) = parse_log("episode,state\n0,1\n0,2\n0,\n0,3\n0,4\n,5\n0,6\n");
    assert_eq!(
        (format_episodes(&episodes).as_str(), report.left_out, report.missing.len()),
        ("1 2 | 3 4", 3, 2)
    );
}

#[test]
fn step_gap_splits_history() {
    let (episodes, report) = parse_log("step,state\n0,a\n1,b\n3,c\n4,d\n");
    assert_eq!((format_episodes(&episodes).as_str(), report.breaks.step_gaps), ("a b | c d", 1));
}

#[test]
fn splits_episodes_by_all_identifying_columns() {
    assert_eq!(render_log("env_id,episode,state\n0,0,a\n1,0,x\n0,0,b\n1,0,y\n"), "a b | x y");
    assert_eq!(
        render_log("env,state,done\n0,a,0\n1,x,0\n0,b,1\n1,y,0\n0,c,0\n0,d,0\n"),
        "a b | c d | x y"
    );
    assert_eq!(render_log("episode,step,state\n0,0,a\n0,1,b\n0,0,x\n0,1,y\n"), "a b | x y");
    assert_eq!(render_log("episode,state\n1,a\n,b\n2,x\n,y\n"), "a b | x y");
    assert_eq!(
        render_log(
            "episode,state\n9007199254740992,a\n9007199254740992,b\n9007199254740993,x\n9007199254740993,y\n"
        ),
        "a b | x y"
    );
}

#[test]
fn separates_concatenated_runs_with_reused_episode_ids() {
    let rows = (0..16).map(|row| format!("{},{},{row}\n", row / 4 % 2, row % 4));
    let log = format!("episode,t,state\n{}", rows.collect::<String>());
    let expected = "0 1 2 3 | 8 9 10 11 | 4 5 6 7 | 12 13 14 15";
    assert_eq!(render_log(&log), expected);
    assert_eq!(render_log_with_options(&log, json!({"ignore": ["t"]})), expected);
}

#[test]
fn derives_durations_from_column_or_timestamps() {
    let expected = "a (@2) b (@0.5) c";
    assert_eq!(render_log("state,duration_s\na,2\nb,0.5\nc,\n"), expected);
    assert_eq!(render_log("state,dt\na,0 days 00:00:02\nb,0 days 00:00:00.5\nc,NaT\n"), expected);
    assert_eq!(render_log("time (s),state\n12.5,c\n10,a\n12,b\n"), expected);
    assert_eq!(
        render_log(
            "date,time,state\n31/01/2024,23:59:59,a\n01/02/2024,00:00:01,b\n01/02/2024,00:00:01.5,c\n"
        ),
        expected
    );
    assert_eq!(render_log("t,state,next_state\n0,a,b\n2,b,c\n"), "a (@2) b c");
    assert_eq!(render_log("t,state\n0,a\n1,b\n0,x\n1,y\n"), "a b | x y");
}

#[test]
fn numeric_column_kind_is_inferred_or_specified() {
    let infer_kind = |value: fn(u32) -> f64, options| {
        let rows: String = (0..6000).map(|row| format!("{}\n", value(row))).collect();
        crate::support::try_parse_log(format!("obs\n{rows}"), options).unwrap().1.columns[0]
            .kind
            .unwrap()
    };
    let generate_integer = |row| f64::from(row % 5000);
    let generate_rounded = |row| f64::from(row % 50) / 100.0;
    assert_eq!(infer_kind(generate_integer, json!({})), Kind::Discrete);
    assert_eq!(infer_kind(|row| f64::from(row % 4) / 4.0, json!({})), Kind::Discrete);
    assert_eq!(infer_kind(|row| 1.0 / f64::from(row % 50 + 1), json!({})), Kind::Discrete);
    assert_eq!(infer_kind(|row| f64::from(row).sqrt(), json!({})), Kind::Continuous);
    assert_eq!(infer_kind(generate_rounded, json!({})), Kind::Continuous);
    assert_eq!(infer_kind(generate_rounded, json!({"discrete": ["obs"]})), Kind::Discrete);
    assert_eq!(infer_kind(generate_integer, json!({"continuous": ["OBS"]})), Kind::Continuous);
}

#[test]
fn in_memory_arrays_allow_one_extra_observation() {
    let labels = ["a", "b"].map(String::from);
    let build_source = |actions| {
        Source::Columns(vec![
            ("observations".into(), Array::Singles(&[0.1, 1.0, 0.2, 2.0, 0.3, 3.0], 2)),
            ("actions".into(), Array::Categories(actions, &labels)),
        ])
    };
    let read_arrays = |actions| read_log(&build_source(actions), &LogOptions::default());
    assert_eq!(format_episodes(&read_arrays(&[1, 0]).unwrap().0), "~0.1,1 (b) ~0.2,2 (a) ~0.3,3");
    insta::assert_snapshot!(read_arrays(&[1]).unwrap_err(), @"column `actions`: the length is 1, expected 3");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn result_is_invariant_to_row_order(order in Just((0..30).collect::<Vec<u32>>()).prop_shuffle(), clock in "step|time") {
        let format_csv = |order: &[u32]| {
            let rows: String = order.iter().map(|row| format!("e{},{},{},{},{}\n", row / 3, row % 3, row % 7, row % 2, u8::from(row % 3 == 2))).collect();
            format!("episode,{clock},obs,action,done\n{rows}")
        };
        prop_assert_eq!(parse_log(format_csv(&order)).0, parse_log(format_csv(&(0..30).collect::<Vec<_>>())).0);
    }
}

#[test]
fn reads_column_oriented_json() {
    let lists = r#"{"episode": [0, 0, 1, 1], "obs": [[1, 2], [3, 4], [5, 6], [7, 8]], "action": ["a", "b", "a", "b"]}"#;
    let pandas = r#"{"episode":{"0":0,"1":0,"7":1,"8":1},"obs":{"0":[1,2],"1":[3,4],"7":[5,6],"8":[7,8]},"action":{"0":"a","1":"b","7":"a","8":"b"}}"#;
    for text in [lists, pandas, &lists.replacen('{', "{\n", 1)] {
        assert_eq!(render_log(text), "1,2 (a) 3,4 (b) | 5,6 (a) 7,8 (b)", "{text}");
    }
    assert_eq!(render_log(r#"{"obs": [1, 2, 3], "action": ["a", "b"]}"#), "1 (a) 2 (b) 3");
    let episodes = r#"{"observations": [[1, 2, 3], [4, 5]], "actions": [["a", "b"], ["a"]]}"#;
    assert_eq!(render_log(episodes), "1 (a) 2 (b) 3 | 4 (a) 5");
}
