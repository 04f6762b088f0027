//! Column name normalization and matching.

use std::cmp::Ordering;

/// The default names of a column, as space-separated [keys](normalize_unitless_name).
#[derive(Debug, Clone, Copy)]
pub struct ColumnAliases(pub &'static str);

/// The labels with which a spreadsheet starts a row of totals.
pub const TOTAL_LABELS: ColumnAliases = ColumnAliases("total totals grandtotal");

impl ColumnAliases {
    /// Iterates over the keys, in order of precedence.
    pub fn iter_keys(self) -> impl Iterator<Item = &'static str> {
        self.0.split(' ')
    }

    /// Returns whether the key of `name` is one of the aliases.
    pub fn contains_name(self, name: &str) -> bool {
        let name = normalize_unitless_name(name);
        self.iter_keys().any(|key| key == name)
    }
}

/// Splits `name` into lowercase words: `nextObs_0 (m)` yields `next`, `obs` and `0`.
pub fn split_words(name: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut previous = ' ';
    for character in strip_unit(name).chars() {
        if character.is_alphanumeric() {
            let starts_word = !previous.is_alphanumeric()
                || previous.is_numeric() != character.is_numeric()
                || (previous.is_lowercase() && character.is_uppercase());
            match words.last_mut() {
                Some(word) if !starts_word => word.extend(character.to_lowercase()),
                _ => words.push(character.to_lowercase().collect()),
            }
        } else if character == '\'' {
            words.push("prime".to_owned());
        }
        previous = character;
    }
    words
}

/// Returns the lookup key of `name`: lowercase, without punctuation or a bracketed unit.
pub fn normalize_name(name: &str) -> String {
    split_words(name).concat()
}

/// Returns the lookup key of `name` without a trailing unit word, such as `ms` in `duration_ms`.
pub fn normalize_unitless_name(name: &str) -> String {
    match split_words(name).split_last() {
        Some((unit, rest @ [_, ..]))
            if ["s", "sec", "secs", "seconds", "ms", "us", "ns", "utc"]
                .contains(&unit.as_str()) =>
        {
            rest.concat()
        }
        _ => normalize_name(name),
    }
}

/// Strips a bracketed unit from `name`, as in `time (s)` or `time [ms]`. An index (`obs[0]`) stays.
fn strip_unit(name: &str) -> &str {
    let name = name.trim();
    match name.rfind(['(', '[']) {
        Some(bracket_index)
            if bracket_index > 0
                && name.ends_with([')', ']'])
                && !name[bracket_index + 1..].starts_with(|c: char| c.is_ascii_digit()) =>
        {
            &name[..bracket_index]
        }
        _ => name,
    }
}

/// Returns whether `name` is `parent` or a path inside it, as `obs.x` and `obs[0]` are for `obs`.
pub fn is_within(name: &str, parent: &str) -> bool {
    name.strip_prefix(parent).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// A predicate on a user-specified pattern and a column name, in that order.
pub type NameMatcher = fn(&str, &str) -> bool;

/// The rules for matching a user-specified pattern to a column name, strictest first.
pub const NAME_MATCHERS: [NameMatcher; 5] = [
    |pattern, name| name == pattern,
    |pattern, name| is_within(name, pattern),
    |pattern, name| match pattern.split_once('*') {
        Some((head, tail)) => name
            .to_lowercase()
            .strip_prefix(&head.to_lowercase())
            .is_some_and(|rest| rest.ends_with(&tail.to_lowercase())),
        None => false,
    },
    |pattern, name| {
        !normalize_name(pattern).is_empty() && normalize_name(pattern) == normalize_name(name)
    },
    |pattern, name| {
        let (pattern, name) = (split_words(pattern), split_words(name));
        !pattern.is_empty()
            && name.strip_prefix(&pattern[..]).is_some_and(|rest| {
                rest.first().is_some_and(|word| word.starts_with(char::is_numeric))
            })
    },
];

/// Returns the strictest matcher under which `pattern` matches at least one of `names`.
pub fn find_strictest_matcher<'a>(
    pattern: &str,
    names: impl Iterator<Item = &'a String> + Clone,
) -> Option<NameMatcher> {
    NAME_MATCHERS.into_iter().find(|matches| names.clone().any(|name| matches(pattern, name)))
}

/// Returns whether `pattern` matches `name` by a rule other than the last, which takes numbered
/// components.
pub fn matches_whole_name(pattern: &str, name: &str) -> bool {
    let [matchers @ .., _] = NAME_MATCHERS;
    matchers.iter().any(|matches| matches(pattern, name))
}

/// Returns whether `pattern` can match the top-level column `field` or a path inside it.
pub fn may_match_field(pattern: &str, field: &str) -> bool {
    is_within(pattern, field) || NAME_MATCHERS.iter().any(|matches| matches(pattern, field))
}

/// Compares `a` and `b` in natural sort order: `obs_2` precedes `obs_10`.
pub fn compare_natural_order(a: &str, b: &str) -> Ordering {
    // Digit runs compare by length first. Any other byte compares by value, and sorts either
    // before or after all digit runs.
    fn split_runs(text: &[u8]) -> impl Iterator<Item = (u8, usize, &[u8])> {
        text.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit())
            .map(|run| (if run[0].is_ascii_digit() { b'0' } else { run[0] }, run.len(), run))
    }
    // Ids often have a long common prefix; skip it up to the number in which they differ.
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let prefix_length = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let start = a[..prefix_length]
        .iter()
        .rposition(|byte| !byte.is_ascii_digit())
        .map_or(0, |index| index + 1);
    split_runs(&a[start..]).cmp(split_runs(&b[start..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn name_variants_normalize_to_same_key() {
        for name in ["next_obs", "Next Obs", "nextObs", " NEXT-OBS ", "next_obs (m)", "# next.obs"]
        {
            assert_eq!(normalize_name(name), "nextobs", "{name}");
        }
        assert_eq!(split_words("obs[10]"), ["obs", "10"]);
    }

    #[test]
    fn sorts_embedded_numbers_by_value() {
        let mut names = ["obs_10", "obs_x", "obs_2", "obs", "obs_100", "obs_19"];
        names.sort_by(|a, b| compare_natural_order(a, b));
        assert_eq!(names, ["obs", "obs_2", "obs_10", "obs_19", "obs_100", "obs_x"]);
    }
}
