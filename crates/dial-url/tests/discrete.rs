//! Tests the rule for discrete logs on environments whose missing state is known.

use rand::RngExt;
use rungs_dial_url::{Settings, classify_episodes, diagnose_episodes};
use rungs_features::augment_episodes;
use rungs_packet::dial::{
    AbstentionCause, Cause, Column, Diagnosis, Durations, Episodes, Finding, Guarantee, LastRow,
    ProcessType, Values,
};
use rungs_stats::{Seed, Stream};

/// An observation, an action and a reward.
type Step = (Vec<u32>, u32, u32);

fn build_column(name: &str, codes: Vec<u32>) -> Column {
    let max_code = codes.iter().copied().max().unwrap_or(0);
    let labels = (0..=max_code).map(|code| code.to_string()).collect();
    Column { name: name.into(), values: Values::Discrete { codes, labels } }
}

/// Builds a log of the episodes that `sample_episode` returns. `name` selects the random stream.
fn build_log(
    name: &str,
    episode_count: usize,
    mut sample_episode: impl FnMut(&mut Stream) -> Vec<Step>,
) -> Episodes {
    let (stream, mut steps, mut ends) = (&mut Seed::new(name).to_stream(), Vec::new(), Vec::new());
    for _ in 0..episode_count {
        steps.extend(sample_episode(stream));
        ends.push(steps.len() as u32);
    }
    let observation = (0..steps[0].0.len()).map(|index| {
        build_column(&format!("x{index}"), steps.iter().map(|step| step.0[index]).collect())
    });
    Episodes {
        ends,
        observation: observation.collect(),
        action: vec![build_column("action", steps.iter().map(|step| step.1).collect())],
        reward: vec![build_column("reward", steps.iter().map(|step| step.2).collect())],
        durations: None,
        last_row: LastRow::Step,
    }
}

fn sample_codes(stream: &mut Stream, len: usize, count: u32) -> Vec<u32> {
    (0..len).map(|_| stream.random_range(0..count)).collect()
}

/// Builds a log of random bits. `get_target` maps the bits so far to the rewarded action.
fn build_bit_log(
    episode_count: usize,
    length: usize,
    get_target: impl Fn(&[u32]) -> u32,
) -> Episodes {
    build_log("bits", episode_count, |stream| {
        let (bits, actions) = (sample_codes(stream, length, 2), sample_codes(stream, length, 2));
        let build_step =
            |t: usize| (vec![bits[t]], actions[t], (actions[t] == get_target(&bits[..=t])).into());
        (0..length).map(build_step).collect()
    })
}

fn get_lag(bits: &[u32], lag: usize) -> u32 {
    bits.len().checked_sub(lag + 1).map_or(0, |index| bits[index])
}

/// Builds a corridor with a cue in a random one of `cue_steps`, which decides the last reward.
fn build_maze_log(
    episode_count: usize,
    length: usize,
    cue_steps: std::ops::Range<usize>,
) -> Episodes {
    build_log("maze", episode_count, |stream| {
        let (cue, cue_step) = (stream.random_range(0..2), stream.random_range(cue_steps.clone()));
        let build_step = |(t, action): (usize, u32)| {
            let is_last = t + 1 == length;
            let sign = if t == cue_step { 1 + cue } else { 0 };
            (vec![t as u32, sign], action, (is_last && action == cue).into())
        };
        sample_codes(stream, length, 2).into_iter().enumerate().map(build_step).collect()
    })
}

fn diagnose_log(log: &Episodes) -> Diagnosis {
    diagnose_episodes(log, &Settings::default()).expect("`log` must be valid")
}

