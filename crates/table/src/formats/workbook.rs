//! Excel workbooks. A worksheet is converted to CSV, so that titles, units and totals are skipped
//! as in a text file and a line number is a row number.

use std::fs::File;
use std::io::{BufReader, Cursor};
use std::path::Path;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::archive::ZipFile;
use super::delimited;
use super::header::sample_rows;
use super::text::LineReader;
use crate::allocation::require_memory;
use crate::columns::{SECONDS_PER_DAY, TableBuilder};
use crate::error::{Error, ErrorKind, format_name_list, quote_text};
use crate::options::ReadOptions;

/// The number of rows that are searched for a header when choosing a worksheet.
const PREVIEW_ROWS: u32 = 100;
/// The size of a worksheet in Excel.
const MAX_POSITION: (u32, u32) = (1 << 20, 1 << 14);

type Workbook = Xlsx<BufReader<File>>;

fn convert_error(error: XlsxError) -> Error {
    ErrorKind::Malformed("Excel workbook", error.to_string()).into()
}

pub(super) fn read_table(path: &Path, builder: &mut TableBuilder<'_>) -> Result<(), Error> {
    ZipFile::open(path)?.check_total_size()?;
    let mut workbook = Xlsx::new(BufReader::new(File::open(path)?)).map_err(convert_error)?;
    let name = choose_sheet(&mut workbook, builder)?;
    let text = convert_sheet(&mut workbook, &name, u32::MAX)?;
    let options =
        ReadOptions { separator: Some(",".to_owned()), encoding: None, ..builder.options.clone() };
    delimited::read_table(LineReader::new(Cursor::new(text), None, &options)?, &options, builder)?;
    builder.report.separator = None;
    Ok(())
}

/// Returns the sheet that `--table` names, or else the only visible one with selected columns.
fn choose_sheet(workbook: &mut Workbook, builder: &TableBuilder<'_>) -> Result<String, Error> {
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    if let Some(name) = &builder.options.table {
        if sheets.iter().any(|sheet| sheet.name == *name) {
            return Ok(name.clone());
        }
        let choices = format_name_list(sheets.iter().map(|sheet| &sheet.name));
        return Err(ErrorKind::UnknownTable { name: quote_text(name), choices }.into());
    }
    // Each non-empty sheet, with the most column names in one of its rows. One could be a word in a note.
    let mut candidates = Vec::new();
    for sheet in sheets.into_iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        let rows = sample_rows(&convert_sheet(workbook, &sheet.name, PREVIEW_ROWS)?, b',');
        let counts = rows
            .iter()
            .map(|row| row.cells.iter().filter(|cell| builder.is_selected(cell)).count());
        candidates.extend(counts.max().map(|count| (count.min(2), sheet.name)));
    }
    let best_count = candidates.iter().map(|(count, _)| *count).max().ok_or(ErrorKind::Empty)?;
    candidates.retain(|(count, _)| *count == best_count);
    match &candidates[..] {
        [(_, name)] => Ok(name.clone()),
        _ => Err(ErrorKind::AmbiguousTable(format_name_list(
            candidates.iter().map(|(_, name)| name),
        ))
        .into()),
    }
}

/// Returns the first `max_rows` rows of the sheet `name` as CSV, with one line per row.
fn convert_sheet(workbook: &mut Workbook, name: &str, max_rows: u32) -> Result<Vec<u8>, Error> {
    let mut reader = workbook.worksheet_cells_reader(name).map_err(convert_error)?;
    // The text of all cells, and the position and the byte range of each.
    let (mut texts, mut cells) = (String::new(), Vec::new());
    while let Some(cell) = reader.next_cell().map_err(convert_error)? {
        let (position, start) = (cell.get_position(), texts.len());
        if position.0 >= max_rows {
            break;
        }
        if position.0 >= MAX_POSITION.0 || position.1 >= MAX_POSITION.1 {
            return Err(ErrorKind::Malformed(
                "Excel workbook",
                "a cell is outside the sheet".to_owned(),
            )
            .into());
        }
        let text = format_cell(cell.get_value());
        if start + text.len() > texts.capacity() {
            require_memory(4 * (start + text.len()))?;
        }
        if !text.is_empty() {
            texts.push_str(&text);
            cells.push((position, start..texts.len()));
        }
    }
    cells.sort_by_key(|(position, _)| *position);
    let height = cells.last().map_or(0, |((row, _), _)| row + 1);
    let width = cells.iter().map(|((_, column), _)| column + 1).max().unwrap_or(0);
    let cell_count = height as usize * width as usize;
    TableBuilder::check_cell_count(cell_count)?;
    require_memory(2 * (cell_count + texts.len()))?;
    let (mut writer, mut cells) =
        (csv::Writer::from_writer(Vec::new()), cells.into_iter().peekable());
    for row in 0..height {
        let record = (0..width).map(|column| {
            cells
                .next_if(|(position, _)| *position == (row, column))
                .map_or("", |(_, range)| &texts[range])
        });
        writer.write_record(record).map_err(std::io::Error::from)?;
    }
    Ok(writer.into_inner().map_err(|error| error.into_error())?)
}

fn format_cell(cell: &DataRef<'_>) -> String {
    match cell {
        DataRef::Empty => String::new(),
        DataRef::Int(integer) => integer.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(value) => value.to_string(),
        DataRef::Error(error) => error.to_string(),
        DataRef::SharedString(text) => text.replace(['\r', '\n'], " "),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.replace(['\r', '\n'], " ")
        }
        DataRef::DateTime(time) if time.is_duration() => {
            format!("{:.3}", time.as_f64() * SECONDS_PER_DAY)
        }
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, millisecond) = time.to_ymd_hms_milli();
            let clock = format!("{hour:02}:{minute:02}:{second:02}.{millisecond:03}");
            if time.as_f64() < 1.0 {
                clock
            } else {
                format!("{year:04}-{month:02}-{day:02} {clock}")
            }
        }
    }
}
