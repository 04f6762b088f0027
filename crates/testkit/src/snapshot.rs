//! Text formatting of packets for snapshot tests. Digests are omitted and numbers are rounded, so
//! the output does not depend on platform-specific floating-point differences.

use std::fmt::Write;

use rungs_packet::{
    Component, EvidenceRetention, Fault, Origin, Payload, Role, Sealed, Source, Uncertainty,
    converse,
};
use serde_json::{Value, json};

use crate::{TestableRole, fixtures, suite::derive_world_seed};

const MAX_LINE_WIDTH: usize = 88;
/// A longer list is truncated to its first [`TRUNCATED_LIST_LENGTH`] items and a count.
const MAX_LIST_LENGTH: usize = 16;
const TRUNCATED_LIST_LENGTH: usize = 3;

/// Formats the kind, producer, body and uncertainty of `packet`.
///
/// ```
/// let text = rungs_testkit::show(&rungs_testkit::fixtures::clic_verdict().seal());
/// assert_eq!(text, "\
/// clic.verdict by clic/fixture
///   verdict: admitted
///   extension: {actions: [0, 1]}
///   uncertainty: fixture, at level 0.95
///     witness: 0.04 in [0.02, 0.06] from 100, against 0.005");
/// ```
pub fn show(packet: &Sealed) -> String {
    let mut text = format!("{} by {}", packet.kind, packet.producer);
    write_nested(&mut text, 1, &packet.body);
    if let Uncertainty::Estimated { method, level, intervals } = &packet.uncertainty {
        write_line(&mut text, 1, format_args!("uncertainty: {method}, at level {level}"));
        for interval in intervals {
            let [estimate, low, high] =
                [interval.estimate, interval.low, interval.high].map(format_number);
            let threshold_suffix = interval
                .threshold
                .map(|threshold| format!(", against {}", format_number(threshold)));
            let (name, samples, threshold_suffix) =
                (&interval.name, interval.samples, threshold_suffix.unwrap_or_default());
            write_line(
                &mut text,
                2,
                format_args!(
                    "{name}: {estimate} in [{low}, {high}] from {samples}{threshold_suffix}"
                ),
            );
        }
    }
    text
}

/// Runs `component` on one fixed world with a large true effect, and formats the task, each
/// request with its evidence, and the verdict.
///
/// # Errors
/// Returns a [`Fault`] if `component` fails or violates its role's rules.
pub fn transcript<R: TestableRole>(
    component: &mut (impl Component<R> + ?Sized),
) -> Result<String, Fault> {
    let (scenario, seed) = (R::build_scenarios().remove(0), derive_world_seed("transcript", 0));
    let input = fixtures::build_world_input(&scenario, seed)
        .unwrap_or_else(|| fixtures::input(R::build_task(R::DEFAULT_BUDGET)));
    let mut text = String::new();
    write_payload(&mut text, input.task());
    let (outcome, _) = (scenario.run_world)(seed, &mut |source| {
        let mut recorder = RecordingSource { source, text: &mut text };
        converse(
            component,
            &input,
            &mut recorder,
            Origin::new_unregistered(R::NAME),
            EvidenceRetention::Discard,
        )
    })?;
    Ok(format!(
        "{text}{}\nspent {} of {}",
        show(&outcome.verdict.seal()),
        outcome.total_cost,
        R::DEFAULT_BUDGET
    ))
}

struct RecordingSource<'a, R> {
    source: &'a mut dyn Source<R>,
    text: &'a mut String,
}

impl<R: Role> Source<R> for RecordingSource<'_, R> {
    fn collect_evidence(&mut self, request: &R::Request) -> Result<R::Evidence, Fault> {
        write_payload(self.text, request);
        self.source.collect_evidence(request).inspect(|evidence| write_payload(self.text, evidence))
    }
}

fn write_payload<T: Payload>(text: &mut String, body: &T) {
    text.push_str(T::KIND);
    write_nested(text, 1, &json!(body));
    text.push('\n');
}

fn write_line(text: &mut String, depth: usize, contents: std::fmt::Arguments) {
    write!(text, "\n{:1$}{contents}", "", 2 * depth).expect("writing to a `String` cannot fail");
}

fn format_number(value: f64) -> String {
    if value != 0.0 && !(1e-3..1e9).contains(&value.abs()) {
        return format!("{value:.2e}");
    }
    format!("{value:.4}").trim_end_matches('0').trim_end_matches('.').into()
}

/// Returns the fields of `object` sorted by key, with the `verdict` or `type` tag first.
fn sort_fields(object: &serde_json::Map<String, Value>) -> Vec<(&String, &Value)> {
    let mut fields: Vec<_> = object.iter().collect();
    fields.sort_by_key(|&(key, _)| (key != "verdict" && key != "type", key));
    fields
}

fn truncate_items(items: &[Value]) -> (&[Value], Option<String>) {
    if items.len() <= MAX_LIST_LENGTH {
        return (items, None);
    }
    (
        &items[..TRUNCATED_LIST_LENGTH],
        Some(format!("... {} more", items.len() - TRUNCATED_LIST_LENGTH)),
    )
}

/// Formats `value` on one line, in the style of [`show`].
pub fn format_inline(value: &Value) -> String {
    match value {
        Value::Object(object) => {
            let format_field = |(key, value)| format!("{key}: {}", format_inline(value));
            format!(
                "{{{}}}",
                sort_fields(object).into_iter().map(format_field).collect::<Vec<_>>().join(", ")
            )
        }
        Value::Array(items) => {
            let (items, ellipsis) = truncate_items(items);
            format!(
                "[{}]",
                items.iter().map(format_inline).chain(ellipsis).collect::<Vec<_>>().join(", ")
            )
        }
        Value::String(text) if !text.contains(char::is_control) => text.clone(),
        Value::Number(float) if float.is_f64() => float.as_f64().map_or_default(format_number),
        _ => value.to_string(),
    }
}

/// Appends each entry of `value` on its own line, recursing into entries that are too wide.
fn write_nested(text: &mut String, depth: usize, value: &Value) {
    let mut write_entry = |label: &str, value: &Value| {
        let inline_text = format_inline(value);
        if 2 * depth + label.len() + inline_text.len() < MAX_LINE_WIDTH
            || !(value.is_object() || value.is_array())
        {
            return write_line(text, depth, format_args!("{label} {inline_text}"));
        }
        write_line(text, depth, format_args!("{label}"));
        write_nested(text, depth + 1, value);
    };
    match value {
        Value::Object(object) => {
            sort_fields(object)
                .into_iter()
                .for_each(|(key, value)| write_entry(&format!("{key}:"), value));
        }
        Value::Array(items) => {
            let (items, ellipsis) = truncate_items(items);
            items.iter().for_each(|item| write_entry("-", item));
            ellipsis
                .iter()
                .for_each(|ellipsis| write_line(text, depth, format_args!("{ellipsis}")));
        }
        _ => write_entry("-", value),
    }
}
