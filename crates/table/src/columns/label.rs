//! Normalization of user-specified labels.

use super::entries::{ColumnUsage, Entry, EntryParser, ParseRules};
use super::value::Value;
use crate::options::ReadOptions;

/// Returns `raw_text` normalized as the readers normalize a label cell.
///
/// ```
/// let labels = ["1.0", "True", "007", " wet"].map(rungs_table::normalize_label);
/// assert_eq!(labels, ["1", "true", "007", "wet"]);
/// ```
pub fn normalize_label(raw_text: &str) -> String {
    let rules = ParseRules {
        options: &ReadOptions::default(),
        usage: ColumnUsage::Label,
        decimal_comma_expected: false,
    };
    let entries = [Entry::Text(raw_text.as_bytes().into())];
    match EntryParser::new(&entries, rules).parse_values(None).0.pop() {
        None | Some(Value::Missing) => raw_text.to_owned(),
        Some(value) => value.to_string(),
    }
}
