//! `rungs packet`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rungs_api::packets::{
    CheckReport, MAX_ERRORS, PacketFilter, check_packets, diff_packets, select_packets,
};
use rungs_api::{Error, ErrorClass, packet::Kind};
use rungs_report::packets::{format_check_report, format_diff, format_packet};

use crate::console::Console;

/// Check, show or compare packets
///
/// Each SOURCE is a file with one or more packets, a run directory, or - for stdin.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rungs packet show runs/mine --kind relic.verdict --index 0")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Check each packet's version, type, uncertainty and provenance; exit 1 if any fails
    #[command(after_help = "Example:\n  rungs packet check verdict.json")]
    Check {
        /// Files, run directories, or - for stdin
        #[arg(value_name = "SOURCE", default_value = "-")]
        sources: Vec<PathBuf>,
    },
    /// Print packets in abbreviated form; --json prints them in full
    #[command(after_help = "Example:\n  rungs packet show runs/mine --split admission --index 3")]
    Show {
        /// A file, a run directory, or - for stdin
        #[arg(value_name = "SOURCE", default_value = "-")]
        source: PathBuf,
        #[command(flatten)]
        filter: FilterArgs,
    },
    /// List the values in which two packets, files or runs differ
    #[command(
        after_help = "Example:\n  rungs packet diff runs/before runs/after --kind relic.verdict"
    )]
    Diff {
        /// The first source: a file, a run directory, or - for stdin
        #[arg(value_name = "SOURCE")]
        old: PathBuf,
        /// The second source
        #[arg(value_name = "SOURCE")]
        new: PathBuf,
        #[command(flatten)]
        filter: FilterArgs,
    },
}

#[derive(clap::Args)]
struct FilterArgs {
    /// Only packets of this kind, such as relic.verdict
    #[arg(long, value_parser = |name: &str| Kind::find_by_name(name).map(|kind| kind.name))]
    kind: Option<&'static str>,
    /// Only packets of this split
    #[arg(long)]
    split: Option<String>,
    /// Only packets of the case with this zero-based index
    #[arg(long, value_name = "N")]
    index: Option<u64>,
    /// Only packets produced by this arm
    #[arg(long)]
    arm: Option<String>,
}

impl From<FilterArgs> for PacketFilter {
    fn from(FilterArgs { kind, split, index, arm }: FilterArgs) -> Self {
        Self { kind, split, index, arm }
    }
}

fn print_packets(source: &Path, filter: &PacketFilter, console: &Console) -> Result<()> {
    // The JSON array is streamed, so each packet is buffered until it is known if a comma follows.
    let mut pending = None;
    select_packets(source, filter, |location, packet| {
        if !console.json {
            return console.print_line(format_packet(&location, &packet));
        }
        let previous = pending.replace(serde_json::to_string_pretty(&packet)?);
        console.print_line(previous.map_or("[".into(), |previous| previous + ","))
    })?;
    pending.map_or(Ok(()), |last| console.print_line(last + "\n]"))
}

fn print_check_report(report: &CheckReport, console: &Console) -> Result<()> {
    if report.errors.len() >= MAX_ERRORS {
        console.print_diagnostic(format!("the check stopped after {MAX_ERRORS} validation errors"));
    }
    if report.valid {
        return console.print_result(report, || format_check_report(report));
    }
    console.print_failure(report);
    Err(Error::new(ErrorClass::Check, format_check_report(report)).into())
}

impl Args {
    pub(crate) fn run_command(self, console: &Console) -> Result<()> {
        match self.action {
            Action::Check { sources } => print_check_report(&check_packets(&sources)?, console),
            Action::Diff { old, new, filter } => {
                let diff = diff_packets([&old, &new], &filter.into())?;
                console.print_result(&diff, || format_diff(&diff))
            }
            Action::Show { source, filter } => print_packets(&source, &filter.into(), console),
        }
    }
}
