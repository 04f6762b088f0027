//! The conformance checks for a live environment.

use std::collections::BTreeSet;

use rand::RngExt;
use rungs_packet::extend::{ACTION_COLUMN, Environment, REWARD_COLUMN, Spaces, StepResult};

use crate::suite::derive_world_seed;
use crate::{Check, Failure, Report};

const EPISODE_COUNT: u32 = 20;
const MAX_EPISODE_STEPS: usize = 100;

/// The first observation of an episode, and the result of each action.
#[derive(PartialEq)]
struct Episode {
    initial_observation: Vec<u32>,
    steps: Vec<StepResult>,
}

/// Checks the spaces of `environment`, its responses to random actions, and that an episode depends
/// only on its seed and its actions.
///
/// # Errors
/// Returns the first check that fails, with its message.
pub fn check_environment(environment: &mut dyn Environment) -> Result<Report, Failure> {
    let spaces = environment.spaces().clone();
    check_spaces(&spaces).map_err(|cause| Check::Protocol.into_failure(cause))?;
    let episodes =
        (0..EPISODE_COUNT).map(|seed| run_episode(environment, seed, seed, MAX_EPISODE_STEPS));
    let episodes = episodes.collect::<Result<Vec<_>, _>>()?;
    // The reverse order and the interrupted episodes detect state that a reset does not clear.
    for seed in (0..EPISODE_COUNT).rev() {
        run_episode(environment, EPISODE_COUNT + seed, seed, 1)?;
        let (first, second) =
            (&episodes[seed as usize], run_episode(environment, seed, seed, MAX_EPISODE_STEPS)?);
        if second != *first {
            let step = first.steps.iter().zip(&second.steps).position(|(a, b)| a != b);
            let step = step.filter(|_| first.initial_observation == second.initial_observation);
            let location = step.map_or("the reset".into(), |step| format!("step {step}"));
            return Err(Check::Deterministic.into_failure(format!(
                "two episodes with seed {seed} and equal actions differ at {location}; a reset must \
                 clear all state, and seed all randomness from `seed`"
            )));
        }
    }
    let mut changed_count = 0;
    for (seed, episode) in (0..).zip(&episodes) {
        let reseeded = run_episode(environment, EPISODE_COUNT + seed, seed, MAX_EPISODE_STEPS)?;
        changed_count += u32::from(reseeded != *episode);
    }
    let sizes: Vec<_> = spaces.observation.iter().map(|c| c.labels.len().to_string()).collect();
    let step_count: usize = episodes.iter().map(|episode| episode.steps.len()).sum();
    let findings = vec![
        format!("the spaces have {} observations and {} actions", sizes.join(" x "), spaces.actions.len()),
        format!("{EPISODE_COUNT} episodes with {step_count} random steps are valid, and repeat under their seeds"),
        match changed_count {
            0 => "another seed changes none of them: if the environment is meant to be random, it ignores `seed`".into(),
            count => format!("another seed changes {count} of them"),
        },
    ];
    Ok(Report { findings })
}

fn check_spaces(spaces: &Spaces) -> Result<(), String> {
    let check_labels = |name: &str, labels: &[String]| match BTreeSet::from_iter(labels).len() {
        0 => Err(format!("`{name}` must have at least one value")),
        count if count < labels.len() => Err(format!("the values of `{name}` must be distinct")),
        _ => Ok(()),
    };
    check_labels(ACTION_COLUMN, &spaces.actions)?;
    let mut names = BTreeSet::from([ACTION_COLUMN, REWARD_COLUMN]);
    if spaces.observation.is_empty() || !spaces.observation.iter().all(|c| names.insert(&c.name)) {
        return Err("the observation must have columns with distinct names, other than `action` and `reward`".into());
    }
    spaces.observation.iter().try_for_each(|column| check_labels(&column.name, &column.labels))
}

/// Runs an episode of at most `max_steps` steps, whose actions depend only on `action_seed`.
fn run_episode(
    environment: &mut dyn Environment,
    seed: u32,
    action_seed: u32,
    max_steps: usize,
) -> Result<Episode, Failure> {
    let make_failure = |location: &str, cause: String| {
        Check::Protocol
            .into_failure(format!("at {location} of the episode with seed {seed}, {cause}"))
    };
    let mut stream = derive_world_seed("environment", action_seed.into()).to_stream();
    let initial_observation = (environment.reset(seed).map_err(|fault| fault.to_string()))
        .and_then(|found| environment.spaces().check_observation(&found).map(|()| found))
        .map_err(|cause| make_failure("the reset", cause))?;
    let mut steps: Vec<StepResult> = Vec::new();
    while steps.len() < max_steps
        && !steps.last().is_some_and(|step| step.terminated || step.truncated)
    {
        let action = stream.random_range(0..environment.spaces().actions.len() as u32);
        let step = run_step(environment, action);
        steps.push(step.map_err(|cause| make_failure(&format!("step {}", steps.len()), cause))?);
    }
    Ok(Episode { initial_observation, steps })
}

fn run_step(environment: &mut dyn Environment, action: u32) -> Result<StepResult, String> {
    let step = environment.step(action).map_err(|fault| fault.to_string())?;
    environment.spaces().check_observation(&step.observation)?;
    if !step.reward.is_finite() {
        return Err(format!("the reward must be finite; got {}", step.reward));
    }
    Ok(step)
}
