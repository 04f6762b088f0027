//! Arrow's numeric, boolean and temporal arrays.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{self as t, ArrowPrimitiveType};
use arrow_schema::{DataType, TimeUnit};

use crate::columns::{ColumnBuilder, SECONDS_PER_DAY};
use crate::formats::decimal::{push_decimal, push_decimal_bytes};
use crate::formats::memory::iter_strided;

/// A function of `(cells, start, stride, count)` that appends those elements of an array.
pub(super) type Extender<'r> = Box<dyn Fn(&mut ColumnBuilder<'_>, usize, usize, usize) + Sync + 'r>;

/// Returns the extender of `array`, which ignores nulls, or `None` if it is text or nested.
pub(super) fn build_extender(array: &dyn Array) -> Option<Extender<'_>> {
    use DataType as D;
    use TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};
    Some(match *array.data_type() {
        D::Int8 => extend_integers::<t::Int8Type>(array),
        D::Int16 => extend_integers::<t::Int16Type>(array),
        D::Int32 => extend_integers::<t::Int32Type>(array),
        D::Int64 => extend_integers::<t::Int64Type>(array),
        D::UInt8 => extend_integers::<t::UInt8Type>(array),
        D::UInt16 => extend_integers::<t::UInt16Type>(array),
        D::UInt32 => extend_integers::<t::UInt32Type>(array),
        D::UInt64 => extend_integers::<t::UInt64Type>(array),
        D::Float16 => {
            extend_each::<t::Float16Type>(array, |cells, value| cells.push_number(value.to_f64()))
        }
        D::Float32 => extend_floats::<t::Float32Type>(array),
        D::Float64 => extend_floats::<t::Float64Type>(array),
        D::Decimal32(_, scale) => extend_decimals::<t::Decimal32Type>(array, scale),
        D::Decimal64(_, scale) => extend_decimals::<t::Decimal64Type>(array, scale),
        D::Decimal128(_, scale) => extend_decimals::<t::Decimal128Type>(array, scale),
        D::Decimal256(_, scale) => extend_each::<t::Decimal256Type>(array, move |cells, value| {
            push_decimal_bytes(cells, &value.to_be_bytes(), scale.into());
        }),
        D::Date32 => extend_each::<t::Date32Type>(array, |cells, days| {
            cells.push_number(f64::from(days) * SECONDS_PER_DAY);
        }),
        D::Date64 => extend_times::<t::Date64Type>(array, 1e3),
        D::Time32(Second) => extend_times::<t::Time32SecondType>(array, 1.0),
        D::Time32(Millisecond) => extend_times::<t::Time32MillisecondType>(array, 1e3),
        D::Time64(Microsecond) => extend_times::<t::Time64MicrosecondType>(array, 1e6),
        D::Time64(Nanosecond) => extend_times::<t::Time64NanosecondType>(array, 1e9),
        D::Timestamp(Second, _) => extend_times::<t::TimestampSecondType>(array, 1.0),
        D::Timestamp(Millisecond, _) => extend_times::<t::TimestampMillisecondType>(array, 1e3),
        D::Timestamp(Microsecond, _) => extend_times::<t::TimestampMicrosecondType>(array, 1e6),
        D::Timestamp(Nanosecond, _) => extend_times::<t::TimestampNanosecondType>(array, 1e9),
        D::Duration(Second) => extend_times::<t::DurationSecondType>(array, 1.0),
        D::Duration(Millisecond) => extend_times::<t::DurationMillisecondType>(array, 1e3),
        D::Duration(Microsecond) => extend_times::<t::DurationMicrosecondType>(array, 1e6),
        D::Duration(Nanosecond) => extend_times::<t::DurationNanosecondType>(array, 1e9),
        D::Boolean => {
            let values = array.as_boolean().values();
            Box::new(move |cells, start, stride, count| {
                let (bytes, start) = (values.values(), values.offset() + start);
                let indices = (0..count).map(|row| start + row * stride);
                cells.extend_bools(indices.map(|index| bytes[index / 8] >> (index % 8) & 1 != 0));
            })
        }
        _ => return None,
    })
}

fn extend_each<'r, T: ArrowPrimitiveType>(
    array: &'r dyn Array,
    push: impl Fn(&mut ColumnBuilder<'_>, T::Native) + Sync + 'r,
) -> Extender<'r> {
    let values: &[T::Native] = array.as_primitive::<T>().values();
    Box::new(move |cells, start, stride, count| {
        iter_strided(values, start, stride, count).for_each(|value| push(cells, value));
    })
}

fn extend_floats<T: ArrowPrimitiveType<Native: Into<f64>>>(array: &dyn Array) -> Extender<'_> {
    let values: &[T::Native] = array.as_primitive::<T>().values();
    Box::new(move |cells, start, stride, count| {
        cells.extend_floats(&values[start..], stride, count);
    })
}

fn extend_integers<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &dyn Array) -> Extender<'_> {
    extend_each::<T>(array, |cells, value| cells.push_integer(value.into()))
}

fn extend_decimals<T: ArrowPrimitiveType<Native: Into<i128>>>(
    array: &dyn Array,
    scale: i8,
) -> Extender<'_> {
    extend_each::<T>(array, move |cells, value| push_decimal(cells, value.into(), scale.into()))
}

fn extend_times<T: ArrowPrimitiveType<Native: Into<i64>>>(
    array: &dyn Array,
    ticks_per_second: f64,
) -> Extender<'_> {
    extend_each::<T>(array, move |cells, ticks| {
        if matches!(T::DATA_TYPE, DataType::Time32(_) | DataType::Time64(_)) {
            cells.mark_clock_time();
        }
        cells.push_number(Into::<i64>::into(ticks) as f64 / ticks_per_second);
    })
}
