//! Reads and writes extension files. An extension is data: reading one executes nothing.

use std::path::Path;

use rungs_features::Tracker;
use rungs_packet::extension::{Definition, StateExtension};
use rungs_packet::{
    Origin, Packet, Payload, Sealed, check_size_limits, format_syntax_error, read_field,
};
use rungs_table::limits::{MAX_NAME_BYTES, MAX_VARIABLES};
use serde_json::Value;

use crate::error::ensure_input;
use crate::{Error, Result};

const MAX_FILE_MEGABYTES: u64 = 64;
const MAX_FEATURES: usize = 10_000;
/// The maximum total number of regression terms and latched values.
const MAX_TERMS: usize = 100_000;
/// The maximum number of labels in all features that copy a discrete input.
const MAX_FEATURE_LABELS: usize = 10_000_000;
/// The maximum number of hidden states in one context of a model. A step takes its square in time.
const MAX_HIDDEN_STATES: usize = 1024;

impl From<rungs_features::Error> for Error {
    fn from(error: rungs_features::Error) -> Self {
        Self::input(error)
    }
}

fn read_text(path: &Path) -> Result<String> {
    let bytes = rungs_harness::read_bytes(path, MAX_FILE_MEGABYTES)?;
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(&bytes);
    ensure_input!(!has_errors, "{} is not an extension, which is JSON in UTF-8", path.display());
    Ok(text.into_owned())
}

/// Reads the extension file at `path`; see [`parse_extension`].
///
/// # Errors
/// If the file is unreadable, invalid or too large. The message starts with `path`.
pub fn read_extension(path: &Path) -> Result<StateExtension> {
    parse_extension(&read_text(path)?).map_err(|error| error.with_context(path.display()))
}

/// Parses and validates `json`, which is a `state.extension` packet, the body of one, or the result
/// of a diagnosis. A diagnosis without a repair has the empty extension.
///
/// # Errors
/// If `json` is none of these, a packet was modified, a feature is invalid, or a limit is exceeded.
pub fn parse_extension(json: &str) -> Result<StateExtension> {
    check_size_limits(json.as_bytes()).map_err(Error::input)?;
    let value: Value = serde_json::from_str(json).map_err(|error| {
        let cause = format_syntax_error(json.as_bytes(), &error);
        Error::input(format!("line {}: not valid JSON: {cause}", error.line()))
    })?;
    let extension = if value.get("kind").is_some() {
        open_packet(value)?
    } else if let Some(repair) = value.get("repair") {
        match repair {
            Value::Null => StateExtension::default(),
            _ => read_field("repair.extension", &repair["extension"]).map_err(Error::input)?,
        }
    } else {
        ensure_input!(
            value.get("features").is_some(),
            "expected the file of `rungs diagnose --extension` or `rungs extend`, the complete result \
             of a diagnosis, or an object with `inputs` and `features`"
        );
        read_field("extension", &value).map_err(Error::input)?
    };
    check_limits(&extension)?;
    Tracker::new(&extension)?;
    Ok(extension)
}

fn open_packet(value: Value) -> Result<StateExtension> {
    let sealed = Sealed::from_value(value).map_err(Error::input)?;
    let is_edited =
        sealed.kind == StateExtension::KIND && sealed.compute_content_digest() != sealed.digest;
    ensure_input!(
        !is_edited,
        "the extension was modified after it was written; to edit one, keep only its `body`"
    );
    Ok(sealed.open::<StateExtension>().map_err(Error::input)?.body().clone())
}

fn check_limits(StateExtension { inputs, features, model, .. }: &StateExtension) -> Result<()> {
    let check_count = |count: usize, limit: usize, items: &str| -> Result<()> {
        ensure_input!(count <= limit, "the extension has {count} {items}; the limit is {limit}");
        Ok(())
    };
    check_count(inputs.len(), MAX_VARIABLES, "inputs")?;
    check_count(features.len(), MAX_FEATURES, "features")?;
    if let Some(model) = model {
        check_count(model.columns.len(), MAX_VARIABLES, "columns in its model")?;
        let state_count = model.contexts.iter().map(|context| context.start.len()).max();
        check_count(state_count.unwrap_or(0), MAX_HIDDEN_STATES, "hidden states in one context")?;
    }
    let input_names = inputs.iter().map(|input| &input.name);
    for name in input_names.chain(features.iter().map(|feature| &feature.name)) {
        check_count(name.len(), MAX_NAME_BYTES, "bytes in one name")?;
    }
    let (mut term_count, mut label_count) = (0, 0);
    for feature in features {
        let copied_column = match &feature.definition {
            Definition::Lag { column, .. } | Definition::First { column } => column,
            Definition::Latch { column, values } => {
                term_count += values.len();
                column
            }
            Definition::RunningSlope { response, regressor, .. } => {
                term_count += response.len() + regressor.len();
                continue;
            }
            _ => continue,
        };
        let input = inputs.iter().find(|input| input.name == *copied_column);
        label_count += input.map_or(0, |input| input.labels.len());
    }
    check_count(term_count, MAX_TERMS, "regression terms and latched values")?;
    check_count(label_count, MAX_FEATURE_LABELS, "labels in its features")
}

/// Returns whether the file at `path` is an unmodified extension packet.
pub(crate) fn is_extension_packet(path: &Path) -> bool {
    let value = read_text(path).ok().and_then(|text| serde_json::from_str(&text).ok());
    value.is_some_and(|value| open_packet(value).is_ok())
}

/// Returns the sealed packet of an extension file.
pub fn seal_extension(extension: StateExtension) -> Sealed {
    Packet::new_exact(Origin::new_unregistered("dial-url"), Vec::new(), extension).seal()
}

/// Writes `extension` to `path` as a sealed packet.
pub(crate) fn write_extension(path: &Path, extension: StateExtension) -> Result<()> {
    let json = serde_json::to_string_pretty(&seal_extension(extension)).map_err(Error::input)?;
    crate::files::write_file(path, (json + "\n").as_bytes())
}
