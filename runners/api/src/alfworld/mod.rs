//! Playing ALFWorld's text games, and evaluating an admitted policy on them.

mod eval;
mod game;

pub use eval::{Evaluation, GameResult, evaluate_policy};
pub use game::{generate_game, load_game};
pub use rungs_alfworld::{Episode, Game, TaskType};
pub use rungs_alfworld_ladder::{MAX_STEPS, Score};
