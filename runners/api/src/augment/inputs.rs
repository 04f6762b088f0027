//! Matches a log to an extension: the options that read it, and the columns that are its inputs.

use std::collections::BTreeMap;

use rungs_logs::LogOptions;
use rungs_packet::dial::{Column, Episodes, Values};
use rungs_packet::extension::{ColumnRole, InputColumn, LogDescription, StateExtension};
use rungs_table::names::split_words;
use rungs_table::{format_name_list, normalize_label, quote_text};
use serde_json::Value;

use super::names::OBSERVATION_PREFIXES;
use crate::error::ensure_input;
use crate::{Error, Result};

/// Returns the columns of `log`, and the `options` that it was read with.
pub(crate) fn describe_log(log: &Episodes, options: &LogOptions) -> LogDescription {
    let list_names =
        |columns: &[Column]| columns.iter().map(|column| column.name.clone()).collect();
    let [mut specified, defaults] = [options, &LogOptions::default()].map(|options| {
        let value = serde_json::to_value(options).unwrap_or_default();
        serde_json::from_value::<BTreeMap<String, Value>>(value).unwrap_or_default()
    });
    specified.retain(|name, value| defaults.get(name) != Some(value));
    LogDescription {
        observation: list_names(if options.is_unobserved() { &[] } else { &log.observation }),
        action: list_names(&log.action),
        options: specified,
    }
}

/// Returns the options of the diagnosis in `extension`, with their flags as text, unless it has none
/// or any of `options` is specified.
pub(super) fn restore_options(
    extension: &StateExtension,
    options: &LogOptions,
) -> Result<Option<(LogOptions, String)>> {
    let stored = extension.log.as_ref().map(|log| &log.options);
    let Some(stored) =
        stored.filter(|stored| !stored.is_empty() && *options == LogOptions::default())
    else {
        return Ok(None);
    };
    let restored = serde_json::from_value(Value::Object(stored.clone().into_iter().collect()))
        .map_err(|error| Error::input(format!("the extension's `log.options`: {error}")))?;
    let flags: Vec<_> = stored.keys().map(|name| format!("--{}", name.replace('_', "-"))).collect();
    Ok(Some((restored, flags.join(", "))))
}

/// Returns the index of the one of `columns` that holds `input`, although its name may differ as
/// `observations[0]` does from `obs_0`. `is_only_input` is whether its role has no other column.
fn find_column(columns: &[Column], input: &InputColumn, is_only_input: bool) -> Option<usize> {
    let strip_prefix = |name: &str| {
        let mut words = split_words(name);
        let has_prefix = words.first().is_some_and(|word| OBSERVATION_PREFIXES.contains(&&**word));
        words.split_off(usize::from(has_prefix))
    };
    let key = strip_prefix(&input.name);
    (columns.iter().position(|column| column.name == input.name))
        .or_else(|| columns.iter().position(|column| strip_prefix(&column.name) == key))
        .or((is_only_input && columns.len() == 1).then_some(0))
}

/// Renames the columns and labels of `log` to those of the inputs of `extension`, if it has a model.
/// A model's inputs are named after an environment, and not after a log.
///
/// # Errors
/// If a column has none of its input's labels, so that every belief would be 0.
pub(super) fn match_model_inputs(log: &mut Episodes, extension: &StateExtension) -> Result<()> {
    for input in extension.inputs.iter().filter(|_| extension.model.is_some()) {
        let columns = match input.role {
            ColumnRole::Observation => &mut log.observation,
            ColumnRole::Action => &mut log.action,
            ColumnRole::Reward => &mut log.reward,
            ColumnRole::Duration => continue,
        };
        let input_count = extension.inputs.iter().filter(|other| other.role == input.role).count();
        if input.role == ColumnRole::Action && input_count == 1 {
            join_actions(columns, input);
        }
        let Some(index) = find_column(columns, input, input_count == 1) else { continue };
        let Column { name, values } = &mut columns[index];
        if let Values::Discrete { labels, .. } = values
            && !input.labels.is_empty()
        {
            let known: BTreeMap<String, &String> =
                input.labels.iter().map(|label| (normalize_label(label), label)).collect();
            ensure_input!(
                labels.iter().any(|label| known.contains_key(label)),
                "the column {} has the values {}, but the extension's model expects {}",
                quote_text(name),
                format_name_list(labels),
                format_name_list(&input.labels)
            );
            for label in labels {
                known.get(label).inspect(|&&known| label.clone_from(known));
            }
        }
        name.clone_from(&input.name);
    }
    Ok(())
}

/// Replaces the discrete `columns` by one, if the labels of `input` are JSON lists of their values.
fn join_actions(columns: &mut Vec<Column>, input: &InputColumn) {
    let parts = columns.iter().map(|column| match &column.values {
        Values::Discrete { codes, labels } => Some((codes, labels)),
        Values::Continuous(_) => None,
    });
    let has_lists = input.labels.first().is_some_and(|label| label.starts_with('['));
    let parts: Vec<_> = parts.collect::<Option<_>>().filter(|_| has_lists).unwrap_or_default();
    let Some((first_codes, _)) = parts.first() else { return };
    let (mut codes_by_label, mut labels) = (BTreeMap::new(), Vec::new());
    let encode_row = |row: usize| {
        let values: Vec<&str> =
            parts.iter().map(|(codes, labels)| labels[codes[row] as usize].as_str()).collect();
        *codes_by_label.entry(values).or_insert_with_key(|values| {
            labels.push(format!("[{}]", values.join(",")));
            labels.len() as u32 - 1
        })
    };
    let codes = (0..first_codes.len()).map(encode_row).collect();
    *columns =
        vec![Column { name: input.name.clone(), values: Values::Discrete { codes, labels } }];
}
