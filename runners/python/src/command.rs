//! The console script.

use std::{ffi::OsString, io::Write};

use pyo3::prelude::*;

/// Runs the command line `argv`, and returns its exit status.
#[pyfunction]
pub(crate) fn command_line(py: Python<'_>, argv: Vec<OsString>) -> u8 {
    let status = py.detach(|| rungs_cli::main(argv));
    // The Rust runtime flushes stdout only when a Rust executable exits.
    drop(std::io::stdout().flush());
    status
}
