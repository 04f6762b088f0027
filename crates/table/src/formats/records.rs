//! Block-wise tokenization of delimited text into rows of cells.

use std::collections::BTreeMap;

use csv_core::ReadFieldResult;
use memchr::{memchr, memchr_iter};

use super::header::Header;
use super::text::LineReader;
use crate::columns::SkipReason;
use crate::error::{Error, ErrorKind, SourceLocation};
use crate::limits;
use crate::names::TOTAL_LABELS;

/// The number of bytes scanned for separators at once.
const SCAN_BYTES: usize = 64;

/// The start and end byte offsets of a cell in the text of its batch.
type Span = (u32, u32);

/// Rows that all have the header's number of cells.
#[derive(Default)]
pub(super) struct Batch {
    text: Vec<u8>,
    spans: Vec<Span>,
    /// The line on which each row starts.
    pub lines: Vec<u64>,
}

impl Batch {
    pub(super) fn count_bytes(&self) -> usize {
        self.text.len()
    }

    #[inline]
    fn get_cell(&self, (start, end): Span) -> &[u8] {
        &self.text[start as usize..end as usize]
    }

    pub(super) fn iter_column(
        &self,
        column_index: usize,
        width: usize,
    ) -> impl Iterator<Item = &[u8]> {
        self.spans.chunks_exact(width).map(move |row| self.get_cell(row[column_index]))
    }
}

pub(super) struct RecordReader<'a> {
    lines: LineReader,
    header: &'a Header,
    /// The number of cells that a row needs to include every selected column.
    min_cell_count: usize,
    skip_ragged: bool,
    pub skipped: BTreeMap<SkipReason, u64>,
}

impl<'a> RecordReader<'a> {
    pub(super) fn new(
        lines: LineReader,
        header: &'a Header,
        min_cell_count: usize,
        skip_ragged: bool,
    ) -> Self {
        Self { lines, header, min_cell_count, skip_ragged, skipped: BTreeMap::new() }
    }

    /// Refills `batch`, and returns whether more input remains.
    pub(super) fn fill_batch(&mut self, batch: &mut Batch) -> Result<bool, Error> {
        batch.text.clear();
        batch.spans.clear();
        batch.lines.clear();
        let line = self.lines.line();
        if memchr(b'"', self.lines.peek_block()?).is_some() {
            self.tokenize_quoted_block(batch, line)?;
        } else {
            self.tokenize_unquoted_block(batch, line)?;
        }
        Ok(!self.lines.peek_block()?.is_empty())
    }

    /// Tokenizes a block without quotes, where every separator and newline is a delimiter. The
    /// branchless scan is four times as fast as `csv_core`.
    fn tokenize_unquoted_block(&mut self, batch: &mut Batch, mut line: u64) -> Result<(), Error> {
        let begin = batch.text.len();
        self.lines.read_block(&mut batch.text)?;
        let (mut start, mut first_span, end) = (begin as u32, batch.spans.len(), batch.text.len());
        // The padding byte cannot match a separator, since separators are ASCII.
        batch.text.resize(end + SCAN_BYTES, u8::MAX);
        for offset in (begin..end).step_by(SCAN_BYTES) {
            let mut delimiter_mask = compute_delimiter_mask(
                &batch.text[offset..offset + SCAN_BYTES],
                self.header.separator,
            );
            while delimiter_mask != 0 {
                let stop = offset as u32 + delimiter_mask.trailing_zeros();
                delimiter_mask &= delimiter_mask - 1;
                batch.spans.push((start, stop));
                start = stop + 1;
                if batch.text[stop as usize] == b'\n' {
                    self.commit_row(batch, first_span, line)?;
                    (first_span, line) = (batch.spans.len(), line + 1);
                }
            }
        }
        batch.text.truncate(end);
        Ok(())
    }

    /// Tokenizes a block with quotes, and subsequent blocks until one ends outside a quoted field.
    fn tokenize_quoted_block(&mut self, batch: &mut Batch, mut line: u64) -> Result<(), Error> {
        let separator = self.header.separator;
        let mut parser = csv_core::ReaderBuilder::new().delimiter(separator).build();
        let (mut block, mut offset) = (Vec::new(), 0);
        let (mut start, mut first_span) = (batch.text.len(), batch.spans.len());
        // The byte count and the newline count of the incomplete row.
        let (mut row_bytes, mut newline_count) = (0, 0);
        let mut unquoted = [0; 4096];
        self.lines.read_block(&mut block)?;
        while offset < block.len() || row_bytes > 0 {
            if offset == block.len() {
                block.clear();
                offset = 0;
                if row_bytes > limits::MAX_LINE_BYTES || !self.lines.read_block(&mut block)? {
                    return Err(Error::from(ErrorKind::UnterminatedQuote)
                        .with_location(SourceLocation::Line(line)));
                }
            }
            if row_bytes == 0 && block[offset] == b'\n' {
                *self.skipped.entry(SkipReason::Empty).or_default() += 1;
                (offset, line) = (offset + 1, line + 1);
                continue;
            }
            let previous_line = parser.line();
            let (result, read, written) = parser.read_field(&block[offset..], &mut unquoted);
            batch.text.extend_from_slice(&unquoted[..written]);
            (offset, row_bytes, newline_count) =
                (offset + read, row_bytes + read, newline_count + parser.line() - previous_line);
            if let ReadFieldResult::Field { record_end } = result {
                batch.spans.push((start as u32, batch.text.len() as u32));
                // The separator is kept so that `merge_split_cells` can merge adjacent spans.
                batch.text.push(separator);
                start = batch.text.len();
                if record_end {
                    self.unquote_padded_cells(batch, first_span);
                    self.commit_row(batch, first_span, line)?;
                    (first_span, line, row_bytes, newline_count) =
                        (batch.spans.len(), line + newline_count, 0, 0);
                }
            }
        }
        Ok(())
    }

