//! JSON without column names: an array of scores, or an object that maps ids to scores or records.

use std::path::Path;

use rungs_table::names::normalize_name;
use rungs_table::{Error, Format, require_memory};
use serde_json::{Map, Value};

use super::inspect::convert_score;
use super::json::{parse_json, read_document};
use super::output::ToolOutput;
use crate::thresholds::MIN_MAP_ENTRIES;
use crate::trials::kinds::ColumnKind;
use crate::trials::roles::SCORE;

/// The memory that a byte of JSON may take as a [`Value`].
const BYTES_PER_JSON_BYTE: usize = 16;

/// Reads an array of scores. Returns `None` for any other content.
pub(super) fn read_array(path: &Path) -> Result<Option<ToolOutput>, Error> {
    let scores = parse_file::<Vec<Value>>(path)?
        .and_then(|values| values.iter().map(convert_optional_score).collect::<Option<Vec<_>>>());
    Ok(scores.map(|scores| ToolOutput {
        tool: "a JSON array of scores",
        format: Format::Json,
        scores: vec![("score".to_owned(), scores)],
        ..ToolOutput::default()
    }))
}

/// Reads an object with one member per id, which is a score or a record with the member `score_name`
/// or a standard one. Returns `None` for any other content.
pub(super) fn read_map(path: &Path, score_name: Option<&str>) -> Result<Option<ToolOutput>, Error> {
    let Some(members) = parse_file::<Map<String, Value>>(path)? else { return Ok(None) };
    let is_metric = |name: &&String| ColumnKind::from_name(name) == ColumnKind::Outcome;
    if members.len() < MIN_MAP_ENTRIES
        || MIN_MAP_ENTRIES * members.keys().filter(is_metric).count() >= members.len()
    {
        return Ok(None);
    }
    let record = members.values().find_map(Value::as_object);
    let find_key = |record: &Map<String, Value>| match score_name {
        Some(name) => record.contains_key(name).then(|| name.to_owned()),
        None => SCORE
            .2
            .iter_keys()
            .find_map(|alias| record.keys().find(|key| normalize_name(key) == alias).cloned()),
    };
    let Some(key) = record.map_or(Some(score_name.unwrap_or("score").to_owned()), find_key) else {
        return Ok(None);
    };
    let mut output = ToolOutput::new("a JSON object of results by id", "task_id");
    for (id, value) in &members {
        let score = if record.is_some() { &value[&key] } else { value };
        let Some(score) = convert_optional_score(score) else { return Ok(None) };
        let row = output.add_row(id.clone())?;
        output.set_score(row, &key, score);
        value.as_object().inspect(|record| output.set_labels(row, "record", record));
    }
    Ok(Some(output))
}

fn parse_file<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    // The reader of general tables reports a file that is unreadable or too large.
    let Ok(bytes) = read_document(path) else { return Ok(None) };
    require_memory(BYTES_PER_JSON_BYTE * bytes.len())?;
    Ok(parse_json(&bytes).ok())
}

/// Converts `value`, which is NaN if it is `null` or text such as `N/A`.
fn convert_optional_score(value: &Value) -> Option<f64> {
    let is_marker = |text: &str| ["", "na", "nan"].contains(&normalize_name(text).as_str());
    let is_missing = value.is_null() || value.as_str().is_some_and(is_marker);
    if is_missing { Some(f64::NAN) } else { convert_score(value) }
}
