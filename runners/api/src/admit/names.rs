//! Merges the declared names of contexts or actions with those observed in the trials.

use std::collections::{BTreeMap, BTreeSet};

/// A sorted set of names. Readers normalise `1.0` to `1` and `True` to `true`, so an observed name
/// resolves to the declared name with the same normalised value, and is reported as declared.
pub(super) struct NameIndex<'a> {
    sorted: Vec<&'a str>,
    /// Maps each observed name to its canonical name.
    canonical: BTreeMap<&'a str, &'a str>,
}

impl<'a> NameIndex<'a> {
    pub(super) fn new(
        declared: impl Iterator<Item = &'a String>,
        observed: impl Iterator<Item = &'a str>,
    ) -> Self {
        let mut names: BTreeSet<&str> = declared.map(String::as_str).collect();
        let observed: BTreeSet<&str> = observed.collect();
        let by_value: BTreeMap<_, _> =
            names.difference(&observed).map(|&name| (normalise_name(name), name)).collect();
        let resolve_name = |name| match names.contains(name) || by_value.is_empty() {
            true => (name, name),
            false => (name, by_value.get(&normalise_name(name)).copied().unwrap_or(name)),
        };
        let canonical: BTreeMap<_, _> = observed.into_iter().map(resolve_name).collect();
        names.extend(canonical.values());
        Self { sorted: names.into_iter().collect(), canonical }
    }

    /// The distinct names, sorted.
    pub(super) fn sorted(&self) -> &[&'a str] {
        &self.sorted
    }

    /// Returns the index in `sorted` of the canonical name for `observed`.
    pub(super) fn find_index(&self, observed: &str) -> usize {
        let canonical = self.canonical.get(observed).copied().unwrap_or(observed);
        self.sorted.partition_point(|&other| other < canonical)
    }
}

/// Normalises each comma-separated column label in `name` as the readers do.
fn normalise_name(name: &str) -> Vec<String> {
    name.split(',').map(rungs_logs::normalize_label).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn observed_names_resolve_to_declared_names_with_equal_value() {
        let declared = ["0.0", "1.0", "0.10", "True", "007", "new"].map(String::from);
        let names =
            NameIndex::new(declared.iter(), ["0", "1", "0.1", "true", "7", "old"].into_iter());
        assert_eq!(names.sorted(), ["0.0", "0.10", "007", "1.0", "7", "True", "new", "old"]);
        assert_eq!(
            ["0", "0.1", "1", "7", "true"].map(|observed| names.find_index(observed)),
            [0, 1, 3, 4, 5]
        );
    }
}
