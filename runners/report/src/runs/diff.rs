//! Terminal text for the comparison of two runs.

use rungs_harness::{MetricDifference, RunDiff, RungDiff, SettingChange};
use serde_json::Value;

use crate::formatting::format_count;
use crate::terminal::{TableLayout, format_table, wrap_paragraph};

/// The relative difference by which equal means may differ, if they were summed in another order.
const ROUNDING_ERROR: f64 = 1e-12;

/// Formats the changed settings and metrics of each rung in `diff`.
pub fn format_run_diff(diff: &RunDiff) -> String {
    let mut sections: Vec<_> = diff.rungs.iter().map(format_rung_diff).collect();
    if !diff.unmatched.is_empty() {
        sections
            .push(wrap_paragraph("", &format!("In one run only: {}", diff.unmatched.join(", "))));
    }
    let legend = "A rung's intervals have 95% simultaneous coverage, and * marks one that excludes 0. \
        They are paired where both runs have the same seed and size, and enough eligible cases.";
    sections.push(wrap_paragraph("", legend));
    sections.join("\n\n")
}

fn format_rung_diff(RungDiff { ids: [a, b], settings, differences }: &RungDiff) -> String {
    let mut lines = vec![if a == b { a.clone() } else { format!("{a} -> {b}") }];
    lines.extend(settings.is_empty().then(|| "  No setting differs.".into()));
    lines.extend(format_table("  ", &settings.iter().map(format_change).collect::<Vec<_>>()));
    let header =
        ["measure", "arm", "split", "A", "B", "B - A", "interval", "", ""].map(String::from);
    let mut changed: Vec<_> = differences.iter().filter(|row| !row.identical).collect();
    changed.sort_by_key(|row| (&row.measure, &row.arm));
    if !changed.is_empty() {
        let rows: Vec<_> =
            [header].into_iter().chain(changed.iter().map(|row| format_row(row))).collect();
        let layout = TableLayout { indent: "  ", text_columns: 3, max_padded_width: 60 };
        lines.push(format!("\n{}", layout.format_rows(&rows).join("\n")));
    }
    let (total, identical_count) = (differences.len(), differences.len() - changed.len());
    lines.push(format!("\n  Identical: {identical_count} of {}.", format_count(total, "metric")));
    lines.join("\n")
}

fn format_change(SettingChange { key, a, b, splits, arms }: &SettingChange) -> [String; 3] {
    let [a, b] =
        [a, b].map(|value| if *value == Value::Null { "unset".into() } else { value.to_string() });
    let scope = [&arms[..], &splits[..]].concat().join(", ");
    [
        key.clone(),
        format!("{a} -> {b}"),
        if scope.is_empty() { scope } else { format!("in {scope}") },
    ]
}

fn format_row(row: &MetricDifference) -> [String; 9] {
    let digits = if row.a.iter().chain(&row.b).any(|mean| mean.abs() >= 10.0) { 1 } else { 3 };
    let [a, b] =
        [row.a, row.b].map(|mean| mean.map_or("no case".into(), |mean| format!("{mean:.digits$}")));
    let tolerance = ROUNDING_ERROR * row.a.map_or(0.0, f64::abs);
    let excludes_zero =
        row.interval.is_some_and(|[low, high]| low > tolerance || high < -tolerance);
    [
        row.measure.clone(),
        row.arm.clone(),
        row.split.clone(),
        a,
        b,
        row.estimate.map_or_default(|estimate| format!("{estimate:+.digits$}")),
        row.interval.map_or_default(|[low, high]| format!("[{low:.digits$}, {high:.digits$}]")),
        if excludes_zero { "*" } else { "" }.into(),
        if row.paired || row.interval.is_none() { "" } else { "unpaired" }.into(),
    ]
}
