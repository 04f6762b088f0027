//! Header and separator detection for delimited text.
//!
//! A first line that is a consistent header is the header. Otherwise it is the row with the most
//! recognized column names, under the separator that gives the following rows the same cell count.
//! This skips titles and export notes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::columns::ColumnSelector;
use crate::error::{Error, ErrorKind, quote_text};
use crate::limits;
use crate::options::ReadOptions;

const SEPARATORS: [u8; 5] = *b",;\t| ";
const SAMPLE_ROWS: usize = 100;
/// The fraction of the sampled rows that must have as many cells as a consistent header.
const MIN_CONSISTENT_FRACTION: f64 = 0.9;

#[derive(Debug)]
pub(super) struct Header {
    pub separator: u8,
    pub names: Vec<String>,
    /// The number of lines before the header.
    pub title_line_count: u64,
    /// Whether a row of units follows it.
    pub has_units: bool,
    /// The byte offset at which the data begin.
    pub end: usize,
}

pub(super) struct Row {
    pub cells: Vec<String>,
    end: usize,
}

/// Detects the header in `text`, the first block of a file.
pub(super) fn detect_header(
    text: &[u8],
    options: &ReadOptions,
    selector: ColumnSelector<'_>,
) -> Result<Header, Error> {
    let separators = match options.separator.as_deref() {
        None => SEPARATORS.to_vec(),
        Some("tab" | "\\t") => vec![b'\t'],
        Some("space") => vec![b' '],
        Some(character) if character.len() == 1 && !"\"\r\n".contains(character) => {
            vec![character.as_bytes()[0]]
        }
        Some(other) => {
            return Err(ErrorKind::InvalidOption(quote_text(other), "--separator").into());
        }
    };
    let samples: Vec<Vec<Row>> =
        separators.iter().map(|&separator| sample_rows(text, separator)).collect();
    let specified_names = &options.header;
    let candidates = samples.iter().enumerate().flat_map(|(separator_index, rows)| {
        let (width, is_space) = (compute_modal_width(rows), separators[separator_index] == b' ');
        let first_full = rows.iter().position(|row| row.cells.len() == width).unwrap_or(0);
        rows.iter().enumerate().map(move |(index, row)| {
            let known_count = if !specified_names.is_empty() {
                usize::from(
                    row.cells.len() == specified_names.len() && !row.cells[0].starts_with('#'),
                )
            } else if index > first_full && has_number(row) {
                0
            } else {
                count_known_names(row, &rows[index + 1..], selector)
            };
            // R omits the heading of the row names, and some programs write a trailing separator.
            let matches_width = row.cells.len().abs_diff(width)
                <= usize::from(row.cells.len() > 1 && known_count > 1);
            // If no name is recognized, the error message should still list the columns separately.
            let is_split = row.cells.len() > 1 && known_count == 0;
            let is_consistent = index == 0
                && specified_names.is_empty()
                && !is_space
                && is_consistent_header(rows, known_count);
            (
                (
                    is_consistent,
                    known_count > 0,
                    matches_width,
                    known_count,
                    is_split,
                    Reverse(separator_index),
                    Reverse(index),
                ),
                separator_index,
                index,
            )
        })
    });
    let ((_, is_known, ..), separator_index, index) = candidates.max().ok_or(ErrorKind::Empty)?;
    let (separator, rows) = (separators[separator_index], &samples[separator_index]);
    let Row { cells, end } = &rows[index];
    if cells.iter().any(|name| name.matches('\0').count() > 1) {
        return Err(ErrorKind::Encoding.into());
    }
    let start =
        memchr::memrchr(b'\n', &text[..end.saturating_sub(1)]).map_or(0, |newline| newline + 1);
    let title_line_count = memchr::memchr_iter(b'\n', &text[..start]).count() as u64;
    if !specified_names.is_empty() {
        return Ok(Header {
            separator,
            names: specified_names.clone(),
            title_line_count,
            has_units: false,
            end: start,
        });
    }
    if !is_known && cells.iter().any(|cell| selector(cell).is_some()) {
        return Err(ErrorKind::NoHeader.into());
    }
    let (mut names, following_rows) = (cells.clone(), &rows[index + 1..]);
    let has_row_name = |row: &Row| {
        row.cells.len() == names.len() + 1 && row.cells.last().is_some_and(|cell| !cell.is_empty())
    };
    let is_numbered = |(index, row): (usize, &Row)| row.cells[0] == (index + 1).to_string();
    if following_rows.len() > 1
        && following_rows.iter().all(has_row_name)
        && following_rows.iter().enumerate().all(is_numbered)
    {
        names.insert(0, String::new());
    }
    let units = following_rows.split_first().filter(|(first, rest)| is_units_row(first, rest));
    Ok(Header {
        separator,
        names,
        title_line_count,
        has_units: units.is_some(),
        end: units.map_or(*end, |(row, _)| row.end),
    })
}