    /// Strips quotes that follow `, `, which the parser treats as literal text.
    fn unquote_padded_cells(&self, batch: &mut Batch, first_span: usize) {
        if batch.spans.len() - first_span > self.header.names.len() {
            merge_split_cells(batch, first_span);
        }
        for index in first_span..batch.spans.len() {
            let cell = batch.get_cell(batch.spans[index]);
            if let (Some(b' '), [b'"', inner @ .., b'"']) = (cell.first(), cell.trim_ascii()) {
                let start =
                    batch.spans[index].0 + (cell.len() - cell.trim_ascii_start().len()) as u32 + 1;
                batch.spans[index] = (start, start + inner.len() as u32);
            }
        }
    }

    /// Commits the spans from `first_span` onward as one row, unless the row is skipped.
    #[inline(always)]
    fn commit_row(&mut self, batch: &mut Batch, first_span: usize, line: u64) -> Result<(), Error> {
        let is_data_row = batch.spans.len() - first_span == self.header.names.len()
            && self.header.separator != b' '
            && batch.get_cell(batch.spans[first_span]).first().is_some_and(u8::is_ascii_digit);
        if !is_data_row
            && let Some(reason) = self
                .normalize_row(batch, first_span)
                .map_err(|error| error.with_location(SourceLocation::Line(line)))?
        {
            batch.spans.truncate(first_span);
            *self.skipped.entry(reason).or_default() += 1;
            return Ok(());
        }
        batch.lines.push(line);
        Ok(())
    }

    /// Returns the reason to skip the row, or resizes it to the header width and returns `None`.
    #[inline(never)]
    fn normalize_row(
        &self,
        batch: &mut Batch,
        first_span: usize,
    ) -> Result<Option<SkipReason>, Error> {
        let names = &self.header.names;
        let is_blank = |batch: &Batch, span: Span| batch.get_cell(span).trim_ascii().is_empty();
        if self.header.separator == b' ' {
            let kept: Vec<Span> = batch.spans[first_span..]
                .iter()
                .copied()
                .filter(|&span| !is_blank(batch, span))
                .collect();
            batch.spans.splice(first_span.., kept);
        }
        let mut cells =
            batch.spans[first_span..].iter().map(|&span| batch.get_cell(span).trim_ascii());
        let Some(first_cell) = cells.clone().find(|cell| !cell.is_empty()) else {
            return Ok(Some(SkipReason::Empty));
        };
        let width = cells.len();
        if (width != names.len() && first_cell.starts_with(b"#"))
            || first_cell.starts_with(b"# ")
            || first_cell.starts_with(b"```")
        {
            return Ok(Some(SkipReason::Comment));
        }
        let matches_next_cell = |name: &String| {
            cells.next().is_some_and(|cell| {
                cell.strip_prefix("\u{feff}".as_bytes()).unwrap_or(cell) == name.as_bytes()
            })
        };
        if names.len() > 1 && names.iter().all(matches_next_cell) {
            return Ok(Some(SkipReason::Header));
        }
        // A row of totals may have any number of cells.
        let is_total = width != names.len()
            && str::from_utf8(first_cell).is_ok_and(|cell| TOTAL_LABELS.contains_name(cell));
        if width > names.len() {
            merge_split_cells(batch, first_span);
            while batch.spans.len() - first_span > names.len()
                && batch.spans.last().is_some_and(|&span| is_blank(batch, span))
            {
                batch.spans.pop();
            }
        }
        if !(self.min_cell_count..=names.len()).contains(&(batch.spans.len() - first_span))
            && !is_total
        {
            if !self.skip_ragged {
                return Err(ErrorKind::Ragged { found: width, expected: names.len() }.into());
            }
            batch.spans.truncate(first_span);
        }
        batch.spans.resize(first_span + names.len(), (0, 0));
        Ok(None)
    }
}

/// Returns one bit for each of [`SCAN_BYTES`] `bytes`, set where it is `separator` or a newline.
#[inline]
fn compute_delimiter_mask(bytes: &[u8], separator: u8) -> u64 {
    let found: [u8; SCAN_BYTES] = std::array::from_fn(|offset| {
        u8::from((bytes[offset] == separator) | (bytes[offset] == b'\n'))
    });
    // The product gathers the lowest bits of eight bytes in the highest byte.
    let gather_bits =
        |chunk: &[u8; 8]| u64::from_le_bytes(*chunk).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    found.as_chunks().0.iter().rev().fold(0, |bits, chunk| bits << 8 | gather_bits(chunk))
}

/// Merges the cells of a list that was written without quotes, as in `3,[0.1, 0.2],left`.
fn merge_split_cells(batch: &mut Batch, first_span: usize) {
    let (mut bracket_depth, mut quote_count, mut write_index) = (0i64, 0, first_span);
    for index in first_span..batch.spans.len() {
        let span = batch.spans[index];
        let is_continuation = bracket_depth > 0 || quote_count % 2 == 1;
        let cell = batch.get_cell(span);
        bracket_depth += cell
            .iter()
            .map(|byte| i64::from(b"[({".contains(byte)) - i64::from(b"])}".contains(byte)))
            .sum::<i64>();
        quote_count += memchr_iter(b'"', cell).count();
        if is_continuation {
            batch.spans[write_index - 1].1 = span.1;
        } else {
            batch.spans[write_index] = span;
            write_index += 1;
        }
    }
    batch.spans.truncate(write_index);
}
