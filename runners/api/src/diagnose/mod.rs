//! Reads and diagnoses a log. This is the entry point for both `rungs diagnose` and Python.
//!
//! ```
//! use rungs_api::diagnose::{Array, LogOptions, Settings, Source, diagnose_log};
//!
//! // In 0, 0, 1, 1, 0, 0, ... the next state depends on the previous step.
//! let states: Vec<i64> = (0..2000).map(|step| step / 2 % 2).collect();
//! let log = Source::Columns(vec![("state".into(), Array::Integers(&states, 1))]);
//! let result = diagnose_log(&log, &LogOptions::default(), &Settings::default())?;
//! assert_eq!(serde_json::to_value(&result)?["type"], "pomdp");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod alternatives;
mod outputs;
mod summary;
mod termination;

use rungs_packet::dial::{Diagnosis, ProcessType};
use rungs_packet::extension::Feature;
use serde::{Serialize, Serializer};

use crate::{Error, Result};

pub use outputs::{check_output_paths, write_extension};
pub use rungs_dial_url::Settings;
pub use rungs_logs::{Array, LogOptions, LogReport, Source};

/// The diagnosis of a log, with its parse report.
#[derive(Debug, Clone, Serialize)]
pub struct LogDiagnosis {
    #[serde(rename = "type", serialize_with = "serialize_process_type")]
    process: Option<ProcessType>,
    /// The text summary: the verdict, its scope, and the data needed to resolve an abstention.
    pub summary: Vec<String>,
    /// The features of the repair; empty if there is none.
    pub extension: Vec<Feature>,
    /// The findings and their bounds.
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    /// The parse report of the log.
    pub reading: LogReport,
}

fn serialize_process_type<S: Serializer>(
    process: &Option<ProcessType>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match process {
        Some(process) => process.serialize(serializer),
        None => serializer.serialize_str("abstain"),
    }
}

/// Reads a log from `source` and diagnoses it.
///
/// # Errors
/// If `settings` is invalid, which is checked before any input is read, if the log cannot be read
/// or parsed, or if the result depends on which of two readings is correct.
pub fn diagnose_log(
    source: &Source<'_>,
    options: &LogOptions,
    settings: &Settings,
) -> Result<LogDiagnosis> {
    settings.validate_settings().map_err(Error::input)?;
    let log = tracing::info_span!("read").in_scope(|| rungs_logs::Log::read(source, options))?;
    let mut diagnosis = tracing::info_span!("diagnose")
        .in_scope(|| rungs_dial_url::diagnose_episodes(&log.episodes, settings))
        .map_err(Error::input)?;
    tracing::info_span!("alternatives")
        .in_scope(|| alternatives::check_alternatives(&log, &diagnosis, settings))?;
    let predicts_termination = tracing::info_span!("termination")
        .in_scope(|| termination::add_termination_memory(&log, &mut diagnosis, settings))?;
    if let Some(repair) = &mut diagnosis.repair {
        repair.extension.log = Some(crate::augment::describe_log(&log.episodes, options));
    }
    let reading = log.report;
    let summary = summary::format_summary(&diagnosis, &reading, predicts_termination);
    let extension =
        diagnosis.repair.as_ref().map_or_default(|repair| repair.extension.features.clone());
    Ok(LogDiagnosis { process: diagnosis.process, summary, extension, diagnosis, reading })
}
