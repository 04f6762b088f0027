//! Formats a run's results as human-readable text.

use rungs_api::runs::RunResult;
use rungs_harness::{EndpointResult, MetricEstimate, Outcome, RungSummary, Scale};

use super::ablation::AblationTable;
use crate::terminal::{format_table, wrap_paragraph};

fn format_outcome(rung: &RungSummary) -> String {
    let has_gate = rung.endpoints.iter().any(|result| result.outcome.is_some());
    let outcome = match has_gate {
        false => "no gates".to_owned(),
        true if rung.outcome == rung.expected => format!("{}, as expected", rung.outcome),
        true => format!("{}, but the registration expected: {}", rung.outcome, rung.expected),
    };
    if rung.exploratory { format!("{outcome} (exploratory)") } else { outcome }
}

/// Formats the question, endpoints, outcome and limits of `rung`.
pub fn describe_rung(rung: &RungSummary) -> String {
    let mut lines = vec![rung.id.clone(), wrap_paragraph("  ", &rung.question)];
    let table = AblationTable::from_summary(rung);
    lines.extend(table.as_ref().map(|table| format!("\n{}", table.format_text())));
    lines.extend((table.is_some() && !rung.notes.is_empty()).then(String::new));
    lines.extend(rung.notes.iter().map(|note| wrap_paragraph("  ", note)));
    let find_measure = |result: &EndpointResult| {
        rung.measures.iter().find(|measure| measure.name == result.endpoint.measure)
    };
    let format_endpoint = |result| {
        format_endpoint_row(
            result,
            find_measure(result).is_some_and(|measure| measure.scale == Scale::Rate),
        )
    };
    let is_listed = |result: &&EndpointResult| {
        table.as_ref().is_none_or(|table| !table.contains_endpoint(&result.endpoint))
    };
    let listed: Vec<_> = rung.endpoints.iter().filter(is_listed).collect();
    let rows: Vec<_> = listed.iter().copied().map(format_endpoint).collect();
    let mut last_heading = None;
    for (result, row) in listed.into_iter().zip(format_table("    ", &rows)) {
        let heading = result
            .endpoint
            .name
            .as_deref()
            .or(find_measure(result).map(|measure| &*measure.meaning));
        if heading != last_heading {
            lines.extend(last_heading.is_none().then(String::new));
            lines.push(wrap_paragraph(
                "  ",
                &format!("{} [{}]", heading.unwrap_or_default(), result.endpoint.measure),
            ));
            last_heading = heading;
        }
        lines.push(row);
    }
    lines.push(format!("\n  Outcome: {}", format_outcome(rung)));
    if rung.exploratory {
        lines.push(wrap_paragraph(
            "  ",
            &format!("Exploratory because {}.", rung.departures.join(", and ")),
        ));
    }
    if !rung.limits.is_empty() {
        lines.push(wrap_paragraph("  ", &format!("What it does not show: {}", rung.limits)));
    }
    lines.join("\n") + "\n"
}

fn format_endpoint_row(result: &EndpointResult, is_rate: bool) -> [String; 6] {
    let endpoint = &result.endpoint;
    let [estimate, interval, cases] = match result.figure {
        None => [String::new(), "no eligible case".into(), String::new()],
        Some(MetricEstimate { estimate, interval, cases }) => {
            let digits = if estimate.abs() >= 10.0 { 1 } else { 3 };
            let bounds = interval.map(|[low, high]| format!("[{low:.digits$}, {high:.digits$}]"));
            let cases = match is_rate && endpoint.minus.is_none() {
                true => format!("{:.0} of {cases}", estimate * cases as f64),
                false => format!("n = {cases}"),
            };
            [format!("{estimate:>6.digits$}"), bounds.unwrap_or_default(), cases]
        }
    };
    let gate = result.outcome.map_or(String::new(), |outcome| {
        let status = match outcome {
            Outcome::Passed => "met",
            Outcome::FellShort => "MISSED",
            Outcome::NotTested => "not tested",
        };
        format!("{}: {status}", endpoint.format_bounds())
    });
    [endpoint.format_subject(), result.split.clone(), estimate, interval, cases, gate]
}

/// Formats one line per rung, if there are several, followed by the legend.
fn format_overview(rungs: &[RungSummary]) -> String {
    let listed_rungs = rungs.iter().filter(|_| rungs.len() > 1);
    let rows: Vec<_> = listed_rungs.map(|rung| [rung.id.clone(), format_outcome(rung)]).collect();
    let mut lines = format_table("", &rows);
    lines.extend((!rows.is_empty()).then(String::new));
    let legend = "A figure's row gives arm, split, estimate, 95% interval, cases and gate. `a - b` is a \
                  paired difference of two arms; a rung's differences hold at 95% together.";
    lines.push(wrap_paragraph("", legend));
    lines.join("\n")
}

/// Formats `result`, skipping the details of the first `printed_count` rungs.
pub fn format_run_result(result: &RunResult, printed_count: usize) -> String {
    match result {
        RunResult::Shard { shard, directory } => format!("Shard {shard} is saved in {directory}"),
        RunResult::Complete { rungs, directory } => {
            let details = rungs.iter().skip(printed_count).map(|rung| describe_rung(rung) + "\n");
            let location = directory
                .as_ref()
                .map_or_default(|path| format!("\nSaved in {path}; open report.html there."));
            details.collect::<String>() + &format_overview(rungs) + &location
        }
    }
}
