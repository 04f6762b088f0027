//! Settings trees and their merging.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use toml::de::{DeValue, ValueDeserializer};

use super::toml_text::{MAX_DEPTH, find_excessive_nesting};
use crate::InvalidSetting;

/// A tree of settings. A dotted key denotes nested tables.
pub type Settings = Map<String, Value>;

/// Merges `changes` into `base`: tables are merged recursively, and other values are replaced.
pub(crate) fn overlay_settings(base: &mut Settings, changes: &Settings) {
    for (key, value) in changes {
        insert_setting(base, key, value);
    }
}

fn insert_setting(base: &mut Settings, key: &str, value: &Value) {
    // Deeper keys are rejected later; `splitn` bounds the nesting depth until then.
    let mut path: Vec<&str> = key.splitn(MAX_DEPTH, '.').collect();
    let last = path.pop().unwrap_or_default();
    let parent = path.into_iter().fold(base, get_or_insert_table);
    match value {
        Value::Object(changes) => overlay_settings(get_or_insert_table(parent, last), changes),
        _ => drop(parent.insert(last.to_owned(), value.clone())),
    }
}

fn get_or_insert_table<'a>(parent: &'a mut Settings, key: &str) -> &'a mut Settings {
    let slot = parent.entry(key).or_insert(Value::Null);
    if !slot.is_object() {
        *slot = Settings::new().into();
    }
    slot.as_object_mut().expect("`slot` was set to an object above")
}

/// Parses a command-line value as TOML, falling back to a string.
///
/// ```
/// use {rungs_harness::parse_setting, serde_json::json};
///
/// assert_eq!(["20", "0.5", "active"].map(parse_setting), [json!(20), json!(0.5), json!("active")]);
/// ```
pub fn parse_setting(text: &str) -> Value {
    let parsed = DeValue::parse(text).ok().filter(|value| find_excessive_nesting(value).is_none());
    let parsed = parsed.and_then(|value| Value::deserialize(ValueDeserializer::from(value)).ok());
    parsed.filter(|value| !value.is_null()).unwrap_or_else(|| text.into())
}

pub(crate) fn deserialize_settings<S: DeserializeOwned>(
    table: Settings,
) -> Result<S, InvalidSetting> {
    serde_path_to_error::deserialize(Value::from(table)).map_err(|error| {
        let key = if error.path().iter().len() == 0 {
            "settings".into()
        } else {
            error.path().to_string()
        };
        InvalidSetting::new(key, error.inner())
    })
}
