//! `rungs run`.

use anyhow::Result;
use rungs_api::runs::plan_run;

use super::launch::LaunchArgs;
use crate::console::Console;

/// Run registered experiments and write a new run directory
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rungs run                                     every ladder
  rungs run agentic-0d.2 --replications 20000   one rung, larger (so exploratory)
  rungs run my-rung.toml --out runs/mine --check
  rungs run agentic-0d --component relic='python3 my_relic.py'")]
pub(crate) struct Args {
    /// Ladders, rungs or registration files [default: every ladder]
    #[arg(value_name = "LADDER|RUNG|FILE.toml")]
    targets: Vec<String>,
    #[command(flatten)]
    launch: LaunchArgs,
}

impl Args {
    pub(crate) fn run_command(self, console: &Console) -> Result<()> {
        let plan = plan_run(&self.targets, &self.launch.build_options()?)?;
        self.launch.launch_plan(&plan, console)
    }
}
