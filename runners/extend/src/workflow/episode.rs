//! Runs one episode, and validates what the environment returns.

use rungs_packet::Fault;
use rungs_packet::extend::{Environment, Rollout};

/// The largest magnitude of a reward, which keeps every sum of squared returns finite.
const MAX_REWARD: f64 = 1e100;

/// Runs an episode of at most `max_steps` steps from the reset with `seed`.
///
/// `select_action` takes the last reward, which is `None` at the start, and the observation. It
/// returns `None` to end the episode. `label` names the episode in a fault. Also returns whether the
/// environment truncated the episode.
pub(super) fn run_episode(
    environment: &mut dyn Environment,
    (seed, label): (u32, &dyn Fn() -> String),
    max_steps: u64,
    mut select_action: impl FnMut(Option<f64>, &[u32]) -> Option<u32>,
) -> Result<(Rollout, bool), Fault> {
    let locate = |Fault { party, mut cause }, location: &str| {
        // Later lines quote the environment's stderr.
        let line_end = cause.find('\n').unwrap_or(cause.len());
        cause.insert_str(line_end, &format!(" ({location} of {}, with seed {seed})", label()));
        Fault { party, cause }
    };
    let check_observation = |environment: &dyn Environment, observation: &[u32]| {
        environment.spaces().check_observation(observation).map_err(|cause| {
            Fault::new("environment", format!("the observation is outside its space: {cause}"))
        })
    };
    let observations = (environment.reset(seed))
        .and_then(|first| check_observation(environment, &first).map(|()| first))
        .map_err(|fault| locate(fault, "at the reset"))?;
    let width = observations.len();
    let mut episode = Rollout { observations, ..Rollout::default() };
    for step in 1..=max_steps {
        let observation = &episode.observations[episode.observations.len() - width..];
        let Some(action) = select_action(episode.rewards.last().copied(), observation) else {
            break;
        };
        let result = environment.step(action).and_then(|result| {
            check_observation(environment, &result.observation)?;
            if result.reward.abs() <= MAX_REWARD {
                return Ok(result);
            }
            let cause =
                format!("the reward must be finite and within ±1e100; got {}", result.reward);
            Err(Fault::new("environment", cause))
        });
        let result = result.map_err(|fault| locate(fault, &format!("at step {step}")))?;
        episode.observations.extend(result.observation);
        episode.actions.push(action);
        episode.rewards.push(result.reward);
        episode.terminated = result.terminated;
        if result.terminated || result.truncated {
            return Ok((episode, !result.terminated));
        }
    }
    Ok((episode, false))
}
