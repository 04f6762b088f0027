//! Terminal text for replays and verification.

use std::path::Path;

use rungs_api::packets::format_inline;
use rungs_api::runs::{Replay, Verification};
use rungs_harness::{ReplayResult, VerdictChange};
use serde_json::Value;

use crate::terminal::format_table;

/// Formats the `verification` of the run directory at `path`.
pub fn format_verification(path: &Path, verification: &Verification) -> String {
    let rungs = verification.rungs.iter().map(|rung| {
        format!(
            "\n  {}: {}",
            rung.id,
            if rung.exploratory { "exploratory" } else { "as registered" }
        )
    });
    let (path, count) = (path.display(), verification.packet_count);
    format!("{path} is intact: {count} packets checked.{}", rungs.collect::<String>())
}

/// Formats the `replay` of the run directory at `path`.
pub fn format_replay(path: &Path, replay: &Replay) -> String {
    match replay {
        Replay::Reproduced(rungs_harness::Reproduction { packet_count, superseded }) => {
            let result = (*packet_count > 0).then(|| {
                format!("{} is reproduced: all {packet_count} packets agree.", path.display())
            });
            let notes = superseded.iter().map(|id| {
                format!("{id} was verified but not rerun, because its rule was replaced.")
            });
            result.into_iter().chain(notes).collect::<Vec<_>>().join("\n")
        }
        Replay::Reevaluated(rungs) => {
            rungs.iter().map(format_changes).collect::<Vec<_>>().join("\n\n")
        }
    }
}

fn format_changes(ReplayResult { id, replayed, moved, changed }: &ReplayResult) -> String {
    let format_change = |VerdictChange { role, arm, case, recorded, replayed }: &VerdictChange| {
        let replayed_text = replayed
            .as_ref()
            .map_or("not run".into(), |replayed_text| format_verdict(replayed_text, recorded));
        let recorded_text = format_verdict(recorded, replayed.as_ref().unwrap_or(&Value::Null));
        [role.clone(), case.clone(), arm.clone(), format!("{recorded_text} -> {replayed_text}")]
    };
    let rows: String =
        format_table("\n  ", &changed.iter().map(format_change).collect::<Vec<_>>()).concat();
    let count = changed.len();
    format!(
        "{id} (exploratory): {count} of {replayed} verdicts changed; {moved} more differ only in their estimates{rows}"
    )
}

/// Summarizes the verdict `body`, omitting the extension fields that equal those of `other`.
fn format_verdict(body: &Value, other: &Value) -> String {
    let mut extension = body["extension"].clone();
    if let Some(fields) = extension.as_object_mut() {
        fields.retain(|key, value| *value != other["extension"][key]);
    }
    let detail = match body["reason"]["type"].as_str() {
        Some(_) if body["reason"]["clause"].is_string() => &body["reason"]["clause"],
        Some(_) => &body["reason"]["type"],
        None => &extension,
    };
    format!("{} {}", format_inline(&body["verdict"]), format_inline(detail))
}
