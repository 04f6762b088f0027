//! Bindings for running a stored policy. Observations and actions are passed as JSON.

use std::path::PathBuf;

use pyo3::prelude::*;
use rungs_api::extend::{self as api, PolicyFile};
use serde::Deserialize;
use serde_json::Value;

use crate::convert::{from_json, to_json, to_python_error};

#[derive(Deserialize)]
struct Input {
    observation: Value,
}

#[pyclass(module = "rungs._native")]
pub struct PolicyRunner {
    file: PolicyFile,
    seed: String,
    runner: api::PolicyRunner,
}

impl PolicyRunner {
    pub(super) fn from_file(file: PolicyFile, seed: String) -> PyResult<Self> {
        let runner = api::PolicyRunner::new(&file, &seed).map_err(to_python_error)?;
        Ok(Self { file, seed, runner })
    }
}

#[pymethods]
impl PolicyRunner {
    #[new]
    fn new(json: &str, seed: String) -> PyResult<Self> {
        Self::from_file(PolicyFile::from_json(json).map_err(to_python_error)?, seed)
    }

    #[staticmethod]
    fn from_path(path: PathBuf, seed: String) -> PyResult<Self> {
        Self::from_file(PolicyFile::from_path(&path).map_err(to_python_error)?, seed)
    }

    /// Returns the names of the observation columns, and the type of an action.
    fn describe_interface(&self) -> PyResult<String> {
        let columns = self.file.policy().spaces.observation.iter();
        let names: Vec<_> = columns.map(|column| &column.name).collect();
        to_json(&(names, self.file.action_type()))
    }

    fn reset(&mut self, input: Option<&str>) -> PyResult<String> {
        let observation = input.map(from_json::<Input>).transpose()?.map(|input| input.observation);
        to_json(self.runner.reset(observation.as_ref()).map_err(to_python_error)?)
    }

    fn step(&mut self, input: &str, reward: f64) -> PyResult<String> {
        let Input { observation } = from_json(input)?;
        to_json(self.runner.step(&observation, reward).map_err(to_python_error)?)
    }

    /// An unpickled runner needs a reset.
    fn __getnewargs__(&self) -> (String, String) {
        (self.file.to_json(), self.seed.clone())
    }

    fn __deepcopy__(&self, _memo: &Bound<'_, PyAny>) -> Self {
        Self { file: self.file.clone(), seed: self.seed.clone(), runner: self.runner.clone() }
    }
}
