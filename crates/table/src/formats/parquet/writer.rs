//! Writes flat columns as Parquet.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as PhysicalType};
use parquet::data_type::{
    BoolType, ByteArray, ByteArrayType, DataType, DoubleType, FloatType, Int64Type,
};
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;

use crate::formats::memory::Array;

/// The number of rows in a row group, as in pyarrow.
const GROUP_ROWS: usize = 1 << 20;

/// Writes `columns`, which have `row_count` scalars each, to `file`.
pub(in crate::formats) fn write_table(
    file: File,
    columns: &[(String, Array<'_>)],
    row_count: usize,
) -> Result<()> {
    let build_field = |(name, array): &(String, Array<'_>)| {
        let (physical_type, logical_type) = match array {
            Array::Integers(..) => (PhysicalType::INT64, None),
            Array::Doubles(..) => (PhysicalType::DOUBLE, None),
            Array::Singles(..) => (PhysicalType::FLOAT, None),
            Array::Booleans(..) => (PhysicalType::BOOLEAN, None),
            Array::Text(_) | Array::Categories(..) => {
                (PhysicalType::BYTE_ARRAY, Some(LogicalType::String))
            }
        };
        let field =
            Type::primitive_type_builder(name, physical_type).with_logical_type(logical_type);
        field.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
    };
    let fields = columns.iter().map(build_field).collect::<Result<_>>()?;
    let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut writer = SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties))?;
    for start in (0..row_count).step_by(GROUP_ROWS) {
        let (mut group, mut arrays) = (writer.next_row_group()?, columns.iter());
        while let (Some(column), Some((_, array))) = (group.next_column()?, arrays.next()) {
            write_array(column, *array, start..row_count.min(start + GROUP_ROWS))?;
        }
        group.close()?;
    }
    writer.close().map(drop)
}

fn write_array(
    column: SerializedColumnWriter<'_>,
    array: Array<'_>,
    rows: Range<usize>,
) -> Result<()> {
    match array {
        Array::Integers(values, _) => {
            write_values::<Int64Type>(column, rows, |row| Some(values[row]))
        }
        Array::Booleans(values, _) => {
            write_values::<BoolType>(column, rows, |row| Some(values[row]))
        }
        Array::Doubles(values, _) => write_values::<DoubleType>(column, rows, |row| {
            Some(values[row]).filter(|value| !value.is_nan())
        }),
        Array::Singles(values, _) => write_values::<FloatType>(column, rows, |row| {
            Some(values[row]).filter(|value| !value.is_nan())
        }),
        Array::Text(_) | Array::Categories(..) => {
            write_values::<ByteArrayType>(column, rows, |row| {
                Some(array.get_text(row)).filter(|text| !text.is_empty()).map(ByteArray::from)
            })
        }
    }
}

fn write_values<T: DataType>(
    mut column: SerializedColumnWriter<'_>,
    rows: Range<usize>,
    get_value: impl Fn(usize) -> Option<T::T>,
) -> Result<()> {
    let mut definitions = Vec::with_capacity(rows.len());
    let values: Vec<T::T> = rows
        .map(get_value)
        .inspect(|value| definitions.push(value.is_some().into()))
        .flatten()
        .collect();
    column.typed::<T>().write_batch(&values, Some(&definitions), None)?;
    column.close()
}
