//! Conversion of options, results and errors.

use pyo3::{
    create_exception,
    exceptions::{PyKeyboardInterrupt, PyOSError, PyRuntimeError, PyValueError},
    prelude::*,
};
use rungs_api::{Error, ErrorClass};
use serde::{Serialize, de::DeserializeOwned};

use crate::keywords::replace_flags;

create_exception!(rungs, InputError, PyValueError, "An invalid file, table or setting.");
create_exception!(
    rungs,
    Fault,
    PyRuntimeError,
    "A component failed, or a run directory was modified."
);

/// A result as JSON and as human-readable text.
pub(crate) type SerializedResult = (String, String);

pub(crate) fn to_input_error(error: impl ToString) -> PyErr {
    InputError::new_err(replace_flags(&error.to_string()))
}

/// Deserializes options from the JSON `text`. An error message names the invalid option.
pub(crate) fn from_json<T: DeserializeOwned>(text: &str) -> PyResult<T> {
    let value: serde_json::Value = serde_json::from_str(text).map_err(to_input_error)?;
    serde_path_to_error::deserialize(value).map_err(to_input_error)
}

pub(crate) fn to_json(value: &impl Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(|error| Fault::new_err(error.to_string()))
}

/// Converts `error` to the exception for its class.
pub(crate) fn to_python_error(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    match error.class() {
        ErrorClass::Input => to_input_error(error),
        ErrorClass::Check | ErrorClass::Fault => {
            // The lines before the last may be a component's own output.
            let message = error.to_string();
            let (output, advice) = message.split_at(message.rfind('\n').unwrap_or(0));
            Fault::new_err(output.to_owned() + &replace_flags(advice))
        }
        ErrorClass::Write | ErrorClass::BrokenPipe => PyOSError::new_err(error.to_string()),
        ErrorClass::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}
