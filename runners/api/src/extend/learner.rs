//! `extend` with the user's own learner. The caller runs the environment and the learner, as each
//! [`Request`] specifies, and this module stores the results and decides.

use std::fs;
use std::path::{Path, PathBuf};

use rungs_extend::learner::{Learner, RECORD_FILE, build_registration, propose_extension};
use rungs_harness::{Catalog, Job, Reporter, RunDirectory, is_absent_or_empty};
use rungs_packet::dial::{Cause, ProcessType};
use rungs_packet::extension::{ColumnRole, Feature};
use serde::Serialize;
use serde_json::Value;

use crate::error::ensure_input;
use crate::files::write_file;
use crate::{Error, ErrorClass, Result};

pub use rungs_extend::learner::{
    Arm, Encoder, Encoding, MeanEstimate, Reason, Record, Request, Settings, Trajectory, Trial,
};

const MAX_RECORD_MEGABYTES: u64 = 256;

/// A run in progress. With an output directory `DIR`, its results so far are in `DIR.progress`.
#[derive(Debug)]
pub struct LearnerRun {
    record: Record,
    output_directory: Option<PathBuf>,
}

/// The result of a finished run.
#[derive(Debug, Clone, Serialize)]
pub struct LearnerResult {
    /// The name of the environment.
    pub environment: String,
    /// `admit` or `abstain`.
    pub decision: &'static str,
    /// Why the extension was not admitted; missing if it was.
    pub reason: Option<Reason>,
    /// The reason as a sentence.
    pub message: Option<&'static str>,
    /// The type that the random rollouts show; missing if they are undecided.
    pub process: Option<ProcessType>,
    /// The likely cause of the memory; missing if no extension was found.
    pub cause: Option<Cause>,
    /// The number of steps of the random rollouts.
    pub learning_steps: u64,
    /// The number of steps of all trainings.
    pub training_steps: u64,
    /// The number of steps of all evaluations.
    pub gate_steps: u64,
    /// The discount factor of the returns.
    pub discount: f64,
    /// The maximum number of steps of an episode.
    pub horizon: u32,
    /// One minus the probability of a false admission.
    pub level: f64,
    /// The mean return of each arm, and the gain; empty if nothing was trained.
    pub returns: Vec<MeanEstimate>,
    /// The mean return of each training seed without the extension.
    pub baseline_scores: Vec<f64>,
    /// The same with the extension.
    pub extended_scores: Vec<f64>,
    /// The features that were tested.
    pub extension: Vec<Feature>,
    /// The run directory, if there is one.
    pub directory: Option<String>,
}

fn parse_record(bytes: &[u8], path: &Path) -> Result<Record> {
    let record = serde_json::from_slice::<Record>(bytes).map_err(|error| error.to_string());
    let record = record.and_then(|record| record.check_consistency().map(|()| record));
    record.map_err(|cause| Error::input(cause).with_context(path.display()))
}

/// Reads the record of `directory`, or returns `None` if that run had no learner.
///
/// # Errors
/// If the record is invalid or, with the class `Check`, was modified.
pub fn read_record(directory: &RunDirectory) -> Result<Option<Record>> {
    let rung = directory.rungs().iter().find(|rung| rung.plan().files.contains_key(RECORD_FILE));
    rung.map(|rung| parse_record(&rung.read_file(RECORD_FILE)?, directory.path())).transpose()
}

impl LearnerRun {
    /// Starts a run or, if `resume` is set, continues the one at `output_directory`.
    ///
    /// # Errors
    /// If a setting is invalid, or the directory is in use or was started with other settings.
    pub fn open(settings: Settings, output_directory: Option<&Path>, resume: bool) -> Result<Self> {
        let record = Record::new(settings).map_err(Error::input)?;
        let Some(path) = output_directory else {
            ensure_input!(!resume, "`resume` requires `out`, the directory of the run to resume");
            return Ok(Self { record, output_directory: None });
        };
        let (name, progress_file) =
            (path.display(), get_progress_directory(path)?.join(RECORD_FILE));
        let previous = if !is_absent_or_empty(path) {
            ensure_input!(resume, "{name} exists and is not empty; a run never overwrites");
            let previous = read_record(&rungs_harness::verify_run(path)?.0)?;
            ensure_input!(previous.is_some(), "cannot resume {name}: that run had no learner");
            previous
        } else if progress_file.exists() {
            let file = progress_file.display();
            ensure_input!(resume, "{file} is an unfinished run: pass resume=True, or remove it");
            let bytes = rungs_harness::read_bytes(&progress_file, MAX_RECORD_MEGABYTES)?;
            Some(parse_record(&bytes, &progress_file)?)
        } else {
            None
        };
        if let Some(previous) = previous.as_ref().filter(|other| other.settings != record.settings)
        {
            let [stored, current] = [previous, &record].map(|run| serde_json::json!(run.settings));
            let fields = stored.as_object().into_iter().flatten();
            let changed = fields.filter(|(key, value)| current[key] != **value);
            let keys: Vec<_> = changed.map(|(key, _)| format!("`{key}`")).collect();
            return Err(Error::input(format!(
                "cannot resume {name}: it was started with other settings for {}",
                keys.join(", ")
            )));
        }
        let run = Self { record: previous.unwrap_or(record), output_directory: Some(path.into()) };
        // Saving now detects a directory that cannot be written, before any training.
        if is_absent_or_empty(path) {
            run.save_record()?;
        }
        Ok(run)
    }

