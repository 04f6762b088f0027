//! Tests the behavior that the default rule has on both discrete and continuous logs.

use rand::RngExt;
use rungs_dial_url::{Error, Settings, diagnose_episodes};
use rungs_packet::dial::{Diagnosis, Durations, Episodes, Finding, ProcessType};
use rungs_stats::Stream;
use rungs_worlds::finite::Behaviour;

use crate::logs::{
    build_continuous_column, build_discrete_column, build_observation_log, diagnose_with_defaults,
    generate_series, load_world, sample_log,
};

#[test]
fn history_dependent_policy_is_not_reported_as_memory() {
    for behaviour in [Behaviour::WinStay, Behaviour::Mixture] {
        for (name, episodes) in [("direct", 400), ("fold", 200)] {
            assert_eq!(
                diagnose_with_defaults(&sample_log(&load_world(name), episodes, 25, behaviour))
                    .process,
                Some(ProcessType::Mdp)
            );
        }
        assert_ne!(
            diagnose_with_defaults(&sample_log(&load_world("sparse"), 120, 25, behaviour))
                .memory
                .finding,
            Finding::Present
        );
    }
}

#[test]
fn diagnoses_single_long_episode() {
    for (name, truth) in [
        ("direct", ProcessType::Mdp),
        ("composite", ProcessType::Posmdp),
        ("fold", ProcessType::Mdp),
        ("switch", ProcessType::Pomdp),
    ] {
        assert_eq!(
            diagnose_with_defaults(&sample_log(&load_world(name), 1, 6000, Behaviour::Uniform))
                .process,
            Some(truth),
            "{name}"
        );
    }
}

#[test]
fn abstains_on_small_logs() {
    for name in ["direct", "switch"] {
        for (episodes, steps) in
            [(0, 5), (1, 0), (1, 1), (500, 1), (1, 2), (2, 2), (1, 30), (5, 3), (3, 10)]
        {
            let diagnosis = diagnose_with_defaults(&sample_log(
                &load_world(name).into_fully_observable(),
                episodes,
                steps,
                Behaviour::Uniform,
            ));
            assert_eq!(diagnosis.process, None, "{name} {episodes} {steps}");
            assert!(steps > 1 || diagnosis.memory.lags == 0 && diagnosis.more_episodes.is_none());
            let json = serde_json::to_string(&diagnosis).unwrap();
            assert_eq!(serde_json::from_str::<Diagnosis>(&json).unwrap(), diagnosis);
        }
    }
}

#[test]
fn distinguishes_rounding_and_jitter_from_holding_times() {
    let diagnose_holding_times = |resolution: f64, sample_duration: &dyn Fn(&mut Stream) -> f64| {
        let mut log = sample_log(&load_world("quotient"), 40, 100, Behaviour::Uniform);
        let times = generate_series(log.row_count() + 5, |history: &[f64], stream| {
            history[history.len() - 1] + sample_duration(stream)
        });
        let round_time = |time: f64| {
            if resolution > 0.0 { (time / resolution).round() * resolution } else { time }
        };
        let values =
            times[4..].windows(2).map(|pair| round_time(pair[1]) - round_time(pair[0])).collect();
        log.durations = Some(Durations { values, resolution, last_step_unknown: false });
        diagnose_with_defaults(&log).holding_times.map(|times| times.finding)
    };
    for (resolution, step) in [
        (0.0, 0.02),
        (0.01, 0.02),
        (0.001, 1.0 / 60.0),
        (0.01, 1.0 / 60.0),
        (1.0, 0.02),
        (1.0, 2e7),
    ] {
        assert_eq!(
            diagnose_holding_times(resolution, &|_| step),
            Some(Finding::Absent),
            "{resolution} {step}"
        );
    }
    assert_eq!(
        diagnose_holding_times(0.0, &|stream| stream.random_range(0.98..1.02)),
        Some(Finding::Absent)
    );
    for (resolution, short, long) in [
        (1.0, 1.0, 2.0),
        (1.0, 2.0, 3.0),
        (1.0, 10.0, 11.0),
        (0.0, 10.0, 11.0),
        (0.001, 0.02, 0.04),
        (0.0, 1e-9, 2e-9),
    ] {
        let sample_duration =
            |stream: &mut Stream| if stream.random_bool(0.15) { long } else { short };
        assert_eq!(
            diagnose_holding_times(resolution, &sample_duration),
            Some(Finding::Present),
            "{resolution} {short}"
        );
    }
}

#[test]
fn rejects_invalid_columns() {
    let get_error = |log: Episodes| diagnose_episodes(&log, &Settings::default()).unwrap_err();
    let pixels = vec![build_continuous_column("x", vec![0.0]); 2000].concat();
    assert_eq!(
        get_error(build_observation_log(pixels, 1, 1)),
        Error::TooWide { found: 2000, limit: 1024 }
    );
    assert_eq!(get_error(Episodes::default()), Error::NoObservation);
    assert_eq!(
        get_error(build_observation_log(build_discrete_column("x", vec![]), 1, 0)),
        Error::EmptyEpisode(0)
    );
    assert_eq!(
        get_error(build_observation_log(build_discrete_column("x", vec![0]), 1, 2)).to_string(),
        "column `x` has 1 values for 2 rows"
    );
    assert_eq!(
        get_error(build_observation_log(build_continuous_column("x", vec![0.0, f64::NAN]), 1, 2))
            .to_string(),
        "column `x` needs a finite number in row 1"
    );
}