/// Returns the predictive features, the size of their closure and the cause, after checking that
/// the extension removes the memory.
fn describe_repair(log: &Episodes) -> (String, usize, Cause) {
    let diagnosis = diagnose_log(log);
    assert_eq!(diagnosis.memory.finding, Finding::Present);
    let repair = diagnosis.repair.expect("memory must have an extension");
    assert!(repair.gain_after < 0.1 * repair.gain_before, "{repair:?}");
    let augmented = augment_episodes(&repair.extension, log).expect("the extension must apply");
    assert_ne!(diagnose_log(&augmented).memory.finding, Finding::Present);
    let features = &repair.extension.features;
    let names: Vec<_> =
        features.iter().filter(|item| item.predictive).map(|item| &*item.name).collect();
    (names.join(" "), features.len(), repair.cause)
}

#[test]
fn finds_long_lag_and_parity() {
    let log = build_bit_log(100, 40, |bits| get_lag(bits, 12));
    assert_eq!(describe_repair(&log), ("x0_lag_12".into(), 12, Cause::Delay));
    let log = build_bit_log(100, 40, |bits| get_lag(bits, 3) ^ get_lag(bits, 11));
    assert_eq!(describe_repair(&log), ("x0_lag_3 x0_lag_11".into(), 11, Cause::Delay));
}

#[test]
fn held_out_gain_matches_closed_form() {
    // The lag decides a fair bit in 28 of 40 steps; in the first 12, the target is 0.
    let memory = diagnose_log(&build_bit_log(400, 40, |bits| get_lag(bits, 12))).memory;
    let entropy = -(0.35_f64 * 0.35_f64.ln() + 0.65 * 0.65_f64.ln());
    assert!((memory.gain.estimate - entropy * 39.0 / 40.0).abs() < 0.015, "{:?}", memory.gain);
    assert_eq!((memory.lower_bound, memory.upper_bound), (Guarantee::Proved, Guarantee::Measured));
    let best = memory.columns.iter().max_by(|left, right| left.gain.total_cmp(&right.gain));
    assert_eq!(best.map(|entry| (&*entry.column, entry.lag)), Some(("x0", 12)));
}

#[test]
fn finds_deadline_in_one_step_of_long_episode() {
    for (length, deadline) in [(40, 40), (300, 211)] {
        let log =
            build_bit_log(120, length, |bits| get_lag(bits, 0) ^ u32::from(bits.len() == deadline));
        assert_eq!(describe_repair(&log), ("step_index".into(), 1, Cause::Deadline));
    }
}

#[test]
fn finds_cue_that_decides_one_reward() {
    assert_eq!(
        describe_repair(&build_maze_log(100, 200, 0..1)),
        ("x1_first".into(), 1, Cause::Cue)
    );
    let log = build_maze_log(100, 200, 5..150);
    assert_eq!(describe_repair(&log), ("x1_latch".into(), 1, Cause::Cue));
    let memory = diagnose_log(&log).memory;
    let episode_gain = memory.episode_gain.unwrap();
    assert!(memory.gain.estimate < memory.threshold);
    assert!(episode_gain.low > 0.3 && episode_gain.low < 2_f64.ln(), "{episode_gain:?}");
}

#[test]
fn abstains_when_episodes_are_too_few_for_their_rewards() {
    let diagnosis = diagnose_log(&build_maze_log(10, 600, 0..1));
    assert_eq!(diagnosis.abstention.unwrap().cause, AbstentionCause::TooFewEpisodes);
    assert!(diagnosis.more_episodes >= Some(30));
}

#[test]
fn finds_counts_of_dealt_cards() {
    let log = build_log("cards", 300, |stream| {
        let mut deck = [0, 1, 2].repeat(8);
        (1..=24)
            .rev()
            .map(|len| (vec![deck.swap_remove(stream.random_range(0..len))], 0, 0))
            .collect()
    });
    let expected = "x0_count_0 x0_count_1 x0_count_2";
    assert_eq!(describe_repair(&log), (expected.into(), 3, Cause::HiddenCount));
}

