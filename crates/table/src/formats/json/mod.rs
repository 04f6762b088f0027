//! JSON Lines, and JSON documents that contain an array of records or an object of columns.

mod batches;
mod columns;
mod frames;
mod literals;
mod record;
mod wrapped;

pub use batches::read_json_batches;
pub use literals::quote_non_finite_literals;
use memchr::memchr_iter;
use record::{GroupsVisitor, RecordVisitor, convert_error, number_array};
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny};

use super::text::LineReader;
use crate::allocation::require_memory;
use crate::columns::{SkipReason, TableBuilder};
use crate::error::{Error, ErrorKind, SourceLocation};
use crate::limits;

fn is_comment(line: &[u8]) -> bool {
    [&b"//"[..], b"#", b"```"].iter().any(|start| line.starts_with(start))
}

/// Returns `text` without its leading empty lines and comment lines.
fn skip_leading_comments(mut text: &[u8]) -> &[u8] {
    loop {
        text = text.trim_ascii_start();
        match memchr::memchr(b'\n', text) {
            Some(end) if is_comment(text) => text = &text[end..],
            _ => return text,
        }
    }
}

fn get_first_line(text: &[u8]) -> &[u8] {
    text.split(|&byte| byte == b'\n').next().unwrap_or_default()
}

/// Returns the number of arrays, one or two, in which `text` starts with an object.
fn count_record_arrays(text: &[u8]) -> Option<usize> {
    let tokens = text.iter().filter(|byte| !byte.is_ascii_whitespace()).take(3);
    match tokens.copied().collect::<Vec<u8>>()[..] {
        // The first block ends early if the last line has no newline.
        [b'[', b'{', ..] | [b'['] => Some(1),
        [b'[', b'[', b'{'] => Some(2),
        _ => None,
    }
}

/// Returns whether `text` is JSON, as opposed to CSV with a bracketed title above its header.
pub(super) fn is_json(text: &[u8]) -> bool {
    match skip_leading_comments(text) {
        [b'{', ..] => true,
        document @ [b'[', ..] => {
            count_record_arrays(document).is_some()
                || serde_json::from_slice::<IgnoredAny>(get_first_line(document)).is_ok()
        }
        _ => false,
    }
}

pub(super) fn read_table(
    mut lines: LineReader,
    builder: &mut TableBuilder<'_>,
) -> Result<(), Error> {
    let start = skip_leading_comments(lines.peek_block()?);
    if count_record_arrays(start).is_some() || get_first_line(start).trim_ascii() == b"{" {
        return read_document(lines, builder);
    }
    let (mut block, mut line_number) = (Vec::new(), 1);
    while lines.read_block(&mut block)? {
        let text = quote_non_finite_literals(&block);
        if line_number == 1
            && lines.peek_block()?.is_empty()
            && try_read_document(skip_leading_comments(&text), builder)?
        {
            break;
        }
        let mut start = 0;
        for end in memchr_iter(b'\n', &text) {
            let line = text[start..end].trim_ascii();
            if line.is_empty() || is_comment(line) {
                builder.record_skipped_lines(
                    if line.is_empty() { SkipReason::Empty } else { SkipReason::Comment },
                    1,
                );
            } else {
                builder.record_location(SourceLocation::Line(line_number));
                let mut parser =
                    serde_json::Deserializer::from_slice(line.strip_suffix(b",").unwrap_or(line));
                let parsed = RecordVisitor { builder, in_document: false }
                    .deserialize(&mut parser)
                    .and_then(|()| parser.end());
                builder
                    .advance_rows(0)
                    .map_err(Error::from)
                    .and(parsed.map_err(convert_error))
                    .map_err(|error| error.with_location(SourceLocation::Line(line_number)))?;
            }
            (start, line_number) = (end + 1, line_number + 1);
        }
        builder.record_text_bytes(block.len())?;
        block.clear();
    }
    Ok(())
}

/// Stores `text` if it is one object that contains a complete table, and returns whether it is.
fn try_read_document(text: &[u8], builder: &mut TableBuilder<'_>) -> Result<bool, Error> {
    // A cell takes at least two bytes of text and four of memory, which may double as it grows.
    require_memory(4 * text.len())?;
    Ok(frames::try_read_table(text, builder)?
        || columns::try_read_table(text, builder)?
        || wrapped::try_read_table(text, builder)?)
}

fn read_document(mut lines: LineReader, builder: &mut TableBuilder<'_>) -> Result<(), Error> {
    let mut document = Vec::new();
    while lines.read_block(&mut document)? {
        if document.len() > limits::MAX_DOCUMENT_BYTES {
            return Err(ErrorKind::LimitExceeded(
                limits::MAX_DOCUMENT_BYTES,
                "bytes in one JSON document; save it as JSON Lines",
            )
            .into());
        }
    }
    let text = skip_leading_comments(&document);
    let skipped_line_count = memchr_iter(b'\n', &document[..document.len() - text.len()]).count();
    let text = quote_non_finite_literals(text);
    if try_read_document(&text, builder)? {
        return Ok(());
    }
    let (array_depth, start_row) = (count_record_arrays(&text), builder.row_count);
    let mut parser = serde_json::Deserializer::from_slice(&text);
    while parser.end().is_err() {
        let first_row = builder.row_count;
        let parsed = match array_depth {
            Some(2) => parser.deserialize_seq(GroupsVisitor(builder)),
            _ => RecordVisitor { builder, in_document: true }.deserialize(&mut parser),
        };
        builder.advance_rows(0)?;
        parsed.map_err(|error| {
            let line = SourceLocation::Line((skipped_line_count + error.line()) as u64);
            convert_error(error).with_location(line)
        })?;
        if array_depth == Some(1) && (first_row > start_row || parser.end().is_err()) {
            number_array(builder, first_row);
        }
    }
    Ok(())
}
