//! `rungs admit`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use rungs_api::admit::{AgentGate, Layout, TrialsOptions, admit_candidate, admit_trials};
use rungs_api::logs::{AgentSource, ResultOptions, Source, TrialOptions};
use rungs_report::admit::{format_admission, format_comparison};

use super::flags::{
    ReadingArgs, SequentialGateArgs, append_reports, parse_sources, reject_agent_flags,
};
use crate::console::Console;

/// Decide from logged trials whether to admit a policy or a candidate agent
///
/// The decision is admit, continue or abstain. The error rate is preserved when the command is
/// repeated with more trials, regardless of how the trials were selected or ordered.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rungs admit trials.csv                    columns context, action and reward
  rungs admit ratings.csv --range 1,5 --action item --reward stars
  rungs admit --baseline old.csv --candidate new.csv
  rungs admit --baseline old.csv --candidate new.csv --final
  rungs admit all.csv --baseline ppo --candidate sac --horizon 30
  rungs admit --baseline old.csv --candidate new.csv --gate b3")]
pub(crate) struct Args {
    /// A table with one trial per row, or - for standard input. With --baseline, the tables that
    /// contain both agents
    #[arg(value_name = "FILE", required_unless_present_any = ["baseline", "candidate"])]
    files: Vec<PathBuf>,
    #[command(flatten)]
    sequential: SequentialGateArgs,

    /// Additional contexts that have no trials yet
    #[arg(
        long,
        value_name = "NAMES",
        value_delimiter = ',',
        allow_hyphen_values = true,
        conflicts_with = "baseline",
        help_heading = "Trials"
    )]
    contexts: Vec<String>,
    /// Additional actions that have no trials yet
    #[arg(
        long,
        value_name = "NAMES",
        value_delimiter = ',',
        allow_hyphen_values = true,
        conflicts_with = "baseline",
        help_heading = "Trials"
    )]
    actions: Vec<String>,
    /// A context's relative frequency in deployment; repeat for each context [default: uniform]
    #[arg(long, value_name = "CONTEXT=WEIGHT", value_parser = parse_weight, conflicts_with = "baseline", help_heading = "Trials")]
    weight: Vec<(String, f64)>,

    /// The baseline agent's results, one episode per row; or its name in FILE
    #[arg(long, value_name = "RESULTS", requires = "candidate", help_heading = "Two agents")]
    baseline: Option<PathBuf>,
    /// The candidate agent's results, one episode per row; or its name in FILE
    #[arg(long, value_name = "RESULTS", requires = "baseline", help_heading = "Two agents")]
    candidate: Option<PathBuf>,
    #[command(flatten)]
    agents: AgentGate,

    #[command(flatten)]
    trial_columns: TrialOptions,
    #[command(flatten)]
    reading: ReadingArgs,
}

fn parse_weight(text: &str) -> Result<(String, f64)> {
    let Some((context, weight)) = text.rsplit_once('=') else { bail!("expected CONTEXT=WEIGHT") };
    Ok((context.trim().into(), weight.trim().parse()?))
}

impl Args {
    pub(crate) fn run_command(self, console: &Console) -> Result<()> {
        match (&self.files[..], &self.baseline, &self.candidate) {
            ([trials], None, None) => self.evaluate_trials(trials, console),
            (_, Some(baseline), Some(candidate)) => {
                self.compare_agents([baseline, candidate], console)
            }
            _ => bail!("expected one file of trials, or both --baseline and --candidate"),
        }
    }

    fn evaluate_trials(&self, file: &Path, console: &Console) -> Result<()> {
        ensure!(
            self.reading.columns == ResultOptions::default()
                && !self.reading.unpaired
                && !self.reading.pair_rows,
            "--id, --score, --unpaired and the other flags for episode results belong to --baseline and --candidate"
        );
        reject_agent_flags(&self.agents)?;
        let layout = Layout {
            contexts: self.contexts.clone(),
            actions: self.actions.clone(),
            weights: self.weight.iter().cloned().collect(),
        };
        let options = TrialsOptions {
            range: self.reading.range.unwrap_or_default(),
            columns: self.trial_columns.clone(),
            rows: self.reading.rows.clone(),
            layout,
            sequential: self.sequential.to_options(),
        };
        let output = admit_trials(&file.into(), &options)?;
        console.print_result(&output, || {
            append_reports(&format_admission(&output.result), std::slice::from_ref(&output.reading))
        })
    }

    fn compare_agents(&self, agents: [&PathBuf; 2], console: &Console) -> Result<()> {
        ensure!(
            self.trial_columns == TrialOptions::default(),
            "--context, --action and --reward apply only to a file of trials; use --score for episode results"
        );
        let mut options = self.reading.to_options(&self.sequential);
        let mut sources = parse_sources(&self.files);
        if sources.is_empty() {
            ensure!(options.columns.agent.is_none(), "--agent requires a FILE with both agents");
            sources.extend(["baseline", "candidate"].into_iter().zip(agents).map(
                |(name, path)| AgentSource { name: Some(name.into()), source: Source::from(path) },
            ));
        } else {
            options.columns.agents = agents.map(|name| name.display().to_string()).into();
        }
        let output = admit_candidate(&sources, &options, &self.agents)?;
        console.print_result(&output, || {
            append_reports(&format_comparison(&output.result), &output.reading)
        })
    }
}
