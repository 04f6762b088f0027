//! Tests of `rungs diagnose` on logs whose layout has more than one reading.

use std::fmt::Display;

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use rungs_stats::Seed;

use crate::support::Sandbox;

const SEED_COUNT: usize = 20;
const EPISODE_COUNT: usize = 80;
const STEP_COUNT: usize = 15;

#[derive(Clone, Copy)]
struct Step {
    episode: usize,
    index: usize,
    observation: usize,
    action: usize,
    reward: usize,
    next_observation: usize,
}

/// Simulates an MDP: a switch that the action mostly toggles, rewarded if they are equal.
fn simulate_switch(stream: &mut impl Rng, episode_count: usize, step_count: usize) -> Vec<Step> {
    let mut steps = Vec::new();
    for episode in 0..episode_count {
        let mut observation = stream.random_range(0..2);
        for index in 0..step_count {
            let action = stream.random_range(0..2);
            let next_observation = observation ^ action ^ usize::from(stream.random_bool(0.3));
            let reward = usize::from(observation == action);
            steps.push(Step { episode, index, observation, action, reward, next_observation });
            observation = next_observation;
        }
    }
    steps
}

fn simulate_mdp(stream: &mut impl Rng) -> Vec<Step> {
    simulate_switch(stream, EPISODE_COUNT, STEP_COUNT)
}

/// Simulates a POMDP: the action is rewarded if it equals the random bit `lag` steps earlier.
fn simulate_recall(stream: &mut impl Rng, lag: usize) -> Vec<Step> {
    let mut steps = simulate_mdp(stream);
    for row in 0..steps.len() {
        steps[row].observation = stream.random_range(0..2);
        let target = (steps[row].index >= lag).then(|| steps[row - lag].observation);
        steps[row].reward = usize::from(target == Some(steps[row].action));
    }
    steps
}

/// Simulates three long runs of the MDP that take turns in the rows.
fn simulate_interleaved(stream: &mut impl Rng) -> Vec<Step> {
    let mut steps = simulate_switch(stream, 3, EPISODE_COUNT * STEP_COUNT);
    steps.sort_by_key(|step| step.index);
    steps
}

/// Formats `steps` as CSV. The columns `names`, with the cells from `format_cells`, come first.
fn format_log<T: Display>(
    steps: &[Step],
    names: &str,
    mut format_cells: impl FnMut(&Step) -> T,
) -> String {
    let rows = steps.iter().map(|step| {
        format!("{},{},{},{}\n", format_cells(step), step.observation, step.action, step.reward)
    });
    format!("{names},obs,action,reward\n{}", rows.collect::<String>())
}

fn format_plain_log(steps: &[Step]) -> String {
    format_log(steps, "episode", |step| step.episode)
}

/// Formats `steps` with episode ids and the column `name`.
fn format_log_with<T: Display>(
    steps: &[Step],
    name: &str,
    mut get_cell: impl FnMut(&Step) -> T,
) -> String {
    format_log(steps, &format!("episode,{name}"), |step| {
        format!("{},{}", step.episode, get_cell(step))
    })
}

/// Formats chains of the MDP's observations under a constant action, one in each row.
fn format_chains(stream: &mut impl Rng, header: &str, delimiter: &str) -> String {
    let mut format_chain = |_| {
        let mut is_on = stream.random();
        let labels = [(); 6].map(|()| {
            is_on ^= stream.random_bool(0.2);
            if is_on { "on" } else { "off" }
        });
        labels.join(delimiter) + "\n"
    };
    format!("{header}\n{}", (0..600).map(&mut format_chain).collect::<String>())
}

type Generator = fn(&mut rungs_stats::Stream) -> String;

/// Calls `check` for each seed, with a sandbox whose `log.csv` is from `generate`.
fn check_seeds(generate: Generator, mut check: impl FnMut(&Sandbox, usize)) {
    let sandbox = Sandbox::new();
    for seed in 0..SEED_COUNT {
        sandbox
            .write_file("log.csv", generate(&mut Seed::new(&format!("layout {seed}")).to_stream()));
        check(&sandbox, seed);
    }
}

