//! Adds the features of an extension to a log.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rungs_logs::{Alignment, Log, LogOptions, LogReport, Source};
use rungs_packet::dial::{Episodes, Values};
use rungs_packet::extension::StateExtension;
use rungs_table::limits::{MAX_CELLS, MAX_VARIABLES};
use serde::Serialize;

use super::inputs::{match_model_inputs, restore_options};
use super::names::{name_observation_columns, name_step_columns};
use super::table::{AugmentedValues, RoleNames, build_columns};
use crate::error::ensure_input;
use crate::files::{check_distinct_from_inputs, has_suffix, list_source_paths};
use crate::{Error, ErrorClass, Result};

/// A log whose observation includes the features of an extension.
#[derive(Debug, Clone)]
pub struct AugmentedLog {
    /// The named columns, all of the same length.
    pub columns: Vec<(String, AugmentedValues)>,
    /// What was added.
    pub augmentation: Augmentation,
}

/// A description of an augmented log.
#[derive(Debug, Clone, Serialize)]
pub struct Augmentation {
    /// The number of rows.
    pub rows: usize,
    /// The name of every column.
    pub columns: Vec<String>,
    /// The column of each feature.
    pub added: Vec<AddedColumn>,
    /// The options `discrete` and `continuous` for reading the result, if the input needed them. A
    /// table does not store these choices.
    pub read_options: BTreeMap<&'static str, Vec<String>>,
    /// The flags of the diagnosis that the input was read with, because no option was specified.
    #[serde(skip)]
    pub restored_flags: Option<String>,
    /// The parse report of the input.
    pub reading: LogReport,
}

/// An augmented log that was written to a file.
#[derive(Debug, Clone, Serialize)]
pub struct AugmentedFile {
    /// The path of the file.
    pub out: String,
    /// Its contents.
    #[serde(flatten)]
    pub augmentation: Augmentation,
}

/// The column that holds a feature.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct AddedColumn {
    /// The feature's name in the extension.
    pub feature: String,
    /// The column's name in the augmented log.
    pub column: String,
}

/// Reads a log from `source`, and appends the features of `extension` to its observation.
///
/// If no option is specified, the log is read with those of the diagnosis that found `extension`.
/// The result has standard column names, so it is read with the default options. Its rows are the
/// steps and final observations of the log, in order.
///
/// # Errors
/// If the log cannot be read, has no histories, lacks an input of `extension`, or would be too large.
pub fn augment_log(
    source: &Source<'_>,
    options: &LogOptions,
    extension: &StateExtension,
) -> Result<AugmentedLog> {
    let (restored_options, restored_flags) = restore_options(extension, options)?.unzip();
    let options = restored_options.as_ref().unwrap_or(options);
    let log = Log::read(source, options).map_err(|error| match &restored_flags {
        Some(flags) => Error::input(format!(
            "{error}. The log was read with the diagnosis's {flags}; any column option replaces these"
        )),
        None => error.into(),
    })?;
    ensure_input!(
        !log.report.shuffled,
        "the rows of the log are shuffled, so they have no history; name the columns that order \
         them with --episode and --step"
    );
    check_size(&log.episodes, extension.features.len())?;
    let context = log.collect_row_context();
    let Log { episodes, report: reading, .. } = log;
    let episodes = append_features(episodes, extension)?;

    let observation = name_observation_columns(&episodes.observation);
    let action = name_step_columns("action", &episodes.action);
    let reward = name_step_columns("reward", &episodes.reward);
    let names = RoleNames { observation: &observation, action: &action, reward: &reward };
    let feature_columns = &observation[observation.len() - extension.features.len()..];
    let added = extension.features.iter().zip(feature_columns);
    let added = added.map(|(feature, column)| AddedColumn {
        feature: feature.name.clone(),
        column: column.clone(),
    });
    let read_options = list_read_options(&episodes, &names, options);
    let final_row_count =
        if reading.alignment == Alignment::NextObservation { episodes.ends.len() } else { 0 };
    let rows = episodes.row_count() - final_row_count;
    let columns = build_columns(episodes, &names, &context, reading.alignment);
    let augmentation = Augmentation {
        rows,
        columns: columns.iter().map(|(name, _)| name.clone()).collect(),
        added: added.collect(),
        read_options,
        restored_flags,
        reading,
    };
    Ok(AugmentedLog { columns, augmentation })
}

