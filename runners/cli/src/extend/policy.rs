//! `rungs policy`.

use std::io;
use std::path::PathBuf;

use anyhow::Result;
use rungs_api::extend::{PolicyFile, PolicyRunner};

/// Run the policy that `rungs extend` wrote, over stdin and stdout
///
/// Each line of stdin is {"reset": true} or {"observation": ..., "reward": ...}, and gets one line
/// {"action": ...}. A reset carries the first "observation", except for a .pomdp model. The policy
/// is the admitted one, or else the memoryless one.
#[derive(clap::Args)]
#[command(after_help = r#"Example:
  echo '{"reset": true, "observation": "red"}' | rungs policy runs/mine"#)]
pub(crate) struct Args {
    /// The run directory, or its policy.json
    #[arg(value_name = "DIR")]
    path: PathBuf,
    /// The seed of a stochastic policy's actions
    #[arg(long, value_name = "TEXT", default_value = "0", allow_hyphen_values = true)]
    seed: String,
}

impl Args {
    pub(crate) fn run_command(self) -> Result<()> {
        let mut runner = PolicyRunner::new(&PolicyFile::from_path(&self.path)?, &self.seed)?;
        Ok(runner.serve_lines(io::stdin().lock(), io::stdout().lock())?)
    }
}
