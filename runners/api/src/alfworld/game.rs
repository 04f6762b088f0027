//! Loads or generates one game.

use std::path::Path;

use rungs_alfworld::{Game, Library, Rooms, TaskType, household};
use rungs_stats::Seed;

use crate::{Error, Result};

/// Loads the game file at `path`, or the only game in that directory.
///
/// # Errors
/// If the game cannot be read, or the directory has several.
pub fn load_game(path: &Path) -> Result<Game> {
    if !path.is_dir() {
        return Game::from_file(path).map_err(Error::input);
    }
    match Library::from_path(path).map_err(Error::input)?.entries() {
        [entry] => Game::from_file(&entry.path).map_err(Error::input),
        games => Err(Error::input(format!(
            "{} contains {} games; specify one, such as {}",
            path.display(),
            games.len(),
            games[0].path.display()
        ))),
    }
}

/// Generates a household game of the type `task` from `seed`.
pub fn generate_game(seed: &str, task: TaskType) -> Game {
    household(Seed::new(seed), Rooms::Seen, task)
}
