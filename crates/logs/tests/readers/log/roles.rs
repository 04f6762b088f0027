//! Tests of how columns are selected, and of the options that confirm a reading.

use rungs_logs::Kind;
use serde_json::json;

use crate::support::{capture_parse_error, parse_log, render_log, render_log_with_options};

#[test]
fn exact_name_matches_only_its_own_field() {
    let text = "cue,cue.RT,cue_2\na,1,x\nb,2,y\n";
    assert_eq!(render_log_with_options(text, json!({"observation": ["cue", "cue"]})), "a b");
    assert_eq!(
        render_log_with_options(text, json!({"observation": ["cue*"], "ignore": ["cue"]})),
        "1,x 2,y"
    );
    let lists = "cue,cue.RT\n[1 2],5\n[3 4],6\n";
    assert_eq!(render_log_with_options(lists, json!({"observation": ["cue"]})), "1,2 3,4");
    let paths = "cue.x,cue.y\n1,2\n3,4\n";
    assert_eq!(render_log_with_options(paths, json!({"observation": ["cue"]})), "1,2 3,4");
}

#[test]
fn next_reward_and_next_done_belong_to_their_row() {
    assert_eq!(
        render_log("obs,next.reward,next.done\na,1,0\nb,0,1\nc,1,0\n"),
        "a (1) b (0) | c (1)"
    );
    assert_eq!(render_log("obs,reward,next_reward\na,1,0\nb,0,1\n"), "a (1) b (0)");
}

#[test]
fn flag_above_one_in_every_row_is_unused() {
    assert_eq!(render_log("obs,timeout\na,30\nb,30\n"), "a b");
}

#[test]
fn start_option_splits_before_flagged_rows() {
    assert_eq!(
        render_log_with_options("obs,x\na,1\nb,0\nc,1\nd,0\n", json!({"start": "x"})),
        "a b | c d"
    );
}

#[test]
fn held_fractions_are_discrete_only_if_episodes_share_them() {
    let infer_kind = |episode_count: u32, value_count: u32| {
        let format_row =
            |row: u32| format!("{},{}\n", row / 20, 1.0 / f64::from(2 + row / 20 % value_count));
        let rows: String = (0..20 * episode_count).map(format_row).collect();
        parse_log(format!("episode,obs\n{rows}")).1.columns[1].kind.unwrap()
    };
    assert_eq!([infer_kind(300, 300), infer_kind(12, 12)], [Kind::Continuous; 2]);
    assert_eq!([infer_kind(300, 30), infer_kind(24, 12)], [Kind::Discrete; 2]);
}

#[test]
fn running_total_is_differenced() {
    let render_totals = |text| render_log_with_options(text, json!({"cumulative_reward": true}));
    let expected = "a (1) b (2) | c (1) d (1)";
    assert_eq!(render_totals("episode,obs,reward\n0,a,1\n0,b,3\n1,c,1\n1,d,2\n"), expected);
    assert_eq!(render_totals("episode,obs,reward\n0,a,1\n0,b,3\n1,c,4\n1,d,5\n"), expected);
    let rounded = "obs,reward\na,0.1\nb,0.2\nc,0.30000000000000004\n";
    assert_eq!(render_totals(rounded), "a (0.1) b (0.1) c (0.1)");
    // The increment after a gap spans several steps.
    let with_gap = "step,obs,reward\n0,a,1\n1,b,2\n5,c,9\n6,d,10\n";
    assert_eq!(render_totals(with_gap), "a (1) b (1) | d (1)");
}

#[test]
fn untimed_log_is_still_sorted_by_time() {
    assert_eq!(
        render_log_with_options("time,obs\n5,b\n1,a\n6,c\n", json!({"duration": "none"})),
        "a b c"
    );
}

#[test]
fn step_columns_are_in_file_order_unless_their_numbers_are_misordered() {
    for (header, expected) in [
        ("Jan.24,Feb.24,Mar.24", "a b c"),
        ("t1,t10,t2", "a c b"),
        ("lag3,lag2,lag1", "a b c"),
        ("h23,h0,h1", "a b c"),
        ("x11.24,x12.24,x1.25", "a b c"),
    ] {
        let options = json!({"sequences": true, "observation": ["*"]});
        assert_eq!(
            render_log_with_options(format!("{header}\na,b,c\n"), options),
            expected,
            "{header}"
        );
    }
}

#[test]
fn delimited_cells_are_split_only_on_request() {
    let text = "state,n\na > b > a,1\nb > a,1\n";
    insta::assert_snapshot!(capture_parse_error(text), @"FILE: each cell of the observation appears to hold a sequence. If each row is an episode, pass --sequences; otherwise pass --sequences=false");
    assert_eq!(render_log_with_options(text, json!({"sequences": true})), "a b a | b a");
    assert_eq!(render_log_with_options(text, json!({"sequences": false})), "a > b > a b > a");
    assert_eq!(
        render_log("state,n\nshop > hats,1\nshop > hats > red,1\n"),
        "shop > hats shop > hats > red"
    );
}

#[test]
fn interleaved_next_observations_are_refused() {
    let rows: String = (0..60).map(|row| format!("{row},{}\n", row + 3)).collect();
    let text = format!("obs,next_obs\n{rows}");
    insta::assert_snapshot!(capture_parse_error(&text), @"FILE: each row continues the one 3 rows above it, as when environments are interleaved. If they take turns in the rows, pass --interleaved 3; otherwise pass --interleaved 1");
    assert!(render_log_with_options(&text, json!({"interleaved": 3})).starts_with("0 3 6 9"));
}

