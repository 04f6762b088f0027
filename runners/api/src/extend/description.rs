//! An environment's description of its spaces.

use rungs_packet::extend::{SpaceColumn, Spaces};
use serde_json::Value;

use super::values::{format_excerpt, format_label};
use crate::{Error, Result};

/// The maximum total number of observation values, and of actions.
const MAX_VALUES: u64 = 1_000_000;

/// The contents of the response to the request `spaces`.
#[derive(Debug, Clone, PartialEq)]
pub struct SpaceDescription {
    /// The spaces. The label of a value is its text if it is a string, and otherwise its JSON.
    pub spaces: Spaces,
    /// The JSON value of each action.
    pub actions: Vec<Value>,
    /// The type of an action in the environment's language. It is saved with the policy, unread.
    pub action_type: Option<Value>,
}

impl SpaceDescription {
    /// Parses `response`, which has `observations` and `actions`.
    ///
    /// # Errors
    /// If a space is missing, invalid or too large.
    pub fn from_value(response: &Value) -> Result<Self> {
        parse_description(response)
            .map_err(|cause| Error::input(format!("the environment's spaces: {cause}")))
    }
}

/// Returns the values of `space`, which is a count or a list, and subtracts them from `capacity`.
fn parse_space(key: &str, space: &Value, capacity: &mut u64) -> Result<Vec<Value>, String> {
    let count = space.as_u64().or(space.as_array().map(|values| values.len() as u64));
    let count = count.ok_or_else(|| {
        format!("`{key}` must be a count or a list of values; got {}", format_excerpt(space))
    })?;
    *capacity = (capacity.checked_sub(count))
        .ok_or_else(|| format!("`{key}` exceeds the limit of {MAX_VALUES} values"))?;
    Ok(space.as_array().cloned().unwrap_or_else(|| (0..count).map(Value::from).collect()))
}

fn parse_description(response: &Value) -> Result<SpaceDescription, String> {
    let (observations, mut capacity) = (&response["observations"], MAX_VALUES);
    let mut parse_column = |name: &str, key: &str, space: &Value| {
        let values = parse_space(key, space, &mut capacity)?;
        if values.iter().any(|value| value.is_array() || value.is_object()) {
            return Err(format!(
                "the values in `{key}` must be strings, numbers or Booleans; use one column for each part of an observation"
            ));
        }
        Ok(SpaceColumn { name: name.into(), labels: values.iter().map(format_label).collect() })
    };
    let observation = match observations.as_array().filter(|_| observations[0].is_object()) {
        None => vec![parse_column("obs", "observations", observations)?],
        Some(columns) => {
            let parsed = columns.iter().enumerate().map(|(index, column)| {
                let name = column["name"].as_str();
                let name = name.ok_or(format!("`observations[{index}].name` must be a string"))?;
                parse_column(name, &format!("observations[{index}].values"), &column["values"])
            });
            parsed.collect::<Result<_, String>>()?
        }
    };
    let actions = parse_space("actions", &response["actions"], &mut { MAX_VALUES })?;
    let labels = actions.iter().map(format_label).collect();
    let spaces = Spaces { observation, actions: labels, placeholder: None };
    rungs_extend::check_spaces(&spaces)?;
    let action_type = response.get("action_type").filter(|value| !value.is_null()).cloned();
    Ok(SpaceDescription { spaces, actions, action_type })
}
