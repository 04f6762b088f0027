//! Arrow IPC files (also known as Feather) and streams.

mod messages;
mod numbers;
mod values;

use std::collections::HashMap;
use std::path::Path;

use arrow_array::ArrayRef;
use messages::{EncodedBatch, IpcFile, Message};
use rayon::prelude::*;

use crate::columns::{FieldBuilder, RowCountCallback, TableBuilder};
use crate::error::Error;

/// The size of the groups of columns that are decoded and written at a time. They stay in the CPU
/// cache, and the allocator reuses their memory.
const GROUP_BYTES: usize = 128 << 10;
/// The maximum number of such groups in a batch. Decoding one skips over all other columns.
const MAX_GROUP_COUNT: usize = 64;

pub(super) fn read_table(
    path: &Path,
    builder: &mut TableBuilder<'_>,
    on_row_count: RowCountCallback<'_>,
) -> Result<(), Error> {
    let file = IpcFile::open(path)?;
    let mut columns_by_field = Vec::new();
    for (column_index, field) in file.schema.fields().iter().enumerate() {
        if let Some(index) = builder.register_column(field.name(), !field.data_type().is_nested()) {
            columns_by_field.resize_with(builder.fields.len(), Vec::new);
            columns_by_field[index].push(column_index);
        }
    }
    let row_count =
        file.messages.iter().filter_map(|message| message.row_count).fold(0, usize::saturating_add);
    let mut first_row = builder.row_count;
    on_row_count(builder, row_count);
    let selected =
        columns_by_field.iter().zip(&builder.fields).filter(|(_, field)| !field.is_sampled());
    let selected_count = selected.map(|(columns, _)| columns.len()).sum();
    builder.declare_rows(row_count, row_count.saturating_mul(selected_count))?;
    let (mut dictionaries, mut buffers) = (HashMap::new(), Vec::new());
    // A dictionary applies to the batches after it, which are read in parallel.
    let runs = file.messages.chunk_by(|a, b| a.row_count.is_some() && b.row_count.is_some());
    for messages in runs.flat_map(|run| run.chunks(rayon::current_num_threads())) {
        messages::check_decoded_size(messages)?;
        if let [dictionary @ Message { row_count: None, .. }] = messages {
            file.read_dictionary(dictionary, &mut dictionaries)?;
            continue;
        }
        buffers.resize_with(messages.len(), Vec::new);
        let batches = messages.par_iter().zip(buffers);
        let batches = batches.map(|(message, buffer)| file.read_batch(message, buffer));
        let batches: Vec<_> = batches.collect::<Vec<_>>().into_iter().collect::<Result<_, _>>()?;
        let row_count: usize = batches.iter().map(EncodedBatch::row_count).sum();
        builder.reserve_cells(first_row + row_count, row_count * selected_count)?;
        let writer = BatchWriter { batches: &batches, dictionaries: &dictionaries, first_row };
        writer.write_fields(&mut builder.fields, &columns_by_field)?;
        builder.advance_rows(0)?;
        first_row += row_count;
        buffers = batches.into_iter().map(EncodedBatch::into_buffer).collect();
    }
    Ok(())
}

/// Writes consecutive record batches from `first_row`.
struct BatchWriter<'b> {
    batches: &'b [EncodedBatch<'b>],
    dictionaries: &'b HashMap<i64, ArrayRef>,
    first_row: usize,
}

impl BatchWriter<'_> {
    /// Writes to each of `fields` the columns whose indices are in `columns_by_field`.
    fn write_fields(
        &self,
        fields: &mut [FieldBuilder<'_>],
        columns_by_field: &[Vec<usize>],
    ) -> Result<(), Error> {
        let group_count = (self.batches[0].byte_count() / GROUP_BYTES)
            .min(MAX_GROUP_COUNT)
            .max(rayon::current_num_threads());
        let group_length = fields.len().div_ceil(group_count).max(1);
        let groups =
            fields.par_chunks_mut(group_length).zip(columns_by_field.par_chunks(group_length));
        let results = groups.map(|(fields, columns)| self.write_group(fields, columns));
        // The first error in field order does not depend on the threads.
        results.collect::<Vec<_>>().into_iter().collect()
    }

    fn write_group(
        &self,
        fields: &mut [FieldBuilder<'_>],
        columns_by_field: &[Vec<usize>],
    ) -> Result<(), Error> {
        let (projection, mut first_row) = (columns_by_field.concat(), self.first_row);
        let decode_batch =
            |batch: &EncodedBatch<'_>| batch.decode_columns(self.dictionaries, &projection);
        for batch in self.batches.par_iter().map(decode_batch).collect::<Vec<_>>() {
            let batch = batch?;
            // Only now is the number of cells in lists known.
            let cell_counts = batch.columns().iter().map(|array| values::count_cells(array));
            let cell_count = cell_counts.fold(0, usize::saturating_add);
            TableBuilder::check_cell_count(cell_count)?;
            messages::check_size(cell_count * size_of::<f64>())?;
            let mut arrays = batch.columns().iter();
            for (field, columns) in fields.iter_mut().zip(columns_by_field) {
                for array in arrays.by_ref().take(columns.len()) {
                    values::write_array(field, first_row, array);
                }
            }
            first_row += batch.num_rows();
        }
        Ok(())
    }
}