/// Augments the log in `source` with `extension`, and writes it to
/// `output_path` as Parquet or CSV, according to its suffix.
///
/// # Errors
/// As for [`augment_log`], or if `output_path` is an input or is unwritable.
pub fn augment_to_file(
    source: &Source<'_>,
    options: &LogOptions,
    extension: &StateExtension,
    output_path: &Path,
) -> Result<AugmentedFile> {
    check_output_path(output_path, list_source_paths(source))?;
    let AugmentedLog { columns, augmentation } = augment_log(source, options, extension)?;
    let arrays: Vec<_> =
        columns.iter().map(|(name, values)| (name.clone(), values.as_array())).collect();
    rungs_table::write_table(output_path, &arrays)
        .map_err(|error| Error::new(ErrorClass::Write, error))?;
    Ok(AugmentedFile { out: output_path.display().to_string(), augmentation })
}

/// Consumes `episodes`, so that only the augmented copy stays in memory.
fn append_features(mut episodes: Episodes, extension: &StateExtension) -> Result<Episodes> {
    if extension.model.is_none() {
        return Ok(rungs_features::augment_episodes(extension, &episodes)?);
    }
    let mut matched = episodes.clone();
    match_model_inputs(&mut matched, extension)?;
    let mut features = rungs_features::augment_episodes(extension, &matched)?.observation;
    episodes.observation.extend(features.drain(episodes.observation.len()..));
    Ok(episodes)
}

fn check_output_path(path: &Path, inputs: &[PathBuf]) -> Result<()> {
    check_distinct_from_inputs(path, "--out", inputs)?;
    ensure_input!(
        has_suffix(path, &["parquet", "csv"]),
        "--out must end in .parquet or .csv; got {}",
        path.display()
    );
    // A directory is read as one log, so a file in it is an input, or would become one.
    let absolute = std::path::absolute(path).map_err(Error::input)?;
    let resolved =
        absolute.ancestors().find_map(|ancestor| ancestor.canonicalize().ok()).unwrap_or_default();
    for directory in inputs.iter().filter(|input| input.is_dir()) {
        ensure_input!(
            !directory.canonicalize().is_ok_and(|directory| resolved.starts_with(directory)),
            "{} is inside the input directory {}; pass a different path to --out",
            path.display(),
            directory.display()
        );
    }
    Ok(())
}

fn check_size(episodes: &Episodes, feature_count: usize) -> Result<()> {
    let column_count =
        episodes.observation.len() + episodes.action.len() + episodes.reward.len() + feature_count;
    ensure_input!(
        column_count <= MAX_VARIABLES,
        "the augmented log would have {column_count} columns of observations, actions and rewards; \
         the limit is {MAX_VARIABLES}"
    );
    let cell_count = column_count.saturating_mul(episodes.row_count());
    ensure_input!(
        cell_count <= MAX_CELLS,
        "the augmented log would have {cell_count} cells; the limit is {MAX_CELLS}, so augment it in parts"
    );
    Ok(())
}

/// Returns the read options that reproduce the column kinds that `options` specifies.
fn list_read_options(
    episodes: &Episodes,
    names: &RoleNames,
    options: &LogOptions,
) -> BTreeMap<&'static str, Vec<String>> {
    let columns = episodes.observation.iter().chain(&episodes.action).chain(&episodes.reward);
    let mut read_options = BTreeMap::<_, Vec<_>>::new();
    for (column, name) in
        columns.zip(names.observation.iter().chain(names.action).chain(names.reward))
    {
        let (kind, specified) = match column.values {
            Values::Discrete { .. } => ("discrete", &options.discrete),
            Values::Continuous(_) => ("continuous", &options.continuous),
        };
        if !specified.is_empty() {
            read_options.entry(kind).or_default().push(name.clone());
        }
    }
    read_options
}
