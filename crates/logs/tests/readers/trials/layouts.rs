//! Tests of results as evaluation scripts and spreadsheets save them.

use rungs_logs::{ResultSet, SkipReason, read_results};
use serde_json::{Value, json};

use crate::support::read_temp_file;

fn parse_results(text: &str, columns: Value, rows: Value) -> Result<ResultSet, String> {
    let (columns, rows) =
        (serde_json::from_value(columns).unwrap(), serde_json::from_value(rows).unwrap());
    read_temp_file(text, |source| read_results(source, &columns, &rows, None))
}

fn parse_default(text: &str) -> Result<ResultSet, String> {
    parse_results(text, json!({}), json!({}))
}

fn list_scores(text: &str) -> Vec<f64> {
    parse_default(text).unwrap().agents.remove(0).scores
}

#[test]
fn reads_percentages_grades_and_bare_arrays() {
    assert_eq!(list_scores("task,accuracy\na,34.3%\nb,100%\nc,0.5\n"), [0.343, 1.0, 0.5]);
    assert_eq!(list_scores("task;accuracy\na;34,3 %\nb;7%\n"), [0.343, 0.07]);
    assert_eq!(list_scores("id,score\n1,C\n2,I\n3,P\n4,N\n"), [1.0, 0.0, 0.5, 0.0]);
    assert_eq!(list_scores("id,score\n1,Correct\n2,incorrect\n"), [1.0, 0.0]);
    assert!(parse_default("id,score\n1,A\n2,C\n").unwrap_err().contains("`A` is not a finite"));
    for text in ["[1, 0.5, true]", "\u{feff}[\r\n 1,\r\n 0.5,\r\n \"C\"\r\n]\r\n"] {
        assert_eq!(list_scores(text), [1.0, 0.5, 1.0]);
    }
    assert!(list_scores("[1, NaN, null]")[1..].iter().all(|score| score.is_nan()));
    assert_eq!(list_scores("[ppo]\nid,score\n1,3\n2,4\n"), [3.0, 4.0]);
}

#[test]
fn reads_objects_of_results_by_id() {
    let build_map = |get_value: fn(usize) -> Value| {
        Value::Object((0..10).map(|index| (format!("q{index}"), get_value(index))).collect())
    };
    for map in [
        build_map(|index| json!(index % 2)),
        build_map(|index| json!({"answer": 7, "correct": index % 2 == 1})),
    ] {
        for text in [map.to_string(), format!("{map:#}")] {
            let results = parse_default(&text).unwrap();
            assert_eq!(results.agents[0].scores, [0.0, 1.0].repeat(5));
            assert_eq!(results.columns[0].values[results.agents[0].labels[0][3] as usize], "q3");
        }
    }
    let metrics = build_map(|_| json!(0.5)).to_string().replace("q0", "eval_loss");
    assert!(parse_default(&metrics).unwrap_err().contains("no column found for the score"));
}

#[test]
fn reads_records_inside_an_object() {
    let records = json!([{"id": 0, "correct": true}, {"id": 1, "correct": false}]);
    let document = json!({"accuracy": 0.5, "tags": ["x"], "results": records});
    assert_eq!(list_scores(&format!("{document:#}")), [1.0, 0.0]);
    let splits = json!({"dev": records, "test": [records[1]], "n": 3}).to_string();
    assert!(
        parse_default(&splits).unwrap_err().contains("`dev`, `test`; specify one with --table")
    );
    let test = parse_results(&splits, json!({}), json!({"table": "test"})).unwrap();
    assert_eq!(test.agents[0].scores, [0.0]);
}

#[test]
fn reads_leaderboard_as_paired_tasks() {
    let text = "Rank,Model,mmlu,gsm8k,Average\n1,b,61.5,55,58.25\n2,a,41,-,41\n";
    let results = parse_default(text).unwrap();
    let agents = results.agents.iter().map(|agent| format!("{} {:?}", agent.name, agent.scores));
    assert_eq!(agents.collect::<Vec<_>>(), ["b [61.5, 55.0]", "a [41.0, NaN]"]);
    let task = &results.columns[0];
    assert!(task.is_id && task.values[results.agents[1].labels[0][0] as usize] == "mmlu");
    let with_size = "model,params,mmlu,gsm8k\na,7,41,30\nb,70,61,55\n";
    assert!(parse_default(with_size).unwrap_err().contains("`params` appears not to be the score"));
    let ignored = parse_results(with_size, json!({}), json!({"ignore": ["params"]})).unwrap();
    assert_eq!(ignored.agents[1].scores, [61.0, 55.0]);
    assert!(parse_default("model,x,y\na,1,2\na,3,5\n").unwrap_err().contains("no column found"));
}

