//! The `summary.csv` of a run.

use rungs_harness::{Endpoint, MetricEstimate, Outcome, RungSummary, Summary};

use super::page::describe_endpoint;
use crate::csv_export::{escape_formulas, write_csv};

const HEADER: [&str; 18] = [
    "rung",
    "exploratory",
    "rung_outcome",
    "kind",
    "split",
    "arm",
    "minus",
    "measure",
    "estimate",
    "low",
    "high",
    "cases",
    "at_least",
    "at_most",
    "whole_interval",
    "gate_outcome",
    "meaning",
    "registration",
];

/// Formats `summary` as CSV, with one row per endpoint and per metric of every rung.
pub(crate) fn format_summary_csv(summary: &Summary) -> Vec<u8> {
    let mut rows = Vec::new();
    for rung in &summary.rungs {
        for result in &rung.endpoints {
            let kind = if result.endpoint.minus.is_some() { "difference" } else { "endpoint" };
            rows.push(build_row(
                rung,
                kind,
                &result.split,
                &result.endpoint,
                result.figure,
                result.outcome,
            ));
        }
        for metric in &rung.rows {
            let (arm, measure) = (metric.arm.clone(), metric.measure.clone());
            let ungated = Endpoint { arm, measure, ..Endpoint::default() };
            rows.push(build_row(
                rung,
                "figure",
                &metric.split,
                &ungated,
                Some(metric.figure),
                None,
            ));
        }
    }
    write_csv(HEADER, rows)
}

fn build_row(
    rung: &RungSummary,
    kind: &str,
    split: &str,
    endpoint: &Endpoint,
    figure: Option<MetricEstimate>,
    gate: Option<Outcome>,
) -> [String; 18] {
    let format_number = |value: Option<f64>| value.map_or_default(|value| value.to_string());
    let format_outcome = |outcome: Outcome| outcome.to_string().replace(' ', "-");
    let interval = figure.and_then(|figure| figure.interval);
    [
        escape_formulas(&rung.id),
        rung.exploratory.to_string(),
        format_outcome(rung.outcome),
        kind.into(),
        escape_formulas(split),
        escape_formulas(&endpoint.arm),
        escape_formulas(endpoint.minus.as_deref().unwrap_or_default()),
        escape_formulas(&endpoint.measure),
        format_number(figure.map(|figure| figure.estimate)),
        format_number(interval.map(|[low, _]| low)),
        format_number(interval.map(|[_, high]| high)),
        figure.map_or(0, |figure| figure.cases).to_string(),
        format_number(endpoint.at_least),
        format_number(endpoint.at_most),
        gate.map_or_default(|_| endpoint.whole_interval.to_string()),
        gate.map_or_default(format_outcome),
        escape_formulas(describe_endpoint(rung, endpoint)),
        rung.registration.to_string(),
    ]
}
