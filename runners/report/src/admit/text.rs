//! Numbers and tables in the text of gate results.

use std::fmt::{self, Formatter};

use crate::terminal::{EscapeMode, TableLayout, escape_control_characters};

/// Longer tables are truncated; the JSON output has every row.
pub(super) const MAX_ROWS: usize = 40;

/// The number of decimal places that shows a given gap to three significant digits.
#[derive(Clone, Copy)]
pub(super) struct Precision(usize);

impl Precision {
    pub(super) fn from_gap(gap: f64) -> Self {
        Self((1.5 - gap.log10()).ceil().clamp(0.0, 12.0) as usize)
    }

    pub(super) fn format_value(self, value: f64) -> String {
        format!("{value:.*}", self.0)
    }

    /// Formats `value`, or a dash if there is none.
    pub(super) fn format_optional(self, value: Option<f64>) -> String {
        value.map_or("-".into(), |value| self.format_value(value))
    }
}

pub(super) fn format_percent(level: f64) -> String {
    format!("{}%", (level * 1e8).round() / 1e6)
}

pub(super) fn escape_label(label: &str) -> String {
    escape_control_characters(label, EscapeMode::Label)
}

/// Writes a blank line and a table. The first `text_columns` are left-aligned, the rest right.
pub(super) fn write_table<const N: usize>(
    f: &mut Formatter<'_>,
    header: [&str; N],
    text_columns: usize,
    rows: impl ExactSizeIterator<Item = [String; N]>,
) -> fmt::Result {
    let omitted_rows = rows.len().saturating_sub(MAX_ROWS);
    let rows: Vec<_> = [header.map(String::from)].into_iter().chain(rows.take(MAX_ROWS)).collect();
    let layout = TableLayout { indent: "  ", text_columns, max_padded_width: 60 };
    writeln!(f, "\n{}", layout.format_rows(&rows).join("\n"))?;
    if omitted_rows > 0 {
        writeln!(f, "  and {omitted_rows} more rows, which the JSON output has")?;
    }
    Ok(())
}
