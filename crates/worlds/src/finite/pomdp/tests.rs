use super::limits::MAX_ITEMS;
use super::*;
use rand::{RngExt, seq::IndexedRandom};

const HEADER: &str = "states: a b c\nactions: go\nobservations: x y\n";
const TABLES: &str = "T: go identity\nO: go uniform\n";

fn parse_model(start: &str, extra_entries: &str) -> Model {
    Model::parse_pomdp(&format!("{HEADER}{start}\n{TABLES}{extra_entries}")).unwrap()
}

/// Returns (next state, observation, reward, probability) for each transition from `state`.
fn list_transitions(model: &Model, state: u32) -> Vec<(u32, u32, f64, f64)> {
    let describe_step = |(step, p): (Step, f64)| {
        let reward = model.rewards[step.reward as usize];
        (step.to.state, step.to.observation, reward, (p * 1e9).round() / 1e9)
    };
    model.get_step_distribution(state, 0).iter_probabilities().map(describe_step).collect()
}

#[test]
fn accepts_colon_before_value_and_detached_signs() {
    let expected = list_transitions(&parse_model("", "T: go : a : a 1 R: go : * : * : * -1"), 0);
    assert_eq!(expected, [(0, 0, -1.0, 0.5), (0, 1, -1.0, 0.5)]);
    for entries in [
        "T: go : a : a : 1.0 O: go : a : x : 0.5 R: go : * : * : * : -1",
        "R: go : * : * : * - 1",
        "R:go:*:*:*-1",
    ] {
        assert_eq!(list_transitions(&parse_model("", entries), 0), expected, "{entries}");
    }
    assert!(Model::parse_pomdp(&format!("{HEADER}{TABLES}R: go : * : * : * - -1")).is_err());
}

#[test]
fn parses_all_start_forms() {
    for (start, states) in [
        ("", &[0, 1, 2][..]),
        ("start: uniform", &[0, 1, 2]),
        ("start: 0.5 0 0.5", &[0, 2]),
        ("start: b", &[1]),
        ("start: 2", &[2]),
        ("start: a c", &[0, 2]),
        ("start include: 0 b", &[0, 1]),
        ("start exclude: a", &[1, 2]),
    ] {
        let actual: Vec<_> = parse_model(start, "")
            .start
            .iter_probabilities()
            .map(|(initial, _)| initial.state)
            .collect();
        assert_eq!(actual, states, "{start}");
    }
}

#[test]
fn renormalises_rounded_rows() {
    let model = parse_model("", "T: go : a 0.333333 0.333333 0.333333 O: * : * 1 0");
    assert_eq!(list_transitions(&model, 0), [0, 1, 2].map(|next| (next, 0, 0.0, 0.333_333_333)));
}

#[test]
fn later_entries_overwrite_individual_cells() {
    let extra_entries = "T:go:a:a 0 T:go:a:b 1 R:go:a:b:x 7 R:*:*:*:* 1 R:*:*:b:y 2 R:go:c:c 3 4";
    let model = parse_model("", extra_entries);
    assert_eq!(list_transitions(&model, 0), [(1, 0, 1.0, 0.5), (1, 1, 2.0, 0.5)]);
    assert_eq!(list_transitions(&model, 2), [(2, 0, 3.0, 0.5), (2, 1, 4.0, 0.5)]);
}

#[test]
fn reset_copies_start_distribution() {
    assert_eq!(list_transitions(&parse_model("start: c", "T: go : a reset"), 0)[0].0, 2);
}

#[test]
fn parses_mdp_and_negates_costs() {
    let model =
        Model::parse_pomdp("values: cost states: 2 actions: 1 T: 0 0 1 1 0 R: 0 1 2 3 4").unwrap();
    assert_eq!(
        [list_transitions(&model, 0), list_transitions(&model, 1)],
        [[(1, 1, -2.0, 1.0)], [(0, 0, -3.0, 1.0)]]
    );
}

#[test]
fn ignores_whitespace_and_keyword_case() {
    let text = "STATES:a b c # é\r\nActions : go\robservations:\nx y t:go\nIDENTITY o:0 Uniform#";
    assert_eq!(Model::parse_pomdp(text).unwrap(), parse_model("", ""));
}

#[test]
fn errors_report_line_and_cause() {
    let build_file = |extra_entries: &str| format!("{HEADER}{TABLES}{extra_entries}");
    let texts = [
        String::new(),
        "episode,step\n0,0".into(),
        "states: 99999999999999999999999".into(),
        "states: a, b".into(),
        "states: a a".into(),
        "states: 100000 actions: 2\nT: * uniform".into(),
        "states: 2 actions: 1\nO: * uniform".into(),
        format!("{HEADER}start: 0.5 0.5"),
        format!("{HEADER}start exclude: a b c"),
        format!("{HEADER}T: go identity"),
        build_file("T: go : b : a 0.1\n\nR: * : * : * : * 1"),
        build_file("T: go : d : a 1"),
        build_file("T: go : a : a -1"),
        build_file("T: go : a 0,5 0,5 0"),
        build_file("T: go : a 1 0"),
        build_file("T: go : a 1 0 0 0"),
        build_file("OO: go uniform"),
    ];
    let messages = texts.map(|text| Model::parse_pomdp(&text).unwrap_err().to_string());
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn enforces_memory_and_time_limits() {
    let get_error_kind = |text: String| Model::parse_pomdp(&text).unwrap_err().problem;
    let oversized_list = "0 ".repeat(MAX_ITEMS + 1);
    assert_eq!(
        get_error_kind(format!("states: {oversized_list}")),
        ParseErrorKind::Count("states")
    );
    assert_eq!(
        get_error_kind(format!("{HEADER}start: {oversized_list}")),
        ParseErrorKind::Count("states")
    );
    assert_eq!(get_error_kind("states: 3000 actions: 1 R: 0".into()), ParseErrorKind::TooLarge);
    assert_eq!(get_error_kind("states: 1000000 actions: 3".into()), ParseErrorKind::TooLarge);
    // Each entry writes at most one cell. If each iterated over its row, the test would hang.
    let sparse_entries = "T:0:0 reset T:0:0:* 0 ".repeat(100_000);
    let error = get_error_kind(format!("states: 1000000 actions: 1 start: 0 {sparse_entries}"));
    assert_eq!(error, ParseErrorKind::RowSum { row: "T: 0 : 0".into(), sum: 0.0 });
}

#[test]
fn mutated_files_never_panic() {
    let text = format!("{HEADER}start : 0.5 0.5 0 {TABLES} T : go : a reset R : * : a : b 1 2");
    let tokens: Vec<_> =
        text.split_whitespace().chain(["é", "#", "1e999", "0", "include"]).collect();
    let stream = &mut rungs_stats::Seed::new("mangled").to_stream();
    let mut valid_count = 0;
    for _ in 0..5000 {
        let mut mutated = tokens[..tokens.len() - 5].to_vec();
        for _ in 0..stream.random_range(1..3) {
            let index = stream.random_range(0..mutated.len());
            mutated[index] = tokens.choose(stream).unwrap();
        }
        if let Ok(model) = Model::parse_pomdp(&mutated.join(" ")) {
            assert_eq!(
                model
                    .sample_episodes(2, 5, crate::finite::Behaviour::default(), stream)
                    .row_count(),
                12
            );
            valid_count += 1;
        }
    }
    assert!(valid_count > 50, "{valid_count}");
}