    /// The settings, and the results so far.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// Saves the results so far after a fault, in a temporary directory if the run has none.
    /// Returns a sentence that says how to resume.
    ///
    /// # Errors
    /// If they cannot be written.
    pub fn keep_progress(&mut self) -> Result<String> {
        let path = match self.output_directory.clone() {
            Some(path) => path,
            None => tempfile::tempdir().map_err(Error::from_write_error)?.keep().join("run"),
        };
        self.output_directory = Some(path.clone());
        self.save_record()?;
        Ok(format!(
            "The results so far are kept in {}: repeat the call with out={:?}, resume=True",
            get_progress_directory(&path)?.display(),
            path.to_string_lossy(),
        ))
    }

    /// Saves `trajectories` as a log that `rungs diagnose` reads, until the run is finished.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save_rollouts(&self, trajectories: &[Trajectory]) -> Result<()> {
        let mut text = String::new();
        for (episode, rows) in trajectories.iter().enumerate() {
            for [row, next] in rows.array_windows() {
                let values = self.record.settings.columns.iter().zip(row.iter().zip(next));
                let cells = values.map(|(column, (&current, &next))| {
                    let value = if column.role == ColumnRole::Observation { current } else { next };
                    (column.name.clone(), Value::from(value))
                });
                let line: Value = cells.chain([("episode".into(), episode.into())]).collect();
                text += &format!("{line}\n");
            }
        }
        self.write_progress_file("rollouts.jsonl", text.as_bytes())
    }

    /// Diagnoses the requested rollouts.
    ///
    /// # Errors
    /// If they were not requested, do not match the columns, or cannot be saved.
    pub fn add_rollouts(&mut self, trajectories: &[Trajectory]) -> Result<()> {
        ensure_input!(self.record.proposal.is_none(), "the rollouts were already diagnosed");
        let proposal = propose_extension(&self.record.settings.columns, trajectories);
        self.record.proposal = Some(proposal.map_err(Error::input)?);
        self.save_record()
    }

    /// Adds the result of the requested trial.
    ///
    /// # Errors
    /// If it was not requested, has a return that is not finite, or cannot be saved.
    pub fn add_trial(&mut self, trial: Trial) -> Result<()> {
        self.record.add_trial(trial).map_err(|cause| Error::new(ErrorClass::Fault, cause))?;
        self.save_record()
    }

    /// Returns the result, after writing the run directory with the files that `reporter` renders.
    ///
    /// # Errors
    /// If a request is pending, or the directory cannot be written.
    pub fn finish_run(&self, reporter: Reporter) -> Result<LearnerResult> {
        let result = LearnerResult::from_record(&self.record)?;
        let Some(path) = &self.output_directory else { return Ok(result) };
        let progress_directory = get_progress_directory(path)?;
        if is_absent_or_empty(path) {
            let registration = build_registration(&self.record).to_toml()?;
            self.write_progress_file("registration.toml", registration.as_bytes())?;
            let catalog = Catalog::default().with(Learner).with_reporter(reporter);
            let design =
                catalog.build_file_design(&progress_directory.join("registration.toml"))?;
            Job { threads: 1, resume: true, ..Job::default() }.run_designs(
                &catalog,
                &[design],
                path,
            )?;
        }
        // The run is saved, so a failure to remove these copies is no error.
        for name in [RECORD_FILE, "registration.toml", "rollouts.jsonl"] {
            drop(fs::remove_file(progress_directory.join(name)));
        }
        drop(fs::remove_dir(progress_directory));
        Ok(LearnerResult { directory: Some(path.display().to_string()), ..result })
    }

    fn save_record(&self) -> Result<()> {
        let json = serde_json::to_string_pretty(&self.record).map_err(Error::input)?;
        self.write_progress_file(RECORD_FILE, (json + "\n").as_bytes())
    }

    fn write_progress_file(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let Some(path) = &self.output_directory else { return Ok(()) };
        write_file(&get_progress_directory(path)?.join(name), bytes)
    }
}

fn get_progress_directory(output_directory: &Path) -> Result<PathBuf> {
    let name = output_directory.display();
    ensure_input!(
        output_directory.file_name().is_some(),
        "`out` must name a new directory; got {name}"
    );
    Ok(output_directory.components().as_path().with_added_extension("progress"))
}

impl LearnerResult {
    /// Returns the result of `record`, without a directory.
    ///
    /// # Errors
    /// If the run is unfinished.
    pub fn from_record(record: &Record) -> Result<Self> {
        let Record { settings, proposal, trials } = record;
        let (Some(proposal), Some(comparison)) = (proposal, record.decide_comparison()) else {
            return Err(Error::input("the run is unfinished"));
        };
        let message = comparison.reason.map(|reason| match reason {
            Reason::NoMemory => "the history does not predict the outcome of random actions",
            Reason::NoExtension => "the random rollouts gave no extension; raise `steps`",
            Reason::Worse => "the learner's return is lower with the extension",
            Reason::Inconclusive => "the gain was not significant after `max_seeds` seeds",
        });
        Ok(Self {
            environment: settings.environment.clone(),
            decision: if comparison.reason.is_none() { "admit" } else { "abstain" },
            reason: comparison.reason,
            message,
            process: proposal.process,
            cause: proposal.cause,
            learning_steps: settings.steps,
            training_steps: trials
                .iter()
                .map(|trial| trial.training_steps)
                .fold(0, u64::saturating_add),
            gate_steps: trials
                .iter()
                .map(|trial| trial.evaluation_steps)
                .fold(0, u64::saturating_add),
            discount: settings.discount,
            horizon: settings.horizon,
            level: settings.level.get(),
            returns: comparison.returns,
            baseline_scores: record.list_scores(Arm::Baseline),
            extended_scores: record.list_scores(Arm::Extended),
            extension: proposal.encoding.extension.features.clone(),
            directory: None,
        })
    }
}
