//! Tests of log columns with ambiguous semantics.

use serde_json::json;

use crate::support::{capture_parse_error, parse_log, render_log, render_log_with_options};

#[test]
fn times_of_day_wrap_at_midnight() {
    let expected = "a (@60) b (@60) c";
    for text in [
        "episode,time,obs\n0,23:59,a\n0,00:00,b\n0,00:01,c\n",
        "time,obs\n11:58 PM,a\n11:59 PM,b\n12:00 AM,c\n",
        "step,time,obs\n2,00:01,c\n0,23:59,a\n1,00:00,b\n",
        "episode,time,obs\n0,10:01,b\n0,10:00,a\n0,10:02,c\n",
    ] {
        assert_eq!(render_log(text), expected, "{text}");
    }
    assert_eq!(
        render_log("episode,time,obs\n0,08:00,a\n0,20:00,b\n0,08:00,c\n0,20:00,d\n0,08:00,e\n"),
        "a (@43200) b (@43200) c (@43200) d (@43200) e"
    );
    assert_eq!(render_log("time,obs\n0:00,a\n0:01,b\n0:00,c\n0:01,d\n"), "a (@60) b | c (@60) d");
    assert_eq!(render_log("episode,time,obs\n0,80000,b\n0,0,a\n"), "a (@80000) b");
}

#[test]
fn long_time_of_day_log_preserves_order() {
    let format_row = |seconds: u32| {
        format!("{:02}:{:02}:{:02},a\n", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60)
    };
    let rows: String = (80_000..90_000).map(format_row).collect();
    assert_eq!(render_log(format!("time,obs\n{rows}")), format!("{}a", "a (@1) ".repeat(9999)));
}

#[test]
fn rejects_unordered_times_around_midnight() {
    for text in [
        "episode,time,obs\n0,00:01,c\n0,00:00,b\n0,23:59,a\n",
        "time,obs\n23:59,a\n00:00,b\n23:59,a\n00:00,b\n",
    ] {
        assert!(capture_parse_error(text).contains("may cross midnight"), "{text}");
    }
}

#[test]
fn measures_monthly_steps_in_calendar_months() {
    for (dates, expected) in [
        (["2020-01-01", "2020-02-01", "2020-03-01"], "a (@1) b (@1) c"),
        (["2020-01-31", "2020-02-29", "2020-03-31"], "a (@1) b (@1) c"),
        (["2021-01-30", "2021-02-28", "2021-03-30"], "a (@1) b (@1) c"),
        (["2021-01-29", "2021-02-26", "2021-03-31"], "a (@1) b (@1) c"),
        (["2021-04-01", "2021-05-03", "2021-06-01"], "a (@1) b (@1) c"),
        (["2020-09-30", "2020-12-31", "2021-03-31"], "a (@3) b (@3) c"),
        (["2020-01-15", "2020-02-15", "2021-02-15"], "a (@1) b (@12) c"),
        (["2020-02-01 00:00+01", "2020-03-01 00:00+01", "2020-04-01 00:00+02"], "a (@1) b (@1) c"),
        (["2021-02-01", "2021-03-01", "2021-03-29"], "a (@2419200) b (@2419200) c"),
    ] {
        let [a, b, c] = dates;
        let text = format!("date,obs\n{a},a\n{b},b\n{c},c\n");
        assert_eq!(render_log(&text), expected, "{text}");
        assert_eq!(parse_log(&text).1.in_months, !expected.contains("2419200"));
    }
}

#[test]
fn splits_histories_by_agent() {
    for name in ["agent_id", "Agent", "player", "robotId"] {
        assert_eq!(
            render_log(format!("episode,{name},obs\n0,0,a\n0,1,x\n0,0,b\n0,1,y\n")),
            "a b | x y"
        );
    }
}

#[test]
fn recognizes_action_and_reward_aliases() {
    for names in ["selected_arm,outcome", "arm,click", "Decision,Success"] {
        assert_eq!(
            render_log(format!("episode,obs,{names}\n0,a,l,0\n0,b,r,1\n")),
            "a (l 0) b (r 1)"
        );
    }
    assert_eq!(
        render_log("obs,action,reward,arm,outcome\na,l,0,x,1\nb,r,1,y,0\n"),
        "a (l 0) b (r 1)"
    );
    // Read as a reward, an episode outcome repeated on every row would be detected as memory.
    assert_eq!(
        render_log("episode,obs,arm_angle,outcome\n0,a,1,0\n0,b,2,0\n1,c,3,1\n1,d,4,1\n"),
        "a b | c d"
    );
}

#[test]
fn non_numeric_step_column_can_be_ignored() {
    let text = "step,obs\nstep_0,a\nstep_1,b\n";
    insta::assert_snapshot!(capture_parse_error(text), @"FILE, line 2, column `step`: `step_0` is not a step number; if the rows are in order, exclude the column with --ignore, otherwise number the steps");
    assert_eq!(render_log_with_options(text, json!({"ignore": ["step"]})), "a b");
}

#[test]
fn version_like_decimals_require_label_mode() {
    let rooms: String = (1..=11).map(|room| format!("1.{room}\n")).collect();
    let text = format!("obs\n{rooms}{rooms}");
    insta::assert_snapshot!(capture_parse_error(&text), @"FILE, line 11, column `obs`: `1.1` and `1.10` differ only in representation; pass --labels fold to merge them, or --labels exact to keep them distinct");
    assert!(
        render_log_with_options(&text, json!({"labels": "exact"}))
            .contains("1.9 1.10 1.11 1.1 1.2")
    );
    assert!(
        render_log_with_options(&text, json!({"labels": "fold"})).contains("1.9 1.1 1.11 1.1 1.2")
    );
    for measurement in ["1.90", "2.05"] {
        assert!(
            render_log(format!("{text}{measurement}")).replace('~', "").contains("1.9 1.1 1.11")
        );
    }
}

#[test]
fn specified_name_selects_its_components() {
    let text = "pos_0,pos_x,pos_time,pos_x_next,pos_0_next,pos_time_next,pay_a,pay_total\n1,2,3,5,4,6,7,8\n";
    let options = json!({"observation": ["pos"], "reward": ["pay"]});
    assert_eq!(render_log_with_options(text, options), "1,3,2 (7) 4,6,5");
    assert_eq!(render_log_with_options("x,x_y\n1,2\n3,4\n", json!({"observation": ["x"]})), "1 3");
}

#[test]
fn return_to_go_gives_rewards() {
    let text = "episode,step,obs,reward\n0,0,a,2.5\n0,1,b,3\n0,2,c,2\n0,3,d,\n1,0,a,1.5\n1,1,b,1\n1,3,c,4\n1,4,d,\n";
    assert_eq!(
        render_log_with_options(text, json!({"return_to_go": 0.5})),
        "a (1) b (2) c (2) d | a (1) b | c (4) d"
    );
}

#[test]
fn report_names_label_that_is_read_as_missing() {
    let lines = parse_log("state\nEU\nAS\nNA\nEU\n").1.format_lines();
    assert!(lines.contains(&"If `NA` is a label, pass --missing ''.".to_owned()), "{lines:?}");
}

#[test]
fn totals_row_below_lists_is_skipped() {
    assert_eq!(render_log("obs;reward\n[1, 2];3\n[4, 5];6\nTotal;9\n"), "1,2 (3) 4,5 (6)");
    assert!(!render_log("obs;reward\n[1.5, 2];3\n[4.5, 5];6\nTotal;9\n").starts_with("1.5"));
}
