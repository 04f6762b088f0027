//! Tests of reading trials and episode results.

use rungs_logs::{ResultSet, RowOptions, read_results, read_trials};
use rungs_stats::trials::RewardRange;
use serde_json::{Value, json};

use crate::support::read_temp_file;

/// Parses `text` and returns each cell as `context/action=sum:count`, or the error message.
fn render_cells(text: &str, columns: Value, options: &RowOptions) -> String {
    let columns = serde_json::from_value(columns).unwrap();
    let parsed = read_temp_file(text, |source| {
        read_trials(source, &columns, options, RewardRange::default())
    });
    let format_cell = |(context, action, sums): (&str, &str, rungs_stats::trials::UnitSums)| {
        format!("{context}/{action}={}:{}", sums.sum(), sums.count())
    };
    parsed.map_or_else(
        |error| error,
        |(log, _)| log.trials.iter_cells().map(format_cell).collect::<Vec<_>>().join(" "),
    )
}

fn render_default_cells(text: &str) -> String {
    render_cells(text, json!({}), &RowOptions::default())
}

fn parse_results(text: &str, columns: Value) -> Result<ResultSet, String> {
    let columns = serde_json::from_value(columns).unwrap();
    read_temp_file(text, |source| read_results(source, &columns, &RowOptions::default(), None))
}

/// Returns the values of the id columns in `row` of the first agent.
fn list_ids(results: &ResultSet, row: usize) -> Vec<&str> {
    let columns = results.columns.iter().zip(&results.agents[0].labels);
    let ids = columns.filter(|(column, _)| column.is_id);
    ids.map(|(column, codes)| column.values[codes[row] as usize].as_str()).collect()
}

#[test]
fn results_preserve_ids_and_counts() {
    let text = "game,won,triggered,invalid_actions\n007,True,2,0\n7,False,0,3\n";
    let parsed = parse_results(text, json!({})).unwrap();
    let agent = &parsed.agents[0];
    assert_eq!([list_ids(&parsed, 0), list_ids(&parsed, 1)], [["007"], ["7"]]);
    assert_eq!(agent.scores, [1.0, 0.0]);
    assert_eq!((agent.triggered.as_deref(), agent.invalid), (Some(&[true, false][..]), Some(3)));
    assert_eq!(list_ids(&parse_results(text, json!({"id": ["none"]})).unwrap(), 0), [""; 0]);
    let minimal = parse_results("score,triggered\n7.5,\n", json!({})).unwrap().agents.remove(0);
    assert_eq!((minimal.triggered, minimal.invalid, minimal.scores), (None, None, vec![7.5]));
    assert!(parse_results("won\n7.5\n", json!({})).unwrap_err().contains("--range"));
    insta::assert_snapshot!(parse_results("won,invalid\n1,-1\n", json!({})).unwrap_err(), @"FILE, line 2, column `invalid`: `-1` is not a count");
}

#[test]
fn id_columns_form_composite_key() {
    for text in ["task,seed,won\nx,7,1\n", "Seed,episode,task,won\n7,,x,1\n"] {
        assert_eq!(list_ids(&parse_results(text, json!({})).unwrap(), 0), ["x", "7"]);
    }
    let named = parse_results("task,seed,won\nx,7,1\n", json!({"id": ["task"]})).unwrap();
    assert_eq!(list_ids(&named, 0), ["x"]);
}

#[test]
fn sums_trials_by_cell() {
    assert_eq!(
        render_default_cells("context,action,reward\nwet,1,1\nwet,1.0,0.5\n\"(1, 2)\",2,0\n"),
        "(1, 2)/2=0:1 wet/1=1.5:2"
    );
    assert_eq!(render_default_cells("Arm;Click\nA;TRUE\nA;false\n"), "all/A=1:2");
    assert_eq!(render_default_cells("context,action,reward\n"), "");
}

