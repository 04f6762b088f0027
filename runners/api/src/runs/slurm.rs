//! Submitting a run to Slurm: its shards as a job array, and their merge as a dependent job.

use std::{
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
};

use rungs_harness::is_absent_or_empty;
use serde::Serialize;

use super::sbatch::{ARRAY, CLUSTERS, DEPENDENCY, QUIET, remove_options, run_sbatch};
use crate::error::ensure_input;
use crate::{Error, ErrorClass, Result};

/// The options of [`plan_submission`].
#[derive(Debug, Clone)]
pub struct SlurmOptions {
    /// The number of shards in the job array.
    pub shard_count: u32,
    /// Additional options for `sbatch`.
    pub sbatch_options: Vec<String>,
    /// Whether the merge job fails if an outcome differs from the registered expectation.
    pub check: bool,
}

/// Flags that are not forwarded to shards, each with whether it takes a value.
const SUBMIT_ONLY_FLAGS: [(&str, bool); 7] = [
    ("--slurm", false),
    ("--dry-run", false),
    ("--resume", false),
    ("--check", false),
    ("--shards", true),
    ("--sbatch", true),
    ("--out", true),
];

/// The two jobs of a run on Slurm.
#[derive(Debug, Clone, Serialize)]
pub struct Submission {
    #[serde(skip)]
    out: PathBuf,
    /// The directory for the shards and Slurm's logs.
    #[serde(skip)]
    work_directory: PathBuf,
    /// The job array that runs the shards.
    pub array: BatchJob,
    /// The job that merges them.
    pub merge: BatchJob,
}

/// The input of one `sbatch` call.
#[derive(Debug, Clone, Serialize)]
pub struct BatchJob {
    /// The command-line options.
    pub options: Vec<String>,
    /// The shell script.
    pub script: String,
}

/// The jobs that Slurm accepted.
#[derive(Debug, Clone, Serialize)]
pub struct SubmittedJobs {
    /// The id of the job array.
    pub array_job: String,
    /// The id of the merge job.
    pub merge_job: String,
    /// The cluster of both jobs, if `sbatch` reported one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// The directory of the merged run.
    #[serde(rename = "folder")]
    pub output_directory: String,
    /// The directory for the shards and Slurm's logs.
    #[serde(rename = "shards")]
    pub work_directory: String,
}

fn quote_argument(argument: impl AsRef<OsStr>) -> Result<String> {
    let argument = argument.as_ref();
    let text = argument
        .to_str()
        .ok_or_else(|| Error::input(format!("{} is not UTF-8", argument.display())))?;
    Ok(shlex::try_quote(text).map_err(Error::input)?.into_owned())
}

/// Builds the jobs that run the command line `argv` in shards, and merge them into `out`.
///
/// # Errors
/// If an argument or a path cannot be represented in a job script.
pub fn plan_submission(
    argv: &[OsString],
    out: &Path,
    options: &SlurmOptions,
) -> Result<Submission> {
    let out: PathBuf = std::path::absolute(out).map_err(Error::input)?.components().collect();
    let work_directory = out.with_added_extension("shards");
    let [invoked_path, arguments @ ..] = argv else {
        return Err(Error::input("`argv` must start with the program name"));
    };
    let invoked_path = Path::new(invoked_path);
    // A bare program name was resolved through a `PATH` that may differ on the compute nodes.
    let program = if invoked_path.components().count() > 1 {
        std::path::absolute(invoked_path)
    } else {
        std::env::current_exe()
    };
    let script_prefix = format!(
        "#!/bin/sh\ncd {} || exit\nexec {}",
        quote_argument(std::env::current_dir().map_err(Error::input)?)?,
        quote_argument(program.map_err(Error::input)?)?
    );

    let mut forwarded = Vec::new();
    let mut rest = arguments.iter();
    while let Some(argument) = rest.next() {
        let text = argument.to_string_lossy();
        let name = text.split('=').next().unwrap_or_default();
        match SUBMIT_ONLY_FLAGS.iter().find(|(flag, _)| *flag == name) {
            Some((_, true)) if name == text => drop(rest.next()),
            Some(_) => {}
            None => forwarded.push(quote_argument(argument)?),
        }
    }
    let (count, quoted_directory) = (options.shard_count, quote_argument(&work_directory)?);
    let task = "\"$SLURM_ARRAY_TASK_ID\"";
    let array = format!(
        "{script_prefix} {} --resume --shard {task}/{count} --out {quoted_directory}/{task}\n",
        forwarded.join(" ")
    );
    let check = if options.check { " --check" } else { "" };
    let merge = format!(
        "{script_prefix} merge {quoted_directory} --out {}{check}\n",
        quote_argument(&out)?
    );

    // In a log path, Slurm expands `%` patterns and removes backslashes, which have no escape.
    let logs = work_directory.display().to_string().replace('%', "%%");
    ensure_input!(!logs.contains('\\'), "Slurm cannot write logs below a path with a backslash");
    // `--quiet` would suppress the job id.
    let array_options = remove_options(&options.sbatch_options, &[QUIET]);
    let merge_options = remove_options(&array_options, &[ARRAY, DEPENDENCY]);
    let build_options = |name, log, specific: String, user_options: Vec<String>| {
        // By default, a requeued job truncates its log.
        let open_mode = "--open-mode=append".into();
        let defaults =
            [format!("--job-name={name}"), format!("--output={logs}/{log}"), open_mode, specific];
        defaults.into_iter().chain(user_options).collect()
    };
    let (array_option, merge_option) =
        (format!("--array=1-{count}"), "--kill-on-invalid-dep=yes".into());
    Ok(Submission {
        array: BatchJob {
            options: build_options("rungs", "shard-%a.log", array_option, array_options),
            script: array,
        },
        merge: BatchJob {
            options: build_options("rungs-merge", "merge.log", merge_option, merge_options),
            script: merge,
        },
        out,
        work_directory,
    })
}

impl Submission {
    /// Submits both jobs with `sbatch`. With `resume`, existing shards are continued.
    ///
    /// # Errors
    /// If a directory is in use or cannot be created, or `sbatch` fails.
    pub fn submit_jobs(&self, resume: bool) -> Result<SubmittedJobs> {
        let (out, work_directory) =
            (self.out.display().to_string(), self.work_directory.display().to_string());
        ensure_input!(
            is_absent_or_empty(&self.out),
            "{out} exists and is not empty; a run never overwrites"
        );
        ensure_input!(
            resume || is_absent_or_empty(&self.work_directory),
            "{work_directory} holds earlier shards: add --resume, or remove it"
        );
        fs::create_dir_all(&self.work_directory).map_err(|error| {
            Error::new(ErrorClass::Write, format!("cannot write {work_directory}: {error}"))
        })?;
        let array = run_sbatch(&self.array.options, &self.array.script)?;
        let mut merge_options = self.merge.options.clone();
        if let Some(cluster) = &array.cluster {
            // A job id identifies a job only within its cluster.
            merge_options = remove_options(&merge_options, &[CLUSTERS]);
            merge_options.push(format!("--clusters={cluster}"));
        }
        merge_options.push(format!("--dependency=afterok:{}", array.id));
        let merge = run_sbatch(&merge_options, &self.merge.script).map_err(|error| {
            let id = &array.id;
            error.with_context(format!("the shards are job {id}, but the merge job was rejected"))
        })?;
        Ok(SubmittedJobs {
            array_job: array.id,
            merge_job: merge.id,
            cluster: array.cluster,
            output_directory: out,
            work_directory,
        })
    }
}
