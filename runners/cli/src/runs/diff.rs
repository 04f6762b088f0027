//! `rungs diff`.

use std::path::PathBuf;

use anyhow::Result;
use rungs_api::{harness::Job, runs::diff_runs};
use rungs_report::runs::format_run_diff;

use crate::console::Console;

/// Compare two run directories: the changed settings, and the differences of their metrics
#[derive(clap::Args)]
#[command(after_help = "Example:
  rungs run agentic-0d.2 --out before
  rungs run agentic-0d.2 --set relic.trials=40 --out after
  rungs diff before after")]
pub(crate) struct Args {
    /// The run directory whose metrics are subtracted
    run_a: PathBuf,
    /// The other run directory
    run_b: PathBuf,
    /// The measures to compare [default: those of the endpoints and of the ladder's ablations]
    #[arg(long, value_name = "MEASURE", value_delimiter = ',')]
    measure: Vec<String>,
}

impl Args {
    pub(crate) fn run_command(self, console: &Console) -> Result<()> {
        let diff = diff_runs(&Job::default(), [&self.run_a, &self.run_b], &self.measure)?;
        console.print_sorted_result(&diff, || format_run_diff(&diff))
    }
}
