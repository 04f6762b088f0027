//! The settings that differ between two stored rungs.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use crate::{Ladder, Registration, Settings, StoredRung};

/// A value that differs between the runs A and B.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SettingChange {
    /// The dotted path of a setting or of a registration's field, or the name of an input.
    pub key: String,
    /// The value in A, or else its default; `null` if it has neither.
    pub a: Value,
    /// The value in B, or else its default; `null` if it has neither.
    pub b: Value,
    /// The splits in which it differs; empty if that is all the splits that the runs share.
    pub splits: Vec<String>,
    /// The arms in which it differs; empty if that is all the arms that the runs share.
    pub arms: Vec<String>,
}

type FlatSettings = BTreeMap<String, Value>;

fn flatten_settings(prefix: &str, table: Settings, flat: &mut FlatSettings) {
    for (key, value) in table {
        match value {
            Value::Object(nested) => flatten_settings(&format!("{prefix}{key}."), nested, flat),
            _ => drop(flat.insert(format!("{prefix}{key}"), value)),
        }
    }
}

/// Flattens both `tables`. A key that only one of them sets has its default value in the other.
fn flatten_with_defaults(tables: [Settings; 2], ladder: Option<&dyn Ladder>) -> [FlatSettings; 2] {
    let flatten_table = |table| {
        let mut flat = FlatSettings::new();
        flatten_settings("", table, &mut flat);
        flat
    };
    let defaults = tables.each_ref().map(|table| {
        match ladder.map(|ladder| ladder.build_default_settings(table)) {
            Some(Value::Object(defaults)) => flatten_table(defaults),
            _ => FlatSettings::new(),
        }
    });
    let mut sides = tables.map(flatten_table);
    for (side, defaults) in defaults.into_iter().enumerate() {
        for (key, value) in defaults {
            if sides[1 - side].contains_key(&key) {
                sides[side].entry(key).or_insert(value);
            }
        }
    }
    sides
}

/// Returns the key and both values of each entry that differs.
fn list_unequal_entries([a, b]: [FlatSettings; 2]) -> Vec<(String, [Value; 2])> {
    let keys: BTreeSet<_> = a.keys().chain(b.keys()).collect();
    let get_values = |key| [&a, &b].map(|flat| flat.get(key).cloned().unwrap_or_default());
    let entries = keys.into_iter().map(|key| (key.clone(), get_values(key)));
    // `1` and `1.0` are the same setting.
    entries.filter(|(_, [a, b])| a != b && (!a.is_number() || a.as_f64() != b.as_f64())).collect()
}

/// Describes each of the seed, the size and the common settings that differs between `registrations`.
pub(in crate::run) fn describe_changes(registrations: [&Registration; 2]) -> Vec<String> {
    let flatten_registration = |registration: &Registration| {
        let mut flat = FlatSettings::from([
            ("seed".into(), json!(registration.root_seed())),
            ("replications".into(), json!(registration.replications)),
        ]);
        flatten_settings("", registration.settings.clone(), &mut flat);
        flat
    };
    let format_change = |(key, values): (String, [Value; 2])| {
        let [previous, current] =
            values.map(|value| if value.is_null() { "unset".into() } else { value.to_string() });
        format!("`{key}` was {previous}, and is now {current}")
    };
    list_unequal_entries(registrations.map(flatten_registration))
        .into_iter()
        .map(format_change)
        .collect()
}

/// Returns the values that apply to all of `rung`.
fn describe_rung(rung: &StoredRung) -> FlatSettings {
    let (registration, plan) = (rung.registration(), rung.plan());
    let arms: BTreeSet<_> = registration.arms.iter().map(|arm| &arm.name).collect();
    let mut flat = FlatSettings::from([
        ("seed".into(), json!(registration.root_seed())),
        ("arms".into(), json!(arms)),
    ]);
    flat.extend(
        plan.splits.iter().map(|s| (format!("replications of {}", s.name), json!(s.cases))),
    );
    flat.extend(
        plan.inputs.iter().map(|(name, digest)| (name.clone(), json!(digest.to_short_hex()))),
    );
    let metrics = registration.metrics.iter();
    flat.extend(
        metrics.map(|metric| (format!("metric {}", metric.name), json!(metric.expression))),
    );
    flat
}

/// Lists the changes between `rungs`. `splits` and `arms` hold the indices of the shared ones.
pub(super) fn list_setting_changes(
    ladder: Option<&dyn Ladder>,
    rungs: [&StoredRung; 2],
    splits: &[[usize; 2]],
    arms: &[[usize; 2]],
) -> Vec<SettingChange> {
    let make_change = |(key, [a, b]): (String, [Value; 2])| SettingChange {
        key,
        a,
        b,
        splits: Vec::new(),
        arms: Vec::new(),
    };
    let mut grouped = BTreeMap::new();
    for (split, arm) in splits.iter().flat_map(|split| arms.iter().map(move |arm| (split, arm))) {
        let tables =
            [0, 1].map(|side| rungs[side].registration().merge_settings(split[side], arm[side]));
        for entry in list_unequal_entries(flatten_with_defaults(tables, ladder)) {
            let (_, split_indices, arm_indices) = grouped
                .entry(json!(entry).to_string())
                .or_insert_with(|| (make_change(entry), BTreeSet::new(), BTreeSet::new()));
            split_indices.insert(split[0]);
            arm_indices.insert(arm[0]);
        }
    }
    let registration = rungs[0].registration();
    let mut changes: Vec<_> =
        list_unequal_entries(rungs.map(describe_rung)).into_iter().map(make_change).collect();
    for (mut change, split_indices, arm_indices) in grouped.into_values() {
        if split_indices.len() < splits.len() {
            change.splits =
                split_indices.iter().map(|&i| registration.splits[i].name.clone()).collect();
        }
        if arm_indices.len() < arms.len() {
            change.arms = arm_indices.iter().map(|&i| registration.arms[i].name.clone()).collect();
        }
        changes.push(change);
    }
    changes
}
