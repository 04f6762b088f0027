//! `rungs compare`.

use std::path::PathBuf;

use anyhow::Result;
use rungs_api::admit::compare_agents;
use rungs_api::files::{check_report_path, write_file};
use rungs_report::admit::{format_ranking, render_ranking_page};

use super::flags::{ReadingArgs, SequentialGateArgs, append_reports, parse_sources};
use crate::console::Console;

/// Rank any number of agents, and decide their pairs at one family-wise level
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rungs compare a.eval b.eval c.eval --final             one file per agent
  rungs compare results.csv --agent model --score resolved --final
  rungs compare batch1.csv batch2.csv --horizon 30       one column per agent
  rungs compare ppo=logs/ppo sac=logs/sac --report ranking.html")]
pub(crate) struct Args {
    /// Tables of episode results, or logs of Inspect, lm-evaluation-harness, SWE-bench or
    /// Stable-Baselines3. NAME=FILE assigns a whole file to the agent NAME
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The agents to compare [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    agents: Vec<String>,
    /// The column to report gains by; `none` for no categories [default: by its name]
    #[arg(long, value_name = "COLUMN")]
    category: Option<String>,
    /// Also write the ranking as an HTML page
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    sequential: SequentialGateArgs,
    #[command(flatten)]
    reading: ReadingArgs,
}

impl Args {
    pub(crate) fn run_command(self, console: &Console) -> Result<()> {
        self.report.as_deref().map(check_report_path).transpose()?;
        let mut options = self.reading.to_options(&self.sequential);
        (options.columns.agents, options.columns.category) = (self.agents, self.category);
        let output = compare_agents(&parse_sources(&self.files), &options)?;
        if let Some(path) = &self.report {
            let reports: Vec<String> = output.reading.iter().map(ToString::to_string).collect();
            write_file(path, render_ranking_page(&output.result, &reports).as_bytes())?;
        }
        console.print_result(&output, || {
            append_reports(&format_ranking(&output.result), &output.reading)
        })
    }
}
