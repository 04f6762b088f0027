//! The base class of `BatchEnv`, whose results have the reference environment's shapes.

use pyo3::{
    exceptions::PyRuntimeError,
    intern,
    prelude::*,
    types::{PyDict, PyList, PyString, PyTuple, PyType},
};
use rungs_alfworld::Snapshot;

use super::{episode::Episode, game::Game};
use crate::convert::to_input_error;

/// The states of a batch at one step, from which `extra.expert_plan` is computed on first read.
#[pyclass(frozen, module = "rungs._native")]
pub struct PendingPlans(Vec<Snapshot>);

#[pymethods]
impl PendingPlans {
    /// Returns a plan for each game. Agents index it unconditionally, so a game that is won or
    /// cannot be won has `["look"]`, the fallback of the reference's expert.
    fn find_plans(&self) -> Vec<Vec<&str>> {
        let plans = self.0.iter().map(Snapshot::find_plan);
        plans
            .map(|plan| plan.filter(|plan| !plan.is_empty()).unwrap_or_else(|| vec!["look"]))
            .collect()
    }
}

/// Synchronous episodes. Each ends at a win or at the step limit, then repeats its last result.
///
/// `BatchEnv` inherits `step` instead of wrapping it, which avoids a Python frame per step.
#[pyclass(subclass, module = "rungs._native")]
pub struct Batch {
    episodes: Vec<Episode>,
    done: Vec<bool>,
    step_count: u64,
    step_limit: Option<u64>,
    /// The `dict` subclass that resolves [`PendingPlans`], or `None` if infos has no expert plan.
    infos_type: Option<Py<PyType>>,
    /// The last observation of each game.
    #[pyo3(get, set)]
    obs: Py<PyAny>,
    /// The argument of the last `step`, or `None` for each game after a reset.
    #[pyo3(get, set)]
    last_commands: Py<PyAny>,
}

type Tuple<'py> = Bound<'py, PyTuple>;

#[pymethods]
impl Batch {
    /// Creates an empty batch. The arguments are those of the subclass's `__init__`.
    #[new]
    #[pyo3(signature = (*_args, **_kwargs))]
    fn new(py: Python<'_>, _args: &Tuple<'_>, _kwargs: Option<&Bound<'_, PyDict>>) -> Self {
        let empty_tuple = || PyTuple::empty(py).into_any().unbind();
        Self {
            episodes: Vec::new(),
            done: Vec::new(),
            step_count: 0,
            step_limit: None,
            infos_type: None,
            obs: empty_tuple(),
            last_commands: empty_tuple(),
        }
    }

    /// Replaces the episodes with new ones of `games`, and returns their infos.
    #[pyo3(name = "_start_episodes")]
    fn start_episodes<'py>(
        &mut self,
        py: Python<'py>,
        games: Vec<Py<Game>>,
        step_limit: Option<u64>,
        infos_type: Option<Py<PyType>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        self.done = vec![false; games.len()];
        self.episodes = games.into_iter().map(Episode::new).collect();
        (self.step_count, self.step_limit, self.infos_type) = (0, step_limit, infos_type);
        self.last_commands = self.create_none_list(py)?.into_any().unbind();
        self.update_observations(py)?;
        self.create_infos(py)
    }

    /// Executes one of `commands` per game. Returns observations, rewards, dones and infos.
    fn step<'py>(
        &mut self,
        commands: Bound<'py, PyAny>,
    ) -> PyResult<(Tuple<'py>, Tuple<'py>, Tuple<'py>, Bound<'py, PyDict>)> {
        let py = commands.py();
        let command_list = self.validate_commands(&commands)?;
        self.step_count += 1;
        let is_at_limit = self.step_limit.is_some_and(|limit| self.step_count >= limit);
        // A finished game's command is never read, so agents may pass None for it.
        let games = self.episodes.iter_mut().zip(&mut self.done).zip(command_list);
        for ((episode, done), command) in games.filter(|((_, done), _)| !**done) {
            episode.step(py, &command.cast::<PyString>()?.to_string_lossy())?;
            *done = episode.won() || is_at_limit;
        }
        self.last_commands = commands.unbind();
        let rewards = self.episodes.iter().map(|episode| i32::from(episode.won()));
        let (rewards, dones) = (PyTuple::new(py, rewards)?, PyTuple::new(py, &self.done)?);
        Ok((self.update_observations(py)?, rewards, dones, self.create_infos(py)?))
    }
}

impl Batch {
    /// Returns `commands` as a list, if it is a sequence with one item per episode.
    fn validate_commands<'py>(&self, commands: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        if self.episodes.is_empty() {
            return Err(PyRuntimeError::new_err("call reset() before step()"));
        }
        let list = match commands.cast_exact::<PyList>() {
            Ok(list) => list.clone(),
            Err(_) if commands.is_instance_of::<PyString>() => {
                return Err(to_input_error(format!(
                    "step takes a list with a command for each game of the batch, such as \
                     [{commands:?}], not one string"
                )));
            }
            Err(_) => PyList::new(commands.py(), commands.extract::<Vec<Bound<'py, PyAny>>>()?)?,
        };
        match (self.episodes.len(), list.len()) {
            (expected, actual) if expected == actual => Ok(list),
            (expected, actual) => Err(to_input_error(format!(
                "a batch of {expected} requires {expected} commands; got {actual}"
            ))),
        }
    }

    fn update_observations<'py>(&mut self, py: Python<'py>) -> PyResult<Tuple<'py>> {
        let observations = PyTuple::new(py, self.episodes.iter().map(Episode::observation))?;
        self.obs = observations.clone().into_any().unbind();
        Ok(observations)
    }

    /// Returns the infos of a step. As in the reference, `extra.gamefile` is `None` in steps.
    fn create_infos<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let iter_episodes = || self.episodes.iter();
        let infos = match &self.infos_type {
            Some(infos_type) => infos_type.bind(py).call0()?.cast_into()?,
            None => PyDict::new(py),
        };
        let admissible = iter_episodes().map(|episode| episode.admissible_commands(py));
        infos.set_item(
            intern!(py, "admissible_commands"),
            admissible.collect::<PyResult<Vec<_>>>()?,
        )?;
        infos.set_item(intern!(py, "won"), PyList::new(py, iter_episodes().map(Episode::won))?)?;
        infos.set_item(intern!(py, "extra.gamefile"), self.create_none_list(py)?)?;
        if self.infos_type.is_some() {
            let snapshots = iter_episodes().map(|episode| episode.episode.create_snapshot());
            infos.set_item(intern!(py, "extra.expert_plan"), PendingPlans(snapshots.collect()))?;
        }
        Ok(infos)
    }

    fn create_none_list<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, self.episodes.iter().map(|_| py.None()))
    }
}
