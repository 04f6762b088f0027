//! The binding for a single episode.

use std::ffi::CString;

use pyo3::{
    exceptions::PyUserWarning,
    prelude::*,
    types::{PyList, PyString},
};
use rungs_alfworld as engine;

use super::game::Game;

/// A game in progress, with no step limit. `copy.copy` takes a snapshot of its state.
#[pyclass(module = "rungs.alfworld")]
pub struct Episode {
    /// The game being played.
    #[pyo3(get)]
    game: Py<Game>,
    pub(super) episode: engine::Episode,
}

#[pymethods]
impl Episode {
    #[new]
    pub(super) fn new(game: Py<Game>) -> Self {
        Self { episode: engine::Episode::new(&game.get().game), game }
    }

    /// Resets the game to its initial state.
    fn reset(&mut self) {
        self.episode.reset();
    }

    /// Executes `command`, and returns whether it was admissible.
    pub(super) fn step(&mut self, py: Python<'_>, command: &str) -> PyResult<bool> {
        let admissible = self.episode.step(command);
        if let Some(warning) = self.episode.take_warning() {
            let message = CString::new(warning.to_string())?;
            PyErr::warn(py, &py.get_type::<PyUserWarning>(), &message, 1)?;
        }
        Ok(admissible)
    }

    /// The response to the last command, or the introduction after a reset.
    #[getter]
    pub(super) fn observation(&self) -> &str {
        self.episode.observation()
    }

    /// The currently admissible commands, sorted.
    #[getter]
    pub(super) fn admissible_commands<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let (admissible, cache) = (self.episode.admissible(), &self.game.get().commands);
        let get_string =
            |(&id, text): (&usize, _)| cache[id].get_or_init(|| PyString::new(py, text).unbind());
        PyList::new(py, admissible.ids().iter().zip(admissible.iter()).map(get_string))
    }

    /// Whether the current state satisfies the goal.
    #[getter]
    pub(super) fn won(&self) -> bool {
        self.episode.won()
    }

    /// Returns commands that win from the current state, or `None` if the goal is unreachable.
    fn find_plan(&self) -> Option<Vec<&str>> {
        self.episode.find_plan()
    }

    fn __copy__(&self, py: Python<'_>) -> Self {
        Self { game: self.game.clone_ref(py), episode: self.episode.clone() }
    }

    fn __deepcopy__(&self, memo: &Bound<'_, PyAny>) -> Self {
        self.__copy__(memo.py())
    }

    fn __repr__(&self) -> String {
        let status = if self.won() { "won" } else { "not won" };
        format!("<Episode {:?}, {status}>", self.episode.game().task())
    }
}