/// Asserts that `diagnose` with `flags` gives the type `expected` at every seed.
fn assert_diagnosed(generate: Generator, flags: &str, expected: &str) {
    check_seeds(generate, |sandbox, seed| {
        let result = sandbox.capture_json(&format!("diagnose log.csv {flags}"));
        assert_eq!(result["type"], expected, "seed {seed}");
    });
}

/// Asserts that `diagnose` with `flags` is refused at every seed, with a message that names the flags
/// `correction` and `confirmation`. At the first seed, `correction` must give the type `expected`,
/// and `confirmation` must be accepted.
fn assert_refused(
    generate: Generator,
    flags: &str,
    [correction, confirmation]: [&str; 2],
    expected: &str,
) {
    let command = format!("diagnose log.csv {flags}");
    check_seeds(generate, |sandbox, seed| {
        let message = sandbox.capture_stderr(2, &command);
        assert!(message.contains(&format!("pass {correction};")), "seed {seed}: {message}");
        assert!(
            message.contains(&format!("otherwise pass {confirmation}")),
            "seed {seed}: {message}"
        );
        if seed == 0 {
            assert_eq!(sandbox.capture_json(&format!("{command} {correction}"))["type"], expected);
            sandbox.capture_stdout(&format!("{command} {confirmation}"));
        }
    });
}

#[test]
fn float_that_is_constant_in_each_episode_is_continuous() {
    let generate: Generator = |stream| {
        let mut log = "episode,obs_goal,obs_position,action\n".to_owned();
        for episode in 0..EPISODE_COUNT {
            let (goal, mut position) = stream.random::<(f64, f64)>();
            for _ in 0..STEP_COUNT {
                let (action, noise) = stream.random::<(f64, f64)>();
                log += &format!("{episode},{goal},{position},{action}\n");
                position = (position + goal + action) / 2.0 + noise;
            }
        }
        log
    };
    check_seeds(generate, |sandbox, seed| {
        let result = sandbox.capture_json("diagnose log.csv --lags 2");
        assert_eq!(result["reading"]["columns"][1]["kind"], "continuous");
        assert_ne!(result["type"], "pomdp", "seed {seed}");
    });
}

#[test]
fn observation_after_action_is_refused() {
    let generate: Generator = |stream| {
        let mut steps = simulate_mdp(stream);
        steps.iter_mut().for_each(|step| step.observation = step.next_observation);
        format_plain_log(&steps)
    };
    assert_refused(generate, "", ["--late action,reward", "--late none"], "mdp");
}

#[test]
fn reward_after_placeholder_is_refused() {
    let generate: Generator = |stream| {
        let (mut steps, mut previous_reward) = (simulate_mdp(stream), 0);
        for step in &mut steps {
            step.reward = std::mem::replace(&mut previous_reward, step.reward) * step.index.min(1);
        }
        format_plain_log(&steps)
    };
    assert_refused(generate, "", ["--late reward", "--late none"], "mdp");
}

#[test]
fn running_total_is_refused() {
    let generate: Generator = |stream| {
        let (mut steps, mut total) = (simulate_mdp(stream), 0);
        for step in &mut steps {
            total = total * step.index.min(1) + step.reward;
            step.reward = total;
        }
        format_plain_log(&steps)
    };
    assert_refused(generate, "", ["--cumulative-reward true", "--cumulative-reward false"], "mdp");
}

/// Formats the MDP with each reward replaced by its return-to-go, after `transform_reward`.
fn format_returns(
    stream: &mut rungs_stats::Stream,
    discount: f64,
    transform_reward: fn(f64, &mut rungs_stats::Stream) -> f64,
) -> String {
    let (mut total, mut rows) = (0.0, Vec::new());
    for Step { episode, index, observation, action, reward, .. } in
        simulate_mdp(stream).into_iter().rev()
    {
        let future = if index + 1 == STEP_COUNT { 0.0 } else { discount * total };
        total = transform_reward(reward as f64, stream) + future;
        rows.push(format!("{episode},{observation},{action},{total:.4}\n"));
    }
    format!("episode,obs,action,reward\n{}", rows.into_iter().rev().collect::<String>())
}

