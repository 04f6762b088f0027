//! Bindings for applying a state extension to a table, or to live environments.

use std::path::PathBuf;

use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::{IntoPyObjectExt, prelude::*};
use rungs_api::augment::{self as api, AugmentedValues, StateExtension, Transition};
use rungs_report::augment::format_augmentation;

use crate::convert::{SerializedResult, from_json, to_input_error, to_json, to_python_error};
use crate::table::Table;

/// An extension as JSON text, or as the path of a file.
#[derive(FromPyObject)]
pub(crate) enum ExtensionSource {
    Json(Vec<u8>),
    Path(PathBuf),
}

impl ExtensionSource {
    fn load_extension(&self) -> PyResult<StateExtension> {
        match self {
            Self::Json(json) => api::parse_extension(str::from_utf8(json).map_err(to_input_error)?),
            Self::Path(path) => api::read_extension(path),
        }
        .map_err(to_python_error)
    }
}

/// Returns the columns of the augmented log, each as an array or as category codes and labels.
#[pyfunction]
pub(crate) fn augment(
    py: Python<'_>,
    log: Table<'_>,
    options: &str,
    extension: ExtensionSource,
) -> PyResult<Vec<(String, Py<PyAny>)>> {
    let (extension, source, options) =
        (extension.load_extension()?, log.to_source()?, from_json(options)?);
    let augmented =
        py.detach(|| api::augment_log(&source, &options, &extension)).map_err(to_python_error)?;
    let convert_column = |(name, values)| {
        let values = match values {
            AugmentedValues::Integers(values) => PyArray1::from_vec(py, values).into_py_any(py),
            AugmentedValues::Doubles(values) => PyArray1::from_vec(py, values).into_py_any(py),
            AugmentedValues::Booleans(values) => PyArray1::from_vec(py, values).into_py_any(py),
            AugmentedValues::Categories(codes, labels) => {
                (PyArray1::from_vec(py, codes), labels).into_py_any(py)
            }
        };
        Ok((name, values?))
    };
    augmented.columns.into_iter().map(convert_column).collect()
}

#[pyfunction]
pub(crate) fn augment_to_file(
    py: Python<'_>,
    log: Table<'_>,
    options: &str,
    extension: ExtensionSource,
    out: PathBuf,
) -> PyResult<SerializedResult> {
    let (extension, source, options) =
        (extension.load_extension()?, log.to_source()?, from_json(options)?);
    let file = py
        .detach(|| api::augment_to_file(&source, &options, &extension, &out))
        .map_err(to_python_error)?;
    Ok((to_json(&file)?, format_augmentation(&file)))
}

#[pyclass(module = "rungs._native")]
pub struct TrackerBatch(api::TrackerBatch);

#[pymethods]
impl TrackerBatch {
    #[new]
    fn new(extension: ExtensionSource, environment_count: usize) -> PyResult<Self> {
        api::TrackerBatch::new(extension.load_extension()?, environment_count)
            .map(Self)
            .map_err(to_python_error)
    }

    /// The extension, as JSON.
    #[getter]
    fn extension(&self) -> PyResult<String> {
        to_json(self.0.extension())
    }

    fn list_text_inputs(&self) -> Vec<bool> {
        self.0.list_text_inputs()
    }

    fn encode_label(&mut self, input_index: usize, label: &str) -> PyResult<f64> {
        self.0.encode_label(input_index, label).map_err(to_python_error)
    }

    /// Each of `transitions` is 0 for idle, 1 for a step or 2 for a reset.
    fn update_features<'py>(
        &mut self,
        py: Python<'py>,
        transitions: PyReadonlyArray1<'_, u8>,
        inputs: PyReadonlyArray2<'_, f64>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let decode_transition = |&code: &u8| match code {
            0 => Ok(Transition::Idle),
            1 => Ok(Transition::Step),
            2 => Ok(Transition::Reset),
            _ => Err(to_input_error(format!("a transition must be 0, 1 or 2; got {code}"))),
        };
        let transitions: Vec<_> =
            transitions.as_slice()?.iter().map(decode_transition).collect::<PyResult<_>>()?;
        let features =
            self.0.update_features(&transitions, inputs.as_slice()?).map_err(to_python_error)?;
        Ok(PyArray1::from_slice(py, features))
    }

    /// Pickles the extension, but not the current episodes.
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let arguments = (self.extension()?.into_bytes(), self.0.environment_count());
        (py.get_type::<Self>(), arguments).into_bound_py_any(py)
    }

    fn __deepcopy__(&self, _memo: &Bound<'_, PyAny>) -> Self {
        Self(self.0.clone())
    }
}
