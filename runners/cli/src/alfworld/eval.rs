//! `rungs alfworld eval`.

use std::path::PathBuf;

use anyhow::Result;
use rungs_api::alfworld::{MAX_STEPS, evaluate_policy};
use rungs_api::files::write_file;
use rungs_report::alfworld::{format_evaluation, format_results_csv};

use crate::console::Console;

/// Evaluate the policy that a run admitted on a directory of games
#[derive(clap::Args)]
#[command(after_help = "Example:
  rungs run alfworld-b4 --out runs/b4
  rungs alfworld eval $ALFWORLD_DATA/json_2.1.1/valid_unseen --run runs/b4 --steps 30")]
pub(crate) struct Args {
    /// A directory of games, searched recursively, or one game file
    games: PathBuf,
    /// The run directory, from a run on either official games or generated households
    #[arg(long, value_name = "DIR")]
    run: PathBuf,
    /// The rung whose policy is evaluated [default: the one with schemas for the most task types]
    #[arg(long, value_name = "ID")]
    rung: Option<String>,
    /// The maximum number of steps per game, including the base policy's
    #[arg(long, value_name = "N", default_value_t = 50)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_STEPS)))]
    steps: u32,
    /// Also write one CSV row per game, as input for `rungs admit --baseline` and `--candidate`
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
}

impl Args {
    pub(crate) fn run_command(self, console: &Console) -> Result<()> {
        let evaluation = evaluate_policy(&self.games, &self.run, self.rung.as_deref(), self.steps)?;
        if let Some(path) = &self.csv {
            write_file(path, &format_results_csv(&evaluation.results))?;
        }
        console.print_result(&evaluation, || format_evaluation(&evaluation))
    }
}
