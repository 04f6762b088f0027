//! Tests the default rule on logs whose observations and actions are discrete.

use rand::RngExt;
use rungs_dial_url::{Settings, classify_episodes, diagnose_distribution};
use rungs_packet::dial::{Carrier, Episodes, Finding, LastRow, ProcessType};
use rungs_stats::{Seed, Stream};
use rungs_worlds::finite::{Behaviour, Model};

use crate::logs::{
    build_continuous_column, build_discrete_column, build_observation_log, create_stream,
    diagnose_with_defaults, generate_series, get_strongest_carrier, load_world, sample_log,
};

#[test]
fn reports_lag_carrier_and_contexts() {
    let diagnosis = diagnose_with_defaults(&sample_log(
        &load_world("long-memory"),
        120,
        25,
        Behaviour::Uniform,
    ));
    assert_eq!(get_strongest_carrier(&diagnosis), Some((6, Carrier::Observation)));

    // The symbol before a 2 is repeated after it. All other symbols are random.
    let generate_echo = |history: &[u32], stream: &mut Stream| match *history {
        [.., before, 2] => before % 2,
        _ => stream.random_range(0..3),
    };
    let diagnosis = diagnose_with_defaults(&build_observation_log(
        build_discrete_column("x", generate_series(3000, generate_echo)),
        1,
        3000,
    ));
    let top = &diagnosis.memory.contexts[0];
    assert!(
        top.context == "x=2" && top.share > 0.95 && (top.gain - 2f64.ln()).abs() < 0.05,
        "{top:?}"
    );
}

#[test]
fn window_detects_parity_of_two_lags() {
    let generate_parity = |history: &[u32], stream: &mut Stream| {
        history[history.len() - 2] ^ history[history.len() - 3] ^ u32::from(stream.random_bool(0.3))
    };
    assert_eq!(
        get_strongest_carrier(&diagnose_with_defaults(&build_observation_log(
            build_discrete_column("x", generate_series(4000, generate_parity)),
            1,
            4000
        ))),
        Some((2, Carrier::Window))
    );
}

#[test]
fn detects_memory_in_noisy_reward_for_small_and_large_state_spaces() {
    for states in [3, 20] {
        let observations = generate_series(12_000, |_, stream| stream.random_range(0..states));
        for (weight, expected) in [(2.0, Finding::Present), (0.0, Finding::Absent)] {
            let noise = &mut create_stream("noise");
            let compute_reward = |row: usize| {
                weight * f64::from(observations[row.saturating_sub(2)] % 2)
                    + 4.0 * noise.random::<f64>()
            };
            let log = Episodes {
                reward: build_continuous_column("r", (0..12_000).map(compute_reward).collect()),
                ..build_observation_log(build_discrete_column("x", observations.clone()), 400, 30)
            };
            let finding = diagnose_with_defaults(&log).memory.finding;
            // With 20 states the tables are too sparse to exclude memory.
            assert_eq!(
                finding,
                if states == 20 && weight == 0.0 { Finding::Undecided } else { expected },
                "{states}"
            );
        }
    }
}

#[test]
fn includes_terminal_reward_without_next_observation() {
    let cues = generate_series(1000, |_, stream| stream.random_range(0..2_u32));
    let mut log = build_observation_log(
        build_discrete_column("x", cues.iter().flat_map(|&cue| [cue, 2, 3]).collect()),
        1000,
        3,
    );
    log.reward = build_discrete_column("r", cues.iter().flat_map(|&cue| [0, 0, cue]).collect());
    assert_eq!(diagnose_with_defaults(&log).process, Some(ProcessType::Mdp));
    log.last_row = LastRow::Step;
    assert_eq!(
        get_strongest_carrier(&diagnose_with_defaults(&log)),
        Some((2, Carrier::Observation))
    );
}

#[test]
fn does_not_exclude_memory_in_rare_context_with_many_outcomes() {
    // A 0 occasionally replaces the value of a cyclic counter: a gain of 0.03 nats per step.
    let (mut count, mut false_negatives) = (0, 0);
    let stream = &mut create_stream("interruptions");
    for _ in 0..100 {
        let codes = (0..700).map(|_| {
            count = count % 40 + 1;
            if stream.random_bool(0.008) { 0 } else { count }
        });
        false_negatives += u32::from(
            diagnose_with_defaults(&build_observation_log(
                build_discrete_column("x", codes.collect()),
                1,
                700,
            ))
            .process
                == Some(ProcessType::Mdp),
        );
    }
    assert!(false_negatives <= 5, "{false_negatives}");
}

#[test]
fn diagnosis_is_independent_of_thread_count() {
    for (name, truth) in [("direct", ProcessType::Mdp), ("long-memory", ProcessType::Pomdp)] {
        let log = sample_log(&load_world(name), 5000, 25, Behaviour::Uniform);
        let [single_threaded, multi_threaded] = [1, 3].map(|threads| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
                .install(|| diagnose_with_defaults(&log))
        });
        assert_eq!((single_threaded.process, &single_threaded), (Some(truth), &multi_threaded));
    }
}

#[test]
fn recommended_episode_count_resolves_most_abstentions() {
    for (name, episodes) in [("direct", 12), ("direct", 40), ("quotient", 20), ("pomdp", 8)] {
        let diagnose_sample = |episodes, seed: Seed| {
            diagnose_with_defaults(&load_world(name).sample_episodes(
                episodes,
                25,
                Behaviour::Uniform,
                &mut seed.to_stream(),
            ))
        };
        let seeds = (0..30).map(|index| Seed::new(name).derive_index(index));
        let recommendations: Vec<_> = seeds
            .filter_map(|seed| Some((diagnose_sample(episodes, seed).more_episodes? as u32, seed)))
            .collect();
        let decided_count = recommendations
            .iter()
            .filter(|&&(additional, seed)| {
                diagnose_sample(episodes + additional, seed).process.is_some()
            })
            .count();
        let small_count =
            recommendations.iter().filter(|&&(additional, _)| additional < 600).count();
        assert!(
            recommendations.len() >= 20
                && 4 * decided_count.min(small_count) >= 3 * recommendations.len(),
            "{name}: {decided_count}, {small_count} of {}",
            recommendations.len()
        );
    }
}

#[test]
fn controls_both_error_rates_at_threshold() {
    // The state is the last two observations, so the previous step has the whole gain.
    let text = "states: 4 actions: 1 observations: 2
        T: * 0.62 0.38 0 0  0 0 0.62 0.38  0.38 0.62 0 0  0 0 0.38 0.62
        O: * 1 0 0 1 1 0 0 1";
    let model = Model::parse_pomdp(text).unwrap();
    let exact =
        diagnose_distribution(&model.compute_distribution(25).unwrap(), &Settings::default());
    // The exact gain is a mean over the 24 steps that have a predecessor, and the estimate over 25.
    let memory_threshold = exact.unwrap().memory.gain.estimate * 24.0 / 25.0;
    let settings =
        Settings { memory_threshold, episode_threshold: 1e9, lags: 1, ..Settings::default() };
    let stream = &mut create_stream("threshold");
    let findings: Vec<_> = (0..400)
        .map(|_| {
            let log = model.sample_episodes(120, 25, Behaviour::Uniform, stream);
            classify_episodes(&log, &settings).unwrap().memory.finding
        })
        .collect();
    for false_finding in [Finding::Present, Finding::Negligible] {
        let count = findings.iter().filter(|&&finding| finding == false_finding).count();
        assert!(count <= 20, "{false_finding:?}: {count}");
    }
    assert!(!findings.contains(&Finding::Absent));
}
