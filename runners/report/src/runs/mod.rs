//! Runs and registrations as terminal text, HTML and CSV.

mod ablation;
mod diff;
mod files;
mod page;
mod registry;
mod replay;
mod results;
mod slurm;
mod summary_csv;

pub use diff::format_run_diff;
pub use files::report;
pub use registry::{
    format_designs, format_measures, format_registered_rung, format_registration, format_rung_list,
};
pub use replay::{format_replay, format_verification};
pub use results::{describe_rung, format_run_result};
pub use slurm::{format_submission, format_submitted_jobs};
