//! Every user operation of rungs, as a library function with typed options and results.
//!
//! The command line and the Python package call these functions, and `rungs-report` renders their
//! results. This crate must not print, install a signal handler or render a page.

pub mod admit;
pub mod alfworld;
pub mod augment;
pub mod catalog;
pub mod components;
pub mod diagnose;
mod error;
pub mod extend;
pub mod files;
pub mod packets;
pub mod power;
pub mod runs;
pub mod simulate;

pub use error::{Error, ErrorClass, Result};
pub use rungs_logs::ExitOnFailure;
pub use {
    rungs_harness as harness, rungs_logs as logs, rungs_packet as packet, rungs_stats as stats,
};
