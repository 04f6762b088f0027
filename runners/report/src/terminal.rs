//! Building blocks of terminal text: escaping, wrapping and tables.

const LINE_WIDTH: usize = 96;

/// How [`escape_control_characters`] treats control characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EscapeMode {
    /// Keeps newlines and tabs, and writes the others as `\uXXXX`, which preserves a JSON string.
    Output,
    /// Replaces each with U+FFFD, so that a label stays in its table cell.
    Label,
}

/// Escapes the control characters in `text`, to prevent terminal escape injection.
pub fn escape_control_characters(text: &str, mode: EscapeMode) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match (mode, character) {
            _ if !character.is_control() => escaped.push(character),
            (EscapeMode::Label, _) => escaped.push(char::REPLACEMENT_CHARACTER),
            (EscapeMode::Output, '\n' | '\t') => escaped.push(character),
            (EscapeMode::Output, _) => escaped += &format!("\\u{:04x}", u32::from(character)),
        }
    }
    escaped
}

/// Wraps `text` to `LINE_WIDTH` columns, prefixing each line with `indent`.
pub fn wrap_paragraph(indent: &str, text: &str) -> String {
    let options =
        textwrap::Options::new(LINE_WIDTH).initial_indent(indent).subsequent_indent(indent);
    textwrap::fill(
        text,
        options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation),
    )
}

/// The layout of a text table.
#[derive(Clone, Copy)]
pub(crate) struct TableLayout<'a> {
    /// The prefix of each line.
    pub indent: &'a str,
    /// The number of leading columns that are left-aligned. The others are right-aligned.
    pub text_columns: usize,
    /// The maximum width to which a cell is padded. Longer cells are not truncated.
    pub max_padded_width: usize,
}

impl TableLayout<'_> {
    /// Formats `rows` as lines with aligned columns. Empty columns are omitted.
    pub(crate) fn format_rows<const N: usize>(self, rows: &[[String; N]]) -> Vec<String> {
        let widths: [usize; N] = std::array::from_fn(|column| {
            let lengths = rows.iter().map(|row| row[column].chars().count());
            lengths.max().unwrap_or(0).min(self.max_padded_width)
        });
        let pad_cell = |column: usize, cell: &str| {
            // `format!` panics on a width of over 65,535.
            let padding = " ".repeat(widths[column].saturating_sub(cell.chars().count()));
            if column < self.text_columns { cell.to_owned() + &padding } else { padding + cell }
        };
        let format_row = |row: &[String; N]| {
            let columns = (0..N).filter(|&column| widths[column] > 0);
            let cells: Vec<_> = columns.map(|column| pad_cell(column, &row[column])).collect();
            format!("{}{}", self.indent, cells.join("  ").trim_end())
        };
        rows.iter().map(format_row).collect()
    }
}

/// Formats `rows` as lines with left-aligned columns, each prefixed with `indent`.
pub(crate) fn format_table<const N: usize>(indent: &str, rows: &[[String; N]]) -> Vec<String> {
    TableLayout { indent, text_columns: N, max_padded_width: usize::MAX }.format_rows(rows)
}
