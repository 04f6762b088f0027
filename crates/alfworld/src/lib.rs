//! A native engine for ALFWorld text games (Shridhar et al., 2021).
//!
//! A [`Game`] comes from an official `game.tw-pddl` file or from the [`household`] generator, and
//! an [`Episode`] plays it with the reference engine's text, admissible commands and win flag.
//! A [`Library`] lists a folder of games.
//!
//! The engine knows nothing of agents, rewards or step limits, and shows a player nothing that
//! the reference would not.
//!
//! ```
//! use rungs_alfworld::{Episode, Rooms, TaskType, household};
//! use rungs_stats::Seed;
//!
//! let game = household(Seed::new("example"), Rooms::Seen, TaskType::Heat);
//! let mut episode = Episode::new(&game);
//! assert!(episode.observation().ends_with(game.task()));
//! assert!(episode.step("go to fridge 1"));
//! assert_eq!(episode.observation(), "You arrive at fridge 1. The fridge 1 is closed.");
//! assert!(episode.admissible().contains("open fridge 1"));
//! assert!(!episode.won());
//! ```

mod commands;
mod episode;
mod error;
mod file;
mod game;
mod grid;
mod household;
mod library;
mod narrator;
mod scene;
mod state;
mod task;
mod wording;

pub use commands::Commands;
pub use episode::Episode;
pub use error::{Cause, Error};
pub use game::Game;
pub use household::{Rooms, household};
pub use library::{DATA_VARIABLE, Entry, Library, Split};
pub use task::TaskType;
pub use wording::{Wording, WrongWording};
