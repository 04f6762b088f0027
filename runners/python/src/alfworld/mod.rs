//! Bindings for ALFWorld games, episodes and batches.

mod batch;
mod episode;
mod game;

pub(crate) use batch::{Batch, PendingPlans};
pub(crate) use episode::Episode;
pub(crate) use game::{Game, UnsolvableError, list_games};
