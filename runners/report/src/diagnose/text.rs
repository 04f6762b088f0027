//! The terminal text of a diagnosis.

use rungs_api::diagnose::LogDiagnosis;
use rungs_packet::dial::{Bounds, Carrier, Diagnosis, Memory};

use super::extension::{HEADINGS, describe_columns};
use super::findings::{describe_finding, describe_guarantees};
use crate::terminal::{EscapeMode, escape_control_characters, format_table, wrap_paragraph};

/// The maximum number of rows in a table of evidence.
const MAX_EVIDENCE_ROWS: usize = 5;
/// The maximum number of columns of an extension that are listed.
const MAX_EXTENSION_ROWS: usize = 40;

/// Formats the verdict, the repair, the evidence and the parse report.
pub fn format_diagnosis(result: &LogDiagnosis) -> String {
    let LogDiagnosis { summary, extension, diagnosis, reading, .. } = result;
    let interval = format!("{}% bounds", round_to_significant_digits(100.0 * diagnosis.level, 6));
    let mut lines = vec![wrap_paragraph("", &summary.join(" ")), String::new()];
    lines.extend(format_findings(diagnosis, &interval));
    lines.push(wrap_paragraph("  ", &describe_guarantees(&diagnosis.memory)));

    let columns = describe_columns(extension);
    let omitted_count = columns.len().saturating_sub(MAX_EXTENSION_ROWS);
    lines.extend(format_section(
        "What to add to the state",
        HEADINGS,
        columns.into_iter().take(MAX_EXTENSION_ROWS),
    ));
    lines.extend(
        (omitted_count > 0)
            .then(|| format!("  and {omitted_count} more columns, which --json lists")),
    );
    lines.extend(format_evidence(&diagnosis.memory, &interval));

    lines.push("\nHow the log was read".to_owned());
    lines.extend(reading.format_lines().iter().map(|sentence| wrap_paragraph("  ", sentence)));
    lines.join("\n")
}

fn format_findings(
    Diagnosis { memory, holding_times, .. }: &Diagnosis,
    interval: &str,
) -> Vec<String> {
    let format_row = |name: &str, finding: &str, bounds: Bounds, threshold: f64, unit: &str| {
        let estimate = format!("{:.4}", bounds.estimate);
        [
            name.into(),
            finding.into(),
            estimate,
            format_bounds(bounds),
            threshold.to_string(),
            unit.into(),
        ]
    };
    let finding = describe_finding(memory.finding, memory.gain);
    let mut rows = vec![
        ["", "", "estimate", interval, "threshold", ""].map(String::from),
        format_row("memory", finding, memory.gain, memory.threshold, "nats per step"),
    ];
    rows.extend(
        memory
            .episode_gain
            .map(|gain| format_row("", "", gain, memory.episode_threshold, "nats per episode")),
    );
    if let Some(times) = holding_times {
        let unit = format!("of steps do not last {}", round_to_significant_digits(times.usual, 4));
        let finding = describe_finding(times.finding, times.rate);
        rows.push(format_row("holding times", finding, times.rate, times.threshold, &unit));
    }
    format_table("  ", &rows)
}

/// Formats the lags and the contexts with the largest gain.
fn format_evidence(memory: &Memory, interval: &str) -> Vec<String> {
    let mut entries: Vec<_> =
        memory.scan.iter().filter(|entry| entry.gain.low > memory.threshold).collect();
    entries.sort_by(|left, right| right.gain.low.total_cmp(&left.gain.low));
    let lags = entries.iter().take(MAX_EVIDENCE_ROWS).map(|entry| {
        let estimate = format!("{:.4}", entry.gain.estimate);
        let part = match entry.carrier {
            Carrier::Window => "all steps up to this lag".into(),
            carrier => carrier.to_string(),
        };
        [entry.lag.to_string(), part, estimate, format_bounds(entry.gain)]
    });
    let contexts = memory.contexts.iter().take(MAX_EVIDENCE_ROWS).map(|entry| {
        let fraction = format!("{:.0}%", 100.0 * entry.share);
        [entry.context.clone(), entry.visits.to_string(), format!("{:.4}", entry.gain), fraction]
    });
    [
        format_section("What carries the memory", ["lag", "part", "gain", interval], lags),
        format_section("Where it matters most", ["context", "visits", "gain", "share"], contexts),
    ]
    .concat()
}

/// Formats `title` and a table of `rows`; empty if there are no rows.
fn format_section<const N: usize>(
    title: &str,
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Vec<String> {
    let rows = rows.map(|row| row.map(|cell| escape_control_characters(&cell, EscapeMode::Label)));
    let rows: Vec<_> = std::iter::once(headings.map(String::from)).chain(rows).collect();
    if rows.len() == 1 {
        return Vec::new();
    }
    [vec![format!("\n{title}")], format_table("  ", &rows)].concat()
}

fn format_bounds(Bounds { low, high, .. }: Bounds) -> String {
    high.map_or(format!("at least {low:.4}"), |high| format!("{low:.4} to {high:.4}"))
}

/// Rounds `number` to `digits` significant digits.
fn round_to_significant_digits(number: f64, digits: usize) -> f64 {
    format!("{number:.*e}", digits - 1).parse().unwrap_or(number)
}
