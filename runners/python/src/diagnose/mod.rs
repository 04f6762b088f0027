//! Bindings for diagnosing a log.

use std::path::PathBuf;

use pyo3::prelude::*;
use rungs_api::diagnose::{check_output_paths, diagnose_log, write_extension};

use crate::convert::{SerializedResult, from_json, to_json, to_python_error};
use crate::table::Table;

#[pyfunction]
pub(crate) fn diagnose(
    py: Python<'_>,
    log: Table<'_>,
    options: &str,
    settings: &str,
    extension: Option<PathBuf>,
) -> PyResult<SerializedResult> {
    let (source, options, settings) = (log.to_source()?, from_json(options)?, from_json(settings)?);
    let diagnose_and_save = || -> rungs_api::Result<_> {
        check_output_paths(&source, None, extension.as_deref())?;
        let result = diagnose_log(&source, &options, &settings)?;
        extension.iter().try_for_each(|path| write_extension(path, &result.diagnosis))?;
        Ok(result)
    };
    let result = py.detach(diagnose_and_save).map_err(to_python_error)?;
    let text = [result.summary.join(" "), result.reading.format_lines().join(" ")].join("\n");
    Ok((to_json(&result)?, text))
}
