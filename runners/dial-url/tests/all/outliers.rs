//! Tests sentinel values, outliers and heavy tails in continuous logs.

use rand::RngExt;
use rungs_packet::dial::{Episodes, ProcessType};

use crate::logs::{
    build_continuous_column, build_observation_log, create_stream, diagnose_with_defaults,
    generate_series,
};

/// Diagnoses 3,000 rows of an autoregression with an action input and a state-dependent reward. It
/// has memory unless `lag_2_weight` is 0. `corrupt_columns` gets observations, actions and rewards.
fn diagnose_autoregression(
    lag_2_weight: f64,
    corrupt_columns: impl Fn(&mut [Vec<f64>; 3]),
) -> Option<ProcessType> {
    let stream = &mut create_stream("driven");
    let mut sample_noise =
        || (0..3000).map(|_| stream.random_range(-1.0..1.0)).collect::<Vec<f64>>();
    let (mut x, a, mut r) = (sample_noise(), sample_noise(), sample_noise());
    for t in 2..3000 {
        x[t] += 0.95 * x[t - 1] + lag_2_weight * (x[t - 1] - x[t - 2]) + 0.5 * a[t - 1];
        r[t] += x[t];
    }
    let mut columns = [x, a, r];
    corrupt_columns(&mut columns);
    let [x, a, r] = columns;
    let log = build_observation_log(build_continuous_column("x", x), 30, 100);
    diagnose_with_defaults(&Episodes {
        action: build_continuous_column("a", a),
        reward: build_continuous_column("r", r),
        ..log
    })
    .process
}

#[test]
fn isolated_outliers_do_not_change_verdict() {
    for (lag_2_weight, truth) in [(0.5, ProcessType::Pomdp), (0.0, ProcessType::Mdp)] {
        for column in 0..3 {
            for (outlier, period) in [(-9999.0, 3000), (f64::MAX, 3000), (999.0, 701)] {
                let actual = diagnose_autoregression(lag_2_weight, |columns| {
                    (510..3000).step_by(period).for_each(|row| columns[column][row] = outlier);
                });
                assert_eq!(actual, Some(truth), "{column} {outlier} {period}");
            }
        }
    }
}

#[test]
fn frequent_sentinels_cause_no_false_negative_or_positive() {
    let insert_sentinels = |columns: &mut [Vec<f64>; 3]| {
        (0..3000).filter(|row| row % 37 < 6).for_each(|row| columns[0][row] = -9999.0);
    };
    assert_eq!(diagnose_autoregression(0.5, insert_sentinels), Some(ProcessType::Pomdp));
    assert_ne!(diagnose_autoregression(0.0, insert_sentinels), Some(ProcessType::Pomdp));
}

#[test]
fn detects_in_range_outlier_by_first_difference() {
    for (lag_2_weight, truth) in [(0.4, ProcessType::Pomdp), (0.0, ProcessType::Mdp)] {
        let mut x = generate_series(3000, |history: &[f64], stream| {
            let (current, previous) = (history[history.len() - 1], history[history.len() - 2]);
            current + lag_2_weight * (current - previous) + stream.random_range(0.0..1.0)
        });
        x[2510] = 0.0;
        assert_eq!(
            diagnose_with_defaults(&build_observation_log(
                build_continuous_column("x", x),
                1,
                3000
            ))
            .process,
            Some(truth)
        );
    }
}

#[test]
fn small_outliers_in_deterministic_dynamics_cause_no_false_negative_or_positive() {
    let diagnose_process = |observes_velocity: bool, period: usize, duration: usize| {
        let stream = &mut create_stream("glitches");
        let mut sample_noise =
            || (0..6000).map(|_| stream.random_range(-1.0..1.0)).collect::<Vec<f64>>();
        let (mut x, mut v, a) = (sample_noise(), sample_noise(), sample_noise());
        for t in (0..6000).filter(|t| t % 30 > 0) {
            (x[t], v[t]) = (x[t - 1] + 0.1 * v[t - 1], v[t - 1] + 0.3 * a[t - 1]);
        }
        (0..6000).filter(|row| row % period < duration).for_each(|row| x[row] += 0.3);
        let mut observation = build_continuous_column("x", x);
        observation
            .extend(build_continuous_column("v", v).into_iter().filter(|_| observes_velocity));
        diagnose_with_defaults(&Episodes {
            action: build_continuous_column("a", a),
            ..build_observation_log(observation, 200, 30)
        })
        .process
    };
    for (period, duration) in [(499, 1), (251, 1), (251, 3)] {
        assert_ne!(
            diagnose_process(true, period, duration),
            Some(ProcessType::Pomdp),
            "{period} {duration}"
        );
        assert_eq!(
            diagnose_process(false, period, duration),
            Some(ProcessType::Pomdp),
            "{period} {duration}"
        );
    }
}

#[test]
fn heavy_tails_cause_no_false_negative_or_positive() {
    let diagnose_process = |lag_2_weight: f64| {
        let x = generate_series(3000, |history: &[f64], stream| {
            let cauchy = stream.random_range(-0.5..0.5) * std::f64::consts::PI;
            0.4 * history[history.len() - 1]
                + lag_2_weight * history[history.len() - 2]
                + cauchy.tan()
        });
        diagnose_with_defaults(&build_observation_log(build_continuous_column("x", x), 1, 3000))
            .process
    };
    assert_eq!(diagnose_process(0.4), Some(ProcessType::Pomdp));
    assert_ne!(diagnose_process(0.0), Some(ProcessType::Pomdp));
}

#[test]
fn detects_memory_in_rare_large_values() {
    // One action in 25 yields a large bonus, immediately or two steps later.
    let diagnose_with_bonus = |column: usize, delay: usize| {
        diagnose_autoregression(0.0, |columns| {
            for row in 2..3000 {
                columns[column][row] += if columns[1][row - delay] > 0.92 { 1000.0 } else { 0.0 };
            }
        })
    };
    assert_eq!(diagnose_with_bonus(2, 0), Some(ProcessType::Mdp));
    assert_eq!(diagnose_with_bonus(2, 2), Some(ProcessType::Pomdp));
    assert_ne!(diagnose_with_bonus(0, 2), Some(ProcessType::Mdp));
}