#[test]
fn return_to_go_is_refused() {
    const CONFIRMATION: &str = "--cumulative-reward false";
    let undiscounted: Generator = |stream| format_returns(stream, 1.0, |reward, _| reward);
    assert_refused(undiscounted, "", ["--return-to-go 1", CONFIRMATION], "mdp");
    let discounted: Generator = |stream| format_returns(stream, 0.97, |reward, _| reward - 0.25);
    assert_refused(discounted, "", ["--return-to-go 0.97", CONFIRMATION], "mdp");
    let continuous: Generator =
        |stream| format_returns(stream, 0.99, |reward, stream| reward + stream.random::<f64>());
    check_seeds(continuous, |sandbox, seed| {
        let message = sandbox.capture_stderr(2, "diagnose log.csv");
        assert!(message.contains("--return-to-go with its discount"), "seed {seed}: {message}");
        assert_ne!(sandbox.capture_json("diagnose log.csv --return-to-go 0.99")["type"], "pomdp");
    });
}

#[test]
fn discounted_running_total_is_refused() {
    let generate: Generator = |stream| {
        let (steps, mut total) = (simulate_mdp(stream), 0.0);
        let log = format_log_with(&steps, "total", |step| {
            total *= step.index.min(1) as f64;
            total += 0.9f64.powi(step.index as i32) * step.reward as f64;
            total
        });
        log.replacen("total,obs,action,reward", "reward,obs,action,x", 1)
    };
    check_seeds(generate, |sandbox, seed| {
        let message = sandbox.capture_stderr(2, "diagnose log.csv");
        assert!(message.contains("--cumulative-reward false"), "seed {seed}: {message}");
    });
}

#[test]
fn interleaved_rows_with_shared_ids_are_refused() {
    // Three environments start their episodes together, or after different numbers of steps.
    fn format_shared_ids(stream: &mut rungs_stats::Stream, offset: usize) -> String {
        let steps = simulate_interleaved(stream);
        format_log(&steps, "episode", |step| (step.index + offset * step.episode) / 12)
    }
    let flags = ["--interleaved 3", "--interleaved 1"];
    assert_refused(|stream| format_shared_ids(stream, 0), "", flags, "mdp");
    assert_refused(|stream| format_shared_ids(stream, 4), "", flags, "mdp");
}

#[test]
fn lagged_chain_with_ids_needs_no_flag() {
    let generate: Generator = |stream| {
        let mut steps = simulate_mdp(stream);
        for row in (0..steps.len()).filter(|row| row % STEP_COUNT > 2) {
            steps[row].observation =
                steps[row - 3].observation ^ usize::from(stream.random_bool(0.1));
            steps[row].reward = 0;
        }
        format_plain_log(&steps)
    };
    assert_diagnosed(generate, "", "pomdp");
}

#[test]
fn delayed_action_with_ids_needs_no_flag() {
    let generate: Generator = |stream| {
        let mut steps = simulate_mdp(stream);
        for row in 0..steps.len() {
            steps[row].action = stream.random_range(0..2);
            steps[row].observation = if steps[row].index < 2 { 0 } else { steps[row - 2].action };
            steps[row].reward = 0;
        }
        format_plain_log(&steps)
    };
    assert_diagnosed(generate, "", "pomdp");
}

#[test]
fn bandit_needs_no_observation() {
    let generate: Generator = |stream| {
        let mut log = "subject,trial,choice,reward\n".to_owned();
        for row in 0..EPISODE_COUNT * STEP_COUNT {
            let (subject, choice) = (row / STEP_COUNT, stream.random_range(0..2));
            let reward = stream.random_bool(if choice == subject % 2 { 0.9 } else { 0.1 });
            log += &format!("{subject},{},{choice},{reward}\n", row % STEP_COUNT);
        }
        log
    };
    assert_diagnosed(generate, "--observation none", "pomdp");
}