#[test]
fn skips_summary_rows() {
    for (text, skipped_count) in [
        ("fold,score\n0,0.25\n1,0.75\nmean,0.5\nstd,0.25\n", 2),
        ("fold,score,tokens\n0,0.25,3\n1,0.75,4\nTotal,7\n", 1),
        (",task,score\n0,a,0.25\n1,b,0.75\n2,Average,0.5\n", 1),
        (r#"[{"id":"a","score":0.25},{"id":"b","score":0.75},{"id":"overall","score":0.5}]"#, 1),
    ] {
        let results = parse_default(text).unwrap();
        assert_eq!(results.agents[0].scores, [0.25, 0.75], "{text}");
        assert_eq!(results.reports[0].table.skipped[&SkipReason::Totals], skipped_count);
    }
    assert_eq!(list_scores("task,score\nsort,1\nmax,0\nmean,1\n"), [1.0, 0.0, 1.0]);
    let interior = parse_default("task,score\na,1\nb,0\nmean,0.5\nc,1\n").unwrap_err();
    assert!(interior.contains("line 4, column `task`: this row summarizes"), "{interior}");
}

#[test]
fn rejects_fractions_beside_percentages() {
    let parse_pair = |first: [f64; 3], second: [f64; 3], rows| {
        let lines = first.iter().zip(second).map(|(a, b)| format!("old,{a}\nnew,{b}\n"));
        parse_results(&format!("model,score\n{}", lines.collect::<String>()), json!({}), rows)
    };
    let (fractions, successes) = ([0.8, 0.7, 1.0], [1.0, 0.0, 1.0]);
    for (first, second) in [(fractions, [50.0, 0.0, 41.5]), (successes, [100.0, 0.0, 100.0])] {
        assert!(parse_pair(first, second, json!({})).unwrap_err().contains("like percentages"));
        assert!(parse_pair(first, second, json!({"same_scale": true})).is_ok());
    }
    for (first, second) in [
        (successes, [3.0, 7.0, 2.0]),
        ([0.0; 3], [50.0, 60.0, 70.0]),
        (fractions, [0.9, 1.1, 1.4]),
        (fractions, [50.0, 400.0, 70.0]),
    ] {
        assert!(parse_pair(first, second, json!({})).is_ok(), "{first:?} {second:?}");
    }
}

#[test]
fn finds_column_that_has_selected_agents() {
    let text = "variant,converted\ncontrol,0\ntreatment,1\ncontrol,1\n";
    let columns = json!({"score": "converted", "agents": ["control", "treatment"]});
    let agents = parse_results(text, columns, json!({})).unwrap().agents;
    assert_eq!([&agents[0].scores[..], &agents[1].scores], [&[0.0, 1.0][..], &[1.0]]);
}

/// Formats each agent as its name and its scores.
fn format_agents(text: &str) -> Vec<String> {
    let agents = parse_default(text).unwrap().agents;
    agents.iter().map(|agent| format!("{} {:?}", agent.name, agent.scores)).collect()
}

#[test]
fn reads_marks_and_means_with_spreads() {
    let text = "id,score\n1,✓\n2,✗\n3,✔\u{fe0f}\n4,❌\n5,Resolved\n6,unresolved\n";
    assert_eq!(list_scores(text), [1.0, 0.0].repeat(3));
    let leaderboard = "model,x,y\na,1.5 ± 0.2,PASS\nb,3+/-1,FAIL\n";
    assert_eq!(format_agents(leaderboard), ["a [1.5, 1.0]", "b [3.0, 0.0]"]);
}

#[test]
fn derived_columns_are_not_agents() {
    let expected = ["a [1.0, 0.0, 4.0]", "b [0.0, 0.0, 3.0]"];
    for text in [
        "task,a,b,Average\nx,1,0,0.5\ny,0,0,0\nz,4,3,3.5\n",
        "task,a,a_std,b,b_std,Total\nx,1,0.1,0,0.2,1\ny,0,0.3,0,0.1,0\nz,4,1,3,2,7\n",
        "task,a,b,All\nx,1,0,0.5\ny,0,0,0\nz,4,3,3.5\nAll,1.667,1,1.333\n",
    ] {
        assert_eq!(format_agents(text), expected, "{text}");
    }
    assert_eq!(format_agents("task,a,b,all\nx,1,0,3\ny,0,0,2\n").len(), 3);
    for name in ["diff", "n", "Total"] {
        let error = parse_default(&format!("task,a,b,{name}\nx,1,0,9\ny,0,0,2\n")).unwrap_err();
        assert!(error.contains(&format!("exclude `{name}` with --ignore")), "{error}");
    }
}

#[test]
fn skips_subtotals_of_each_agent() {
    let format_rows = |format_row: fn(usize) -> String| (0..10).map(format_row).collect::<String>();
    let first = format_rows(|task| format!("a,t{task},{}\n", task % 2));
    let second = format_rows(|task| format!("b,t{task},1\n"));
    let wide = format_rows(|task| format!("t{task},{},1\n", task % 2));
    for (text, skipped_count) in [
        (format!("model,task,score\n{first}a,Average,0.5\n{second}b,Average,1\n"), 2),
        (format!("model,task,score\na,Total,5\n{first}b,Total,10\n{second}"), 2),
        (format!("task,a,b\n{wide}Accuracy,50%,100%\n"), 1),
    ] {
        let results = parse_default(&text).unwrap();
        assert_eq!(results.agents[0].scores, [0.0, 1.0].repeat(5), "{text}");
        assert_eq!(results.agents[1].scores, [1.0; 10], "{text}");
        assert_eq!(results.reports[0].table.skipped[&SkipReason::Totals], skipped_count, "{text}");
    }
    let mut scores = json!({"average": 0.5});
    (0..10).for_each(|index| scores[format!("q{index}")] = json!(index % 2));
    assert_eq!(list_scores(&scores.to_string()), [0.0, 1.0].repeat(5));
    assert_eq!(list_scores("task,score\nall,1\nany,1\nzip,1\n"), [1.0; 3]);
}

#[test]
fn rejects_misleading_leaderboards_and_summaries() {
    let with_context = "model,x,y,z,context\na,41,30,22.5,32000\nb,61,55,40,4096\n";
    assert!(parse_default(with_context).unwrap_err().contains("`context` has large integers"));
    assert!(parse_results(with_context, json!({}), json!({"same_scale": true})).is_ok());
    let by_name = "Name,MMLU,GSM8K\na,41,30\nb,61,55\n";
    assert!(parse_default(by_name).unwrap_err().contains("each row appears to be an agent"));
    let agents = parse_results(by_name, json!({"agent": "Name"}), json!({})).unwrap().agents;
    assert_eq!(agents[1].scores, [61.0, 55.0]);
    let summary = json!({"results": {"arc": {"alias": "arc", "acc_stderr,none": 0.1}}});
    assert!(parse_default(&summary.to_string()).unwrap_err().contains("--log_samples"));
    assert!(!parse_default("id,score\n1,NaN\n2,1\n").unwrap_err().contains("label"));
}

#[test]
fn leaderboard_keeps_tasks_that_are_only_named_like_summaries() {
    let text = "model,x,y,xy_avg,two_sum,Average score\na,40,20,30,95,1\nb,10,50,30,5,2\n";
    assert_eq!(parse_default(text).unwrap().agents[0].scores, [40.0, 20.0, 95.0]);
    let error = parse_default("model,x,y,mean_teacher\na,40,20,95\nb,10,50,5\n").unwrap_err();
    assert!(error.contains("`mean_teacher`"), "{error}");
}

#[test]
fn leaderboard_of_two_agents_reports_invalid_cell() {
    let error = parse_default("model,x,y,z\na,40,20,about 9\nb,10,50,5\n").unwrap_err();
    assert!(error.contains("line 2") && error.contains("about 9"), "{error}");
}
