//! Tests of feature values, causality and validation.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rungs_features::{
    Domain, Tracker, augment_episodes, build_extension, compute_closure, compute_columns,
    compute_values,
};
use rungs_packet::dial::{Column, Episodes, Values};
use rungs_packet::extension::{ColumnRole, Definition, StateExtension, Term};

fn build_discrete_column(name: &str, labels: &[&str], codes: Vec<u32>) -> Column {
    let labels = labels.iter().map(ToString::to_string).collect();
    Column { name: name.into(), values: Values::Discrete { codes, labels } }
}

/// Builds a log from rows of `(cue, x, action, reward)`.
fn build_log(rows: &[(u32, f64, u32, f64)], ends: Vec<u32>) -> Episodes {
    let (cue, x, action, reward) = rows.iter().copied().collect();
    Episodes {
        ends,
        observation: vec![
            build_discrete_column("cue", &["blank", "left", "right"], cue),
            Column { name: "x".into(), values: Values::Continuous(x) },
        ],
        action: vec![build_discrete_column("action", &["5", "7"], action)],
        reward: vec![Column { name: "reward".into(), values: Values::Continuous(reward) }],
        ..Episodes::default()
    }
}

fn build_example_log() -> Episodes {
    let rows =
        [(0, 1.0, 0, 2.0), (1, 3.0, 1, 4.0), (0, 7.0, 0, 6.0), (0, 5.0, 1, 8.0), (2, 9.0, 1, 1.0)];
    build_log(&rows, vec![4, 5])
}

fn build_lag(column: &str, lag: u32) -> Definition {
    Definition::Lag { column: column.into(), lag }
}

fn build_full_extension(log: &Episodes) -> StateExtension {
    let build_term = |column: &str, next, weight| Term { column: column.into(), next, weight };
    let definitions = [
        build_lag("cue", 2),
        build_lag("x", 2),
        build_lag("action", 1),
        build_lag("reward", 2),
        Definition::Difference { column: "x".into() },
        Definition::First { column: "x".into() },
        Definition::First { column: "action".into() },
        Definition::Latch { column: "cue".into(), values: vec!["left".into(), "right".into()] },
        Definition::StepIndex,
        Definition::RunLength { column: "cue".into() },
        Definition::Count { column: "cue".into(), value: "blank".into() },
        Definition::Sum { column: "reward".into() },
        Definition::ConditionalMean {
            column: "reward".into(),
            given: "action".into(),
            value: "5".into(),
        },
        Definition::MovingAverage { column: "x".into(), decay: 0.5 },
        Definition::RunningSlope {
            response: vec![build_term("x", true, 1.0), build_term("x", false, -1.0)],
            intercept: 0.0,
            regressor: vec![build_term("reward", false, 1.0)],
            prior_weight: 4.0,
        },
    ];
    build_extension(log, definitions.map(|definition| (definition, true)))
        .expect("the definitions must be valid")
}