#[test]
fn suffixes_select_components_and_exclude_statistics() {
    for (text, expected) in [
        ("state_before,state_after\na,b\nb,c\n", "a b c"),
        ("obs_s,obs_day,obs_step\na,1,5\nb,2,6\n", "1,a,5 2,b,6"),
        ("state,obs_time\na,1\nb,2\n", "a b"),
        ("obs,action_idx,reward_step,reward_cum,reward_avg\na,l,1,7,9\n", "a (l 1)"),
    ] {
        assert_eq!(render_log(text), expected, "{text}");
    }
}

#[test]
fn extra_array_axes_are_refused() {
    let environments = "obs,done\n[1 2 3 4],[0 0]\n[5 6 7 8],[0 1]\n";
    assert!(capture_parse_error(environments).contains("(time, environments)"));
    let episodes = format!("{}\n", json!({"obs": vec![0; 22], "reward": vec![0; 10]})).repeat(2);
    assert!(capture_parse_error(episodes).contains("(episodes, time, parts)"));
}

#[test]
fn successor_names_select_next_observation() {
    for header in [
        "s_t,a_t,r_t,s_tp1",
        "obs_t,action_t,reward_t+1,obs_t+1",
        "S(t),A(t),R(t+1),S(t+1)",
        "s[t],a[t],r[t],s[t+1]",
        "S_{t},A_{t},R_{t+1},S_{t+1}",
        "state_t,action_t,reward_t,state_t_plus_1",
        "state_t,action,reward,state_t1",
        "obs,act,rew,obs_tp1",
        "obs,act,rew,obs2",
        "s,a,r,s'",
        "s,a,r,s_",
        "ob,ac,rew,next_ob",
        "old_state,action,reward,new_state",
    ] {
        let rows = "x,l,1,y\ny,r,0,z\n";
        assert_eq!(render_log(format!("{header}\n{rows}")), "x (l 1) y (r 0) z", "{header}");
    }
}

#[test]
fn subscripts_do_not_hide_or_add_components() {
    for (text, expected) in [
        ("s_t,a_t,r_tp1,s_tp1,a_tp1\nx,l,1,y,r\n", "x (l 1) y"),
        ("s_t_0,s_t_1,s_tp1_0,s_tp1_1\na,b,c,d\n", "a,b c,d"),
        ("s_t,s_tp1\n[1 2],[3 4]\n", "1,2 3,4"),
        ("obs_t,obs_x\na,b\nc,d\n", "a,b c,d"),
        ("obs,obs2,obs3\na,b,c\nd,e,f\n", "a d"),
    ] {
        assert_eq!(render_log(text), expected, "{text}");
    }
    let previous = "o_tm1,a_tm1,r_t,o_t\nx,l,1,y\n";
    assert!(capture_parse_error(previous).contains("may be `o_tm1` or `o_t`"));
    let options = json!({"observation": ["o_tm1"], "next_observation": ["o_t"]});
    assert_eq!(render_log_with_options(previous, options), "x (l 1) y");
}

#[test]
fn numbered_pair_is_refused_if_second_follows_first() {
    let build_text = |lead: usize| {
        let format_row = |row: usize| format!("{},{}\n", row % 5, (row + lead) % 5);
        format!("s0,s1\n{}", (0..40).map(format_row).collect::<String>())
    };
    insta::assert_snapshot!(capture_parse_error(build_text(1)), @"FILE: `s1` may be the observation after `s0`. If it is, pass --observation s0 --next-observation s1; otherwise pass --observation s0,s1");
    let options = json!({"observation": ["s0", "s1"]});
    assert!(render_log_with_options(build_text(1), options).starts_with("0,1 1,2"));
    assert!(render_log(build_text(2)).starts_with("0,2 1,3"));
    let rename_columns = |header: &str| build_text(1).replace("s0,s1", header);
    assert!(capture_parse_error(rename_columns("state_0,state_1")).contains("observation after"));
    assert!(render_log(rename_columns("obs_0,obs_1")).starts_with("0,1 1,2"));
    for header in ["last_obs,obs", "state_before,state"] {
        assert!(capture_parse_error(rename_columns(header)).contains("may be"), "{header}");
    }
}

#[test]
fn unnamed_tuples_are_refused() {
    for text in ["[[0, 1, 0.5], [1, 0, 1.5]]".to_owned(), "[0, 1, 0.5]\n".repeat(20)] {
        assert!(capture_parse_error(&text).contains("save them as objects"), "{text}");
        assert!(render_log_with_options(&text, json!({"sequences": true})).contains("0.5"));
    }
}

#[test]
fn lists_padded_with_missing_values_are_episodes() {
    let text = r#"{"obs": [1, 2, 3], "action": [4, 5, 6]}
                  {"obs": [7, 8, null], "action": [9, 0, null]}"#;
    assert_eq!(render_log(text), "1 (4) 2 (5) 3 (6) | 7 (9) 8 (0)");
}

#[test]
fn previous_action_and_reward_belong_to_previous_row() {
    let text = "obs,prev_action,prev_reward\nx,none,0\ny,l,1\nz,r,2\n";
    assert_eq!(render_log(text), "x (l 1) y (r 2) z");
    assert_eq!(render_log("obs,action,prev_action\nx,l,none\ny,r,l\n"), "x (l) y (r)");
}
