//! Predefined stages for ALFWorld's text games, and schemas: compositions of stages that take
//! control when a base policy repeats an action.
//!
//! A schema is a [`Player`](rungs_packet::text_game::Player), so its inputs are the task, the text,
//! the admissible commands and the actions sent. This crate must not depend on a game's state, its
//! engine or a gate.

mod composition;
mod order;
mod play;
mod room;
mod stages;
mod task;

pub use composition::{CompositionError, count_valid_stages};
pub use order::{RoomExplorer, learn_search_order};
pub use play::{ExecutionStats, ExtendedPolicy, Schema, Trigger};
