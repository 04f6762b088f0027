//! Parser for `game.tw-pddl` files: JSON objects that contain a domain, a grammar and a problem.

mod entities;
mod facts;
mod goal;
mod grammar;
mod problem;
mod release;
#[cfg(test)]
mod tests;
mod tokens;

use std::{fs::File, io::Read, path::Path};

use serde::Deserialize;

use crate::{Cause, Error, Game, definition::GameDefinition};

/// The file size limit. The largest official game is about 0.15 MB.
const MAX_BYTES: usize = 8 << 20;

#[derive(Deserialize)]
#[serde(expecting = "a JSON object with `pddl_domain`, `grammar` and `pddl_problem`")]
struct GameFile {
    pddl_domain: Option<String>,
    grammar: Option<String>,
    pddl_problem: Option<String>,
    solvable: Option<bool>,
}

impl Game {
    /// Loads the `game.tw-pddl` file at `path`.
    ///
    /// # Errors
    /// If the file cannot be read, or [`Game::from_bytes`] fails.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        read_file(path)
            .and_then(|bytes| Self::from_bytes(&bytes))
            .map_err(|cause| Error::new(path, cause))
    }

    /// Parses `bytes` as the contents of a `game.tw-pddl` file.
    ///
    /// # Errors
    /// If the game is malformed, is not marked solvable, or cannot be run exactly as in the
    /// reference engine: its domain or grammar was edited, or its goal type is unsupported.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Cause> {
        parse_game(bytes).map(Self::new)
    }
}

/// Reads at most `MAX_BYTES + 1` bytes of `path`, so that [`parse_game`] can reject larger files.
fn read_file(path: &Path) -> Result<Vec<u8>, Cause> {
    let mut bytes = Vec::with_capacity(1 << 17);
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(Cause::Io)?;
    Ok(bytes)
}

fn parse_game(bytes: &[u8]) -> Result<GameDefinition, Cause> {
    if bytes.len() > MAX_BYTES {
        return Err(Cause::TooLarge { what: "MiB", limit: MAX_BYTES >> 20 });
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        return Err(Cause::NotText);
    }
    if text.trim().is_empty() {
        return Err(Cause::Empty);
    }
    let file: GameFile = serde_json::from_str(&text).map_err(|error| match error.is_eof() {
        true => Cause::Truncated { line: error.line(), column: error.column() },
        false => Cause::NotAGame(error),
    })?;
    if file.solvable == Some(false) {
        return Err(Cause::Unsolvable);
    }
    let domain = file.pddl_domain.ok_or(Cause::MissingKey("pddl_domain"))?;
    let grammar = file.grammar.ok_or(Cause::MissingKey("grammar"))?;
    let problem = file.pddl_problem.ok_or(Cause::MissingKey("pddl_problem"))?;
    if file.solvable.is_none() {
        return Err(Cause::Unsolvable);
    }
    problem::parse_problem(problem, release::identify_release(domain, &grammar)?)
}

#[cfg(any(test, feature = "fuzzing"))]
impl Game {
    /// Parses a standalone PDDL `problem` with the legacy release's rules, so that the problem
    /// parser can be tested without the released domain and grammar.
    ///
    /// # Errors
    /// When `problem` is malformed or unsupported.
    pub fn parse_problem(problem: &str) -> Result<Self, Cause> {
        let release = release::Release {
            wording: crate::Wording::Legacy,
            help: None,
            task: "do as the goal says.".to_owned(),
            plain_sinks_clean: true,
        };
        problem::parse_problem(problem.to_owned(), release).map(Self::new)
    }
}
