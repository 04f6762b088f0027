//! Tests that each kind of hidden state is found, named and repaired.

use crate::simulation::{
    Pendulum, Random, Row, diagnose_log, simulate_cart_pole, simulate_log, simulate_reward_log,
};
use rungs_packet::dial::{Cause, Episodes, Finding, Repair};

fn find_repair(log: &Episodes, expected_cause: Cause) -> Repair {
    let diagnosis = diagnose_log(log);
    assert_eq!(diagnosis.memory.finding, Finding::Present, "{:?}", diagnosis.memory.gain);
    let repair = diagnosis.repair.expect("memory must have a repair");
    assert_eq!(repair.cause, expected_cause, "{repair:?}");
    assert!(repair.gain_after < repair.gain_before, "{repair:?}");
    repair
}

/// Asserts that the extension predicts with exactly `expected_names`, and removes the memory.
fn assert_repaired(log: &Episodes, expected_cause: Cause, expected_names: &[&str]) {
    let extension = find_repair(log, expected_cause).extension;
    let predictive = extension.features.iter().filter(|feature| feature.predictive);
    let mut names: Vec<_> = predictive.map(|feature| &feature.name).collect();
    names.sort();
    assert_eq!(names, expected_names);
    let augmented =
        rungs_features::augment_episodes(&extension, log).expect("`log` has the inputs");
    assert_ne!(diagnose_log(&augmented).memory.finding, Finding::Present);
}

fn get_lagged_state(rows: &[Row], lag: usize) -> f64 {
    rows.len().checked_sub(lag).map_or(0.0, |index| rows[index].0[0])
}

#[test]
fn repairs_hidden_velocity_beside_noise_columns() {
    let log = Pendulum { hides_velocity: true, noise_column_count: 4, ..Pendulum::default() }
        .simulate_log();
    assert_repaired(&log, Cause::HiddenVelocity, &["x0_difference"]);
}

#[test]
fn repairs_short_cart_pole_log_with_differences() {
    // A position changes by the previous velocity, so the state also needs the previous action.
    for episode_count in [80, 230] {
        let log = simulate_cart_pole(0, episode_count, |[x, _, angle, _]| vec![x, angle]);
        assert_repaired(
            &log,
            Cause::HiddenVelocity,
            &["action_lag_1", "x0_difference", "x1_difference"],
        );
    }
}

#[test]
fn repairs_one_hidden_velocity_of_cart_pole() {
    let log = simulate_cart_pole(0, 400, |state| state[..3].to_vec());
    assert_repaired(&log, Cause::HiddenVelocity, &["action_lag_1", "x2_difference"]);
}

#[test]
fn repairs_pendulum_with_differences_of_cosine_and_sine() {
    let log = simulate_log(25, &mut Random::new(0), |random| {
        let (mut angle, mut rate) = (3.0 * random.sample_uniform(), random.sample_uniform());
        let rows = (0..200).map(|_| {
            let action = 2.0 * random.sample_uniform();
            let row = (vec![angle.cos(), angle.sin()], action, angle.cos() - 0.1 * rate * rate);
            rate += 0.05 * (15.0 * angle.sin() + 3.0 * action);
            angle += 0.05 * rate;
            row
        });
        rows.collect()
    });
    assert_repaired(&log, Cause::HiddenVelocity, &["x0_difference", "x1_difference"]);
}

#[test]
fn finds_hidden_pole_below_noise_floor() {
    // The pole causes less than 0.01% of the variance of the cart's acceleration.
    let log = simulate_cart_pole(0, 140, |state| state[..2].to_vec());
    assert_repaired(&log, Cause::HiddenState, &["action_lag_1", "x1_difference"]);
}

#[test]
fn names_hidden_intercept_beside_nonlinear_reward() {
    let log = simulate_log(300, &mut Random::new(0), |random| {
        let (intercept, mut state) = (1.5 * random.sample_uniform(), 2.5 * random.sample_uniform());
        let rows = (0..12).map(|_| {
            let action = random.sample_sign();
            let row = (vec![state], action, f64::from(state < -0.7));
            state = 0.6 * state - 0.3 * action + intercept + random.sample_uniform();
            row
        });
        rows.collect()
    });
    find_repair(&log, Cause::HiddenParameter);
}

#[test]
fn repairs_action_delay() {
    let log = Pendulum { action_delay: 3, ..Pendulum::default() }.simulate_log();
    assert_repaired(&log, Cause::Delay, &["action_lag_3"]);
}

#[test]
fn names_sensor_noise() {
    find_repair(
        &Pendulum { sensor_noise: 0.2, ..Pendulum::default() }.simulate_log(),
        Cause::SensorNoise,
    );
}

#[test]
fn names_hidden_actuator_gain() {
    find_repair(
        &Pendulum { gain_spread: 0.5, ..Pendulum::default() }.simulate_log(),
        Cause::HiddenParameter,
    );
}

#[test]
fn reports_long_lag_by_column() {
    let log = simulate_reward_log(0, [50, 100], |rows, _, _| get_lagged_state(rows, 30));
    let diagnosis = diagnose_log(&log);
    let best = diagnosis.memory.columns.iter().max_by(|a, b| a.gain.total_cmp(&b.gain)).unwrap();
    assert_eq!((&best.column[..], best.lag), ("x0", 30));
    assert_eq!(diagnosis.repair.unwrap().extension.features.len(), 30);
}

#[test]
fn repairs_product_of_two_lags() {
    let log = simulate_reward_log(0, [150, 40], |rows, _, _| {
        get_lagged_state(rows, 2) * get_lagged_state(rows, 5)
    });
    assert_repaired(&log, Cause::Delay, &["x0_lag_2", "x0_lag_5"]);
}

#[test]
fn repairs_cue_that_acts_through_action() {
    let log = simulate_reward_log(0, [150, 40], |rows, state, action| {
        action * rows.first().map_or(state, |row| row.0[0])
    });
    assert_repaired(&log, Cause::Cue, &["x0_first"]);
}

#[test]
fn repairs_deadline_and_drift() {
    let log = simulate_reward_log(
        0,
        [150, 40],
        |rows, state, _| if rows.len() < 20 { state } else { -state },
    );
    assert_repaired(&log, Cause::Deadline, &["step_index"]);
    let log = simulate_reward_log(0, [150, 40], |rows, _, _| rows.len() as f64 / 40.0);
    assert_repaired(&log, Cause::Drift, &["step_index"]);
}

#[test]
fn finds_memory_that_decides_one_discrete_reward_per_episode() {
    // The cue is visible in the first step, and the junction in the last of 60.
    let log = simulate_log(200, &mut Random::new(0), |random| {
        let cue = random.sample_sign();
        let rows = (0..60).map(|step| {
            let (action, is_junction) = (random.sample_sign(), step == 59);
            let position = f64::from(step) + 0.1 * random.sample_uniform();
            let observation =
                vec![position, if step == 0 { cue } else { 0.0 }, f64::from(is_junction)];
            (observation, action, f64::from(is_junction && action == cue))
        });
        rows.collect()
    });
    let diagnosis = diagnose_log(&log);
    let episode_gain = diagnosis.memory.episode_gain.unwrap();
    assert!(episode_gain.low > diagnosis.memory.episode_threshold, "{episode_gain:?}");
    let repair = diagnosis.repair.unwrap();
    assert_eq!((repair.cause, &repair.extension.features[0].name[..]), (Cause::Cue, "x1_first"));
}
