//! `rungs simulate`.

use std::{io, path::PathBuf};

use anyhow::Result;
use rungs_api::Error;
use rungs_api::simulate::{Behaviour, Simulation};
use rungs_report::simulate::{write_csv, write_json_lines};

use crate::console::Console;

/// Sample episodes of a model as CSV, or as JSON Lines with --json, for `rungs diagnose`
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rungs simulate tiger.pomdp --episodes 120 --steps 25 > tiger.csv
  rungs simulate pendulum --reveal-state > pendulum.csv")]
pub(crate) struct Args {
    /// A .pomdp file, or a built-in world such as direct, pomdp, smdp, long-memory or pendulum
    model: PathBuf,
    /// The number of episodes
    #[arg(long, value_name = "N", default_value_t = 120)]
    episodes: u32,
    /// The number of steps per episode
    #[arg(long, value_name = "N", default_value_t = 25)]
    steps: u32,
    /// The random seed, as any string; the same seed produces the same log
    #[arg(long, value_name = "S", default_value = "simulate", allow_negative_numbers = true)]
    seed: String,
    /// Log the hidden state as the observation, which makes the log Markov
    #[arg(long, visible_alias = "reveal")]
    reveal_state: bool,
    /// The behaviour policy: uniform, win-stay, or mixture (one preferred action per episode)
    #[arg(long, value_name = "POLICY", default_value = "uniform", value_parser = parse_behaviour)]
    behaviour: Behaviour,
}

fn parse_behaviour(name: &str) -> serde_json::Result<Behaviour> {
    serde_json::from_value(name.into())
}

impl Args {
    pub(crate) fn run_command(self, console: &Console) -> Result<()> {
        let size = [self.episodes, self.steps];
        let log =
            Simulation::new(&self.model, self.reveal_state, size, self.behaviour, &self.seed)?;
        let out = io::stdout().lock();
        let written = if console.json { write_json_lines(&log, out) } else { write_csv(&log, out) };
        Ok(written.map_err(Error::from_write_error)?)
    }
}
