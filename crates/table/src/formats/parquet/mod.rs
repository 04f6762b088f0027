//! Parquet, read column by column. Nested values are rebuilt from their repetition and
//! definition levels, which avoids compiling the Arrow support of the library.

mod leaf;
mod pages;
mod schema;
mod values;
mod writer;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use leaf::LeafReader;
use parquet::basic::{Repetition, Type as PhysicalType};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use rayon::prelude::*;
use schema::{SchemaLeaf, list_leaves};
pub(super) use writer::write_table;

use crate::allocation::require_memory;
use crate::columns::{FieldBuilder, RowCountCallback, TableBuilder};
use crate::error::{Error, ErrorKind};

/// Column chunks below this decoded size are covered by the slack of the other memory checks.
const UNCHECKED_BYTES: usize = 16 << 20;

fn convert_error(error: ParquetError) -> Error {
    ErrorKind::Malformed("Parquet", error.to_string()).into()
}

pub(super) fn read_table(
    path: &Path,
    builder: &mut TableBuilder<'_>,
    on_row_count: RowCountCallback<'_>,
) -> Result<(), Error> {
    let metadata =
        ParquetMetaDataReader::new().parse_and_finish(&File::open(path)?).map_err(convert_error)?;
    let (mut leaves_by_field, mut leaf_count) = (Vec::new(), 0);
    for root in metadata.file_metadata().schema_descr().root_schema().get_fields() {
        let is_plain =
            root.is_primitive() && root.get_basic_info().repetition() != Repetition::REPEATED;
        let leaves = list_leaves(root, &mut leaf_count);
        if let Some(index) = builder.register_column(root.name(), is_plain) {
            leaves_by_field.resize_with(builder.fields.len(), Vec::new);
            leaves_by_field[index].extend(leaves);
        }
    }
    let groups = metadata.row_groups();
    let row_count =
        groups.iter().map(|group| group.num_rows() as usize).fold(0, usize::saturating_add);
    let selected =
        leaves_by_field.iter().zip(&builder.fields).filter(|(_, field)| !field.is_sampled());
    let cell_count = selected
        .flat_map(|(leaves, _)| leaves)
        .flat_map(|leaf| {
            groups.iter().map(|group| group.column(leaf.column_index).num_values() as usize)
        })
        .fold(0, usize::saturating_add);
    let first_row = builder.row_count;
    on_row_count(builder, row_count);
    builder.declare_rows(row_count, cell_count)?;
    let fields = builder.fields.par_iter_mut().zip(&leaves_by_field);
    let results =
        fields.map(|(field, leaves)| read_field(path, &metadata, leaves, first_row, field));
    // The first error in field order does not depend on the threads.
    results.collect::<Vec<_>>().into_iter().collect::<Result<(), Error>>()?;
    Ok(builder.advance_rows(0)?)
}

/// Writes the `leaves` of one field in every row group, from `first_row`.
fn read_field(
    path: &Path,
    metadata: &ParquetMetaData,
    leaves: &[SchemaLeaf],
    mut first_row: usize,
    field: &mut FieldBuilder<'_>,
) -> Result<(), Error> {
    // Clones of a file share their position, so each thread opens its own.
    let file = Arc::new(File::open(path)?);
    for group in metadata.row_groups() {
        let row_count = (group.num_rows() as usize).min(field.row_limit.saturating_sub(first_row));
        let mut map_keys = Vec::new();
        for leaf in leaves.iter().filter(|_| row_count > 0) {
            let chunk = group.column(leaf.column_index);
            let decoded_bytes = chunk.uncompressed_size() as usize;
            if decoded_bytes > UNCHECKED_BYTES {
                // One page may be the entire chunk, and distinct text is copied as it is interned.
                let copy_count =
                    if chunk.column_type() == PhysicalType::BYTE_ARRAY { 4 } else { 1 };
                require_memory(decoded_bytes.saturating_mul(copy_count))?;
            }
            let values_per_row = (chunk.num_values() as usize / group.num_rows() as usize).max(1);
            let leaf_reader = LeafReader {
                field,
                column: chunk.column_descr(),
                leaf,
                map_keys: &mut map_keys,
                rows: first_row..first_row + row_count,
                values_per_row,
            };
            pages::open_column(file.clone(), chunk, group.num_rows() as usize)
                .and_then(|reader| values::read_column(leaf_reader, reader))
                .map_err(convert_error)?;
        }
        first_row += group.num_rows() as usize;
    }
    Ok(())
}
