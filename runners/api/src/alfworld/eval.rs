//! Evaluates a run's admitted policy on a directory of games.

use std::collections::BTreeMap;
use std::path::Path;

use rayon::prelude::*;
use rungs_alfworld::{Game, Library, TaskType};
use rungs_alfworld_ladder::{AdmittedPolicy, Score};
use serde::Serialize;

use crate::{Error, Result};

/// The result of one game.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GameResult {
    /// The game's id.
    pub id: String,
    /// Its type of task.
    pub task: TaskType,
    /// The score of this game only.
    pub score: Score,
}

/// The results of a run's policy on a directory of games.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Evaluation {
    /// The rung that admitted the policy.
    pub rung: String,
    /// Whether that rung departed from the lock.
    pub exploratory: bool,
    /// The games that it was trained and admitted on: `official` or `generated`.
    pub admitted_on: String,
    /// The step limit of a game.
    pub step_limit: u32,
    /// The totals over all games.
    #[serde(flatten)]
    pub total: Score,
    /// The games of each type of task.
    pub tasks: BTreeMap<TaskType, Score>,
    /// The ids of the games that were lost.
    pub lost: Vec<String>,
    /// Files that were skipped, as ALFWorld skips them, because they are not marked solvable.
    pub unsolvable: usize,
    /// Each game that was played.
    #[serde(skip)]
    pub results: Vec<GameResult>,
}

/// Plays every game in `games` with the policy that the run directory `run` admitted. If `rung` is
/// `None`, selects the policy with the most schemas, and the first on a tie.
///
/// # Errors
/// Returns an error if `run` was modified or admitted no policy, a game cannot be read, or no game
/// is solvable.
pub fn evaluate_policy(
    games: &Path,
    run: &Path,
    rung: Option<&str>,
    step_limit: u32,
) -> Result<Evaluation> {
    let policy = AdmittedPolicy::from_run(run, rung)?;
    let library = Library::from_path(games).map_err(Error::input)?;
    // Each game is dropped after it is played, so memory use is low for any directory size.
    let score_game = |game: Game| (game.task_type(), policy.play_game(&game, step_limit));
    let scores: Vec<_> = library
        .entries()
        .par_iter()
        .map(|entry| entry.load_game().map(|game| game.map(score_game)))
        .collect();
    let mut evaluation = Evaluation {
        rung: policy.rung,
        exploratory: policy.exploratory,
        admitted_on: policy.admitted_on,
        step_limit,
        total: Score::default(),
        tasks: BTreeMap::new(),
        lost: Vec::new(),
        unsolvable: 0,
        results: Vec::new(),
    };
    for (entry, scored) in library.entries().iter().zip(scores) {
        let Some((task, score)) = scored.map_err(Error::input)? else {
            evaluation.unsolvable += 1;
            continue;
        };
        evaluation.total.add_score(score);
        evaluation.tasks.entry(task).or_default().add_score(score);
        evaluation.lost.extend((score.won == 0).then(|| entry.id.clone()));
        evaluation.results.push(GameResult { id: entry.id.clone(), task, score });
    }
    if evaluation.total.games == 0 {
        return Err(Error::input(format!("no game in {} is marked solvable", games.display())));
    }
    Ok(evaluation)
}