#[test]
fn interleaved_rows_without_ids_are_refused() {
    let generate: Generator = |stream| format_log(&simulate_interleaved(stream), "note", |_| "-");
    assert_refused(generate, "", ["--interleaved 3", "--interleaved 1"], "mdp");
}

#[test]
fn interleaved_rows_with_unrecognized_id_are_refused() {
    let generate: Generator = |stream| {
        let format_cells =
            |step: &Step| format!("{},{}", step.episode, 3 * step.index + step.episode);
        format_log(&simulate_interleaved(stream), "lane,step", format_cells)
    };
    assert_refused(generate, "--interleaved 1", ["--episode lane", "--ignore lane"], "mdp");
}

#[test]
fn shuffled_rows_with_unrecognized_step_are_refused() {
    let generate: Generator = |stream| {
        let mut steps = simulate_recall(stream, 2);
        steps.shuffle(stream);
        format_log_with(&steps, "ply", |step| step.index)
    };
    assert_refused(generate, "", ["--step ply", "--ignore ply"], "pomdp");
}

#[test]
fn unused_durations_are_refused() {
    let generate: Generator =
        |stream| format_log_with(&simulate_mdp(stream), "elapsed", |_| stream.random_range(1..4));
    assert_refused(generate, "", ["--duration elapsed", "--ignore elapsed"], "smdp");
}

#[test]
fn duration_that_is_constant_in_each_episode_is_refused() {
    let generate: Generator =
        |stream| format_log_with(&simulate_mdp(stream), "tau", |step| 1 + step.episode % 7);
    assert_refused(generate, "", ["--ignore tau", "--duration tau"], "mdp");
}

#[test]
fn wall_clock_is_refused() {
    let generate: Generator = |stream| {
        let mut milliseconds = 1_750_000_000_000_u64;
        format_log_with(&simulate_mdp(stream), "timestamp", |_| {
            milliseconds += stream.random_range(2..30);
            milliseconds
        })
    };
    assert_refused(generate, "", ["--duration none", "--time timestamp"], "mdp");
}

#[test]
fn exact_name_selects_one_column() {
    let generate: Generator = |stream| {
        format_log_with(&simulate_recall(stream, 2), "obs.RT", |_| stream.random_range(100..900))
    };
    assert_diagnosed(generate, "--observation obs", "pomdp");
}

#[test]
fn step_columns_keep_file_order() {
    let generate: Generator =
        |stream| format_chains(stream, "mon_x,tue_x,wed_x,thu_x,fri_x,sat_x", ",");
    assert_diagnosed(generate, "--sequences --observation '*_x'", "mdp");
}

#[test]
fn step_columns_without_sequences_flag_are_refused() {
    let generate: Generator = |stream| format_chains(stream, "w1,w2,w3,w4,w5,w6", ",");
    assert_refused(generate, "--observation 'w*'", ["--sequences", "--sequences=false"], "mdp");
}

#[test]
fn delimited_sequences_without_sequences_flag_are_refused() {
    let generate: Generator = |stream| format_chains(stream, "path", ">");
    assert_refused(generate, "--observation path", ["--sequences", "--sequences=false"], "mdp");
}

#[test]
fn recall_of_previous_observation_needs_no_flag() {
    assert_diagnosed(|stream| format_plain_log(&simulate_recall(stream, 1)), "", "pomdp");
}

#[test]
fn action_delay_needs_no_flag() {
    let generate: Generator = |stream| {
        let mut steps = simulate_mdp(stream);
        for row in (0..steps.len()).filter(|row| row % STEP_COUNT > 1) {
            steps[row].observation = steps[row - 1].observation ^ steps[row - 2].action;
            steps[row].reward = steps[row].observation;
        }
        format_plain_log(&steps)
    };
    assert_diagnosed(generate, "", "pomdp");
}
