//! Chooses column names from which the log reader infers each column's role.

use std::collections::BTreeSet;

use rungs_logs::is_component_name;
use rungs_packet::dial::Column;
use rungs_table::names::{normalize_name, split_words};

/// The prefixes of observation columns that are kept. The first is the default.
pub(super) const OBSERVATION_PREFIXES: [&str; 5] =
    ["obs", "observation", "observations", "state", "states"];

/// Returns the output name of each of the observation `columns`.
pub(super) fn name_observation_columns(columns: &[Column]) -> Vec<String> {
    let words = columns.first().map_or_default(|column| split_words(&column.name));
    let is_in_use = |prefix: &&str| words.first().is_some_and(|word| word == prefix);
    name_components(
        OBSERVATION_PREFIXES.into_iter().find(is_in_use).unwrap_or(OBSERVATION_PREFIXES[0]),
        columns,
    )
}

/// Returns the output name of each of `columns`, which are the action or the reward named `role`.
pub(super) fn name_step_columns(role: &str, columns: &[Column]) -> Vec<String> {
    match columns {
        [column] if !is_component_name(role, &column.name) => vec![role.to_owned()],
        _ => name_components(role, columns),
    }
}

/// Names `columns` as components of `prefix`: `obs_x` for `obs_x` or `x`, and `obs_0` for `obs`.
///
/// The reader excludes some words from components, as in `obs_step_index`, but ignores a bracketed
/// suffix. Such a column is therefore numbered, as in `obs_4[step_index]`.
fn name_components(prefix: &str, columns: &[Column]) -> Vec<String> {
    let mut used_keys = BTreeSet::new();
    let name_column = |(index, Column { name, .. }): (usize, &Column)| {
        let preferred = match normalize_name(name) == prefix {
            true => vec![format!("{prefix}_{index}")],
            false => vec![name.clone(), format!("{prefix}_{name}")],
        };
        let mut suffix = name.replace(['[', ']', '(', ')'], "_");
        if suffix.starts_with(char::is_numeric) {
            suffix.insert(0, '_');
        }
        let numbered = (index..).map(|number| format!("{prefix}_{number}[{suffix}]"));
        let recognized = preferred.into_iter().filter(|name| is_component_name(prefix, name));
        recognized
            .chain(numbered)
            .find(|name| used_keys.insert(normalize_name(name)))
            .unwrap_or_default()
    };
    columns.iter().enumerate().map(name_column).collect()
}

#[cfg(test)]
mod tests {
    use rungs_packet::dial::Values;

    use super::*;

    fn create_columns(names: &[&str]) -> Vec<Column> {
        let create_column =
            |&name: &&str| Column { name: name.into(), values: Values::Continuous(vec![]) };
        names.iter().map(create_column).collect()
    }

    #[test]
    fn keeps_recognized_names_and_prefixes_others() {
        let names = name_observation_columns(&create_columns(&["state[0]", "x", "action_lag_1"]));
        assert_eq!(names, ["state[0]", "state_x", "state_action_lag_1"]);
        assert_eq!(name_step_columns("action", &create_columns(&["move"])), ["action"]);
    }

    #[test]
    fn numbers_names_that_reader_would_exclude_or_confuse() {
        let columns = create_columns(&["obs", "step_index", "s", "count_1", "count_-1"]);
        assert_eq!(
            name_observation_columns(&columns),
            ["obs_0", "obs_1[step_index]", "obs_2[s]", "obs_count_1", "obs_4[count_-1]"]
        );
    }
}
