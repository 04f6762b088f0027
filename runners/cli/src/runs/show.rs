//! `rungs show`.

use anyhow::Result;
use rungs_api::runs::show_rung;
use rungs_report::runs::{format_measures, format_registration};

use crate::components::external::ProcessArgs;
use crate::console::Console;

/// Print a rung's registration as an editable TOML file
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rungs show agentic-0d.2
  rungs show agentic-0d.2 > my-rung.toml    then change its id, and `rungs register` it")]
pub(crate) struct Args {
    /// A rung's id, or a registration file
    #[arg(value_name = "RUNG|FILE.toml")]
    rung: String,
    /// List the measures available to the rung's endpoints instead
    #[arg(long)]
    measures: bool,
    #[command(flatten)]
    processes: ProcessArgs,
}

impl Args {
    pub(crate) fn run_command(self, console: &Console) -> Result<()> {
        let rung = show_rung(&self.rung, &self.processes.build_components()?)?;
        let format_rung = if self.measures { format_measures } else { format_registration };
        console.print_sorted_result(&rung, || format_rung(&rung))
    }
}
