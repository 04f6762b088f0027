//! `rungs merge`.

use std::path::PathBuf;

use anyhow::Result;
use rungs_api::{harness::Job, runs::merge_shards};

use super::launch::print_run_result;
use crate::{console::Console, control::install_stop_handler};

/// Merge the shards of a run into a directory identical to that of an unsharded run
#[derive(clap::Args)]
#[command(after_help = "Example:
  rungs run agentic --shard 1/2 --out parts/1
  rungs run agentic --shard 2/2 --out parts/2
  rungs merge parts --out runs/whole")]
pub(crate) struct Args {
    /// The shard directories, or their parent directory
    #[arg(value_name = "DIR", required = true)]
    shards: Vec<PathBuf>,
    /// The output directory, which must be new or empty
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Exit 1 when an outcome differs from the registered expectation
    #[arg(long)]
    check: bool,
}

impl Args {
    pub(crate) fn run_command(self, console: &Console) -> Result<()> {
        let job = Job { should_stop: &install_stop_handler()?, ..Job::default() };
        let result = merge_shards(&job, &self.shards, &self.out, rungs_report::report)?;
        print_run_result(&result, 0, self.check, console)
    }
}
