//! CLIC's packets. CLIC tests whether indistinguishable episodes differ under intervention.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::role::{check_condition, validate_index, validate_weights};
use crate::{Extension, Payload, Role};

/// The role that admits a hidden distinction. Its budget is in episodes.
#[derive(Debug, Clone, Copy)]
pub enum Clic {}

/// CLIC's verdict.
pub type Verdict = crate::Verdict<Distinction>;

/// The task of deciding whether a hidden regime reverses the ranking of two actions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Task {
    /// The number of actions, indexed from 0.
    pub actions: u32,
    /// The maximum number of episodes that may be requested.
    pub budget: u64,
}

/// A request to pull two actions repeatedly in the first and in the second half of an episode.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// The two actions.
    pub actions: [u32; 2],
    /// Pulls of each action in each half of an episode, from 1 to [`MAX_PULLS`].
    pub pulls: u32,
    /// The number of new episodes; `null` requests the exact distribution instead of a sample.
    pub episodes: Option<u32>,
}

/// The maximum number of pulls per measurement.
pub const MAX_PULLS: u32 = 1024;

/// The rewards of the requested episodes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    /// For each episode, the two actions' mean rewards in each half, scaled to the unit interval:
    /// `[[early first, early second], [late first, late second]]`.
    pub episodes: Vec<[[f64; 2]; 2]>,
    /// Empty for a sample. For the exact distribution, the probability of each entry of `episodes`,
    /// whose rewards are then expected values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub weights: Vec<f64>,
}

/// A hidden regime, identified by its effect on rewards.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Distinction {
    /// Two actions whose mean rewards the regime shifts in opposite directions.
    pub actions: [u32; 2],
}

/// The reason why no distinction was admitted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Reason {
    /// The witness statistic does not exceed its threshold.
    #[error("no witness that an action's reward predicts its own later rewards")]
    Witness,
    /// The counter-witness does not exceed its threshold: episodes may differ by a common offset.
    #[error("no counter-witness that the two actions move in opposite directions")]
    CounterWitness,
}

impl Role for Clic {
    const NAME: &'static str = "clic";
    type Upstream = ();
    type Task = Task;
    type Request = Request;
    type Evidence = Evidence;
    type Extension = Distinction;

    fn get_budget(task: &Task) -> u64 {
        task.budget
    }

    fn compute_cost(request: &Request) -> u64 {
        request.episodes.map_or(0, u64::from)
    }

    fn check_request(task: &Task, request: &Request) -> Result<(), String> {
        validate_pull_count(request.pulls)?;
        validate_action_pair(request.actions, task.actions)
    }

    fn check_evidence(_: &Task, request: &Request, evidence: &Evidence) -> Result<(), String> {
        let episode_count = evidence.episodes.len();
        check_condition(
            request.episodes.is_none_or(|requested| requested as usize == episode_count),
            || format!("{episode_count} entries in `episodes` do not match the requested count"),
        )?;
        validate_weights(request.episodes.is_none(), &evidence.weights, episode_count)?;
        validate_scaled_rewards(evidence.episodes.as_flattened().as_flattened())
    }

    fn check_extension(task: &Task, distinction: &Distinction) -> Result<(), String> {
        validate_action_pair(distinction.actions, task.actions)
    }

    fn count_values(evidence: &Evidence) -> usize {
        4 * evidence.episodes.len()
    }

    fn merge_evidence(pooled: &mut Evidence, batch: Evidence) {
        pooled.episodes.extend(batch.episodes);
        pooled.weights.extend(batch.weights);
    }
}

fn validate_action_pair(pair: [u32; 2], action_count: u32) -> Result<(), String> {
    pair.iter().try_for_each(|&action| validate_index("action", action, action_count))?;
    check_condition(pair[0] != pair[1], || "the two entries of `actions` must differ".into())
}

pub(crate) fn validate_pull_count(pulls: u32) -> Result<(), String> {
    check_condition((1..=MAX_PULLS).contains(&pulls), || {
        format!("pulls must be from 1 to {MAX_PULLS}")
    })
}

pub(crate) fn validate_scaled_rewards(rewards: &[f64]) -> Result<(), String> {
    let is_scaled = rewards.iter().fold(true, |all, reward| all & (0.0..=1.0).contains(reward));
    check_condition(is_scaled, || "mean rewards must be scaled to between 0 and 1".into())
}

impl Payload for Task {
    const KIND: &'static str = "clic.task";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { actions: 2, budget: 480 }
    }
}

impl Payload for Request {
    const KIND: &'static str = "clic.request";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { actions: [0, 1], pulls: 4, episodes: Some(1) }
    }
}

impl Payload for Evidence {
    const KIND: &'static str = "clic.evidence";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { episodes: vec![[[0.75, 0.25], [1.0, 0.5]]], weights: vec![] }
    }
}

impl Extension for Distinction {
    const VERDICT: &'static str = "clic.verdict";
    const VERSION: u32 = 1;
    type Reason = Reason;

    fn build_example() -> Self {
        Self { actions: [0, 1] }
    }
}
