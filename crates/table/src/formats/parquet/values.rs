//! Converts Parquet's physical values according to their logical type.

use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::ColumnReader;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{AsBytes, DataType};
use parquet::errors::Result;

use super::leaf::{LeafReader, ValueWriter};
use crate::columns::{ColumnBuilder, SECONDS_PER_DAY};
use crate::formats::decimal::{push_decimal, push_decimal_bytes};
use crate::formats::memory::iter_strided;

pub(super) fn read_column(leaf: LeafReader<'_, '_>, reader: ColumnReader) -> Result<()> {
    let is_unsigned = matches!(leaf.column.logical_type_ref(), Some(LogicalType::Integer(integer)) if !integer.is_signed);
    match reader {
        ColumnReader::BoolColumnReader(reader) => leaf.read_values(
            reader,
            ValueWriter::Numbers(&|cells, values, stride, count| {
                cells.extend_bools(iter_strided(values, 0, stride, count));
            }),
        ),
        ColumnReader::Int32ColumnReader(reader) => read_integers(leaf, reader, |&value| {
            if is_unsigned { (value as u32).into() } else { value.into() }
        }),
        ColumnReader::Int64ColumnReader(reader) => read_integers(leaf, reader, |&value| {
            if is_unsigned { (value as u64).into() } else { value.into() }
        }),
        ColumnReader::Int96ColumnReader(reader) => read_each(leaf, reader, |cells, value| {
            cells.push_number(value.to_micros() as f64 / 1e6);
        }),
        ColumnReader::FloatColumnReader(reader) => leaf.read_values(
            reader,
            ValueWriter::Numbers(&|cells, values, stride, count| {
                cells.extend_floats(values, stride, count);
            }),
        ),
        ColumnReader::DoubleColumnReader(reader) => leaf.read_values(
            reader,
            ValueWriter::Numbers(&|cells, values, stride, count| {
                cells.extend_floats(values, stride, count);
            }),
        ),
        ColumnReader::ByteArrayColumnReader(reader) => read_bytes(leaf, reader),
        ColumnReader::FixedLenByteArrayColumnReader(reader) => read_bytes(leaf, reader),
    }
}

fn read_each<T: DataType<T: Sync>>(
    leaf: LeafReader<'_, '_>,
    reader: ColumnReaderImpl<T>,
    push: impl Fn(&mut ColumnBuilder<'_>, &T::T) + Sync,
) -> Result<()> {
    leaf.read_values(
        reader,
        ValueWriter::Numbers(&|cells, values, stride, count| {
            (0..count).for_each(|row| push(cells, &values[row * stride]));
        }),
    )
}

fn read_integers<T: DataType<T: Sync>>(
    leaf: LeafReader<'_, '_>,
    reader: ColumnReaderImpl<T>,
    widen_integer: impl Fn(&T::T) -> i128 + Sync,
) -> Result<()> {
    let column = leaf.column;
    match column.logical_type_ref() {
        logical @ Some(LogicalType::Timestamp(time) | LogicalType::Time(time)) => {
            let ticks_per_second = match time.unit {
                TimeUnit::MILLIS => 1e3,
                TimeUnit::MICROS => 1e6,
                TimeUnit::NANOS => 1e9,
            };
            read_each(leaf, reader, |cells, ticks| {
                if matches!(logical, Some(LogicalType::Time(_))) {
                    cells.mark_clock_time();
                }
                cells.push_number(widen_integer(ticks) as f64 / ticks_per_second);
            })
        }
        _ if column.converted_type() == ConvertedType::DATE => {
            read_each(leaf, reader, |cells, days| {
                cells.push_number(widen_integer(days) as f64 * SECONDS_PER_DAY);
            })
        }
        _ if column.converted_type() == ConvertedType::DECIMAL => {
            read_each(leaf, reader, |cells, value| {
                push_decimal(cells, widen_integer(value), column.type_scale());
            })
        }
        _ => read_each(leaf, reader, |cells, value| cells.push_integer(widen_integer(value))),
    }
}

fn read_bytes<T: DataType<T: Sync>>(
    leaf: LeafReader<'_, '_>,
    reader: ColumnReaderImpl<T>,
) -> Result<()> {
    let column = leaf.column;
    match column.logical_type_ref() {
        _ if column.converted_type() == ConvertedType::DECIMAL => {
            read_each(leaf, reader, |cells, value| {
                push_decimal_bytes(cells, value.as_bytes(), column.type_scale());
            })
        }
        Some(LogicalType::Float16) => read_each(leaf, reader, |cells, value| {
            let bytes = value.as_bytes().first_chunk();
            cells.push_number(
                bytes.map_or(f64::NAN, |&bytes| half::f16::from_le_bytes(bytes).to_f64()),
            );
        }),
        Some(LogicalType::Uuid) => read_each(leaf, reader, |cells, value| {
            cells.push_text(
                value
                    .as_bytes()
                    .iter()
                    .map(|byte| format!("{byte:02x}"))
                    .collect::<String>()
                    .as_bytes(),
            );
        }),
        _ => leaf.read_values(reader, ValueWriter::Bytes),
    }
}
