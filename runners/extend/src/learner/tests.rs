use rand::RngExt;
use rungs_packet::extension::{ColumnRole, InputColumn};
use rungs_stats::{Seed, Stream};

use super::*;

fn build_columns() -> Vec<InputColumn> {
    let build = |name: &str, role, labels: &[&str]| InputColumn {
        name: name.into(),
        role,
        labels: labels.iter().map(|&label| label.into()).collect(),
    };
    vec![
        build("obs", ColumnRole::Observation, &[]),
        build("action", ColumnRole::Action, &["-1", "0", "1"]),
        build("reward", ColumnRole::Reward, &[]),
    ]
}

/// Simulates a point whose velocity keeps the fraction `inertia` of itself in each step.
fn simulate_point(inertia: f64) -> Vec<Trajectory> {
    let mut stream = Seed::new("point").to_stream();
    let simulate_episode = |_| {
        let (mut position, mut velocity) = (stream.random::<f64>(), 0.0);
        let mut rows = vec![vec![position, 0.0, 0.0]];
        for _ in 0..30 {
            let action = f64::from(stream.random_range(-1..=1));
            velocity = inertia * velocity + action + stream.random::<f64>() - 0.5;
            position += 0.001 * velocity;
            rows.push(vec![position, action, 0.0]);
        }
        rows
    };
    (0..100).map(simulate_episode).collect()
}

fn build_trial(score: f64) -> Trial {
    Trial { training_steps: 0, evaluation_steps: 0, returns: vec![score] }
}

fn start_gate() -> Record {
    let outputs = vec![OutputColumn::Indicator { feature: 0, value: 0.0 }];
    let encoding = Encoding { outputs, ..Encoding::default() };
    let record = Record::new(Settings { episodes: 1, ..Settings::default() }).unwrap();
    Record { proposal: Some(Proposal { process: None, cause: None, encoding }), ..record }
}

fn run_gate(mut record: Record, mut draw_score: impl FnMut(Arm) -> f64) -> Comparison {
    while let Some(Request::Trial { arm, .. }) = record.plan_request() {
        record.add_trial(build_trial(draw_score(arm))).unwrap();
    }
    record.decide_comparison().unwrap()
}

#[test]
fn small_differences_are_scaled_to_unit_variance() {
    let (columns, trajectories) = (build_columns(), simulate_point(0.9));
    let encoding = propose_extension(&columns, &trajectories).unwrap().encoding;
    let features = &encoding.extension.features;
    let feature = features.iter().position(|feature| feature.name == "obs_difference").unwrap();
    let is_difference = |output: &OutputColumn| matches!(*output, OutputColumn::Standardized { feature: index, .. } if index == feature);
    let index = encoding.outputs.iter().position(is_difference).unwrap();
    let mut encoder = Encoder::new(&encoding, &columns).unwrap();
    let rows = trajectories.iter().flat_map(|rows| rows.iter().enumerate());
    let squares =
        rows.map(|(step, row)| encoder.encode_row(row, step == 0).unwrap()[index].powi(2));
    let variance = squares.sum::<f64>() / 3100.0;
    assert!((variance - 1.0).abs() < 0.01, "{variance}");
}

#[test]
fn markov_rollouts_request_no_training() {
    let proposal = Some(propose_extension(&build_columns(), &simulate_point(0.0)).unwrap());
    let record = Record { proposal, ..Record::new(Settings::default()).unwrap() };
    assert_eq!(record.plan_request(), None);
    assert!(record.decide_comparison().unwrap().reason.is_some());
}

#[test]
fn separated_scores_are_decided_after_four_seeds() {
    let mut stream = Seed::new("separated").to_stream();
    for (better, reason) in [(Arm::Extended, None), (Arm::Baseline, Some(Reason::Worse))] {
        let result =
            run_gate(start_gate(), |arm| stream.random::<f64>() + 2.0 * f64::from(arm == better));
        assert_eq!((result.reason, result.seed_count), (reason, 4));
    }
}

#[test]
fn equal_scores_are_inconclusive_after_the_last_seed() {
    let result = run_gate(start_gate(), |_| 500.0);
    assert_eq!((result.reason, result.seed_count), (Some(Reason::Inconclusive), 8));
}

#[test]
fn false_admission_rate_is_below_alpha() {
    // The second distribution is that of a learner that fails on a third of its seeds.
    let distributions: [fn(&mut Stream) -> f64; 2] = [
        |stream| stream.random(),
        |stream| stream.random::<f64>() - 20.0 * f64::from(stream.random_bool(0.33)),
    ];
    let mut record = start_gate();
    let procedure = record.settings.build_procedure();
    for draw_score in distributions {
        let (mut stream, mut count) = (Seed::new("null").to_stream(), 0);
        for _ in 0..1000 {
            record.trials.clear();
            let result = loop {
                record.trials.extend(Arm::ALL.map(|_| build_trial(draw_score(&mut stream))));
                if let Some(result) = record.apply_procedure(&procedure) {
                    break result;
                }
            };
            count += u32::from(result.reason.is_none());
        }
        // The upper bound is two standard errors above 5%.
        assert!((10..=64).contains(&count), "{count} of 1,000 were admitted");
        println!("{count} of 1,000 were admitted");
    }
}

#[test]
fn trials_after_a_decision_are_rejected() {
    let scores = (0..10).map(|index| f64::from(index + 100 * (index % 2)));
    let record = Record { trials: scores.map(build_trial).collect(), ..start_gate() };
    assert_eq!(record.check_consistency().unwrap_err(), "no trial is expected after the first 8");
}

#[test]
fn design_that_cannot_admit_is_rejected() {
    let error = Record::new(Settings { max_seeds: 2, ..Settings::default() }).unwrap_err();
    assert_eq!(error, "`max_seeds` is too small to admit at level 0.95; got 2");
}
