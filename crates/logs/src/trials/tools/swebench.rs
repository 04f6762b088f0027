//! SWE-bench's results, which are lists of instance ids by outcome.

use std::collections::BTreeMap;
use std::path::Path;

use rungs_table::Error;
use serde_json::{Map, Value};

use super::json::{parse_json, read_document};
use super::output::ToolOutput;

/// One of these keys occurs near the start of a report.
pub(super) const FIRST_KEYS: [&str; 6] =
    ["total_instances", "resolved_ids", "no_generation", "generated", "no_logs", "resolved"];

/// Reads the harness's report, or the leaderboard's `results.json`. Returns `None` for other JSON.
pub(super) fn read_report(path: &Path) -> Result<Option<ToolOutput>, Error> {
    let document = read_document(path).ok();
    let Some(report) = document.and_then(|bytes| parse_json::<Map<String, Value>>(&bytes).ok())
    else {
        return Ok(None);
    };
    let list_ids = |key: &str| -> Option<Vec<&str>> {
        report.get(key)?.as_array()?.iter().map(Value::as_str).collect()
    };
    let is_harness_report = report.contains_key("resolved_ids");
    // A table with one list per column may have the same key, beside an id column.
    let is_leaderboard =
        report.len() == 1 || FIRST_KEYS[2..5].iter().any(|k| list_ids(k).is_some());
    let resolved = list_ids(if is_harness_report { "resolved_ids" } else { "resolved" });
    let Some(resolved) = resolved.filter(|_| is_harness_report || is_leaderboard) else {
        return Ok(None);
    };
    // An error or an empty patch is a failure. An instance that was not submitted has no result.
    let listed = report.keys().filter_map(|key| list_ids(key)).flatten();
    let mut scores: BTreeMap<&str, f64> = listed.map(|id| (id, 0.0)).collect();
    scores.extend(list_ids("incomplete_ids").into_iter().flatten().map(|id| (id, f64::NAN)));
    scores.extend(resolved.into_iter().map(|id| (id, 1.0)));
    let tool = match is_harness_report {
        true => "a SWE-bench report",
        false => "SWE-bench results, in which an unlisted task is a failure",
    };
    let mut output = ToolOutput::new(tool, "instance_id");
    output.omits_failures = !is_harness_report;
    for (id, score) in scores {
        let row = output.add_row(id.to_owned())?;
        output.set_score(row, "resolved", score);
    }
    Ok(Some(output))
}
