//! Parsing of the distinct raw entries of a column.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
use unicode_normalization::UnicodeNormalization;

use super::notation::{Notation, NotationEvidence, compare_notations, is_identifier, parse_float};
use super::value::Value;
use crate::error::{ErrorKind, quote_text};
use crate::options::{Decimal, Labels, ReadOptions};

/// The missing-value markers of any column.
const MISSING_MARKERS: [&str; 14] = [
    "na", "n/a", "nan", "-nan", "null", "<na>", "nat", "#n/a", "#div/0!", "#value!", "#ref!",
    "#num!", "#name?", "\\n",
];
/// Missing-value markers of numeric columns only: as a label, `none` is a common action.
const NUMERIC_MISSING_MARKERS: [&str; 8] =
    ["none", "nil", "missing", "undefined", "-", "--", "?", "."];

/// The purpose for which a reader selects a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnUsage {
    /// Numbers or labels; a vector in a cell becomes several columns.
    Value,
    /// Labels, which are never split into vector elements.
    Label,
    /// Numbers, dates or times.
    Time,
    /// No role. A sample of the scalar cells is stored to detect a misinterpreted table.
    Sampled,
}

/// The settings that control how the cells of a column are parsed.
#[derive(Clone, Copy)]
pub(crate) struct ParseRules<'a> {
    pub options: &'a ReadOptions,
    pub usage: ColumnUsage,
    /// Whether decimal commas are common in this file format. Otherwise `3,4` may be a pair.
    pub decimal_comma_expected: bool,
}

impl ParseRules<'_> {
    pub(crate) fn is_missing(&self, text: &str, is_numeric_column: bool) -> bool {
        let matches_any =
            |markers: &[&str]| markers.iter().any(|marker| marker.eq_ignore_ascii_case(text));
        text.is_empty()
            || match &self.options.missing {
                Some(markers) => markers.iter().any(|marker| marker.trim() == text),
                None => {
                    matches_any(&MISSING_MARKERS)
                        || (is_numeric_column && matches_any(&NUMERIC_MISSING_MARKERS))
                }
            }
    }

    /// Returns the numeric sentinels for a missing value in `options.missing`, such as -999.
    pub(crate) fn parse_missing_sentinels(&self) -> Vec<f64> {
        self.options
            .missing
            .iter()
            .flatten()
            .filter_map(|marker| parse_float(marker.trim().as_bytes()))
            .collect()
    }
}

/// A distinct cell before parsing.
pub(super) enum Entry {
    Text(Box<[u8]>),
    Number(f64),
}

/// The index of an entry that cannot be parsed, and the cause.
type EntryError = (usize, ErrorKind);

pub(super) struct EntryParser<'a> {
    entries: &'a [Entry],
    rules: ParseRules<'a>,
    /// The index and normalized text of each text entry that is not a numeric missing-value marker.
    texts: Vec<(usize, Cow<'a, str>)>,
}

impl<'a> EntryParser<'a> {
    pub(super) fn new(entries: &'a [Entry], rules: ParseRules<'a>) -> Self {
        let texts = entries.iter().enumerate().filter_map(|(index, entry)| match entry {
            Entry::Text(bytes) => Some((index, normalize_text(bytes)))
                .filter(|(_, text)| !rules.is_missing(text, true)),
            Entry::Number(_) => None,
        });
        Self { entries, rules, texts: texts.collect() }
    }

    /// Infers the notation from the options or the cells. Returns `None` if none is required.
    fn infer_notation(
        &self,
        default_decimal: Option<Decimal>,
    ) -> Result<Option<Notation>, EntryError> {
        let iter_cells = || self.texts.iter().map(|(index, text)| (*index, text.as_bytes()));
        let quote_entry = |entry| {
            self.texts
                .iter()
                .find(|(index, _)| *index == entry)
                .map_or(String::new(), |(_, text)| quote_text(text))
        };
        let times = [Notation::DAY_FIRST, Notation::MONTH_FIRST];
        let is_time =
            |(_, cell): (usize, &[u8])| times.iter().any(|time| time.parse_cell(cell).is_some());
        if self.rules.usage == ColumnUsage::Time && iter_cells().take(20).any(is_time) {
            if let Some(order) = self.rules.options.dates {
                return Ok(Some(Notation::Time(order)));
            }
            return match compare_notations(iter_cells(), times) {
                NotationEvidence::Favours(notation, _) => Ok(Some(notation)),
                NotationEvidence::Ambiguous(entry) => {
                    Err((entry, ErrorKind::AmbiguousDate(quote_entry(entry))))
                }
                NotationEvidence::Indifferent => Ok(Some(times[0])),
            };
        }
        if let Some(decimal) = self.rules.options.decimal {
            return Ok(Some(Notation::Number(decimal)));
        }
        let ambiguous_entry =
            match compare_notations(iter_cells(), [Notation::POINT, Notation::COMMA]) {
                NotationEvidence::Favours(Notation::COMMA, entry)
                    if !self.rules.decimal_comma_expected =>
                {
                    entry
                }
                NotationEvidence::Favours(notation, _) => return Ok(Some(notation)),
                NotationEvidence::Ambiguous(_) if default_decimal.is_some() => {
                    return Ok(default_decimal.map(Notation::Number));
                }
                NotationEvidence::Ambiguous(entry) if quote_entry(entry).contains(',') => entry,
                NotationEvidence::Ambiguous(_) | NotationEvidence::Indifferent => return Ok(None),
            };
        // In a label column, or one with non-numeric text, the cell is kept verbatim.
        if self.rules.usage == ColumnUsage::Label
            || iter_cells().any(|(_, cell)| Notation::COMMA.parse_cell(cell).is_none())
        {
            return Ok(None);
        }
        Err((ambiguous_entry, ErrorKind::AmbiguousNumber(quote_entry(ambiguous_entry))))
    }