#[test]
fn finds_hidden_reward_rates() {
    let log = build_log("bandit", 200, |stream| {
        let rates: [f64; 4] = std::array::from_fn(|_| stream.random());
        let actions = sample_codes(stream, 60, 4).into_iter();
        actions.map(|arm| (vec![0], arm, stream.random_bool(rates[arm as usize]).into())).collect()
    });
    let repair = diagnose_log(&log).repair.unwrap();
    assert_eq!(repair.cause, Cause::HiddenParameter);
    assert_eq!(repair.extension.features[1].name, "reward_mean_action_0");
}

#[test]
fn finds_memory_of_durations() {
    let mut durations = Vec::new();
    let mut log = build_log("durations", 100, |stream| {
        let ticks = sample_codes(stream, 30, 2);
        durations.extend(ticks.iter().map(|&tick| f64::from(1 + 2 * tick)));
        (0..30).map(|t| (vec![0], 0, get_lag(&ticks[..=t], 2))).collect()
    });
    log.durations =
        Some(Durations { values: durations, resolution: 0.0, last_step_unknown: false });
    let diagnosis = diagnose_log(&log);
    assert_eq!(diagnosis.process, Some(ProcessType::Posmdp));
    assert_eq!(diagnosis.repair.unwrap().extension.features[1].name, "duration_lag_2");
}

#[test]
fn reports_weak_memory_as_negligible() {
    let log = build_log("weak", 10, |stream| {
        let bits = sample_codes(stream, 3000, 2);
        let mut sample_reward =
            |t| stream.random_bool(0.45 + 0.1 * f64::from(get_lag(&bits[..=t], 2)));
        (0..3000).map(|t| (vec![bits[t]], 0, sample_reward(t).into())).collect()
    });
    let diagnosis = diagnose_log(&log);
    assert_eq!(
        (diagnosis.process, diagnosis.memory.finding),
        (Some(ProcessType::Mdp), Finding::Negligible)
    );
    // The gain of a shift of 0.05 from one half is 0.005 nats.
    assert!(diagnosis.memory.gain.low < 0.005 && diagnosis.memory.gain.high > Some(0.005));
}

#[test]
fn abstains_when_history_determines_action() {
    let log = build_log("expert", 100, |stream| {
        let bits = sample_codes(stream, 40, 2);
        (0..40).map(|t| (vec![bits[t]], get_lag(&bits[..=t], 2), 1)).collect()
    });
    let diagnosis = diagnose_log(&log);
    assert_eq!(diagnosis.abstention.unwrap().cause, AbstentionCause::HistoryDeterminesAction);
    assert_eq!((diagnosis.process, diagnosis.more_episodes), (None, None));
}

/// Builds a log of 12 bits that each flip with `flip_probability`. `get_reward` receives the
/// observations so far and the action.
fn build_factored_log(
    flip_probability: f64,
    get_reward: impl Fn(&[Vec<u32>], u32) -> u32,
) -> Episodes {
    build_log("factors", 200, |stream| {
        let mut states = vec![sample_codes(stream, 12, 2)];
        for t in 0..39 {
            states.push(
                states[t]
                    .iter()
                    .map(|bit| bit ^ u32::from(stream.random_bool(flip_probability)))
                    .collect(),
            );
        }
        let actions = sample_codes(stream, 40, 2).into_iter().enumerate();
        actions
            .map(|(t, action)| (states[t].clone(), action, get_reward(&states[..=t], action)))
            .collect()
    })
}

#[test]
fn irrelevant_columns_hide_neither_verdict() {
    for flip_probability in [0.5, 0.2] {
        let markov = build_factored_log(flip_probability, |states, action| {
            states[states.len() - 1][3] ^ action
        });
        assert_eq!(diagnose_log(&markov).process, Some(ProcessType::Mdp));
    }
    let log = build_factored_log(0.5, |states, action| {
        states[states.len().saturating_sub(3)][3] ^ action
    });
    let repair = diagnose_log(&log).repair.unwrap();
    assert!(repair.extension.features.iter().any(|feature| feature.name == "x3_lag_2"));
}

