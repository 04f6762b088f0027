//! Delimited text (CSV, TSV). Each block is tokenized while the previous block is stored.

use rayon::prelude::*;

use super::header;
use super::records::{Batch, RecordReader};
use super::text::LineReader;
use crate::columns::{SkipReason, TableBuilder};
use crate::error::{Error, SourceLocation};
use crate::options::ReadOptions;

pub(super) fn read_table(
    mut lines: LineReader,
    options: &ReadOptions,
    builder: &mut TableBuilder<'_>,
) -> Result<(), Error> {
    let header = header::detect_header(lines.peek_block()?, options, builder.request.selector)?;
    lines.skip_bytes(header.end);
    builder.report.separator = Some(header.separator.into());
    builder.record_skipped_lines(SkipReason::Title, header.title_line_count);
    builder.record_skipped_lines(SkipReason::Units, header.has_units.into());
    let column_indices = builder.register_header(header.names.iter());
    builder.advance_rows(0)?;
    // With no column to store, the missing-column error is more useful than a later parse error.
    let selected =
        column_indices.iter().zip(&builder.fields).filter(|(_, field)| !field.is_sampled());
    let Some(last) = selected.filter_map(|(index, _)| *index).max() else { return Ok(()) };

    let mut records = RecordReader::new(lines, &header, last + 1, options.skip_ragged);
    let (mut ready, mut next) = (Batch::default(), Batch::default());
    let mut has_more = true;
    while has_more || !ready.lines.is_empty() {
        next.lines.clear();
        let first_row = builder.row_count;
        let store_batch = || {
            let fields = builder.fields.par_iter_mut().zip(&column_indices);
            fields.for_each(|(field, &column_index)| {
                let Some(column_index) = column_index else { return };
                field.write_text_rows(
                    first_row,
                    ready.iter_column(column_index, header.names.len()),
                );
            });
            for (row, &line) in (first_row..).zip(&ready.lines) {
                builder.origin.record_location(row, SourceLocation::Line(line));
            }
        };
        has_more = rayon::join(
            || if has_more { records.fill_batch(&mut next) } else { Ok(false) },
            store_batch,
        )
        .0?;
        builder.advance_rows(ready.lines.len())?;
        builder.record_text_bytes(ready.count_bytes())?;
        std::mem::swap(&mut ready, &mut next);
    }
    for (reason, lines) in records.skipped {
        builder.record_skipped_lines(reason, lines);
    }
    Ok(())
}
