//! The list of each arm's settings.

use maud::{Html, html};
use serde_json::Value;

use super::rung::RungResults;
use crate::formatting::{format_count, truncate_text};

const MAX_ARMS: usize = 40;
const MAX_CHARACTERS: usize = 200;

pub(super) fn render_arm_settings(rung: &RungResults) -> Option<Html> {
    let arms = &rung.registration.arms;
    arms.iter().any(|arm| !arm.set.is_empty()).then(|| html! {
        details.guide {
            summary { "What each arm sets" }
            dl.sets {
                @for arm in arms.iter().take(MAX_ARMS) {
                    dt { (arm.name) }
                    dd {
                        @if arm.set.is_empty() { span.soft { "nothing: it has the rung's own settings" } }
                        @for (key, value) in &arm.set {
                            @for line in format_assignments(key, value) { code { (line) } " " }
                        }
                    }
                }
            }
            @if arms.len() > MAX_ARMS {
                p.soft { "The registration has " (format_count(arms.len() - MAX_ARMS, "further arm")) "." }
            }
        }
    })
}

/// Formats `value` as `key = value` lines, flattening nested tables.
fn format_assignments(key: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Object(table) => table
            .iter()
            .flat_map(|(inner, value)| format_assignments(&format!("{key}.{inner}"), value))
            .collect(),
        value => vec![truncate_text(&format!("{key} = {value}"), MAX_CHARACTERS)],
    }
}
