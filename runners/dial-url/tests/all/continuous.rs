//! Tests the default rule on logs with a continuous observation or action.

use rand::RngExt;
use rungs_dial_url::{Settings, classify_episodes, diagnose_episodes};
use rungs_packet::dial::{Carrier, Episodes, Finding, ProcessType};
use rungs_stats::Stream;
use rungs_worlds::finite::{Behaviour, World};

use crate::logs::{
    build_continuous_column, build_discrete_column, build_observation_log, create_stream,
    diagnose_with_defaults, generate_series, get_strongest_carrier, load_world, sample_log,
};

/// Counts the findings of memory in `log_count` logs of `episode_count` episodes.
fn count_memory_findings(world: &World, episode_count: u32, log_count: usize) -> usize {
    let stream = &mut create_stream("findings");
    let logs = (0..log_count)
        .map(|_| world.sample_episodes(episode_count, 25, Behaviour::Uniform, stream));
    let diagnoses =
        logs.map(|log| classify_episodes(&log, &Settings::default()).expect("`log` must be valid"));
    diagnoses.filter(|diagnosis| diagnosis.memory.finding == Finding::Present).count()
}

#[test]
fn finds_hidden_volatility_in_120_episodes() {
    let count = count_memory_findings(&load_world("volatility"), 120, 10);
    assert!(count >= 8, "{count}");
}

#[test]
fn model_error_in_300_steps_is_not_memory() {
    assert_eq!(count_memory_findings(&load_world("pendulum").into_fully_observable(), 12, 100), 0);
    let count = count_memory_findings(&load_world("pendulum"), 12, 10);
    assert!(count >= 6, "{count}");
}

#[test]
fn reports_lag_of_delayed_action() {
    let actions = generate_series(3000, |_, stream| stream.random_range(0..2_u32));
    let noise = &mut create_stream("noise");
    let delayed = (0..3000_usize)
        .map(|row| f64::from(actions[row.saturating_sub(4)]) + noise.random::<f64>());
    let log = Episodes {
        action: build_discrete_column("a", actions.clone()),
        ..build_observation_log(build_continuous_column("x", delayed.collect()), 1, 3000)
    };
    assert_eq!(get_strongest_carrier(&diagnose_with_defaults(&log)), Some((3, Carrier::Action)));
}

#[test]
fn window_detects_product_of_two_lags() {
    let generate_product = |history: &[f64], stream: &mut Stream| {
        (history[history.len() - 2] * history[history.len() - 3]).signum()
            + stream.random_range(-1.5..1.5)
    };
    let diagnosis = diagnose_episodes(
        &build_observation_log(
            build_continuous_column("x", generate_series(3000, generate_product)),
            1,
            3000,
        ),
        &Settings { lags: 2, ..Settings::default() },
    );
    assert_eq!(get_strongest_carrier(&diagnosis.unwrap()), Some((2, Carrier::Window)));
}

#[test]
fn continuous_worlds_have_memory_only_with_hidden_state() {
    for name in ["pendulum", "switch", "volatility"] {
        let [hidden, revealed] = [load_world(name), load_world(name).into_fully_observable()]
            .map(|world| diagnose_with_defaults(&sample_log(&world, 240, 25, Behaviour::Uniform)));
        assert_eq!(
            [hidden.process, revealed.process],
            [Some(ProcessType::Pomdp), Some(ProcessType::Mdp)],
            "{name}"
        );
        assert!(hidden.memory.contexts[0].context.starts_with("obs_0="));
    }
}

#[test]
fn classifies_logistic_map_as_mdp_at_any_scale() {
    let logistic = generate_series(3000, |history: &[f64], _| {
        (3.9 * history[history.len() - 1] * (1.0 - history[history.len() - 1])).max(0.01)
    });
    for (scale, offset) in [(1.0, 0.0), (1e300, 0.0), (1e-300, 0.0), (1.0, 1e9)] {
        let values = logistic[4..].iter().map(|value| value * scale + offset).collect();
        assert_eq!(
            diagnose_with_defaults(&build_observation_log(
                build_continuous_column("x", values),
                1,
                2996
            ))
            .process,
            Some(ProcessType::Mdp),
            "{scale}"
        );
    }
}

#[test]
fn abstains_on_rare_symbols_with_continuous_column() {
    // A slow random walk over 150 states, each with its own mean reward.
    let states = generate_series(9000, |history: &[u32], stream| {
        (history[history.len() - 1] + u32::from(stream.random_bool(0.2))) % 150
    });
    let noise = &mut create_stream("noise");
    let rewards =
        states.iter().map(|state| f64::from(state * 37 % 11) + noise.random::<f64>()).collect();
    let action = build_continuous_column("a", generate_series(9000, |_, stream| stream.random()));
    let log = Episodes {
        action,
        reward: build_continuous_column("r", rewards),
        ..build_observation_log(build_discrete_column("x", states), 1, 9000)
    };
    let diagnosis = diagnose_episodes(&log, &Settings { lags: 1, ..Settings::default() }).unwrap();
    assert_eq!((diagnosis.process, diagnosis.memory.gain.high), (None, None));
}

#[test]
fn regression_bounds_cover_closed_form_autoregression_gain() {
    // The second coefficient is the partial correlation, for any noise distribution.
    let truth = -0.5 * (1.0 - 0.25_f64 * 0.25).ln();
    let stream = &mut create_stream("autoregression");
    let gains: Vec<_> = (0..100)
        .map(|_| {
            let mut x = vec![0.0, 0.0];
            (2..2000).for_each(|t| {
                x.push(0.5 * x[t - 1] + 0.25 * x[t - 2] + stream.random_range(-1.0..1.0));
            });
            diagnose_episodes(
                &build_observation_log(build_continuous_column("x", x), 1, 2000),
                &Settings { lags: 1, ..Settings::default() },
            )
            .unwrap()
            .memory
            .gain
        })
        .collect();
    let covered_count =
        gains.iter().filter(|gain| gain.low <= truth && gain.high >= Some(truth)).count();
    let mean = gains.iter().map(|gain| gain.estimate).sum::<f64>() / 100.0;
    assert!(covered_count >= 93 && (mean - truth).abs() < 0.005, "{covered_count} {mean}");
}
