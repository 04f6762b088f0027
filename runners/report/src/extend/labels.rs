//! The display text of a model's observations, actions and history features.
//!
//! A stored packet is not validated again, so an index that is out of range is shown as a number.

use rungs_packet::extend::Spaces;
use rungs_packet::extension::{BeliefModel, Definition, StateExtension};

use crate::formatting::{format_count, format_number, truncate_text};
use crate::terminal::{EscapeMode, escape_control_characters};

const MAX_LABEL_CHARACTERS: usize = 40;
/// The maximum number of items in a list; the others are only counted.
const MAX_LISTED_ITEMS: usize = 4;

/// Truncates a user's `label`, and replaces its control characters and its backticks, which would
/// end a code span.
pub(super) fn sanitize_label(label: &str) -> String {
    let label = truncate_text(label, MAX_LABEL_CHARACTERS).replace('`', "'");
    escape_control_characters(&label, EscapeMode::Label)
}

fn quote_label(label: &str) -> String {
    format!("`{}`", sanitize_label(label))
}

/// Joins `items` as `a, b or c`, for the `conjunction` `or`.
pub(super) fn join_items(items: impl IntoIterator<Item = String>, conjunction: &str) -> String {
    let mut items: Vec<_> = items.into_iter().collect();
    if items.len() > MAX_LISTED_ITEMS {
        let omitted_count = items.split_off(MAX_LISTED_ITEMS - 1).len();
        items.push(format_count(omitted_count, "other"));
    }
    match items.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} {conjunction} {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

pub(super) fn format_action(spaces: &Spaces, action: u32) -> String {
    spaces.actions.get(action as usize).map_or_else(|| action.to_string(), |a| sanitize_label(a))
}

/// Describes a history feature as a noun phrase, with labels in backticks.
pub(super) fn describe_feature(definition: &Definition) -> String {
    let column = definition.list_columns().first().map_or_default(|name| quote_label(name));
    match definition {
        Definition::Lag { lag, .. } => format!("{column} {} back", format_count(*lag, "step")),
        Definition::Difference { .. } => format!("the last change in {column}"),
        Definition::First { .. } => format!("the first {column} of the episode"),
        Definition::Latch { values, .. } => {
            let values = join_items(values.iter().map(|value| quote_label(value)), "or");
            format!("the last {column} that was {values}")
        }
        Definition::StepIndex => "the step index".into(),
        Definition::RunLength { .. } => format!("the steps since {column} changed"),
        Definition::Count { value, .. } => {
            format!("how often {column} was {}", quote_label(value))
        }
        Definition::Sum { .. } => format!("the sum of {column}"),
        Definition::ConditionalMean { given, value, .. } => {
            format!("the mean {column} when {} was {}", quote_label(given), quote_label(value))
        }
        Definition::MovingAverage { .. } => format!("a moving average of {column}"),
        Definition::RunningSlope { .. } => format!("a running slope of {column}"),
        Definition::Belief { state } => format!("the probability of hidden state {state}"),
    }
}

/// One column of a model's contexts.
struct ContextColumn<'a> {
    name: &'a str,
    /// `None` for an observation column.
    definition: Option<&'a Definition>,
    /// The encoded value and the label of each category; empty for a numeric column.
    categories: Vec<(f64, &'a str)>,
}

impl ContextColumn<'_> {
    fn format_value(&self, value: f64) -> String {
        match self.categories.iter().find(|category| category.0 == value) {
            Some((_, label)) => sanitize_label(label),
            None if self.categories.is_empty() => format_number(value),
            None => "(none)".into(),
        }
    }
}

/// Pairs each of `labels` with its value in a context: its number if all are distinct numbers, or
/// else its index.
fn list_categories(labels: &[String]) -> Vec<(f64, &str)> {
    let parse_label = |label: &String| label.parse().ok().filter(|n: &f64| n.is_finite());
    let numbers: Vec<f64> = labels.iter().filter_map(parse_label).collect();
    let mut distinct = numbers.clone();
    distinct.sort_by(f64::total_cmp);
    distinct.dedup();
    let get_value = |i| if distinct.len() == labels.len() { numbers[i] } else { i as f64 };
    labels.iter().enumerate().map(|(index, label)| (get_value(index), &**label)).collect()
}

/// A valid model, with the labels of its contexts.
pub(super) struct LabelledModel<'a> {
    pub model: &'a BeliefModel,
    /// Whether episodes start in a context that stands for a missing first observation.
    pub has_placeholder: bool,
    columns: Vec<ContextColumn<'a>>,
}

impl<'a> LabelledModel<'a> {
    /// Returns `None` unless `extension` has a valid model for `spaces`.
    pub(super) fn new(spaces: &Spaces, extension: &'a StateExtension) -> Option<Self> {
        let model = spaces.check_extension(extension).ok()?;
        let resolve_column = |name: &'a String| {
            let feature = extension.features.iter().find(|feature| feature.name == *name);
            let definition = feature.map(|feature| &feature.definition);
            let source = match definition {
                None => Some(name),
                Some(
                    Definition::Lag { column, .. }
                    | Definition::First { column }
                    | Definition::Latch { column, .. },
                ) => Some(column),
                Some(_) => None,
            };
            let input = extension.inputs.iter().find(|input| Some(&input.name) == source);
            let categories = input.map_or_default(|input| list_categories(&input.labels));
            ContextColumn { name, definition, categories }
        };
        Some(Self {
            model,
            has_placeholder: spaces.placeholder.is_some(),
            columns: model.columns.iter().map(resolve_column).collect(),
        })
    }

    /// Iterates over the history features that are part of a context.
    pub(super) fn iter_features(&self) -> impl Iterator<Item = &'a Definition> {
        self.columns.iter().filter_map(|column| column.definition)
    }

    fn iter_values(
        &self,
        context: usize,
        is_feature: bool,
    ) -> impl Iterator<Item = (&ContextColumn<'a>, f64)> {
        let values = self.model.contexts.get(context).into_iter().flat_map(|c| &c.values);
        let entries = self.columns.iter().zip(values.copied());
        entries.filter(move |(column, _)| column.definition.is_some() == is_feature)
    }

    /// Returns a key that is equal for the contexts of one observation.
    pub(super) fn build_observation_key(&self, context: usize) -> Vec<u64> {
        self.iter_values(context, false).map(|(_, value)| value.to_bits()).collect()
    }

    /// Formats the observation of `context`. One of several columns, or a number, is named.
    pub(super) fn format_observation(&self, context: usize) -> String {
        let entries: Vec<_> = self.iter_values(context, false).collect();
        let format_entry = |&(column, value): &(&ContextColumn, f64)| {
            let label = column.format_value(value);
            if entries.len() == 1 && label.parse::<f64>().is_err() {
                return label;
            }
            format!("{}={label}", sanitize_label(column.name))
        };
        entries.iter().map(format_entry).collect::<Vec<_>>().join(", ")
    }

    /// Formats the values of the history features in `context`, in the order of `iter_features`.
    pub(super) fn format_feature_values(&self, context: usize) -> String {
        let labels = self.iter_values(context, true).map(|(c, value)| c.format_value(value));
        labels.collect::<Vec<_>>().join(", ")
    }
}
