//! Describes the features of an extension, grouped by the column that they read.

use rungs_packet::extension::{Definition, Feature};

use crate::formatting::format_count;

/// The headings of the cells that [`describe_columns`] returns.
pub(super) const HEADINGS: [&str; 3] = ["column", "predicts the outcome", "completes the state"];
/// The maximum number of labels that are listed; more are only counted.
const MAX_LISTED_LABELS: usize = 4;

/// Returns one row per column: its name, its predictive features and its other features.
pub(super) fn describe_columns(features: &[Feature]) -> Vec<[String; 3]> {
    let mut groups: Vec<(&str, [Vec<&Definition>; 2])> = Vec::new();
    for feature in features {
        let column = feature.definition.list_columns().first().copied().unwrap_or("(none)");
        let index = groups.iter().position(|(name, _)| *name == column).unwrap_or_else(|| {
            groups.push((column, Default::default()));
            groups.len() - 1
        });
        groups[index].1[usize::from(!feature.predictive)].push(&feature.definition);
    }
    let describe_group = |(column, [predictive, closure]): (&str, [Vec<_>; 2])| {
        [column.to_owned(), describe_definitions(&predictive), describe_definitions(&closure)]
    };
    groups.into_iter().map(describe_group).collect()
}

fn describe_definitions(definitions: &[&Definition]) -> String {
    let (mut lags, mut counted, mut parts) = (Vec::new(), Vec::new(), Vec::new());
    for definition in definitions {
        let part = match definition {
            Definition::Lag { lag, .. } => {
                lags.push(*lag);
                continue;
            }
            Definition::Count { value, .. } => {
                counted.push(value.clone());
                continue;
            }
            Definition::Difference { .. } => "difference".into(),
            Definition::First { .. } => "first value".into(),
            Definition::Latch { values, .. } => format!("last of {}", format_labels(values)),
            Definition::StepIndex => "step index".into(),
            Definition::RunLength { .. } => "steps since a change".into(),
            Definition::Sum { .. } => "sum".into(),
            Definition::Belief { .. } => "belief of a learned model".into(),
            Definition::ConditionalMean { given, .. } => format!("mean by {given}"),
            Definition::MovingAverage { decay, .. } => format!("moving average (decay {decay})"),
            Definition::RunningSlope { .. } => "running slope".to_owned(),
        };
        if !parts.contains(&part) {
            parts.push(part);
        }
    }
    let lags = (!lags.is_empty()).then(|| format_lags(lags));
    let counts = (!counted.is_empty()).then(|| format!("count of {}", format_labels(&counted)));
    lags.into_iter().chain(parts).chain(counts).collect::<Vec<_>>().join("; ")
}

fn format_labels(labels: &[String]) -> String {
    if labels.len() <= MAX_LISTED_LABELS {
        labels.join(", ")
    } else {
        format_count(labels.len(), "value")
    }
}

/// Formats `lags` with consecutive values as ranges: `lags 1 to 3, 7`.
fn format_lags(mut lags: Vec<u32>) -> String {
    lags.sort_unstable();
    let ranges = lags.chunk_by(|previous, next| previous + 1 == *next).map(|range| match range {
        [first, _, .., last] => format!("{first} to {last}"),
        _ => range.iter().map(u32::to_string).collect::<Vec<_>>().join(", "),
    });
    let noun = if lags.len() == 1 { "lag" } else { "lags" };
    format!("{noun} {}", ranges.collect::<Vec<_>>().join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_features_by_column_and_merges_consecutive_lags() {
        let create_feature =
            |(definition, predictive)| Feature { name: String::new(), predictive, definition };
        let lags =
            (1..=7).map(|lag| (Definition::Lag { column: "x".into(), lag }, lag == 4 || lag == 7));
        let counts = (0..5).map(|value| {
            (Definition::Count { column: "card".into(), value: value.to_string() }, true)
        });
        let first = (Definition::First { column: "x".into() }, true);
        let features: Vec<_> = lags.chain(counts).chain([first]).map(create_feature).collect();
        assert_eq!(
            describe_columns(&features),
            [
                ["x", "lags 4, 7; first value", "lags 1 to 3, 5, 6"],
                ["card", "count of 5 values", ""]
            ]
        );
    }
}
