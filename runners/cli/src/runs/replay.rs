//! `rungs replay`.

use std::path::PathBuf;

use anyhow::Result;
use rungs_api::harness::Job;
use rungs_api::runs::{Replay, ReplayOptions, replay_run};
use rungs_report::runs::format_replay;
use serde_json::json;

use super::data::create_path_parser;
use super::launch::{parse_assignment, parse_settings};
use crate::components::external::ProcessArgs;
use crate::console::Console;
use crate::control::{ThreadArgs, install_stop_handler};

/// Rerun a run directory's rungs and compare the packets, or list the verdicts that a change alters
///
/// With --set or a --component that the run did not use, each changed component re-evaluates the
/// retained cases on the recorded upstream packets. No other component is run, and nothing is
/// saved. A --component that the run used is assigned to the same arms.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rungs replay runs/mine                          exit 1 unless every packet is the same
  rungs replay runs/mine --set relic.margin=0.12
  rungs replay runs/mine --component relic='python3 my_relic.py'")]
pub(crate) struct Args {
    /// The run directory
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// Override a component's setting, such as relic.batch=10; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_assignment)]
    set: Vec<(String, String)>,
    /// List the verdicts that differ, even for a --component that the run used
    #[arg(long, requires = "component")]
    verdicts: bool,
    /// The directory of official ALFWorld games, if the run used them
    #[arg(long, value_name = "DIR", env = "ALFWORLD_DATA", hide_env_values = true,
          value_parser = create_path_parser())]
    games: Option<PathBuf>,
    #[command(flatten)]
    threads: ThreadArgs,
    #[command(flatten)]
    processes: ProcessArgs,
}

impl Args {
    pub(crate) fn run_command(self, console: &Console) -> Result<()> {
        let options = ReplayOptions {
            set: parse_settings(&self.set),
            verdicts: self.verdicts,
            games: self.games,
            components: self.processes.build_components()?,
        };
        let job = Job {
            threads: self.threads.thread_count(),
            should_stop: &install_stop_handler()?,
            ..Job::default()
        };
        let replay = replay_run(&job, &self.directory, &options).inspect_err(|error| {
            if options.set.is_empty() && !options.verdicts {
                console.print_check_failure("reproduced", error);
            }
        })?;
        let value = match &replay {
            Replay::Reproduced(rungs_api::harness::Reproduction { packet_count, superseded }) => {
                let mut value = json!({ "reproduced": *packet_count > 0, "packets": packet_count });
                if !superseded.is_empty() {
                    value["superseded"] = json!(superseded);
                }
                value
            }
            Replay::Reevaluated(rungs) => json!({ "exploratory": true, "rungs": rungs }),
        };
        console.print_result(&value, || format_replay(&self.directory, &replay))
    }
}
