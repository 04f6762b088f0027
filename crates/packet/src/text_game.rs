//! The player interface of text games, and the packets for RELIC's schema search and admission.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, Payload};

mod composer;
mod task_kind;

pub use composer::{
    Composer, CompositionResult, Evidence, Plan, Reason, Request, Stage, Task, Verdict,
};
pub use task_kind::TaskKind;

/// A player's complete input for one step. It gives no access to the game's internal state.
#[derive(Debug, Clone, Copy)]
pub struct Turn<'a> {
    /// The task description, such as `put a mug in desk.`
    pub task: &'a str,
    /// The initial observation, or the game's response to the last command.
    pub observation: &'a str,
    /// The commands that are valid in the current state.
    pub admissible: &'a [&'a str],
}

/// A policy instance for one game. It stores its own action history if it needs one.
pub trait Player {
    /// Returns the next command for `turn`, or `None` to end the game.
    fn choose_command<'a>(&mut self, turn: Turn<'a>) -> Option<&'a str>;
}

/// A prior over object locations. The empty prior is uniform over receptacle types.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "LookingOrder")]
#[serde(deny_unknown_fields)]
pub struct SearchPrior {
    /// The number of training games used to fit the prior.
    pub games: u32,
    /// The prior of each receptacle type, such as `drawer`.
    pub places: BTreeMap<String, ReceptaclePrior>,
    /// By task type, the multiplier on the rate at which the object is initially in its target.
    pub target: BTreeMap<TaskKind, f64>,
}

/// The prior of one receptacle type.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "PlaceHabits")]
#[serde(deny_unknown_fields)]
pub struct ReceptaclePrior {
    /// The probability that the receptacle is closed.
    pub closed: f64,
    /// By object type, the rate at which a room's only receptacle of this type contains one.
    pub things: BTreeMap<String, f64>,
    /// The default rate for an object type that is not in `things`.
    pub any: f64,
    /// The multiplier on the rate for the task's object type.
    pub sought: f64,
}

/// A saved base policy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Checkpoint {
    /// The name of the checkpoint file among the rung's saved files.
    pub file: String,
    /// The digest of that file.
    pub digest: Digest,
    /// The number of training episodes.
    pub episodes: u32,
}

/// The complete specification of the policy that a rung admitted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    /// The game set used for training and admission: `official` or `generated`.
    pub games: String,
    /// The policy that acts until a schema activates.
    pub base: Checkpoint,
    /// The prior that determines the schemas' search order.
    pub order: SearchPrior,
    /// The admitted schemas, at most one per task type. Other types use only the base policy.
    pub schemas: Vec<Plan>,
}

/// The record of one game.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Transcript {
    /// The game's id.
    pub game: String,
    /// The initial observation, which ends with the task description.
    pub opening: String,
    /// The steps, in order.
    pub steps: Vec<TranscriptStep>,
    /// Whether the last step won.
    pub won: bool,
}

/// One step of a game.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Exchange")]
#[serde(deny_unknown_fields)]
pub struct TranscriptStep {
    /// Whether a schema chose the command. Otherwise the base policy did.
    pub by_schema: bool,
    /// The command.
    pub command: String,
    /// The game's response.
    pub observation: String,
}

impl Payload for Checkpoint {
    const KIND: &'static str = "text-game.checkpoint";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { file: "text-dqn.bin".into(), digest: Digest::from_bytes(b"weights"), episodes: 36 }
    }
}

impl Payload for Policy {
    const KIND: &'static str = "text-game.policy";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        let things = [("pen".into(), 0.5)].into();
        let places =
            [("desk".into(), ReceptaclePrior { closed: 0.0, things, any: 0.25, sought: 1.5 })];
        let target = [(TaskKind::Place, 0.125)].into();
        Self {
            games: "generated".into(),
            base: Checkpoint::build_example(),
            order: SearchPrior { games: 60, places: places.into(), target },
            schemas: vec![crate::Extension::build_example()],
        }
    }
}

impl Payload for Transcript {
    const KIND: &'static str = "text-game.transcript";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        let (command, observation) = ("go to bed 1".into(), "You arrive at bed 1.".into());
        Self {
            game: "generated/seen/0".into(),
            opening: "Your task is to: put a pen in desk.".into(),
            steps: vec![TranscriptStep { by_schema: true, command, observation }],
            won: false,
        }
    }
}
