//! `rungs extend`.

use std::cell::Cell;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget};
use rungs_api::extend::{EnvironmentSource, ExtendHooks, ExtendOptions, Progress, extend_agent};
use rungs_report::extend::{format_extend_result, render_extend_page};

use crate::components::external::ProcessArgs;
use crate::console::Console;
use crate::runs::launch::{generate_output_path, parse_assignment, parse_settings};

/// The interval between progress lines if stderr is not a terminal.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

/// Learn the memory that an agent lacks in an environment, and admit it on fresh episodes
///
/// The built-in environments are noisy-sensor, cue-corridor, detour, aliased-maze, delayed-recall,
/// weather and inventory. A Gymnasium id runs in `$RUNGS_PYTHON`, or else python3, which needs the
/// rungs package.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rungs extend detour --out runs/detour
  rungs extend tiger.pomdp --steps 100000
  rungs extend popgym-RepeatFirstEasy-v0
  rungs extend --command 'python3 my_environment.py'")]
pub(crate) struct Args {
    /// A built-in environment, a .pomdp file or a Gymnasium id
    #[arg(value_name = "ENVIRONMENT", required_unless_present = "command")]
    environment: Option<String>,
    /// A shell command that implements the environment protocol
    #[arg(long, value_name = "COMMAND", conflicts_with = "environment")]
    command: Option<String>,
    /// The maximum number of learning steps
    #[arg(long, value_name = "N", default_value_t = ExtendOptions::default().steps)]
    steps: u64,
    /// The maximum number of further steps, on which the gate compares the two policies
    #[arg(long, value_name = "N", default_value_t = ExtendOptions::default().gate_steps)]
    gate_steps: u64,
    /// The discount factor, in (0, 1) [default: the model's, or else 0.99]
    #[arg(long, value_name = "G")]
    discount: Option<f64>,
    /// The maximum number of steps of an episode [default: from the discount factor]
    #[arg(long, value_name = "N")]
    horizon: Option<u32>,
    /// The random seed
    #[arg(long, value_name = "TEXT", default_value = "0", allow_hyphen_values = true)]
    seed: String,
    /// The output directory, which must be new or empty [default: runs/TIME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Resume an unfinished run with the same --out
    #[arg(long, requires = "out")]
    resume: bool,
    /// Override a component's setting, such as optic.variant=removed; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_assignment)]
    set: Vec<(String, String)>,
    #[command(flatten)]
    processes: ProcessArgs,
}

fn format_progress(Progress { steps, learning_budget }: Progress) -> String {
    match steps.checked_sub(learning_budget) {
        Some(gate_steps @ 1..) => format!("gate: {gate_steps} steps"),
        _ => format!("learning: {steps} of {learning_budget} steps"),
    }
}

impl Args {
    pub(crate) fn run_command(self, console: &Console) -> Result<()> {
        let options = ExtendOptions {
            steps: self.steps,
            gate_steps: self.gate_steps,
            discount: self.discount,
            horizon: self.horizon,
            seed: self.seed,
            set: parse_settings(&self.set),
            components: self.processes.build_components()?,
            output_directory: Some(self.out.unwrap_or_else(generate_output_path)),
            resume: self.resume,
        };
        let limits = self.processes.build_limits()?;
        let source = match &self.command {
            Some(command) => EnvironmentSource::from_command(command, &limits)?,
            None => EnvironmentSource::from_name(&self.environment.unwrap_or_default(), &limits)?,
        };
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr())
            .with_style(indicatif::ProgressStyle::default_spinner());
        let last_log = Cell::new(Instant::now());
        let on_progress = |progress| {
            if !bar.is_hidden() {
                bar.set_message(format_progress(progress));
            } else if last_log.get().elapsed() >= LOG_INTERVAL {
                last_log.set(Instant::now());
                console.print_diagnostic(format_progress(progress));
            }
        };
        let hooks = ExtendHooks {
            on_progress: &on_progress,
            should_stop: &*limits.should_stop,
            render_page: Some(render_extend_page),
        };
        let result = extend_agent(source, &options, &hooks);
        bar.finish_and_clear();
        let result = result?;
        console.print_result(&result, || format_extend_result(&result))
    }
}
