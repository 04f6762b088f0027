//! Errors from loading a game file or a directory of games.

use std::path::{Path, PathBuf};

/// A load error: the path of a file or directory, and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Error {
    /// The path of the file or directory, as passed by the caller.
    pub path: PathBuf,
    /// The cause of the error.
    pub cause: Cause,
}

impl Error {
    pub(crate) fn new(path: &Path, cause: Cause) -> Self {
        Self { path: path.to_owned(), cause }
    }
}

/// The cause of a failure to load a game file or a directory of games.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message documents it")]
pub enum Cause {
    #[error("cannot be read: {0}")]
    Io(std::io::Error),
    #[error("the file is empty")]
    Empty,
    #[error("the file is not UTF-8 text, nor UTF-16 with a byte order mark")]
    NotText,
    #[error("the file is truncated: its JSON stops at line {line}, column {column}")]
    Truncated { line: usize, column: usize },
    #[error("not a game.tw-pddl file: {0}")]
    NotAGame(serde_json::Error),
    #[error("not a game.tw-pddl file: it has no `{0}`")]
    MissingKey(&'static str),
    #[error("the game is not marked `\"solvable\": true`, so ALFWorld does not use it")]
    Unsolvable,
    #[error(
        "`pddl_domain` was edited: it is not the domain of any ALFWorld release, and this engine \
         implements only the released rules"
    )]
    EditedDomain,
    #[error(
        "`grammar` was edited: apart from the task sentence it must be the grammar of an ALFWorld \
         release, as this engine generates only the released text"
    )]
    EditedGrammar,
    #[error("`pddl_domain` has a help action, but `grammar` is from a release without one")]
    MixedReleases,
    #[error("the task sentence in `grammar` contains {0:?}, which is reserved in grammars")]
    TaskMarkup(char),
    #[error("`pddl_problem`, line {line}: {fault}")]
    Problem { line: usize, fault: String },
    #[error(
        "the goal in `pddl_problem` is none of ALFWorld's six task types (tasks with a movable \
         receptacle are not among them)"
    )]
    UnknownGoal,
    #[error("the game has more than {limit} {what}, which is the limit")]
    TooLarge { what: &'static str, limit: usize },
    #[error("no .tw-pddl game file found in this directory or its subdirectories")]
    NoGames,
    #[error("duplicate of the game at {}; specify a directory without duplicate games", .0.display())]
    Duplicate(PathBuf),
}
