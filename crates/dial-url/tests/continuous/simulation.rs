//! Simulates logs, and summarizes their diagnoses.

use rand::RngExt;
use rungs_dial_url::{Settings, diagnose_episodes};
use rungs_packet::dial::{Column, Diagnosis, Episodes, LastRow, Values};
use rungs_stats::{Seed, Stream};

pub(crate) struct Random(Stream);

impl Random {
    pub(crate) fn new(seed: u64) -> Self {
        Self(Seed::new("continuous").derive_index(seed).to_stream())
    }

    /// Samples from the uniform distribution on [-1, 1).
    pub(crate) fn sample_uniform(&mut self) -> f64 {
        self.0.random_range(-1.0..1.0)
    }

    pub(crate) fn sample_sign(&mut self) -> f64 {
        self.sample_uniform().signum()
    }
}

/// An observation, the action that was taken, and the reward.
pub(crate) type Row = (Vec<f64>, f64, f64);

/// Builds a log from `episode_count` calls of `simulate_episode`. The columns are `x0`, `x1`, ...,
/// `action` and `reward`; one with at most three distinct values is discrete.
pub(crate) fn simulate_log(
    episode_count: usize,
    random: &mut Random,
    mut simulate_episode: impl FnMut(&mut Random) -> Vec<Row>,
) -> Episodes {
    let (mut rows, mut ends) = (Vec::new(), Vec::new());
    for _ in 0..episode_count {
        rows.extend(simulate_episode(random));
        ends.push(rows.len() as u32);
    }
    let build_column = |name: String, read_value: &dyn Fn(&Row) -> f64| {
        let values: Vec<_> = rows.iter().map(read_value).collect();
        let mut distinct = values.clone();
        distinct.sort_by(f64::total_cmp);
        distinct.dedup();
        let values = if distinct.len() > 3 {
            Values::Continuous(values)
        } else {
            let find_code = |value: &f64| distinct.partition_point(|other| other < value) as u32;
            let labels = distinct.iter().map(f64::to_string).collect();
            Values::Discrete { codes: values.iter().map(find_code).collect(), labels }
        };
        Column { name, values }
    };
    Episodes {
        observation: (0..rows[0].0.len())
            .map(|index| build_column(format!("x{index}"), &|row| row.0[index]))
            .collect(),
        action: vec![build_column("action".into(), &|row| row.1)],
        reward: vec![build_column("reward".into(), &|row| row.2)],
        ends,
        durations: None,
        last_row: LastRow::Step,
    }
}

/// A damped pendulum with deterministic dynamics. By default it is an MDP.
#[derive(Default)]
pub(crate) struct Pendulum {
    pub hides_velocity: bool,
    pub action_delay: usize,
    /// The actuator gain is uniform within this distance of 1, and is constant in an episode.
    pub gain_spread: f64,
    pub sensor_noise: f64,
    pub noise_column_count: usize,
}

impl Pendulum {
    pub(crate) fn simulate_log(&self) -> Episodes {
        simulate_log(150, &mut Random::new(0), |random| {
            let (mut angle, mut velocity) =
                (2.0 * random.sample_uniform(), random.sample_uniform());
            let gain = 1.0 + self.gain_spread * random.sample_uniform();
            let mut actions = vec![0.0; self.action_delay];
            let rows = (0..40).map(|step| {
                let state = &[angle, velocity][..if self.hides_velocity { 1 } else { 2 }];
                let mut observation: Vec<_> = state
                    .iter()
                    .map(|value| value + self.sensor_noise * random.sample_uniform())
                    .collect();
                observation.extend((0..self.noise_column_count).map(|_| random.sample_uniform()));
                let (action, reward) = (random.sample_uniform(), angle.cos());
                actions.push(action);
                velocity = 0.95 * velocity - 0.3 * angle.sin() + 0.3 * gain * actions[step];
                angle += 0.2 * velocity;
                (observation, action, reward)
            });
            rows.collect()
        })
    }
}

/// Simulates Gymnasium's cart and pole under a random policy, at about 22 steps per episode.
/// `observe` receives the position, the velocity, the angle and the angular velocity.
pub(crate) fn simulate_cart_pole(
    seed: u64,
    episode_count: usize,
    observe: impl Fn([f64; 4]) -> Vec<f64>,
) -> Episodes {
    simulate_log(episode_count, &mut Random::new(seed), |random| {
        let (mut rows, mut state) = (Vec::new(), [(); 4].map(|()| 0.05 * random.sample_uniform()));
        while state[2].abs() < 0.21 {
            let ([_, velocity, angle, rate], action) = (state, random.sample_sign());
            rows.push((observe(state), action, 1.0));
            let (sin, cos) = angle.sin_cos();
            let push = (10.0 * action + 0.05 * rate * rate * sin) / 1.1;
            let angular = (9.8 * sin - cos * push) / (0.5 * (4.0 / 3.0 - 0.1 * cos * cos / 1.1));
            let derivatives = [velocity, push - 0.05 * angular * cos / 1.1, rate, angular];
            state = std::array::from_fn(|index| state[index] + 0.02 * derivatives[index]);
        }
        rows
    })
}

/// Simulates a noisy linear system whose reward is `compute_reward(rows, observation, action)`
/// plus noise, where `rows` is the episode so far.
pub(crate) fn simulate_reward_log(
    seed: u64,
    [episode_count, step_count]: [usize; 2],
    compute_reward: impl Fn(&[Row], f64, f64) -> f64,
) -> Episodes {
    simulate_log(episode_count, &mut Random::new(seed), |random| {
        let (mut rows, mut state) = (Vec::new(), random.sample_uniform());
        for _ in 0..step_count {
            let action = random.sample_uniform();
            let reward = compute_reward(&rows, state, action) + 0.3 * random.sample_uniform();
            rows.push((vec![state], action, reward));
            state = 0.3 * state + 0.3 * action + random.sample_uniform();
        }
        rows
    })
}

pub(crate) fn diagnose_log(log: &Episodes) -> Diagnosis {
    diagnose_episodes(log, &Settings::default()).expect("`log` must be valid")
}