    fn parse_number(&self, text: &str, notation: Option<Notation>) -> Option<f64> {
        let cell = text.as_bytes();
        let is_ambiguous = notation.is_none() && text.contains(',');
        let is_label = (self.rules.usage != ColumnUsage::Time && is_identifier(cell))
            || (self.rules.usage != ColumnUsage::Value && text.ends_with('%'));
        if is_ambiguous || is_label {
            None
        } else {
            notation.unwrap_or(Notation::POINT).parse_cell(cell)
        }
    }

    /// Returns the number of each entry and the notation, if the column alone determines them.
    pub(super) fn parse_unambiguous_numbers(&self) -> Option<(Vec<f64>, Option<Notation>)> {
        let notation = self.infer_notation(None).ok()?;
        let get_number =
            |entry: &Entry| if let Entry::Number(number) = entry { *number } else { f64::NAN };
        let mut numbers: Vec<f64> = self.entries.iter().map(get_number).collect();
        for (index, text) in &self.texts {
            numbers[*index] = self.parse_number(text, notation)?;
        }
        Some((numbers, notation))
    }

    /// Parses each entry. `default_decimal` is the decimal separator of the other columns.
    pub(super) fn parse_values(
        &self,
        default_decimal: Option<Decimal>,
    ) -> (Vec<Value>, Option<EntryError>) {
        let (notation, notation_error) = self.infer_notation(default_decimal).map_or_else(
            |notation_error| (None, Some(notation_error)),
            |notation| (notation, None),
        );
        let has_text = self.texts.iter().any(|(_, text)| {
            self.parse_number(text, notation).is_none()
                && parse_float(text.as_bytes()).is_none()
                && !is_boolean(text)
        });
        let parse_entry = |entry: &Entry| {
            let text = match entry {
                Entry::Number(number) => return Value::from_number(*number),
                Entry::Text(bytes) => normalize_text(bytes),
            };
            if self.rules.is_missing(&text, !has_text) {
                return Value::Missing;
            }
            // In a column with non-numeric text, `12e345` is a hash and `Nan` is a label.
            let has_letters =
                text.contains(char::is_alphabetic) && self.rules.usage != ColumnUsage::Time;
            match self.parse_number(&text, notation) {
                Some(number) if !(has_text && has_letters) => Value::from_number(number),
                _ if is_boolean(&text) => Value::Text(text.to_lowercase().into()),
                _ => Value::Text(text.into()),
            }
        };
        let invalid_utf8_entry = self.entries.iter().position(
            |entry| matches!(entry, Entry::Text(bytes) if std::str::from_utf8(bytes).is_err()),
        );
        let mut values: Vec<Value> = self.entries.iter().map(parse_entry).collect();
        let label_error = self.resolve_decimal_labels(&mut values);
        (
            values,
            invalid_utf8_entry
                .map(|entry| (entry, ErrorKind::Encoding))
                .or(notation_error)
                .or(label_error),
        )
    }

    /// Resolves labels such as `1.1` and `1.10`, which may be one dose or two versions: merges
    /// them, keeps them distinct or returns an error, according to `options.labels`. `1` and `1.0`
    /// are always merged, since programs write integers in either form.
    fn resolve_decimal_labels(&self, values: &mut [Value]) -> Option<EntryError> {
        let labels = self.rules.options.labels;
        let may_be_labels = self.rules.usage == ColumnUsage::Label || self.has_section_numbering();
        if !may_be_labels || labels == Some(Labels::Fold) {
            return None;
        }
        let mut entries_by_number: FxHashMap<u64, (usize, &str)> = FxHashMap::default();
        for (entry, text) in &self.texts {
            let (entry, text): (usize, &str) = (*entry, text);
            let Value::Number(number) = values[entry] else { continue };
            let (first, first_text) =
                *entries_by_number.entry(number.to_bits()).or_insert((entry, text));
            if number.fract() == 0.0 || first_text == text {
                continue;
            }
            if labels.is_none() {
                return Some((
                    entry,
                    ErrorKind::AmbiguousLabel(quote_text(first_text), quote_text(text)),
                ));
            }
            values[first] = Value::Text(first_text.into());
            values[entry] = Value::Text(text.into());
        }
        None
    }

    /// Returns whether the cells run from `1.1` through `1.9` to `1.10`, like section numbers.
    /// Measurements written by two programs would also include `1.90`.
    fn has_section_numbering(&self) -> bool {
        let cells: FxHashSet<&str> = self.texts.iter().map(|(_, text)| &**text).collect();
        cells.iter().filter_map(|cell| cell.strip_suffix(".10")).any(|prefix| {
            let has_suffix = |part: u32| cells.contains(&*format!("{prefix}.{part}"));
            (1..10).all(has_suffix)
                && (2..10).all(|tens| !has_suffix(10 * tens) || has_suffix(10 * tens - 1))
        }) && !cells.iter().any(|cell| cell.contains(".0") && !cell.ends_with(".0"))
    }
}

fn is_boolean(text: &str) -> bool {
    ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Decodes `bytes`, trims whitespace and invisible characters, and applies NFC normalization.
fn normalize_text(bytes: &[u8]) -> Cow<'_, str> {
    let is_padding = |character: char| {
        character.is_whitespace() || matches!(character, '\0' | '\u{feff}' | '\u{200b}')
    };
    match String::from_utf8_lossy(bytes) {
        Cow::Borrowed(text) if text.is_ascii() => Cow::Borrowed(text.trim_matches(is_padding)),
        text => Cow::Owned(text.trim_matches(is_padding).nfc().collect()),
    }
}
