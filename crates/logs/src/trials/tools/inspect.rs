//! Inspect's evaluation logs: `.json` documents and `.eval` archives.

use std::collections::BTreeMap;
use std::path::Path;

use rungs_table::{Error, ErrorKind, read_zip_members};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::json::{self, format_scalar, parse_json, to_number};
use super::output::ToolOutput;

const TOOL: &str = "an Inspect log";

#[derive(Deserialize)]
struct Log {
    eval: Specification,
    samples: Option<Vec<Sample>>,
}

#[derive(Deserialize)]
struct Specification {
    model: Option<String>,
    scorers: Option<Vec<Scorer>>,
}

#[derive(Deserialize)]
struct Scorer {
    name: String,
}

#[derive(Deserialize)]
struct Sample {
    id: Value,
    #[serde(default)]
    epoch: u64,
    scores: Option<BTreeMap<String, Score>>,
    metadata: Option<Map<String, Value>>,
}

#[derive(Deserialize)]
struct Score {
    value: Value,
}

fn parse_member<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<T, Error> {
    parse_json(bytes)
        .map_err(|error| ErrorKind::Malformed("Inspect log", format!("{name}: {error}")).into())
}

/// Reads a `.json` log. Returns `None` if the document has another structure.
pub(super) fn read_document(path: &Path) -> Result<Option<ToolOutput>, Error> {
    match parse_json::<Log>(&json::read_document(path)?) {
        Ok(log) => convert_log(log).map(Some),
        Err(error) if error.is_eof() => {
            Err(ErrorKind::Malformed("Inspect log", error.to_string()).into())
        }
        Err(_) => Ok(None),
    }
}

/// Reads an `.eval` log. Returns `None` if the archive has no Inspect header.
pub(super) fn read_archive(path: &Path) -> Result<Option<ToolOutput>, Error> {
    let (mut header, mut summaries) = (None, None);
    // A run that did not finish has only the journal's header, and no summaries.
    let is_index =
        |name: &str| ["_journal/start.json", "header.json", "summaries.json"].contains(&name);
    read_zip_members(path, is_index, |name, bytes| {
        match name {
            "summaries.json" => summaries = Some(parse_member(name, &bytes)?),
            _ => header = Some(parse_member::<Log>(name, &bytes)?),
        }
        Ok(())
    })?;
    let Some(header) = header else { return Ok(None) };
    let mut samples: Vec<Sample> = summaries.unwrap_or_default();
    // The summaries of earlier versions have no metadata.
    if samples.iter().all(|sample| sample.metadata.is_none()) {
        let is_sample = |name: &str| name.starts_with("samples/") && name.ends_with(".json");
        read_zip_members(path, is_sample, |name, bytes| {
            samples.push(parse_member(name, &bytes)?);
            Ok(())
        })?;
    }
    convert_log(Log { samples: Some(samples), ..header }).map(Some)
}

fn convert_log(Log { eval, samples }: Log) -> Result<ToolOutput, Error> {
    // A sample that was retried occurs again, and its last record is the final one.
    let get_key = |sample: &Sample| (format_scalar(&sample.id).unwrap_or_default(), sample.epoch);
    let samples: BTreeMap<_, _> = samples.into_iter().flatten().map(|s| (get_key(&s), s)).collect();
    let mut output = ToolOutput { model: eval.model, ..ToolOutput::new(TOOL, "sample_id") };
    for ((id, _), sample) in samples {
        let row = output.add_row(id)?;
        for (scorer, Score { value }) in sample.scores.iter().flatten() {
            let members = value.as_object().into_iter().flatten();
            let members = members.map(|(key, value)| (format!("{scorer}.{key}"), value));
            for (name, value) in members.chain([(scorer.clone(), value)]) {
                convert_score(value).inspect(|&score| output.set_score(row, &name, score));
            }
        }
        output.set_labels(row, "metadata", &sample.metadata.unwrap_or_default());
    }
    let scorers = eval.scorers.unwrap_or_default();
    output.scores.sort_by_cached_key(|(name, _)| {
        let is_source = |scorer: &Scorer| name.split('.').next() == Some(&scorer.name);
        (scorers.iter().position(is_source).unwrap_or(usize::MAX), name.clone())
    });
    Ok(output)
}

/// Converts `value` as Inspect's `value_to_float` does, except that any other value is `None`.
pub(super) fn convert_score(value: &Value) -> Option<f64> {
    let Some(text) = value.as_str() else { return to_number(value) };
    match (text, text.to_lowercase().as_str()) {
        ("C", _) | (_, "yes" | "true") => Some(1.0),
        ("P", _) => Some(0.5),
        ("I" | "N", _) | (_, "no" | "false") => Some(0.0),
        _ => text.parse().ok().filter(|score: &f64| score.is_finite()),
    }
}