#[test]
fn values_match_manual_computation() {
    let log = build_example_log();
    let extension = build_full_extension(&log);
    let values = compute_values(&extension, &log).unwrap();
    let lines = extension.features.iter().zip(values);
    let text: String =
        lines.map(|(feature, values)| format!("{} {values:.2?}\n", feature.name)).collect();
    insta::assert_snapshot!(text, @"
    cue_lag_2 [-1.00, -1.00, 0.00, 1.00, -1.00]
    x_lag_2 [1.00, 1.00, 1.00, 3.00, 9.00]
    action_lag_1 [-1.00, 5.00, 7.00, 5.00, -1.00]
    reward_lag_2 [0.00, 0.00, 2.00, 4.00, 0.00]
    x_difference [0.00, 2.00, 4.00, -2.00, 0.00]
    x_first [1.00, 1.00, 1.00, 1.00, 9.00]
    action_first [-1.00, 5.00, 5.00, 5.00, -1.00]
    cue_latch [-1.00, 1.00, 1.00, 1.00, 2.00]
    step_index [0.00, 1.00, 2.00, 3.00, 0.00]
    cue_run_length [0.00, 0.00, 0.00, 1.00, 0.00]
    cue_count_blank [1.00, 1.00, 2.00, 3.00, 0.00]
    reward_sum [0.00, 2.00, 6.00, 12.00, 0.00]
    reward_mean_action_5 [0.00, 2.00, 2.00, 4.00, 0.00]
    x_average_0.5 [1.00, 2.00, 4.50, 4.75, 9.00]
    x_reward_slope [0.00, 0.50, 0.83, 0.13, 0.00]
    ");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(0), ..Default::default() })]

    #[test]
    fn values_do_not_depend_on_future_or_earlier_episodes(
        rows in prop::collection::vec((0..3_u32, -9.0..9.0, 0..2_u32, -9.0..9.0), 12),
        start in 1..6_usize,
        last in 6..12_usize,
    ) {
        let log = build_log(&rows, vec![start as u32, 12]);
        let extension = build_full_extension(&log);
        let mut prefix = rows[start..=last].to_vec();
        // The action and reward of the last row follow its observation.
        prefix[last - start].2 ^= 1;
        prefix[last - start].3 += 1.0;
        let prefix = build_log(&prefix, vec![prefix.len() as u32]);
        let expected = compute_values(&extension, &log).unwrap();
        for (values, expected) in compute_values(&extension, &prefix).unwrap().iter().zip(expected) {
            prop_assert_eq!(values, &expected[start..=last]);
        }
    }
}

#[test]
fn applies_by_label_to_log_with_other_codes() {
    let extension = build_extension(&build_example_log(), [(build_lag("cue", 1), true)]).unwrap();
    let cue = build_discrete_column("cue", &["up", "right"], vec![1, 0, 1]);
    let other = Episodes { ends: vec![3], observation: vec![cue], ..Episodes::default() };
    assert_eq!(compute_values(&extension, &other).unwrap(), [[-1.0, 2.0, 3.0]]);
    let expected = build_discrete_column("cue_lag_1", &["(none)", "right", "up"], vec![0, 1, 2]);
    assert_eq!(compute_columns(&extension, &other).unwrap(), [expected]);
}

#[test]
fn double_precision_value_matches_single_precision_label() {
    let observation = vec![build_discrete_column("x", &["-0.33333334", "0.33333334"], vec![0])];
    let log = Episodes { ends: vec![1], observation, ..Episodes::default() };
    let count = Definition::Count { column: "x".into(), value: "0.33333334".into() };
    let extension = build_extension(&log, [(count, true), (build_lag("x", 1), true)]).unwrap();
    let mut tracker = Tracker::new(&extension).unwrap();
    assert_eq!(tracker.reset(&[1.0 / 3.0]), [1.0, -2.0]);
    assert_eq!(tracker.step(&[0.334]), [1.0, 0.333_333_34]);
    assert_eq!(tracker.get_domain(0), Domain::Count);
}

#[test]
fn closure_adds_shorter_lags_once() {
    let closure = compute_closure(&[build_lag("x", 3), build_lag("x", 1)]);
    let expected = [(1, true), (2, false), (3, true)];
    assert_eq!(closure, expected.map(|(lag, is_predictive)| (build_lag("x", lag), is_predictive)));
}

#[test]
fn errors_name_the_cause() {
    let log = build_example_log();
    let get_build_error = |definition| build_extension(&log, [(definition, true)]).unwrap_err();
    let extension = build_extension(&log, [(build_lag("x", 1), true)]).unwrap();
    let get_error_after_edit = |edit: fn(&mut StateExtension)| {
        let mut edited = extension.clone();
        edit(&mut edited);
        compute_values(&edited, &log).unwrap_err()
    };
    let text = vec![build_discrete_column("x", &["far"], vec![0])];
    let text_log = Episodes { ends: vec![1], observation: text, ..Episodes::default() };
    let errors = [
        get_build_error(build_lag("y", 1)),
        get_build_error(build_lag("x", 0)),
        get_build_error(Definition::Sum { column: "cue".into() }),
        get_build_error(Definition::MovingAverage { column: "x".into(), decay: 1.0 }),
        get_error_after_edit(|edited| edited.inputs.clear()),
        get_error_after_edit(|edited| edited.inputs[0].role = ColumnRole::Action),
        get_error_after_edit(|edited| edited.features[0].name = "x".into()),
        compute_values(&extension, &text_log).unwrap_err(),
        augment_episodes(&extension, &augment_episodes(&extension, &log).unwrap()).unwrap_err(),
    ];
    insta::assert_snapshot!(errors.map(|error| error.to_string()).join("\n"), @"
    the extension reads column `y`, which the log lacks; its columns are `cue`, `x`, `action`, `reward`
    feature `x_lag_0` is invalid: `lag` must be from 1 to 10000; got 0
    feature `cue_sum` is invalid: `cue` must be numeric; it has text labels
    feature `x_average_1` is invalid: `decay` must be in [0, 1); got 1
    feature `x_lag_1` is invalid: `x` is not in `inputs`
    the extension reads `x` as an action, but the log has it as an observation
    the extension has two inputs or features named `x`
    the extension reads `x` as numbers; got the label `far`
    the log already has a column `x_lag_1`, which the extension would add
    ");
}
