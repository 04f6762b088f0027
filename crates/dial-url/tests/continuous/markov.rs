//! Tests that MDPs are confirmed, and that model error is not reported as memory.

use crate::simulation::{
    Pendulum, Random, diagnose_log, simulate_cart_pole, simulate_log, simulate_reward_log,
};
use rungs_packet::dial::{Column, Finding, ProcessType, Values};

#[test]
fn confirms_nonlinear_mdp_beside_noise_columns() {
    let log = Pendulum { noise_column_count: 8, ..Pendulum::default() }.simulate_log();
    assert_eq!(diagnose_log(&log).process, Some(ProcessType::Mdp));
}

#[test]
fn model_error_and_rounding_below_noise_floor_are_not_memory() {
    for scale in [1e4, 1e12] {
        let round_value = |value: f64| (value * scale).round() / scale;
        let log = simulate_cart_pole(0, 230, |state| state.map(round_value).to_vec());
        assert_eq!(diagnose_log(&log).process, Some(ProcessType::Mdp), "{scale}");
    }
}

#[test]
fn confirms_mdp_with_discrete_outcome_and_state_dependent_noise() {
    let log = simulate_log(200, &mut Random::new(0), |random| {
        let (mut state, mut mode) = (random.sample_uniform(), 1.0);
        let rows = (0..40).map(|_| {
            let action = random.sample_uniform();
            let row = (vec![state, mode], action, f64::from(state > random.sample_uniform()));
            state = 0.8 * state
                + 0.3 * mode * action
                + (0.1 + 0.3 * state.abs()) * random.sample_uniform();
            mode = (0.6 * mode + 0.3 * state + random.sample_uniform()).signum();
            row
        });
        rows.collect()
    });
    assert_eq!(diagnose_log(&log).process, Some(ProcessType::Mdp));
}

#[test]
fn separates_mdp_from_hidden_coordinate_in_48_dimensions() {
    let simulate_oscillators = |observed_count: usize| {
        simulate_log(200, &mut Random::new(0), |random| {
            let mut state: Vec<_> = (0..48).map(|_| random.sample_uniform()).collect();
            let rows = (0..50).map(|_| {
                let action = random.sample_uniform();
                let row = (state[..observed_count].to_vec(), action, state[0]);
                // Pairs of coordinates rotate into each other.
                let compute_next = |index: usize| {
                    let sign = if index.is_multiple_of(2) { 1.0 } else { -1.0 };
                    let coupling = sign * state[index ^ 1].tanh();
                    0.6 * (state[index] + coupling) + 0.1 * action + 0.3 * random.sample_uniform()
                };
                state = (0..48).map(compute_next).collect();
                row
            });
            rows.collect()
        })
    };
    assert_eq!(diagnose_log(&simulate_oscillators(48)).process, Some(ProcessType::Mdp));
    assert_eq!(diagnose_log(&simulate_oscillators(47)).process, Some(ProcessType::Pomdp));
}

#[test]
fn encodes_discrete_columns_of_fractions_as_numbers() {
    // As indicators, these columns would exceed the limit of 1,024 signals.
    let (mut log, random) =
        (simulate_reward_log(0, [100, 40], |_, state, _| state), &mut Random::new(1));
    for index in 0..28 {
        let codes =
            (0..log.row_count()).map(|_| (20.0 * (random.sample_uniform() + 1.0)) as u32).collect();
        let labels = (0..=40).map(|code| (f64::from(code) / 8.0).to_string()).collect();
        log.observation.push(Column {
            name: format!("force_{index}"),
            values: Values::Discrete { codes, labels },
        });
    }
    assert_eq!(diagnose_log(&log).process, Some(ProcessType::Mdp));
}

#[test]
fn controls_both_error_rates_on_small_logs() {
    // The reward's noise has variance 0.03, and the action two steps earlier has variance 1/3.
    let count_findings = |weight: f64, finding: Finding| {
        let logs = (0..10).map(|seed| {
            simulate_reward_log(seed, [80, 25], |rows, state, _| {
                state.sin() + weight * rows.len().checked_sub(2).map_or(0.0, |index| rows[index].1)
            })
        });
        logs.filter(|log| diagnose_log(log).memory.finding == finding).count()
    };
    assert_eq!(count_findings(0.0, Finding::Present), 0);
    // With the noise floor, this weight gives a gain just above the threshold: 0.022 nats.
    assert!(count_findings(0.068, Finding::Absent) <= 1);
}

#[test]
fn diagnosis_is_independent_of_thread_count() {
    let log = Pendulum { action_delay: 1, ..Pendulum::default() }.simulate_log();
    let [single_threaded, multi_threaded] = [1, 3].map(|thread_count| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
        pool.install(|| diagnose_log(&log))
    });
    assert!(single_threaded.repair.is_some());
    assert_eq!(single_threaded, multi_threaded);
}
