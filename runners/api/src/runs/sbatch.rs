//! The options and the output of Slurm's `sbatch` command.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::{Error, ErrorClass, Result};

/// An option of `sbatch`.
pub(super) struct SbatchOption {
    short: &'static str,
    long: &'static str,
    /// The shortest abbreviation of `long` that is accepted.
    abbreviation: &'static str,
    takes_value: bool,
}

pub(super) const ARRAY: SbatchOption =
    SbatchOption { short: "-a", long: "--array", abbreviation: "--ar", takes_value: true };
pub(super) const DEPENDENCY: SbatchOption =
    SbatchOption { short: "-d", long: "--dependency", abbreviation: "--dep", takes_value: true };
pub(super) const CLUSTERS: SbatchOption =
    SbatchOption { short: "-M", long: "--clusters", abbreviation: "--cluster", takes_value: true };
pub(super) const QUIET: SbatchOption =
    SbatchOption { short: "-Q", long: "--quiet", abbreviation: "--qui", takes_value: false };

/// Returns `arguments` without the options in `removed` and their values.
pub(super) fn remove_options(arguments: &[String], removed: &[SbatchOption]) -> Vec<String> {
    let (mut kept, mut rest) = (Vec::new(), arguments.iter());
    while let Some(argument) = rest.next() {
        let name = argument.split('=').next().unwrap_or_default();
        let is_long = |option: &SbatchOption| {
            name.starts_with(option.abbreviation) && option.long.starts_with(name)
        };
        let is_short = |option: &SbatchOption| {
            argument
                .strip_prefix(option.short)
                .is_some_and(|value| option.takes_value || value.is_empty())
        };
        let Some(option) = removed.iter().find(|option| is_long(option) || is_short(option)) else {
            kept.push(argument.clone());
            continue;
        };
        if option.takes_value && (argument == option.short || is_long(option) && name == argument) {
            rest.next();
        }
    }
    kept
}

/// A job that Slurm accepted.
#[derive(Debug)]
pub(super) struct JobId {
    pub id: String,
    pub cluster: Option<String>,
}

/// Parses `line` as `ID[;CLUSTER]`, or as the message that `sbatch` prints if a site's wrapper
/// drops `--parsable`.
fn parse_job_id(line: &str) -> Option<JobId> {
    let (text, separator) = match line.trim().strip_prefix("Submitted batch job ") {
        Some(rest) => (rest, " on cluster "),
        None => (line.trim(), ";"),
    };
    let (id, cluster) = text.split_once(separator).unwrap_or((text, ""));
    let is_valid = !id.is_empty()
        && id.bytes().all(|byte| byte.is_ascii_digit())
        && !cluster.contains(char::is_whitespace);
    is_valid
        .then(|| JobId { id: id.into(), cluster: (!cluster.is_empty()).then(|| cluster.into()) })
}

/// Submits `script` with `options`.
pub(super) fn run_sbatch(options: &[String], script: &str) -> Result<JobId> {
    let make_fault = |message: String| Error::new(ErrorClass::Fault, message);
    let spawn_and_wait = || {
        let mut child = Command::new("sbatch")
            .arg("--parsable")
            .args(options)
            // This variable would turn the merge job into an array.
            .env_remove("SBATCH_ARRAY_INX")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        // Ignore write errors: if sbatch closes stdin early, its stderr reports the cause.
        drop(child.stdin.take().map(|mut stdin| stdin.write_all(script.as_bytes())));
        child.wait_with_output()
    };
    let output =
        spawn_and_wait().map_err(|error| make_fault(format!("cannot run sbatch: {error}")))?;
    if !output.status.success() {
        return Err(make_fault(String::from_utf8_lossy(&output.stderr).trim().into()));
    }
    // A site's wrapper may print a banner before or after the id.
    let stdout = String::from_utf8_lossy(&output.stdout);
    let mut ids = stdout.lines().filter_map(parse_job_id);
    match (ids.next(), ids.next()) {
        (Some(id), None) => Ok(id),
        _ => Err(make_fault(format!(
            "expected one job id from sbatch, which printed {:?}; the job may have been submitted: check `squeue`",
            stdout.trim()
        ))),
    }
}
