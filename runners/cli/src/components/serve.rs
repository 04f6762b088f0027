//! `rungs serve`.

use std::io;

use anyhow::Result;
use rungs_api::components::serve_components;

/// Serve the built-in components as a process: packets on stdin, responses on stdout
///
/// Each task specifies its role and its settings.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rungs run agentic-0d.2 --component relic='rungs serve'")]
pub(crate) struct Args {}

impl Args {
    pub(crate) fn run_command(self) -> Result<()> {
        Ok(serve_components(io::stdin().lock(), io::stdout().lock())?)
    }
}
