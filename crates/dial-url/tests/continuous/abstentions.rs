//! Tests that each abstention names its cause.

use crate::simulation::{Pendulum, Random, diagnose_log, simulate_log, simulate_reward_log};
use rungs_packet::dial::{AbstentionCause, Column, Episodes, Values};

fn find_cause(log: &Episodes) -> Option<AbstentionCause> {
    diagnose_log(log).abstention.map(|abstention| abstention.cause)
}

#[test]
fn attributes_gain_of_unlearnable_reward_to_model_error() {
    // The state moves slowly over a grid with a random mean reward in each cell, so the previous
    // reward predicts the next one better than any smooth function of the state.
    let random = &mut Random::new(0);
    let cell_means: Vec<_> = (0..40 * 40).map(|_| random.sample_uniform()).collect();
    let log = simulate_log(200, random, |random| {
        let mut state = [random.sample_uniform(), random.sample_uniform()];
        let rows = (0..40).map(|_| {
            let [row, column] = state.map(|value| (20.0 * (value + 2.0)) as usize % 40);
            let reward = cell_means[40 * row + column] + 0.2 * random.sample_uniform();
            let observation = state.to_vec();
            state = state.map(|value| value + 0.01 * random.sample_uniform());
            (observation, random.sample_sign(), reward)
        });
        rows.collect()
    });
    assert_eq!(find_cause(&log), Some(AbstentionCause::ModelError));
}

#[test]
fn abstains_on_persistent_reward_error_without_close_neighbors() {
    // In six dimensions no two episodes meet, so nothing separates this reward from a hidden one.
    let log = simulate_log(100, &mut Random::new(0), |random| {
        let mut state = [(); 6].map(|()| random.sample_uniform());
        let rows = (0..60).map(|_| {
            state = state.map(|value| value + 0.02 * random.sample_uniform());
            let phase: f64 = state.iter().map(|value| (9.0 * value).sin()).sum();
            (state.to_vec(), random.sample_sign(), phase.cos() + 0.2 * random.sample_uniform())
        });
        rows.collect()
    });
    assert_eq!(find_cause(&log), Some(AbstentionCause::ModelError));
}

#[test]
fn does_not_exclude_memory_when_history_determines_action() {
    // The reward depends on the state three steps earlier, which the policy copies to the action.
    let log = simulate_log(100, &mut Random::new(0), |random| {
        let states: Vec<_> = (0..40).map(|_| random.sample_uniform()).collect();
        let rows = (0..40_usize).map(|step| {
            let cue = step.checked_sub(3).map_or(0.0, |index| states[index]);
            (vec![states[step]], cue, cue * cue + 0.3 * random.sample_uniform())
        });
        rows.collect()
    });
    assert_eq!(find_cause(&log), Some(AbstentionCause::HistoryDeterminesAction));
}

#[test]
fn abstains_on_rare_text_labels() {
    let mut log = Pendulum::default().simulate_log();
    let codes = (0..log.row_count() as u32).map(|row| row / 40 % 100).collect();
    let labels = (0..100).map(|code| format!("room_{code}")).collect();
    log.observation
        .push(Column { name: "room".into(), values: Values::Discrete { codes, labels } });
    assert_eq!(find_cause(&log), Some(AbstentionCause::SparseContexts));
}

#[test]
fn abstains_on_predictable_observation_outliers() {
    let mut log = simulate_reward_log(0, [100, 40], |_, state, _| state);
    let (Values::Continuous(states), Values::Continuous(actions)) =
        (&mut log.observation[0].values, &log.action[0].values)
    else {
        panic!("both columns must be continuous");
    };
    (3..states.len()).filter(|row| actions[row - 3] > 0.9).for_each(|row| states[row] = -9999.0);
    assert_eq!(find_cause(&log), Some(AbstentionCause::Outliers));
}

#[test]
fn abstains_on_small_logs() {
    let simulate_shape = |shape| simulate_reward_log(0, shape, |_, state, _| state);
    assert_eq!(find_cause(&simulate_shape([300, 1])), Some(AbstentionCause::ShortEpisodes));
    for shape in [[1, 5], [1, 130], [2, 50], [5, 20], [30, 2], [12, 25]] {
        assert_eq!(
            find_cause(&simulate_shape(shape)),
            Some(AbstentionCause::TooFewEpisodes),
            "{shape:?}"
        );
    }
}
