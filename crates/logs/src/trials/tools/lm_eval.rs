//! The `samples_*.jsonl` files of lm-evaluation-harness, with one line per document and filter.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use rungs_table::{Error, ErrorKind, SourceLocation, limits};
use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

use super::json::{format_scalar, parse_json, to_number};
use super::output::ToolOutput;

/// Reads the samples at `path`. Returns `None` if the first line is not a sample.
pub(super) fn read_samples(path: &Path) -> Result<Option<ToolOutput>, Error> {
    let (mut reader, mut line) = (BufReader::new(File::open(path)?), Vec::new());
    let mut output = ToolOutput::new("lm-evaluation-harness samples", "doc_id");
    // The row of each document, by how many times it has occurred with the same filter.
    let (mut rows, mut occurrences) = (FxHashMap::default(), FxHashMap::default());
    for line_number in 1.. {
        line.clear();
        if reader.by_ref().take(limits::MAX_LINE_BYTES as u64).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        let sample = match parse_sample(&line) {
            _ if line.trim_ascii().is_empty() => continue,
            Err(_) if rows.is_empty() => return Ok(None),
            sample => sample.map_err(|cause| {
                Error::from(ErrorKind::Malformed("lm-evaluation-harness sample", cause))
                    .with_location(SourceLocation::Line(line_number))
            })?,
        };
        let id = format_scalar(&sample["doc_id"]).unwrap_or_default();
        let filter = sample.get("filter").and_then(Value::as_str).unwrap_or("none");
        let occurrence: &mut u32 = occurrences.entry((id.clone(), filter.to_owned())).or_default();
        *occurrence += 1;
        let key = (id, *occurrence);
        let row = rows.get(&key).copied().map_or_else(|| output.add_row(key.0.clone()), Ok)?;
        rows.insert(key, row);
        for metric in list_metrics(&sample) {
            let name =
                if filter == "none" { metric.to_owned() } else { format!("{metric},{filter}") };
            sample.get(metric).and_then(to_number).inspect(|&x| output.set_score(row, &name, x));
        }
        sample
            .get("doc")
            .and_then(Value::as_object)
            .inspect(|doc| output.set_labels(row, "doc", doc));
    }
    Ok(Some(output))
}

fn parse_sample(line: &[u8]) -> Result<Map<String, Value>, String> {
    let sample: Map<String, Value> = parse_json(line).map_err(|error| error.to_string())?;
    match ["doc_id", "filtered_resps"].into_iter().find(|key| !sample.contains_key(*key)) {
        Some(key) => Err(format!("the key `{key}` is missing")),
        None => Ok(sample),
    }
}

/// Returns the keys that may hold metrics. Earlier versions do not list them.
fn list_metrics(sample: &Map<String, Value>) -> Vec<&str> {
    match sample.get("metrics").and_then(Value::as_array) {
        Some(metrics) => metrics.iter().filter_map(Value::as_str).collect(),
        None => {
            let keys = sample.keys().map(String::as_str);
            keys.filter(|key| !["doc_id", "target"].contains(key)).collect()
        }
    }
}
