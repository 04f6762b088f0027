//! Locale-dependent number parsing, and inference of the notation of a column.

use unicode_normalization::UnicodeNormalization;

use super::time;
use crate::options::{DateOrder, Decimal};

/// A convention for parsing text as a number. Dates and times are converted to seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Notation {
    Number(Decimal),
    Time(DateOrder),
}

impl Notation {
    pub(super) const POINT: Self = Self::Number(Decimal::Point);
    pub(super) const COMMA: Self = Self::Number(Decimal::Comma);
    pub(super) const DAY_FIRST: Self = Self::Time(DateOrder::DayFirst);
    pub(super) const MONTH_FIRST: Self = Self::Time(DateOrder::MonthFirst);

    #[inline]
    pub(super) fn parse_cell(self, cell: &[u8]) -> Option<f64> {
        match self {
            Self::POINT => parse_float(cell).or_else(|| parse_localized_number(cell, '.', ',')),
            Self::COMMA => parse_localized_number(cell, ',', '.'),
            Self::Time(order) => time::parse_seconds(std::str::from_utf8(cell).ok()?, order),
        }
    }
}

/// Parses `cell` as a plain float literal.
#[inline]
pub(super) fn parse_float(cell: &[u8]) -> Option<f64> {
    fast_float2::parse(cell).ok()
}

/// Returns whether `cell` is a digit string that `f64` would not preserve: too long or zero-padded.
#[inline]
pub(super) fn is_identifier(cell: &[u8]) -> bool {
    let digits = cell.strip_prefix(b"-").unwrap_or(cell);
    (digits.len() > 15 || (digits.len() > 1 && digits[0] == b'0'))
        && digits.iter().all(u8::is_ascii_digit)
}

/// Parses `cell` with `decimal_separator`, optional digit `grouping`, typographic characters
/// and an optional percent sign.
fn parse_localized_number(cell: &[u8], decimal_separator: char, grouping: char) -> Option<f64> {
    if cell.first()?.is_ascii_alphabetic() {
        return None;
    }
    let text = std::str::from_utf8(cell).ok()?;
    let normalized: String;
    let text = if text.is_ascii() {
        text
    } else {
        normalized =
            text.nfkc().map(|character| if character == '−' { '-' } else { character }).collect();
        &normalized
    };
    let (text, exponent) =
        text.strip_suffix('%').map_or((text, ""), |text| (text.trim_end(), "e-2"));
    let (integer_part, fraction) = text.split_once(decimal_separator).unwrap_or((text, ""));
    let mut groups = integer_part.split([grouping, ' ', '\'', '’']);
    let mut number = groups.next()?.to_owned();
    let leading_digits = number.trim_start_matches(['-', '+']);
    let can_group = matches!(leading_digits.len(), 1..=3) && !leading_digits.starts_with('0');
    for group in groups {
        if !can_group || group.len() != 3 || !group.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        number.push_str(group);
    }
    if integer_part.len() < text.len() {
        number.extend([".", fraction]);
    }
    parse_float((number + exponent).as_bytes())
}

/// The result of comparing two candidate notations on a set of cells.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum NotationEvidence {
    /// This notation parses more cells. The index is that of a cell that only it parses.
    Favours(Notation, usize),
    /// Both notations parse the cell at this index, with different results.
    Ambiguous(usize),
    /// Both notations give the same result for every cell.
    Indifferent,
}

pub(super) fn compare_notations<'a>(
    cells: impl Iterator<Item = (usize, &'a [u8])>,
    candidates: [Notation; 2],
) -> NotationEvidence {
    let mut exclusive_matches = [(0usize, 0); 2];
    let mut ambiguous = None;
    for (index, cell) in cells {
        match candidates
            .map(|notation| notation.parse_cell(cell).filter(|number| number.is_finite()))
        {
            [Some(a), Some(b)] if a != b => ambiguous = ambiguous.or(Some(index)),
            [Some(_), Some(_)] | [None, None] => {}
            [_, second] => {
                let (count, first) = &mut exclusive_matches[usize::from(second.is_some())];
                *first = if *count == 0 { index } else { *first };
                *count += 1;
            }
        }
    }
    let best_index = usize::from(exclusive_matches[1].0 > exclusive_matches[0].0);
    match exclusive_matches[best_index] {
        (0, _) => ambiguous.map_or(NotationEvidence::Indifferent, NotationEvidence::Ambiguous),
        (_, index) => NotationEvidence::Favours(candidates[best_index], index),
    }
}

/// Returns the decimal number with the fewest digits that rounds to `single`, which is how a CSV
/// file would store it. Integers, and magnitudes below 1e-14, are converted exactly.
pub fn widen_f32(single: f32) -> f64 {
    let exact = f64::from(single);
    if exact.fract() == 0.0 || !exact.is_finite() || exact.abs() < 1e-14 {
        return exact;
    }
    // Powers of ten up to 1e22 are exact, so each quotient is correctly rounded. Rounding to six
    // digits also finds every shorter form, and nine digits always suffice.
    let mut scale = 1.0;
    while exact.abs() * scale < 1e5 {
        scale *= 10.0;
    }
    [1.0, 10.0, 100.0, 1000.0]
        .into_iter()
        .map(|factor| (exact * (scale * factor)).round_ties_even() / (scale * factor))
        .find(|&decimal| decimal as f32 == single)
        .unwrap_or(exact)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_point_and_comma_notations() {
        for (cell, point, comma) in [
            ("12", Some(12.0), Some(12.0)),
            ("1.5", Some(1.5), None),
            ("-1,5e2", None, Some(-150.0)),
            ("1,234", Some(1234.0), Some(1.234)),
            ("0,125", None, Some(0.125)),
            ("1,234.5", Some(1234.5), None),
            ("1.234,5", None, Some(1234.5)),
            ("1\u{a0}234,5", None, Some(1234.5)),
            ("−３", Some(-3.0), Some(-3.0)),
            ("34.3%", Some(0.343), None),
            ("-7,5\u{a0}%", None, Some(-0.075)),
            ("%", None, None),
            ("1,2,3", None, None),
            ("1 2", None, None),
        ] {
            assert_eq!(Notation::POINT.parse_cell(cell.as_bytes()), point, "{cell}");
            assert_eq!(Notation::COMMA.parse_cell(cell.as_bytes()), comma, "{cell}");
        }
    }

    #[test]
    fn widening_preserves_shortest_decimal_value() {
        assert_eq!([0.1f32, -3.0, 0.013_696_169].map(widen_f32), [0.1, -3.0, 0.013_696_169]);
        for bits in (1e-13f32.to_bits()..1e6f32.to_bits()).step_by(10_007) {
            let single = f32::from_bits(bits);
            let printed = parse_float(zmij::Buffer::new().format(single).as_bytes());
            assert_eq!(Some(widen_f32(single)), printed, "{single}");
        }
    }
}
