//! `rungs diagnose`.

use std::path::PathBuf;

use anyhow::Result;
use rungs_api::diagnose::{
    LogOptions, Settings, Source, check_output_paths, diagnose_log, write_extension,
};
use rungs_api::{files::write_file, stats::Level};
use rungs_report::diagnose::{format_diagnosis, render_diagnosis_page};

use crate::console::Console;

/// The files of one log.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct LogArgs {
    /// One or more table files or directories, a Minari dataset id, or - (stdin)
    #[arg(value_name = "LOG", required = true)]
    paths: Vec<PathBuf>,
}

impl LogArgs {
    pub(crate) fn to_source(&self) -> Source<'static> {
        match &self.paths[..] {
            [path] => Source::Path(path.clone()),
            paths => Source::Paths(paths.to_vec()),
        }
    }

    fn format_title(&self) -> String {
        let first = &self.paths[0];
        let name = first.file_name().unwrap_or(first.as_os_str()).display();
        match self.paths.len() {
            1 => name.to_string(),
            count => format!("{name} and {} more", count - 1),
        }
    }
}

/// Test whether logged episodes are an MDP and, if not, report what the model lacks
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rungs diagnose log.csv --extension extension.json
  rungs diagnose visits.csv --episode patient --observation stage --time years
  rungs diagnose D4RL/door/human-v2 --report door.html")]
pub(crate) struct Args {
    #[command(flatten)]
    log: LogArgs,
    /// Also write the features that repair the state, for `rungs augment` and the Gymnasium wrapper
    #[arg(long, value_name = "FILE")]
    extension: Option<PathBuf>,
    /// Also write the diagnosis as an HTML page
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// The maximum lag, in steps, to scan for memory
    #[arg(long, value_name = "N", default_value_t = Settings::default().lags)]
    lags: u32,
    /// The gain from history above which memory is reported, in nats per step
    #[arg(long, alias = "threshold", value_name = "NATS", default_value_t = Settings::default().memory_threshold)]
    memory_threshold: f64,
    /// The gain above which memory that is confined to a few steps is reported, in nats per episode
    #[arg(long, value_name = "NATS", default_value_t = Settings::default().episode_threshold)]
    episode_threshold: f64,
    /// The fraction of steps with an atypical duration above which holding times are reported
    #[arg(long, value_name = "FRACTION", default_value_t = Settings::default().duration_threshold)]
    duration_threshold: f64,
    /// The relative tolerance within which a duration equals the typical duration
    #[arg(long, value_name = "FRACTION", default_value_t = Settings::default().duration_tolerance)]
    duration_tolerance: f64,
    /// The simultaneous confidence level of the entire scan
    #[arg(long, default_value_t = Settings::default().level.get())]
    level: f64,
    #[command(flatten)]
    options: LogOptions,
}

impl Args {
    pub(crate) fn run_command(self, console: &Console) -> Result<()> {
        let settings = Settings {
            level: Level::new(self.level)?,
            memory_threshold: self.memory_threshold,
            episode_threshold: self.episode_threshold,
            duration_threshold: self.duration_threshold,
            duration_tolerance: self.duration_tolerance,
            lags: self.lags,
            ..Settings::default()
        };
        let source = self.log.to_source();
        check_output_paths(&source, self.report.as_deref(), self.extension.as_deref())?;
        let result = diagnose_log(&source, &self.options, &settings)?;
        if let Some(path) = &self.extension {
            write_extension(path, &result.diagnosis)?;
        }
        if let Some(path) = &self.report {
            let (title, reading) = (self.log.format_title(), result.reading.format_lines());
            let page = render_diagnosis_page(&title, &result.diagnosis, &result.summary, &reading);
            write_file(path, page.as_bytes())?;
        }
        console.print_result(&result, || format_diagnosis(&result))
    }
}
