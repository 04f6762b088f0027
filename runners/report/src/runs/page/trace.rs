//! One case's packets, from evidence to verdict.

use maud::{Html, html};
use rungs_packet::extend::{DecisionsRole, GateRole, MemoryRole, PlannerRole, ProbesRole};
use rungs_packet::{Case, Estimate, Role, Sealed, Uncertainty, Verdict};
use rungs_packet::{
    clic::Clic, dial::DialUrl, monitor::Monitor, optic::Optic, relic::Relic, text_game::Composer,
};
use serde_json::Value;

use crate::formatting::{format_count, format_number, truncate_text};
use crate::page::StatusStyle;
use crate::plot::{ForestRow, PointEstimate, Reference, render_forest_plot};

const MAX_STEPS: usize = 24;
const MAX_INTERVALS: usize = 16;
const MAX_PARENTS: usize = 6;
/// The maximum fields or scalar items in an excerpt; `MAX_NESTED_ITEMS` limits nested items.
const MAX_ITEMS: usize = 8;
const MAX_NESTED_ITEMS: usize = 4;
const MAX_CHARACTERS: usize = 300;

/// A packet whose body has been replaced by an excerpt.
pub(super) struct TraceEntry {
    pub packet: Sealed,
    verdict: Option<(StatusStyle, String)>,
    excerpt: String,
}

impl TraceEntry {
    pub(super) fn new(mut packet: Sealed) -> Self {
        let roles = [
            describe_verdict::<Clic>,
            describe_verdict::<Optic>,
            describe_verdict::<Relic>,
            describe_verdict::<Monitor>,
            describe_verdict::<DialUrl>,
            describe_verdict::<Composer>,
            describe_verdict::<MemoryRole>,
            describe_verdict::<DecisionsRole>,
            describe_verdict::<ProbesRole>,
            describe_verdict::<PlannerRole>,
            describe_verdict::<GateRole>,
        ];
        let verdict = roles.iter().find_map(|describe| describe(&packet));
        let body = packet.body.take();
        let displayed = if verdict.is_some() { &body["extension"] } else { &body };
        let truncate_line = |text: String| truncate_text(&text, MAX_CHARACTERS);
        let excerpt = match displayed {
            Value::Null => String::new(),
            Value::Object(record) => {
                truncate_items(format_fields(record).map(truncate_line), MAX_ITEMS).join("\n")
            }
            other => truncate_line(format_excerpt(other)),
        };
        Self { packet, verdict, excerpt }
    }
}

/// Returns the style and display text of `packet` if it is a verdict of role `R`.
fn describe_verdict<R: Role>(packet: &Sealed) -> Option<(StatusStyle, String)> {
    let verdict = packet.open::<Verdict<R::Extension>>().ok()?;
    let style = match verdict.body() {
        Verdict::Admitted { .. } => StatusStyle::Success,
        Verdict::Rejected { .. } => StatusStyle::Failure,
        Verdict::Abstained { .. } | Verdict::NotEvaluated { .. } => StatusStyle::Undecided,
    };
    Some((style, verdict.body().to_string()))
}

fn format_excerpt(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            let nested = items.first().is_some_and(|item| item.is_array() || item.is_object());
            let max_count = if nested { MAX_NESTED_ITEMS } else { MAX_ITEMS };
            format!("[{}]", truncate_items(items.iter().map(format_excerpt), max_count).join(", "))
        }
        Value::Object(record) => {
            format!("{{{}}}", truncate_items(format_fields(record), MAX_ITEMS).join(", "))
        }
        Value::String(text) => truncate_text(text, 60),
        Value::Number(value) if value.is_f64() => value.as_f64().map_or_default(format_number),
        scalar => scalar.to_string(),
    }
}

fn format_fields(record: &serde_json::Map<String, Value>) -> impl ExactSizeIterator<Item = String> {
    record.iter().map(|(name, value)| format!("{name}: {}", format_excerpt(value)))
}

fn truncate_items(items: impl ExactSizeIterator<Item = String>, max_count: usize) -> Vec<String> {
    let rest = (items.len() > max_count).then(|| format!("… {} more", items.len() - max_count));
    items.take(max_count).chain(rest).collect()
}

/// Returns a description of the purpose of the packet kind `kind`.
fn describe_kind(kind: &str) -> &'static str {
    match kind.split_once('.') {
        Some(("evaluator", _)) => "for scoring; no component sees it",
        Some((_, "task")) => "what the component is asked to decide",
        Some((_, "evidence")) => "what its requests brought back",
        _ => "",
    }
}

pub(super) fn render_trace(case: Option<&Case>, chain: &[TraceEntry], open: bool) -> Option<Html> {
    let case = case?;
    let (early, steps) = chain.split_at(chain.len().saturating_sub(MAX_STEPS));
    Some(html! {
        details.part open[open] {
            summary { h3 { "One case, from evidence to verdict" } }
            p.soft {
                "The packets behind the first case of " code { (case.split) } " in arm " code { (case.arm) }
                ". Each names the packets that it rests on, by digest. They stand whole in packets.jsonl"
                @if !early.is_empty() { ", with " (format_count(early.len(), "earlier one")) } "."
            }
            ol.chain { @for step in steps { (render_entry(step)) } }
        }
    })
}

fn render_entry(TraceEntry { packet, verdict, excerpt }: &TraceEntry) -> Html {
    let parents =
        truncate_items(packet.parents.iter().map(|parent| parent.to_short_hex()), MAX_PARENTS)
            .join(", ");
    html! {
        li class=[verdict.as_ref().map(|(style, _)| style.css_class())] {
            p {
                b { (packet.kind) } " "
                @match verdict {
                    Some((style, label)) => (style.render_badge(label)),
                    None => (describe_kind(&packet.kind)),
                }
            }
            p {
                small {
                    (packet.digest.to_short_hex()) " from " (packet.producer)
                    @if !parents.is_empty() { " · rests on " (parents) }
                }
            }
            @if !excerpt.is_empty() { samp { (excerpt) } }
            @if let Uncertainty::Estimated { method, level, intervals } = &packet.uncertainty {
                @let rows: Vec<_> = intervals.iter().take(MAX_INTERVALS).map(build_estimate_row).collect();
                (render_forest_plot(&rows, 0.0))
                p.soft {
                    "Method: " (method) ", at level " (level) "."
                    @if intervals.len() > rows.len() { " The packet has " (intervals.len()) " intervals." }
                }
            }
        }
    }
}

fn build_estimate_row(
    &Estimate { ref name, estimate, low, high, samples, threshold }: &Estimate,
) -> ForestRow {
    let mark = PointEstimate { estimate, interval: Some([low, high]) };
    ForestRow {
        detail: format_count(samples, "sample"),
        note: threshold.map_or_default(|value| format!("threshold {}", format_number(value))),
        ..ForestRow::new(&**name, Some(mark), threshold.map(Reference::Threshold))
    }
}
