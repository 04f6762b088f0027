//! The value of one cell.

use std::cmp::Ordering;
use std::fmt;

use super::notation::parse_float;
use crate::names::compare_natural_order;

/// The content of a cell.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// An empty cell or a missing-value marker.
    Missing,
    /// Never NaN or negative zero.
    Number(f64),
    /// A label.
    Text(Box<str>),
}

impl Value {
    /// Converts `number`. NaN is a missing value.
    pub(crate) fn from_number(number: f64) -> Self {
        if number.is_nan() { Self::Missing } else { Self::Number(number + 0.0) }
    }

    /// Converts the value to a number: NaN if missing, 1 for true and 0 for false.
    pub fn to_number(&self) -> Option<f64> {
        match self {
            Self::Missing => Some(f64::NAN),
            Self::Number(number) => Some(*number).filter(|number| number.is_finite()),
            Self::Text(text) => parse_boolean(text)
                .map(f64::from)
                .or_else(|| parse_float(text.as_bytes()).filter(|number| number.is_finite())),
        }
    }

    pub(super) fn compare_values(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a.total_cmp(b),
            (Self::Text(a), Self::Text(b)) => compare_natural_order(a, b),
            (Self::Missing, Self::Missing) => Ordering::Equal,
            (Self::Missing, _) | (_, Self::Text(_)) => Ordering::Less,
            _ => Ordering::Greater,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => Ok(()),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => f.write_str(text),
        }
    }
}

/// Parses `text` as a boolean keyword, ignoring case.
fn parse_boolean(text: &str) -> Option<bool> {
    let matches_any = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let is_true = matches_any(["true", "t", "yes", "y", "success"]);
    (is_true || matches_any(["false", "f", "no", "n", "failure"])).then_some(is_true)
}
