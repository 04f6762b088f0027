//! Size limits for registrations. The numbers of splits, arms, endpoints and settings multiply, so
//! a small file could otherwise exhaust memory.

use serde_json::Value;

use super::toml_text::{MAX_DEPTH, format_depth_error};
use crate::{Error, ParsedRegistration, Registration, Settings};

pub(crate) const MAX_NAME_BYTES: usize = 200;
pub(crate) const MAX_METRICS: usize = 100_000;
const MAX_REPLICATIONS: u64 = 100_000_000;
const MAX_CELLS: usize = 10_000;
const MAX_SETTINGS_MEGABYTES: usize = 128;
/// The approximate memory overhead of a table and of any other value, excluding contents.
const TABLE_BYTES: usize = 640;
const VALUE_BYTES: usize = 32;

/// Estimates the memory size of `table`. Returns `None` if it nests deeper than `depth`.
fn estimate_table_bytes(table: &Settings, depth: usize) -> Option<usize> {
    let estimate_entry_bytes = |(key, value): (&String, _)| {
        let table_count = key.matches('.').count();
        Some(
            key.len()
                + table_count * TABLE_BYTES
                + estimate_value_bytes(value, depth.checked_sub(1 + table_count)?)?,
        )
    };
    Some(TABLE_BYTES + table.iter().map(estimate_entry_bytes).sum::<Option<usize>>()?)
}

fn estimate_value_bytes(value: &Value, depth: usize) -> Option<usize> {
    let contents = match value {
        Value::Object(table) => estimate_table_bytes(table, depth),
        Value::Array(items) => {
            items.iter().map(|item| estimate_value_bytes(item, depth.checked_sub(1)?)).sum()
        }
        _ => Some(value.as_str().map_or(0, str::len)),
    };
    Some(VALUE_BYTES + contents?)
}

/// Estimates the memory size of the settings after they are copied for each (split, arm) pair.
fn estimate_settings_bytes(
    Registration { settings, splits, arms, .. }: &Registration,
) -> Option<usize> {
    let estimate_bytes = |table| estimate_table_bytes(table, MAX_DEPTH);
    let split_bytes =
        splits.iter().map(|split| estimate_bytes(&split.set)).sum::<Option<usize>>()?;
    let arm_bytes = arms.iter().map(|arm| estimate_bytes(&arm.set)).sum::<Option<usize>>()?;
    Some(
        (estimate_bytes(settings)? * splits.len() + split_bytes) * arms.len()
            + arm_bytes * splits.len(),
    )
}

fn check_settings_bytes(bytes: Option<usize>) -> Result<(), String> {
    match bytes {
        None => Err(format_depth_error()),
        Some(bytes) if bytes > MAX_SETTINGS_MEGABYTES << 20 => Err(format!(
            "the settings, repeated for each split and arm, exceed {MAX_SETTINGS_MEGABYTES} MB"
        )),
        Some(_) => Ok(()),
    }
}

/// Fails if `arm_count` copies of `table` would exceed the settings size limit.
pub(crate) fn check_replicated_size(table: &Settings, arm_count: usize) -> Result<(), Error> {
    check_settings_bytes(estimate_table_bytes(table, MAX_DEPTH).map(|bytes| bytes * arm_count))
        .map_err(Error::Input)
}

impl ParsedRegistration {
    pub(crate) fn check_size(&self) -> Result<(), Error> {
        let registration = &self.registration;
        let Registration { splits, arms, endpoints, .. } = registration;
        let reject_key =
            |key: &str, message: String| Err(self.make_error_at(&[("", key)], message));
        if !(1..=MAX_CELLS).contains(&(splits.len() * arms.len())) {
            let message = format!("a rung must have 1 to {MAX_CELLS} (split, arm) pairs");
            return reject_key("arms", message);
        }
        for (index, split) in splits.iter().enumerate() {
            if !(1..=MAX_REPLICATIONS).contains(&registration.get_case_count(index)) {
                let prefix =
                    split.replications.map_or(String::new(), |_| format!("splits.{index}."));
                let message = format!("`replications` must be from 1 to {MAX_REPLICATIONS}");
                return reject_key(&format!("{prefix}replications"), message);
            }
        }
        if endpoints.iter().map(|endpoint| endpoint.count_metrics(splits.len())).sum::<usize>()
            > MAX_METRICS
        {
            let message = format!("a rung must have at most {MAX_METRICS} (endpoint, split) pairs");
            return reject_key("endpoints", message);
        }
        check_settings_bytes(estimate_settings_bytes(registration))
            .or_else(|message| reject_key("settings", message))
    }
}