#[test]
fn joins_multiple_context_columns() {
    let text = "context_a,context_b,action,reward\n\"x,y\",z,go,1\nx,\"y,z\",go,0\n";
    assert_eq!(render_default_cells(text), r#""x,y",z/go=1:1 x,"y,z"/go=0:1"#);
    assert_eq!(
        render_cells(text, json!({"context": ["none"]}), &RowOptions::default()),
        "all/go=1:2"
    );
    let named = json!({"context": ["f*"], "action": ["pick"], "reward": "paid"});
    assert_eq!(
        render_cells("f1,f2,pick,paid,reward\n0,1,go,1,7\n", named, &RowOptions::default()),
        "0,1/go=1:1"
    );
}

#[test]
fn rejects_out_of_range_or_missing_reward() {
    insta::assert_snapshot!(render_default_cells("context,action,reward\na,b,1\n\na,b,1.5\n"), @"FILE, line 4, column `reward`: the reward 1.5 is outside the declared range, 0 to 1; declare the range with --range");
    insta::assert_snapshot!(render_default_cells("context,action\na,b\n"), @"FILE: no column found for the reward; specify it with --reward (or pass --header if the file has no header). The columns are `context`, `action`");
    let blank = "action,reward\nb,1\nb,\n";
    insta::assert_snapshot!(render_default_cells(blank), @"FILE, line 3, column `reward`: the value is missing; supply it, or pass --skip-missing to skip such rows");
    assert_eq!(
        render_cells(blank, json!({}), &RowOptions { skip_missing: true, ..RowOptions::default() }),
        "all/b=1:1"
    );
}

fn render_cells_with_options(text: &str, options: Value) -> String {
    render_cells(text, json!({}), &serde_json::from_value(options).unwrap())
}

#[test]
fn frequency_table_matches_expanded_rows() {
    let parse_trials = |text: &str| {
        let (columns, options) = (rungs_logs::TrialOptions::default(), RowOptions::default());
        read_temp_file(text, |source| {
            read_trials(source, &columns, &options, RewardRange::default())
        })
        .unwrap()
        .0
        .trials
    };
    let rows = ["a,0\n".repeat(39), "a,1\n".repeat(11), "b,1\n".to_owned()].concat();
    assert_eq!(
        parse_trials("action,reward,count\na,0,39\na,1,11\nb,0,0\nb,1,1\n"),
        parse_trials(&format!("action,reward\n{rows}"))
    );
    let counted = parse_results("won,invalid,Freq\n0,3,2e8\n1,0,3e8\n", json!({})).unwrap();
    assert_eq!(counted.agents[0].counts, [200_000_000, 300_000_000]);
    assert_eq!(counted.agents[0].invalid, Some(600_000_000));
    assert!(
        render_default_cells("action,reward,count\na,0,1e30\na,1,1\n")
            .contains("exceeds the limit")
    );
    assert!(
        render_default_cells("action,reward,count\na,0,2.5\na,1,1\n").contains("is not a count")
    );
}

#[test]
fn ambiguous_count_column_requires_explicit_option() {
    for name in ["n", "trials", "weight", "num_trials"] {
        let text = format!("action,reward,{name}\na,0,3\na,1,2\n");
        assert!(render_default_cells(&text).contains("--count none"), "{name}");
        assert_eq!(render_cells_with_options(&text, json!({"count": name})), "all/a=2:5");
        assert_eq!(render_cells_with_options(&text, json!({"count": "none"})), "all/a=1:2");
    }
    for rows in ["a,0.2,50\na,0.4,50\n", "a,1,50\nb,0,50\n", "a,1,1\na,0,2\na,1,3\n"] {
        assert!(
            render_default_cells(&format!("action,reward,count\n{rows}")).contains("--count none"),
            "{rows}"
        );
    }
    assert_eq!(render_default_cells("action,reward,n,weight\na,1,1,heavy\n"), "all/a=1:1");
}

#[test]
fn rejects_unparsable_counts() {
    let render_counts = |zeros, ones| {
        render_default_cells(&format!("action,reward,count\na,0,{zeros}\na,1,{ones}\n"))
    };
    assert!(render_counts("\"1,200\"", "\"3,400\"").contains("is ambiguous; pass --decimal"));
    assert!(render_counts("12", "about 30").contains("line 3, column `count`"));
    assert!(render_counts("2k", "3k").contains("line 2, column `count`"));
    assert_eq!(render_counts("few", "many"), render_default_cells("action,reward\na,0\na,1\n"));
}

#[test]
fn equal_decimals_with_different_text_require_label_mode() {
    let text = "context,action,reward\n1.1,a,1\n1.10,a,0\n";
    insta::assert_snapshot!(render_default_cells(text), @"FILE, line 3, column `context`: `1.1` and `1.10` differ only in representation; pass --labels fold to merge them, or --labels exact to keep them distinct");
    assert_eq!(render_cells_with_options(text, json!({"labels": "fold"})), "1.1/a=1:2");
    assert_eq!(render_cells_with_options(text, json!({"labels": "exact"})), "1.1/a=1:1 1.10/a=0:1");
}

#[test]
fn error_quotes_label_parsed_as_missing() {
    let text = "context,action,reward\nEU,a,0\nNA,a,1\n";
    insta::assert_snapshot!(render_default_cells(text), @"FILE, line 3, column `context`: `NA` is parsed as a missing value; pass --missing '' if it is a label, or --skip-missing to skip such rows");
    assert_eq!(render_cells_with_options(text, json!({"missing": [""]})), "EU/a=0:1 NA/a=1:1");
}

#[test]
fn rejects_continuous_context() {
    let build_table = |values: u32| {
        let rows: String = (0..120).map(|row| format!("0.{}1,a,1\n", row % values)).collect();
        format!("context,action,reward\n{rows}")
    };
    insta::assert_snapshot!(render_default_cells(&build_table(120)), @"FILE, column `context`: the 120 distinct numbers appear to be continuous measurements, and each would require separate trials; discretize them into a few bins, or pass --labels exact if each is a label");
    assert_eq!(
        render_cells_with_options(&build_table(120), json!({"labels": "exact"})).split(' ').count(),
        120
    );
    assert_eq!(render_default_cells(&build_table(60)).split(' ').count(), 60);
}

#[test]
fn detects_step_rows_in_json_with_nested_and_long_fields() {
    let format_record = |row: usize| {
        let log: serde_json::Map<_, _> =
            (0..400).map(|index| (format!("{row}.{index}"), json!(1))).collect();
        let (game, step, text) = (row / 20, row % 20, "word ".repeat(row));
        format!("{}\n", json!({"game": game, "t": step, "r": 0.05, "log": log, "text": text}))
    };
    let text: String = (0..200).map(format_record).collect();
    assert!(parse_results(&text, json!({})).unwrap_err().contains("`t` counts up"));
    let scores = parse_results(&text, json!({"rows": "steps"})).unwrap().agents.remove(0).scores;
    assert_eq!(scores, [1.0; 10]);
}

#[test]
fn checks_cell_limit_before_building_names() {
    let render_table = |row: fn(usize) -> String| {
        render_default_cells(&format!(
            "context,action,reward\n{}",
            (0..250_001).map(row).collect::<String>()
        ))
    };
    insta::assert_snapshot!(render_table(|row| format!("{row},0,1\n")), @"FILE, column `context`: the input exceeds the limit of 250000 contexts times actions; is one of the columns an identifier or a measurement?");
    assert!(
        render_table(|row| format!("{},{},1\n", row / 500, row % 500))
            .contains("exceeds the limit")
    );
    let joined: String =
        (0..250_001).map(|row| format!("{},{},a,1\n", row / 500, row % 500)).collect();
    assert!(
        render_default_cells(&format!("context_1,context_2,action,reward\n{joined}"))
            .contains("exceeds the limit")
    );
}

#[test]
fn reports_first_label_over_distinct_limit() {
    let rows: String = (0..2_000_009).map(|row| format!("g{row:x},1,a\n")).collect();
    let text = format!("state,reward,action\n{rows}");
    insta::assert_snapshot!(render_default_cells(&text), @"FILE, line 2000002, column `state`: the input exceeds the limit of 2000000 distinct labels in a column");
}
