//! `rungs augment`.

use std::path::PathBuf;

use anyhow::Result;
use rungs_api::augment::{augment_to_file, read_extension};
use rungs_api::logs::LogOptions;
use rungs_report::augment::format_augmentation;

use crate::{console::Console, diagnose::LogArgs};

/// Add the features of a state extension to a log's observation, and write the new log
#[derive(clap::Args)]
#[command(after_help = "Example:
  rungs diagnose log.csv --extension extension.json
  rungs augment log.csv --extension extension.json --out augmented.parquet
  rungs diagnose augmented.parquet")]
pub(crate) struct Args {
    #[command(flatten)]
    log: LogArgs,
    /// The extension to apply, as written by `rungs diagnose --extension`
    #[arg(long, value_name = "FILE")]
    extension: PathBuf,
    /// The new log, which must end in .parquet or .csv and must not be an input
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    options: LogOptions,
}

impl Args {
    pub(crate) fn run_command(self, console: &Console) -> Result<()> {
        let extension = read_extension(&self.extension)?;
        let file = augment_to_file(&self.log.to_source(), &self.options, &extension, &self.out)?;
        console.print_result(&file, || format_augmentation(&file))
    }
}
