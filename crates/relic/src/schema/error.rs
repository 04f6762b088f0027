//! Validation errors for schemas and their settings.

use rungs_packet::candidate::Clause;
use rungs_packet::text_game::Stage;

/// The stage count of the shortest composition that can complete a task.
pub(super) const MIN_STAGE_COUNT: usize = 4;
/// Each additional stage approximately triples the cost of an exhaustive search.
pub(super) const MAX_STAGE_COUNT: usize = 10;

/// A composition or a setting that cannot be used.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// The preceding stages do not satisfy a stage's precondition.
    #[error("the precondition of stage {position}, `{stage}`, is not met by the preceding stages")]
    IllTyped {
        /// The stage.
        stage: Stage,
        /// Its position, from 1.
        position: usize,
    },
    /// `supplied` is empty in the `supplied` variant.
    #[error("the `supplied` variant needs at least one stage in `supplied`")]
    NothingSupplied,
    /// The supplied composition uses a stage that is withheld.
    #[error("`{0}` is both supplied and withheld")]
    Withheld(Stage),
    /// `longest` is too small to win any game, or too large for an exhaustive search.
    #[error(
        "must be from {MIN_STAGE_COUNT} (the simplest task's stage count) to {MAX_STAGE_COUNT}; got {0}"
    )]
    Longest(usize),
    /// The gate's settings are invalid.
    #[error(transparent)]
    Gate(#[from] crate::candidate::Error),
}

impl Error {
    /// Returns the key of the invalid setting.
    pub fn key(&self) -> &'static str {
        match self {
            Self::IllTyped { .. } | Self::NothingSupplied => "supplied",
            Self::Withheld(_) => "withheld",
            Self::Longest(_) => "longest",
            Self::Gate(_) => "gate",
        }
    }
}

/// A game configuration in which even a schema that won every game would not be admitted.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum FeasibilityError {
    /// The step limit is reached before a schema can activate.
    #[error(
        "a schema can never activate: `trigger` is {trigger} identical actions, and a game ends \
         after {steps} steps"
    )]
    Steps {
        /// The number of identical actions that activates a schema.
        trigger: u32,
        /// The step limit of a game.
        steps: u32,
    },
    /// There are no discovery games.
    #[error("RELIC's `searched` variant requires at least 1 discovery game")]
    Discovery,
    /// There are too few admission games to pass the gate.
    #[error("a schema that won all {games} games would still not pass the gate ({clause})")]
    Admission {
        /// The number of admission games per task type.
        games: u32,
        /// The first clause that it would not meet.
        clause: Clause,
    },
}