#[test]
fn history_is_not_credited_as_proxy_for_omitted_columns() {
    for modulus in [2, 13] {
        let log = build_factored_log(0.02, |states, _| {
            states[states.len() - 1].iter().sum::<u32>() % modulus
        });
        assert_ne!(diagnose_log(&log).memory.finding, Finding::Present);
    }
}

#[test]
fn long_runs_in_rare_states_are_not_memory() {
    let log = build_log("runs", 100, |stream| {
        let mut state = stream.random_range(0..500);
        let sample_step = |_| {
            state = if stream.random_bool(0.2) { stream.random_range(0..500) } else { state };
            (vec![state], 0, 0)
        };
        (0..200).map(sample_step).collect()
    });
    assert!(diagnose_log(&log).memory.gain.low < 0.005);
}

#[test]
fn controls_false_positive_rate_under_adaptive_policy() {
    let has_positive_bound = |replication: &u32| {
        let log = build_log(&format!("null-{replication}"), 60, |stream| {
            let (mut state, mut action) = (0, 0);
            let sample_step = |_| {
                let reward = stream.random_bool(0.2 + 0.15 * f64::from(state + action));
                let step = (vec![state], action, reward.into());
                state = if stream.random_bool(0.7) {
                    (state + action) % 3
                } else {
                    stream.random_range(0..3)
                };
                action = if reward { action } else { stream.random_range(0..2) };
                step
            };
            (0..25).map(sample_step).collect()
        });
        let memory = classify_episodes(&log, &Settings::default()).unwrap().memory;
        assert_ne!(memory.finding, Finding::Present);
        memory.gain.low > 0.0
    };
    assert!((0..100).filter(has_positive_bound).count() <= 5);
}

#[test]
fn finds_whether_value_has_occurred() {
    let log = build_log("key", 200, |stream| {
        let cells = sample_codes(stream, 30, 12);
        let get_reward = |t: usize| u32::from(cells[t] < 3 && cells[..t].contains(&7));
        (0..30).map(|t| (vec![cells[t]], 0, get_reward(t))).collect()
    });
    assert_eq!(describe_repair(&log), ("x0_latch".into(), 1, Cause::Cue));
}

#[test]
fn names_key_in_one_cell_of_grid_as_cue() {
    // No single column shows the key's cell, so a count of one coordinate is its best proxy.
    let log = build_log("key", 2000, |stream| {
        let mut steps = Vec::new();
        while stream.random_bool(0.9) {
            steps.push((vec![stream.random_range(0..3), stream.random_range(0..6)], 0, 0));
        }
        let has_key = steps.iter().any(|step| step.0 == [2, 5]);
        steps.push((vec![3, 0], 0, has_key.into()));
        steps
    });
    let repair = diagnose_log(&log).repair.expect("memory must have an extension");
    assert_eq!((repair.cause, &*repair.extension.features[0].name), (Cause::Cue, "x1_count_5"));
}

#[test]
fn memory_of_sparse_reward_is_not_negligible_in_few_episodes() {
    // A random walk ends at the door once it has visited the key: about 0.5 nats per episode.
    let findings = (0..20).map(|index| {
        let log = build_log(&format!("door {index}"), 75, |stream| {
            let ([mut x, mut y], mut has_key, mut steps) = ([0_u32; 2], false, Vec::new());
            for action in sample_codes(stream, 60, 4) {
                let observation = vec![x, y];
                x = (x + u32::from(action == 0)).saturating_sub((action == 1).into()).min(2);
                y = (y + u32::from(action == 2)).saturating_sub((action == 3).into()).min(2);
                has_key |= [x, y] == [2, 0];
                let is_open = has_key && [x, y] == [0, 2];
                steps.push((observation, action, is_open.into()));
                if is_open {
                    break;
                }
            }
            steps
        });
        diagnose_log(&log).memory.finding
    });
    let findings: Vec<_> = findings.collect();
    assert!(!findings.contains(&Finding::Negligible), "{findings:?}");
}
