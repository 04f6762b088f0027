//! Bindings for `extend` with a user's learner.

use std::path::PathBuf;

use pyo3::prelude::*;
use rungs_api::extend::learner::{self as api, Encoding, Trajectory};
use rungs_api::harness::RunDirectory;
use rungs_report::learner::{format_learner_result, report_learner_run};

use crate::convert::{SerializedResult, from_json, to_input_error, to_json, to_python_error};

#[pyclass(module = "rungs._native")]
pub struct LearnerRun(api::LearnerRun);

#[pymethods]
impl LearnerRun {
    #[new]
    fn new(settings: &str, out: Option<PathBuf>, resume: bool) -> PyResult<Self> {
        api::LearnerRun::open(from_json(settings)?, out.as_deref(), resume)
            .map(Self)
            .map_err(to_python_error)
    }

    /// The settings with their defaults, as JSON.
    #[getter]
    fn settings(&self) -> PyResult<String> {
        to_json(&self.0.record().settings)
    }

    /// The encoding of the extended arm, as JSON.
    #[getter]
    fn encoding(&self) -> PyResult<String> {
        to_json(&self.0.record().get_encoding())
    }

    fn plan_request(&self) -> PyResult<String> {
        to_json(&self.0.record().plan_request())
    }

    fn keep_progress(&mut self) -> PyResult<String> {
        self.0.keep_progress().map_err(to_python_error)
    }

    fn save_rollouts(&self, trajectories: Vec<Trajectory>) -> PyResult<()> {
        self.0.save_rollouts(&trajectories).map_err(to_python_error)
    }

    fn add_rollouts(&mut self, py: Python<'_>, trajectories: Vec<Trajectory>) -> PyResult<()> {
        py.detach(|| self.0.add_rollouts(&trajectories)).map_err(to_python_error)
    }

    fn add_trial(
        &mut self,
        training_steps: u64,
        evaluation_steps: u64,
        returns: Vec<f64>,
    ) -> PyResult<()> {
        let trial = api::Trial { training_steps, evaluation_steps, returns };
        self.0.add_trial(trial).map_err(to_python_error)
    }

    fn finish_run(&self) -> PyResult<SerializedResult> {
        let result = self.0.finish_run(report_learner_run).map_err(to_python_error)?;
        Ok((to_json(&result)?, format_learner_result(&result)))
    }
}

/// Returns the admitted encoding, if any, and the columns of a run, both as JSON. Returns `None` if
/// the run had no learner.
#[pyfunction]
pub(crate) fn read_learner_run(directory: PathBuf) -> PyResult<Option<(Option<String>, String)>> {
    let directory = RunDirectory::open(&directory).map_err(to_python_error)?;
    let record = api::read_record(&directory).map_err(to_python_error)?;
    let describe_arm = |record: api::Record| {
        let is_admitted = record.decide_comparison().is_some_and(|result| result.reason.is_none());
        let encoding = is_admitted.then(|| to_json(&record.get_encoding())).transpose()?;
        Ok((encoding, to_json(&record.settings.columns)?))
    };
    record.map(describe_arm).transpose()
}

#[pyclass(module = "rungs._native")]
pub struct Encoder {
    encoder: api::Encoder,
    arguments: (Option<String>, String),
}

#[pymethods]
impl Encoder {
    /// Both arguments are JSON. Without `encoding`, no value is appended.
    #[new]
    fn new(encoding: Option<String>, columns: String) -> PyResult<Self> {
        let parsed: Encoding = encoding.as_deref().map(from_json).transpose()?.unwrap_or_default();
        let encoder = api::Encoder::new(&parsed, &from_json::<Vec<_>>(&columns)?);
        Ok(Self { encoder: encoder.map_err(to_input_error)?, arguments: (encoding, columns) })
    }

    #[getter]
    fn output_count(&self) -> usize {
        self.encoder.output_count()
    }

    fn encode_row(&mut self, row: Vec<f64>, is_first: bool) -> PyResult<Vec<f64>> {
        self.encoder.encode_row(&row, is_first).map_err(to_input_error)
    }

    /// An unpickled encoder needs a reset.
    fn __getnewargs__(&self) -> (Option<String>, String) {
        self.arguments.clone()
    }

    fn __deepcopy__(&self, _memo: &Bound<'_, PyAny>) -> Self {
        Self { encoder: self.encoder.clone(), arguments: self.arguments.clone() }
    }
}
