//! The exact evaluation of a component's model or policy, over every history of a world.

use rungs_features::{Filter, IndexedTracker};
use rungs_packet::Fault;
use rungs_packet::extend::Policy;
use rungs_packet::extension::StateExtension;

use super::worlds::{ACTION_COUNT, DISCOUNT, World};

/// Returns the probability of an action and the score of its step, given the filter before the
/// step, the action and its reward.
type StepScorer<'a> = &'a dyn Fn(&Filter, u32, f64) -> (f64, f64);

/// Returns the expected discounted sum of the scores of an episode's steps.
fn compute_expected_score(
    world: &World,
    extension: &StateExtension,
    score_step: StepScorer,
) -> Result<f64, Fault> {
    let mut tracker = IndexedTracker::new(extension)
        .map_err(|error| Fault::new("component", format!("invalid extension: {error}")))?;
    let score_episode = |&state: &usize| {
        tracker.reset(&[world.states[state].observation]);
        score_remaining_steps(world, state, &tracker, score_step)
    };
    let total: f64 = world.initial_states.iter().map(score_episode).sum();
    Ok(total / world.initial_states.len() as f64)
}

fn score_remaining_steps(
    world: &World,
    state: usize,
    tracker: &IndexedTracker,
    score_step: StepScorer,
) -> f64 {
    let filter = tracker.filter().expect("each role requires a model");
    let score_action = |(action, (reward, next)): (u32, (f64, Option<usize>))| {
        let (probability, score) = score_step(filter, action, reward);
        let future = next.filter(|_| probability > 0.0).map_or(0.0, |next| {
            let mut tracker = tracker.clone();
            tracker.step(action, reward, &[world.states[next].observation]);
            score_remaining_steps(world, next, &tracker, score_step)
        });
        probability * (score + DISCOUNT * future)
    };
    (0..).zip(world.states[state].outcomes).map(score_action).sum()
}

/// Returns the expected discounted return of `policy` in `world`.
pub(super) fn compute_return(world: &World, policy: &Policy) -> Result<f64, Fault> {
    compute_expected_score(world, &policy.extension, &|filter, action, reward| {
        let probabilities =
            policy.controller.select_probabilities(filter.context(), filter.belief());
        (probabilities[action as usize], reward)
    })
}

/// Returns the expected discounted sum of the squared errors of the rewards that the model of
/// `extension` predicts, in an episode with uniformly random actions.
pub(super) fn compute_reward_error(
    world: &World,
    extension: &StateExtension,
) -> Result<f64, Fault> {
    compute_expected_score(world, extension, &|filter, action, reward| {
        let blocks = filter.context().map_or_default(|c| filter.dynamics().get_blocks(c, action));
        let terms = blocks
            .iter()
            .map(|block| block.reward * block.propagate_belief(filter.belief(), &mut Vec::new()));
        let error = terms.sum::<f64>() - reward;
        (1.0 / f64::from(ACTION_COUNT), error * error)
    })
}
