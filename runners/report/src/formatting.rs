//! Formatting of numbers, counts and text for display.

/// A number of decimal places, shared by an estimate and its bounds for consistent formatting.
#[derive(Clone, Copy)]
pub(crate) struct Precision(pub usize);

impl Precision {
    pub(crate) fn from_magnitude(value: f64) -> Self {
        Self(match value.abs() {
            100.0.. => 0,
            10.0.. => 1,
            1.5.. => 2,
            0.0 | 0.01.. => 3,
            0.001.. => 4,
            _ => 5,
        })
    }

    pub(crate) fn format_value(self, value: f64) -> String {
        let magnitude = match value.abs() {
            f64::INFINITY => "∞".to_owned(),
            magnitude @ 1e7.. => format!("{magnitude:.2e}"),
            magnitude => format!("{magnitude:.*}", self.0),
        };
        let is_zero = magnitude.chars().all(|c| matches!(c, '0' | '.'));
        if value < 0.0 && !is_zero { format!("−{magnitude}") } else { magnitude }
    }
}

/// Formats `value` without trailing zeros.
pub(crate) fn format_number(value: f64) -> String {
    let text = Precision::from_magnitude(value).format_value(value);
    match text.contains('.') && !text.contains('e') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text,
    }
}

/// Formats `fraction` as a percentage. Only exactly 0 and 1 are formatted as 0% and 100%.
pub(crate) fn format_percent(fraction: f64) -> String {
    match (fraction * 100.0).round() {
        0.0 if fraction > 0.0 => "<1%".into(),
        100.0 if fraction < 1.0 => ">99%".into(),
        rounded => format!("{rounded}%"),
    }
}

/// Formats `count` with thousands separators and a pluralised `noun`: `1 rung`, `1,200 rungs`.
pub(crate) fn format_count(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    let mut digits = count.to_string();
    (1..digits.len()).rev().skip(2).step_by(3).for_each(|index| digits.insert(index, ','));
    format!("{digits} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Truncates `text` to `max_characters`, appending an ellipsis if it was longer.
pub(crate) fn truncate_text(text: &str, max_characters: usize) -> String {
    match text.char_indices().nth(max_characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_number_preserves_sign_and_magnitude() {
        let formatted =
            [0.0, -1e-9, 0.0042, -0.25, 12.34, 480.0, 3e12, f64::INFINITY].map(format_number);
        assert_eq!(formatted, ["0", "0", "0.0042", "−0.25", "12.3", "480", "3.00e12", "∞"]);
    }

    #[test]
    fn format_percent_does_not_round_to_0_or_100() {
        let formatted = [0.0, 0.001, 0.5, 0.999, 1.0].map(format_percent);
        assert_eq!(formatted, ["0%", "<1%", "50%", ">99%", "100%"]);
    }

    #[test]
    fn format_count_inserts_thousands_separators() {
        let formatted = [1, 999, 1000, 1_234_567].map(|steps| format_count(steps, "step"));
        assert_eq!(formatted, ["1 step", "999 steps", "1,000 steps", "1,234,567 steps"]);
    }
}
