//! Discovery of game files in a directory.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::{Cause, Error, Game};

/// The environment variable that holds the path of the ALFWorld download.
pub const DATA_VARIABLE: &str = "ALFWORLD_DATA";

/// The subdirectory of a download that contains the splits.
const OFFICIAL_DIRECTORY: &str = "json_2.1.1";

/// One of ALFWorld's four dataset splits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Split {
    /// Training games.
    Train,
    /// Training tasks held out for validation.
    ValidTrain,
    /// New tasks in rooms that training games use.
    ValidSeen,
    /// New tasks in new rooms.
    ValidUnseen,
}

impl Split {
    const ALL: [Self; 4] = [Self::Train, Self::ValidTrain, Self::ValidSeen, Self::ValidUnseen];

    /// Returns the split's directory name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::ValidTrain => "valid_train",
            Self::ValidSeen => "valid_seen",
            Self::ValidUnseen => "valid_unseen",
        }
    }
}

/// A game file that has been listed but not loaded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// The path of the file.
    pub path: PathBuf,
    /// A machine-independent identifier: `split/task/trial` in the official layout, otherwise the
    /// path relative to the opened directory.
    pub id: String,
    /// The split whose directory contains the file, if any.
    pub split: Option<Split>,
}

/// The game files in a directory, sorted by id.
#[derive(Debug, Clone)]
pub struct Library {
    entries: Vec<Entry>,
}

impl Library {
    /// Lists the games at `path`: an ALFWorld download, any of its subdirectories, any other
    /// directory of `.tw-pddl` files, or a single game file. Like ALFWorld, it skips directories of
    /// tasks with sliced objects or movable receptacles.
    ///
    /// # Errors
    /// If `path` cannot be read, contains no game, or contains a duplicate official game.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let official = path.join(OFFICIAL_DIRECTORY);
        let root = if official.is_dir() { &official } else { path };
        let absolute = root.canonicalize().map_err(|error| Error::new(root, Cause::Io(error)))?;
        let root_parts = split_components(&absolute);

        let mut entries = Vec::new();
        let walker = WalkDir::new(root).follow_links(true).into_iter();
        for entry in walker.filter_entry(|entry| entry.depth() == 0 || !is_skipped(entry)) {
            let entry = entry.map_err(|error| Error {
                path: error.path().unwrap_or(root).to_owned(),
                cause: Cause::Io(error.into()),
            })?;
            let is_game = entry.path().extension().is_some_and(|extension| extension == "tw-pddl");
            if !entry.file_type().is_dir() && (is_game || entry.depth() == 0) {
                let relative_parts =
                    split_components(entry.path().strip_prefix(root).unwrap_or(entry.path()));
                entries.push(Entry::new(entry.into_path(), &root_parts, &relative_parts));
            }
        }
        entries.sort_by(|a, b| (&a.id, &a.path).cmp(&(&b.id, &b.path)));
        if let Some([first, second]) = entries.windows(2).find(|pair| pair[0].id == pair[1].id) {
            return Err(Error::new(&second.path, Cause::Duplicate(first.path.clone())));
        }
        if entries.is_empty() {
            return Err(Error::new(path, Cause::NoGames));
        }
        Ok(Self { entries })
    }

    /// Returns the listed game files.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Loads the solvable games whose entries satisfy `predicate`.
    ///
    /// # Errors
    /// Returns the first load error other than [`Cause::Unsolvable`].
    pub fn load_games(
        &self,
        mut predicate: impl FnMut(&Entry) -> bool,
    ) -> Result<Vec<(Entry, Game)>, Error> {
        let mut games = Vec::new();
        for entry in self.entries.iter().filter(|entry| predicate(entry)) {
            games.extend(entry.load_game()?.map(|game| (entry.clone(), game)));
        }
        Ok(games)
    }
}

impl Entry {
    /// Loads the game, or returns `None` if it is not marked solvable.
    ///
    /// # Errors
    /// On any load error other than [`Cause::Unsolvable`].
    pub fn load_game(&self) -> Result<Option<Game>, Error> {
        match Game::from_file(&self.path) {
            Err(Error { cause: Cause::Unsolvable, .. }) => Ok(None),
            game => game.map(Some),
        }
    }

    /// `root_parts` is the opened path, and `relative_parts` is the file's path relative to it.
    fn new(path: PathBuf, root_parts: &[String], relative_parts: &[String]) -> Self {
        let mut parts = [root_parts, relative_parts].concat();
        let file_index = parts.len().saturating_sub(1);
        // An ancestor of the opened path named "train" is a split only in the official layout.
        let mut candidates = (0..file_index)
            .rev()
            .filter(|&index| index + 1 >= root_parts.len() || index + 3 == file_index);
        let split = candidates.find_map(|index| {
            Some((index, Split::ALL.into_iter().find(|split| split.name() == parts[index])?))
        });
        let start = split.map_or(root_parts.len().min(file_index), |(index, _)| index);
        if start < file_index && parts[file_index] == "game.tw-pddl" {
            parts.pop();
        }
        Self { path, id: parts[start..].join("/"), split: split.map(|(_, split)| split) }
    }
}

fn split_components(path: &Path) -> Vec<String> {
    path.iter().map(|name| name.to_string_lossy().into_owned()).collect()
}

/// Matches hidden files, such as macOS's `._game.tw-pddl`, and the tasks that ALFWorld skips.
fn is_skipped(entry: &walkdir::DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    name.starts_with('.')
        || entry.file_type().is_dir() && (name.contains("_movable_") || name.contains("Sliced-"))
}
