//! A deep Q-network that plays text games.
//!
//! A [`Network`] scores each admissible command from the task, the recent observations and the
//! command's words. A [`Trainer`] fits one by double Q-learning (van Hasselt, Guez and Silver,
//! 2016) with replay and a target network. Training runs on one thread with basic IEEE arithmetic
//! only, so a seed gives the same checkpoint everywhere.
//!
//! This crate's only input is text. It must not access a game's state, its goal or its engine.

mod checkpoint;
mod error;
mod features;
mod learner;
mod network;
mod reward;
mod settings;
mod trainer;

pub use error::{CheckpointError, SettingsError};
pub use network::{GreedyPlayer, Network};
pub use reward::CoverageTracker;
pub use settings::{Rewards, Settings, ValidatedSettings};
pub use trainer::{Trainer, TrainingPlayer};
