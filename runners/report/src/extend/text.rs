//! The terminal text of an outcome.

use rungs_packet::extend::Outcome;

use super::labels::{LabelledModel, join_items};
use super::summary::{
    describe_decision, describe_interval, describe_memory, describe_next_step,
    describe_point_actions, describe_probe, describe_steps, format_point_observation, label_model,
    list_returns, select_precision,
};
use crate::terminal::{TableLayout, wrap_paragraph};

/// The maximum number of lines for decision points, and for probes.
const MAX_LINES: usize = 3;
/// The indentation of the findings, to the right of their headings.
const FINDING_INDENT: &str = "            ";

/// Formats the decision, the findings, the gate's intervals and the number of steps.
pub fn format_outcome(outcome: &Outcome) -> String {
    let (decision, cause) = describe_decision(outcome);
    let findings = label_model(outcome).map_or_default(|model| format_findings(outcome, &model));
    let mut footer = vec![wrap_paragraph("", &describe_steps(outcome))];
    footer.extend(
        describe_next_step(outcome).map(|step| wrap_paragraph("", &format!("Next: {step}"))),
    );
    let headline = vec![wrap_paragraph("", &format!("{decision}. {cause}"))];
    let blocks = [headline, findings, format_returns(outcome), footer];
    let blocks = blocks.iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n"));
    blocks.collect::<Vec<_>>().join("\n\n")
}

fn format_findings(outcome: &Outcome, model: &LabelledModel) -> Vec<String> {
    let mut probes = Vec::new();
    for probe in outcome.probes.iter().map(|probe| describe_probe(&outcome.spaces, probe)) {
        if !probes.contains(&probe) {
            probes.push(probe);
        }
    }
    [
        format_finding("memory", describe_memory(model)),
        format_finding("decision", describe_points(outcome, model)),
        format_finding("probe", probes),
    ]
    .concat()
}

/// Describes the explained decision points. Those with the same actions share a line.
fn describe_points(outcome: &Outcome, model: &LabelledModel) -> Vec<String> {
    let mut groups: Vec<(String, Vec<String>)> = Vec::new();
    for point in outcome.points.iter().filter(|point| point.explained) {
        let actions = describe_point_actions(&outcome.spaces, point);
        let observation = format!("`{}`", format_point_observation(model, point));
        match groups.iter_mut().find(|group| group.0 == actions) {
            Some((_, observations)) => observations.push(observation),
            None => groups.push((actions, vec![observation])),
        }
    }
    let describe_group = |(actions, observations)| {
        format!("at {}, the history selects {actions}", join_items(observations, "and"))
    };
    groups.into_iter().map(describe_group).collect()
}

/// Formats `items` with a hanging indent, and `heading` in the margin of the first one.
fn format_finding(heading: &str, mut items: Vec<String>) -> Vec<String> {
    if items.len() > MAX_LINES {
        let omitted_count = items.split_off(MAX_LINES - 1).len();
        items.push(format!("and {omitted_count} more, which report.html lists"));
    }
    let mut lines: Vec<_> = items.iter().map(|item| wrap_paragraph(FINDING_INDENT, item)).collect();
    if let Some(first) = lines.first_mut() {
        first.replace_range(2..2 + heading.len(), heading);
    }
    lines
}

fn format_returns(outcome: &Outcome) -> Vec<String> {
    let (returns, precision) = (list_returns(outcome), select_precision(outcome));
    if returns.is_empty() {
        return Vec::new();
    }
    let mut rows = vec![[String::new(), "return".into(), describe_interval(outcome)]];
    rows.extend(returns.into_iter().map(|(label, interval)| {
        let [estimate, low, high] =
            [interval.estimate, interval.low, interval.high].map(|v| precision.format_value(v));
        [label.into(), estimate, format!("{low} to {high}")]
    }));
    TableLayout { indent: "  ", text_columns: 1, max_padded_width: usize::MAX }.format_rows(&rows)
}
