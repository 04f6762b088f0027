//! The flags shared by `run` and `ablate`, and the execution of designs into a run directory.

use std::path::PathBuf;

use anyhow::Result;
use rungs_api::harness::{Design, Job, Overrides, Settings, Shard, parse_setting};
use rungs_api::runs::{RunOptions, RunPlan, RunResult, SlurmOptions, plan_submission};
use rungs_api::{Error, ErrorClass};
use rungs_report::runs::{
    format_designs, format_run_result, format_submission, format_submitted_jobs,
};
use serde_json::json;

use super::{data::DataArgs, progress::ProgressReporter};
use crate::components::external::ProcessArgs;
use crate::console::Console;
use crate::control::{ThreadArgs, install_stop_handler};

#[derive(clap::Args)]
pub(crate) struct LaunchArgs {
    /// The output directory, which must be new or empty [default: runs/TIME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The number of worlds, games or replications per split
    #[arg(long, value_name = "N")]
    replications: Option<u64>,
    /// Override the registered random seed
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    seed: Option<String>,
    /// Override a setting in every arm, such as relic.batch=10; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_assignment)]
    set: Vec<(String, String)>,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    threads: ThreadArgs,
    /// The number of cases per split whose packets are retained; every case is tallied
    #[arg(long, value_name = "N", default_value_t = Job::default().keep)]
    keep: u64,
    /// Exit 1 when an outcome differs from the registered expectation
    #[arg(long, conflicts_with = "shard")]
    check: bool,
    /// Validate the input and print the planned run without executing it
    #[arg(long)]
    dry_run: bool,
    /// Resume an unfinished run with the same --out
    #[arg(long, requires = "out", help_heading = "Long runs")]
    resume: bool,
    /// Run shard I of N, counted from 1; `rungs merge` merges the shards
    #[arg(long, value_name = "I/N", conflicts_with = "slurm", help_heading = "Long runs")]
    shard: Option<Shard>,
    #[command(flatten)]
    processes: ProcessArgs,
    #[command(flatten)]
    slurm: SlurmArgs,
}

#[derive(clap::Args)]
#[group(id = "slurm-options")]
#[command(next_help_heading = "Long runs")]
struct SlurmArgs {
    /// Submit the shards as a Slurm job array, and their merge as a dependent job
    #[arg(long)]
    slurm: bool,
    /// The number of shards that --slurm submits
    #[arg(long, value_name = "N", default_value_t = 8, requires = "slurm",
          value_parser = clap::value_parser!(u32).range(1..=i64::from(Shard::MAX)))]
    shards: u32,
    /// An option for sbatch, such as --sbatch=--time=30; may be repeated
    #[arg(long, value_name = "OPTION", requires = "slurm", allow_hyphen_values = true)]
    sbatch: Vec<String>,
}

pub(crate) fn parse_assignment(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.trim().into(), value.trim().into()))
}

pub(crate) fn parse_settings(assignments: &[(String, String)]) -> Settings {
    assignments.iter().map(|(key, value)| (key.clone(), parse_setting(value))).collect()
}

impl LaunchArgs {
    pub(super) fn build_options(&self) -> Result<RunOptions> {
        let (seed, set) = (self.seed.clone(), parse_settings(&self.set));
        Ok(RunOptions {
            data: self.data.to_paths(),
            overrides: Overrides {
                replications: self.replications,
                seed,
                set,
                ..Overrides::default()
            },
            components: self.processes.build_components()?,
        })
    }

    /// Runs `plan`, submits it to Slurm, or prints it.
    pub(super) fn launch_plan(&self, plan: &RunPlan, console: &Console) -> Result<()> {
        let out = self.out.clone().unwrap_or_else(generate_output_path);
        if self.slurm.slurm {
            let options = SlurmOptions {
                shard_count: self.slurm.shards,
                sbatch_options: self.slurm.sbatch.clone(),
                check: self.check,
            };
            let submission = plan_submission(&console.argv, &out, &options)?;
            if self.dry_run {
                return console.print_sorted_result(&submission, || format_submission(&submission));
            }
            let jobs = submission.submit_jobs(self.resume)?;
            return console.print_sorted_result(&jobs, || format_submitted_jobs(&jobs));
        } else if self.dry_run {
            return print_dry_run(plan.designs(), console);
        }
        let (is_stopped, progress) = (install_stop_handler()?, ProgressReporter::new(console));
        let job = Job {
            threads: self.threads.thread_count(),
            keep: self.keep,
            shard: self.shard,
            resume: self.resume,
            on_event: &|event| progress.handle_event(event),
            should_stop: &is_stopped,
        };
        let result = plan.execute(&job, Some(&out), rungs_report::report);
        let printed_count = progress.finish_progress();
        let error_class = result.as_ref().err().map(Error::class);
        let is_resumable = matches!(error_class, Some(ErrorClass::Interrupted | ErrorClass::Write));
        if is_resumable && out.with_added_extension("partial").exists() {
            let out = out.display();
            console.print_diagnostic(format!(
                "Partial results are saved: repeat the command with --out {out} --resume"
            ));
        }
        print_run_result(&result?, printed_count, self.check, console)
    }
}

/// Prints `result`, skipping the first `printed_count` rungs. With `check`, returns an error if an
/// outcome differs from the registered expectation.
pub(super) fn print_run_result(
    result: &RunResult,
    printed_count: usize,
    check: bool,
    console: &Console,
) -> Result<()> {
    let print_status =
        console.print_sorted_result(result, || format_run_result(result, printed_count));
    if check {
        result.check_expectations()?;
    }
    print_status
}

pub(crate) fn generate_output_path() -> PathBuf {
    let time = jiff::Timestamp::now().strftime("%Y-%m-%dT%H%M%SZ");
    // The process id distinguishes runs that start in the same second.
    PathBuf::from("runs").join(format!("{time}-{}", std::process::id()))
}

fn print_dry_run(designs: &[Design], console: &Console) -> Result<()> {
    let to_json = |design: &Design| {
        let registration = design.registration();
        json!({ "id": registration.id, "exploratory": design.find_lock_deviation().is_some(), "registration": registration })
    };
    let value = json!({ "rungs": designs.iter().map(to_json).collect::<Vec<_>>() });
    console.print_result(&value, || format_designs(designs))
}
