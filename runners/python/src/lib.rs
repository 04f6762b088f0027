//! The native extension module of the `rungs` Python package.
//!
//! It only converts arguments and results: options and results are passed as JSON, in the formats
//! that the command line uses. It must not implement any decision rule or statistic.

mod admit;
mod alfworld;
mod augment;
mod command;
mod components;
mod convert;
mod diagnose;
mod extend;
mod keywords;
mod runs;
mod table;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        admit::{Gate, admit, compare},
        alfworld::{Batch, Episode, Game, PendingPlans, UnsolvableError, list_games},
        augment::{TrackerBatch, augment, augment_to_file},
        command::command_line,
        convert::{Fault, InputError},
        diagnose::diagnose,
        extend::{Encoder, LearnerRun, PolicyRunner, is_model_name, read_learner_run},
        runs::{Job, Packets},
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals, reason = "Python's name for it")]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const DATA_VARIABLE: &str = rungs_alfworld::DATA_VARIABLE;
}
