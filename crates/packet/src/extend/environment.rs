//! The interface of a live environment, and the episodes that it produces.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::role::check_condition;
use crate::{Fault, Payload};

/// The name of the action column in an extension of an environment.
pub const ACTION_COLUMN: &str = "action";
/// The name of the reward column in an extension of an environment.
pub const REWARD_COLUMN: &str = "reward";

/// The finite observation and action spaces of an environment.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Spaces {
    /// The observation columns; at least one. Their names are distinct, and are neither `action`
    /// nor `reward`.
    pub observation: Vec<SpaceColumn>,
    /// The label of each action; at least one.
    pub actions: Vec<String>,
    /// The placeholder that stands for the first observation if a reset returns none, as one label
    /// index per column. Missing if a reset returns a real observation.
    pub placeholder: Option<Vec<u32>>,
}

/// One column of an observation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SpaceColumn {
    /// The column's name.
    pub name: String,
    /// The distinct labels of its values; at least one.
    pub labels: Vec<String>,
}

impl Spaces {
    /// Checks that `observation` has one valid label index per column.
    ///
    /// # Errors
    /// With the violated condition.
    pub fn check_observation(&self, observation: &[u32]) -> Result<(), String> {
        check_condition(observation.len() == self.observation.len(), || {
            let (expected, found) = (self.observation.len(), observation.len());
            format!("expected an observation of {expected} values; got {found}")
        })?;
        self.observation.iter().zip(observation).try_for_each(|(column, &index)| {
            check_condition((index as usize) < column.labels.len(), || {
                let (name, count) = (&column.name, column.labels.len());
                format!("`{name}` has {count} values, from 0; got {index}")
            })
        })
    }
}

/// The result of one action.
#[derive(Debug, Clone, PartialEq)]
pub struct StepResult {
    /// The next observation, as one label index per column.
    pub observation: Vec<u32>,
    /// The reward, which must be finite.
    pub reward: f64,
    /// Whether the episode reached a terminal state.
    pub terminated: bool,
    /// Whether the environment ended the episode in a state that is not terminal.
    pub truncated: bool,
}

/// A live environment with finite spaces. It exposes no hidden state.
pub trait Environment {
    /// The observation and action spaces.
    fn spaces(&self) -> &Spaces;

    /// Starts an episode with the random seed `seed`, and returns its first observation, or the
    /// placeholder. It may be called at any step of an episode.
    ///
    /// # Errors
    /// If the environment fails.
    fn reset(&mut self, seed: u32) -> Result<Vec<u32>, Fault>;

    /// Executes the action at index `action`.
    ///
    /// # Errors
    /// If the environment fails.
    fn step(&mut self, action: u32) -> Result<StepResult, Fault>;
}

/// One episode.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rollout {
    /// The label indices of the first observation and of the one after each action, concatenated.
    pub observations: Vec<u32>,
    /// The index of each action.
    pub actions: Vec<u32>,
    /// The reward of each action.
    pub rewards: Vec<f64>,
    /// Whether the last action reached a terminal state.
    pub terminated: bool,
}

impl Rollout {
    /// Returns the sum of the rewards, with the one at step `t` weighted by `discount ^ t`.
    pub fn compute_return(&self, discount: f64) -> f64 {
        self.rewards.iter().rev().fold(0.0, |future, reward| reward + discount * future)
    }
}

/// The episodes of discovery.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rollouts {
    /// The episodes, in the order in which they were run.
    pub episodes: Vec<Rollout>,
}

impl Rollouts {
    /// Returns the total number of steps.
    pub fn count_steps(&self) -> usize {
        self.episodes.iter().map(|episode| episode.actions.len()).sum()
    }

    /// Checks that every episode has consistent lengths, and values within `spaces`.
    ///
    /// # Errors
    /// With the violated condition.
    pub fn check_spaces(&self, spaces: &Spaces) -> Result<(), String> {
        let width = spaces.observation.len().max(1);
        self.episodes.iter().try_for_each(|Rollout { observations, actions, rewards, .. }| {
            let is_valid = rewards.len() == actions.len()
                && observations.len() == width * (actions.len() + 1)
                && rewards.iter().all(|reward| reward.is_finite())
                && actions.iter().all(|&action| (action as usize) < spaces.actions.len());
            check_condition(is_valid, || {
                "an episode must have a valid action and a finite reward per step, and one more \
                 observation"
                    .into()
            })?;
            observations.chunks(width).try_for_each(|row| spaces.check_observation(row))
        })
    }
}

impl Payload for Rollouts {
    const KIND: &'static str = "extend.rollouts";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        let episode = Rollout {
            observations: vec![0, 1],
            actions: vec![0],
            rewards: vec![1.0],
            terminated: true,
        };
        Self { episodes: vec![episode] }
    }
}

pub(super) fn build_example_spaces() -> Spaces {
    let labels = vec!["left".to_owned(), "right".to_owned()];
    let column = SpaceColumn { name: "obs".into(), labels: labels.clone() };
    Spaces { observation: vec![column], actions: labels, placeholder: None }
}
