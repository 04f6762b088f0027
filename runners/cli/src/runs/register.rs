//! `rungs register`.

use std::path::PathBuf;

use anyhow::Result;
use rungs_api::runs::register_rung;
use rungs_report::runs::format_registered_rung;

use crate::components::external::ProcessArgs;
use crate::console::Console;

/// Validate a custom rung and lock its values, so that its runs are not exploratory
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rungs register my-rung.toml && rungs run my-rung.toml")]
pub(crate) struct Args {
    /// The registration file
    #[arg(value_name = "FILE.toml")]
    file: PathBuf,
    /// The lock file to update, for a new built-in rung [default: rungs.lock next to the file]
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,
    #[command(flatten)]
    processes: ProcessArgs,
}

impl Args {
    pub(crate) fn run_command(self, console: &Console) -> Result<()> {
        let rung =
            register_rung(&self.file, self.lock.as_deref(), &self.processes.build_components()?)?;
        console.print_sorted_result(&rung, || format_registered_rung(&rung))
    }
}
