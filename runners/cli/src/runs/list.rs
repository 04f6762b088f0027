//! `rungs list`.

use anyhow::Result;
use rungs_api::{harness::Registration, runs::list_rungs};
use rungs_report::runs::format_rung_list;
use serde_json::json;

use crate::console::Console;

/// List the built-in rungs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rungs list agentic")]
pub(crate) struct Args {
    /// List only the rungs of this ladder
    ladder: Option<String>,
}

impl Args {
    pub(crate) fn run_command(self, console: &Console) -> Result<()> {
        let rungs = list_rungs(self.ladder.as_deref())?;
        let to_json = |rung: &Registration| {
            let Registration { id, ladder, question, expected, runs, .. } = rung;
            json!({ "id": id, "ladder": ladder, "question": question, "expected": expected, "runs": runs })
        };
        let value = json!({ "rungs": rungs.iter().map(to_json).collect::<Vec<_>>() });
        console.print_result(&value, || format_rung_list(&rungs))
    }
}
