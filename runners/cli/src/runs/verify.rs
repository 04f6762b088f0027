//! `rungs verify`.

use std::path::PathBuf;

use anyhow::Result;
use rungs_api::runs::verify_run;
use rungs_report::runs::format_verification;
use serde_json::json;

use crate::console::Console;

/// Verify the integrity of a run directory; exit 1 if anything was modified
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rungs verify runs/mine")]
pub(crate) struct Args {
    /// The run directory
    #[arg(value_name = "DIR")]
    directory: PathBuf,
}

impl Args {
    pub(crate) fn run_command(self, console: &Console) -> Result<()> {
        let verification = verify_run(&self.directory)
            .inspect_err(|error| console.print_check_failure("intact", error))?;
        let value = json!({ "intact": true, "packets": verification.packet_count, "rungs": verification.rungs });
        console.print_result(&value, || format_verification(&self.directory, &verification))
    }
}