/// Returns whether the first of `rows` has distinct, non-numeric names, one for each cell of the
/// other rows. A title also has one cell, so a single name must be among the `known_count`.
fn is_consistent_header(rows: &[Row], known_count: usize) -> bool {
    let header = &rows[0];
    let is_matching = |row: &&Row| row.cells.len() == header.cells.len();
    // pandas leaves its index unnamed.
    let names = &header.cells[usize::from(header.cells[0].is_empty())..];
    (header.cells.len() > 1 || (known_count > 0 && !names[0].contains([',', ';', '\t', '|', ' '])))
        && !has_number(header)
        && !header.cells[0].starts_with('#')
        && names.iter().all(|name| !name.is_empty())
        && names.iter().collect::<BTreeSet<_>>().len() == names.len()
        && rows.iter().filter(is_matching).count() as f64
            >= MIN_CONSISTENT_FRACTION * rows.len() as f64
}

fn has_number(row: &Row) -> bool {
    row.cells.iter().any(|cell| cell.parse::<f64>().is_ok())
}

/// Counts the cells of `row` that are recognized column names. Labels such as `s1` and `a` resemble
/// names; they are excluded if they recur in `following_rows` or share the row with numbers.
fn count_known_names(row: &Row, following_rows: &[Row], selector: ColumnSelector<'_>) -> usize {
    let has_numeric_cell = has_number(row);
    let is_label = |column_index: usize, cell: &String| {
        let mut others =
            following_rows.iter().filter(|other| other.cells.get(1..) != row.cells.get(1..));
        let letter_count = cell.chars().filter(|character| character.is_alphabetic()).count();
        (has_numeric_cell && letter_count == 1 && cell.len() > 1)
            || others.any(|other| other.cells.get(column_index) == Some(cell))
    };
    row.cells
        .iter()
        .enumerate()
        .filter(|&(column_index, cell)| selector(cell).is_some() && !is_label(column_index, cell))
        .count()
}

/// Returns the first [`SAMPLE_ROWS`] non-empty rows of `text`, split at `separator`.
pub(super) fn sample_rows(text: &[u8], separator: u8) -> Vec<Row> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text);
    let (mut rows, mut record) = (Vec::new(), csv::ByteRecord::new());
    while rows.len() < SAMPLE_ROWS && reader.read_byte_record(&mut record).unwrap_or(false) {
        let mut cells: Vec<String> = record
            .iter()
            .take(limits::MAX_COLUMNS + 1)
            .map(|cell| String::from_utf8_lossy(cell).trim().trim_matches('"').to_owned())
            .collect();
        if separator == b' ' {
            // Columns may be aligned with several spaces, and NumPy starts its header with `# `.
            cells.retain(|cell| !cell.is_empty() && cell != "#");
        }
        if cells.iter().any(|cell| !cell.is_empty()) {
            rows.push(Row { cells, end: reader.position().byte() as usize });
        }
    }
    rows
}

/// Returns the modal cell count of `rows`. Later rows have more weight, since titles come first.
fn compute_modal_width(rows: &[Row]) -> usize {
    let mut weights = BTreeMap::<usize, usize>::new();
    for (index, row) in rows.iter().enumerate() {
        *weights.entry(row.cells.len()).or_default() += index + 1;
    }
    weights.into_iter().max_by_key(|&(_, weight)| weight).map_or(0, |(width, _)| width)
}

/// Returns whether `row` has no number, and has text only in columns where `following_rows` are
/// numeric.
fn is_units_row(row: &Row, following_rows: &[Row]) -> bool {
    let is_numeric = |cell: &str| {
        cell.trim_start_matches(['-', '+', '.', '[', '('])
            .starts_with(|character: char| character.is_ascii_digit())
    };
    let is_numeric_column = |column_index: usize| {
        following_rows.iter().all(|row| {
            row.cells.get(column_index).is_none_or(|cell| cell.is_empty() || is_numeric(cell))
        })
    };
    let is_unit = |(column_index, cell): (usize, &String)| {
        ["", "-"].contains(&cell.as_str()) || (!is_numeric(cell) && is_numeric_column(column_index))
    };
    let has_unit_marker = |cell: &String| cell == "-" || cell.starts_with(['[', '(']);
    let non_empty_count = row.cells.iter().filter(|cell| !cell.is_empty()).count();
    !following_rows.is_empty()
        && row.cells.iter().enumerate().all(is_unit)
        && (non_empty_count > 1 || (row.cells.len() > 1 && row.cells.iter().any(has_unit_marker)))
}
