//! Plots of endpoints against their gates, and of paired differences against zero.

use std::collections::BTreeMap;

use maud::{Html, html};
use rungs_harness::{EndpointResult, MetricEstimate, Outcome, Scale};

use super::rung::{
    RungResults, SuccessCostMeasures, count_successes, describe_endpoint, get_axis_extent,
    get_outcome_style, has_gates,
};
use crate::formatting::{format_count, format_number};
use crate::page::{StatusStyle, render_figure};
use crate::plot::{ForestRow, Reference, render_forest_plot};

/// Groups with more rows than this are sorted by priority instead of registration order.
const MAX_UNSORTED_ROWS: usize = 16;

pub(super) fn render_endpoints(rung: &RungResults) -> Html {
    let (paired, single): (Vec<_>, Vec<_>) =
        group_endpoints(rung).into_iter().partition(|group| group[0].endpoint.minus.is_some());
    let measures = rung.select_success_cost_measures();
    let render_section = |title, caption: &str, groups: Vec<Vec<&EndpointResult>>| {
        let gates = groups.iter().flatten().filter(|result| result.outcome.is_some());
        let rule = match gates.map(|result| result.endpoint.whole_interval).max() {
            None => "",
            Some(false) => " A gate is met when the dot lies in the shade or on its edge.",
            Some(true) => {
                " A gate is met when the dot lies in the shade or on its edge. One that says “interval” needs the whole line there."
            }
        };
        let caption = format!("{caption}{rule}");
        let is_empty = groups.is_empty();
        let plots = html! { @for group in groups { (render_group(rung, measures, group)) } };
        if is_empty { plots } else { render_figure(title, &caption, &plots) }
    };
    let single = render_section("Endpoints", "Estimates with 95% intervals.", single);
    let caption = "One arm less another, on the same cases. The intervals hold at 95% together.";
    let paired = render_section("Paired differences", caption, paired);
    // An ablation has no gates, so its paired differences are the primary result.
    if has_gates(rung.summary) {
        html! { (single) (paired) }
    } else {
        html! { (paired) (single) }
    }
}

/// Groups the endpoints that share a name, measure and axis, in registration order.
fn group_endpoints<'a>(rung: &RungResults<'a>) -> Vec<Vec<&'a EndpointResult>> {
    let (mut groups, mut indices) = (Vec::new(), BTreeMap::new());
    for result in &rung.summary.endpoints {
        let endpoint = &result.endpoint;
        let key = (&endpoint.name, &endpoint.measure, endpoint.minus.is_some());
        let index = *indices.entry(key).or_insert_with(|| {
            groups.push(Vec::new());
            groups.len() - 1
        });
        groups[index].push(result);
    }
    groups
}

fn render_group(
    rung: &RungResults,
    measures: Option<SuccessCostMeasures>,
    mut group: Vec<&EndpointResult>,
) -> Html {
    let endpoint = &group[0].endpoint;
    let (measure, paired) = (rung.find_measure(&endpoint.measure), endpoint.minus.is_some());
    let is_long = group.len() > MAX_UNSORTED_ROWS;
    if is_long {
        let is_unmet =
            |result: &EndpointResult| result.outcome.is_some_and(|o| o != Outcome::Passed);
        let get_magnitude =
            |result: &EndpointResult| result.figure.map_or(-1.0, |f| f.estimate.abs());
        let is_significant = |result: &EndpointResult| {
            paired && classify_difference(result.figure).0 != StatusStyle::Neutral
        };
        let get_priority = |result: &EndpointResult| (is_unmet(result), is_significant(result));
        group.sort_by(|a, b| {
            get_priority(b)
                .cmp(&get_priority(a))
                .then(get_magnitude(b).total_cmp(&get_magnitude(a)))
        });
    }
    let is_rate = !paired && measure.is_some_and(|measure| measure.scale == Scale::Rate);
    let rows: Vec<_> =
        group.iter().map(|result| build_endpoint_row(rung, measures, result, is_rate)).collect();
    html! {
        h4 {
            (describe_endpoint(rung.summary, endpoint)) " " code { (endpoint.measure) }
            @if is_long {
                " " small {
                    @if endpoint.is_gate() { "unmet gates first, then " }
                    @if paired { "clear differences first, then " }
                    "by size"
                }
            }
        }
        (render_forest_plot(&rows, measure.filter(|_| !paired).map_or(0.0, get_axis_extent)))
    }
}

fn build_endpoint_row(
    rung: &RungResults,
    measures: Option<SuccessCostMeasures>,
    result: &EndpointResult,
    is_rate: bool,
) -> ForestRow {
    let EndpointResult { split, endpoint, figure, outcome } = result;
    let cases = figure.map(|figure| match is_rate {
        true => format!("{} of {}", count_successes(figure), figure.cases),
        false => format_count(figure.cases, "case"),
    });
    let split_name = (rung.registration.splits.len() > 1).then(|| split.clone());
    let mut detail = vec![split_name.into_iter().chain(cases).collect::<Vec<_>>().join(" · ")];
    let mut row = ForestRow::new(&endpoint.arm, figure.map(Into::into), None);
    if let Some(minus) = &endpoint.minus {
        row.label = format!("{} − {minus}", endpoint.arm);
        row.reference = Some(Reference::Threshold(0.0));
        (row.style, row.status) = classify_difference(*figure);
        let cost_text = measures.filter(|_| figure.is_some()).and_then(|measures| {
            let format_cost = |arm| {
                Some(format_number(rung.get_estimate(split, arm, &measures.cost.name)?.estimate))
            };
            let unit = measures.cost.name.replace('_', " ");
            Some(format!("{} against {} {unit}", format_cost(&endpoint.arm)?, format_cost(minus)?))
        });
        match outcome {
            Some(_) => detail.extend(cost_text),
            None => row.note = cost_text.unwrap_or_default(),
        }
    }
    if let Some(outcome) = *outcome {
        let lower = endpoint.at_least.unwrap_or(f64::NEG_INFINITY);
        row.reference =
            Some(Reference::PassingRange([lower, endpoint.at_most.unwrap_or(f64::INFINITY)]));
        (row.style, row.note) =
            (get_outcome_style(outcome), endpoint.format_bounds().replace('-', "−"));
        row.status = match outcome {
            Outcome::Passed => "met",
            Outcome::FellShort => "missed",
            Outcome::NotTested => "not tested",
        };
    }
    ForestRow { detail: detail.join("\n"), ..row }
}

fn classify_difference(difference: Option<MetricEstimate>) -> (StatusStyle, &'static str) {
    match difference.and_then(|figure| figure.interval) {
        Some([low, _]) if low > 0.0 => (StatusStyle::Higher, "higher"),
        Some([_, high]) if high < 0.0 => (StatusStyle::Lower, "lower"),
        Some(_) => (StatusStyle::Neutral, "no clear difference"),
        None => (StatusStyle::Neutral, ""),
    }
}
