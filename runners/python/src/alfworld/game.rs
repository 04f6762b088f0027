//! Bindings for loading and generating games.

use std::{path::PathBuf, sync::OnceLock};

use pyo3::{
    create_exception,
    prelude::*,
    types::{PyString, PyTuple},
};
use rungs_alfworld::{self as engine, Cause, Rooms, Split, TaskType, Wording};
use rungs_api::stats::Seed;

use crate::convert::{InputError, to_input_error};

create_exception!(rungs.alfworld, UnsolvableError, InputError, "A game not marked solvable.");

fn to_python_error(error: engine::Error) -> PyErr {
    match error.cause {
        Cause::Unsolvable => UnsolvableError::new_err(error.to_string()),
        _ => to_input_error(error),
    }
}

/// Returns the path and split of each game file in `directory`, in a deterministic order.
#[pyfunction]
pub(crate) fn list_games(
    py: Python<'_>,
    directory: PathBuf,
) -> PyResult<Vec<(PathBuf, Option<&'static str>)>> {
    let library = py.detach(|| engine::Library::from_path(directory)).map_err(to_python_error)?;
    Ok(library
        .entries()
        .iter()
        .map(|entry| (entry.path.clone(), entry.split.map(Split::name)))
        .collect())
}

/// A room, its objects and a task, read from a `game.tw-pddl` file.
#[pyclass(frozen, module = "rungs.alfworld")]
pub struct Game {
    pub(super) game: engine::Game,
    /// The cached Python string of each command, created when the command is first admissible.
    pub(super) commands: Box<[OnceLock<Py<PyString>>]>,
}

impl From<engine::Game> for Game {
    fn from(game: engine::Game) -> Self {
        Self { commands: (0..game.command_count()).map(|_| OnceLock::new()).collect(), game }
    }
}

#[pymethods]
impl Game {
    #[new]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| engine::Game::from_file(path)).map(Self::from).map_err(to_python_error)
    }

    /// Generates a solvable game from `seed`. `unseen` selects the rooms held out of training.
    #[staticmethod]
    #[pyo3(signature = (seed, task_type = "pick_and_place_simple", *, unseen = false))]
    fn household(seed: &Bound<'_, PyAny>, task_type: &str, unseen: bool) -> PyResult<Self> {
        let rooms = if unseen { Rooms::Unseen } else { Rooms::Seen };
        let seed = Seed::new(&seed.str()?.to_cow()?);
        Ok(engine::household(seed, rooms, task_type.parse().map_err(to_input_error)?).into())
    }

    /// The six task types, in the order in which ALFWorld's configuration numbers them from 1.
    #[classattr]
    #[pyo3(name = "TASK_TYPES")]
    fn task_types(py: Python<'_>) -> PyResult<Bound<'_, PyTuple>> {
        PyTuple::new(py, TaskType::ALL.map(TaskType::name))
    }

    /// The sentence after "Your task is to: ".
    #[getter]
    fn task(&self) -> &str {
        self.game.task()
    }

    /// One of `TASK_TYPES`.
    #[getter]
    fn task_type(&self) -> &'static str {
        self.game.task_type().name()
    }

    /// "current" (`move ... to`) or "legacy" (`put ... in/on`).
    #[getter]
    fn wording(&self) -> &'static str {
        match self.game.wording() {
            Wording::Current => "current",
            Wording::Legacy => "legacy",
        }
    }

    /// The SHA-256 digest of the data that determines the game's behaviour.
    #[getter]
    fn digest(&self) -> String {
        self.game.compute_digest()
    }

    fn __repr__(&self) -> String {
        format!("<Game {:?}>", self.task())
    }
}
