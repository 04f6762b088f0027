//! Columns that are already in memory.

use std::ops::Range;

use rayon::prelude::*;

use super::axes::{ArrayShape, SharedAxes};
use crate::columns::{ColumnBuilder, FieldBuilder, TableBuilder};
use crate::error::{Error, ErrorKind};

/// The number of cells of a matrix that are transposed at a time.
pub(super) const BLOCK_CELLS: usize = 1 << 17;

/// The values of one column.
///
/// A numeric variant includes its width: 1 for one value per row, or the row length of a row-major
/// matrix. NaN is a missing value.
#[derive(Debug, Clone, Copy)]
pub enum Array<'a> {
    /// Integer values and the row width.
    Integers(&'a [i64], usize),
    /// Double-precision values and the row width.
    Doubles(&'a [f64], usize),
    /// Single-precision values and the row width.
    Singles(&'a [f32], usize),
    /// Boolean values and the row width.
    Booleans(&'a [bool], usize),
    /// Strings, parsed like the cells of a file. An empty string is a missing value.
    Text(&'a [String]),
    /// One label index per row, and the labels. An out-of-range index is a missing value.
    Categories(&'a [i64], &'a [String]),
}

impl<'a> Array<'a> {
    /// Returns the label at `row`, which is empty if it is missing or the array is numeric.
    pub(super) fn get_text(self, row: usize) -> &'a str {
        match self {
            Self::Text(values) => &values[row],
            Self::Categories(codes, labels) => usize::try_from(codes[row])
                .ok()
                .and_then(|code| labels.get(code))
                .map_or("", String::as_str),
            _ => "",
        }
    }

    /// Returns the value count and the row width.
    pub(super) fn shape(self) -> (usize, usize) {
        match self {
            Self::Integers(values, width) => (values.len(), width),
            Self::Doubles(values, width) => (values.len(), width),
            Self::Singles(values, width) => (values.len(), width),
            Self::Booleans(values, width) => (values.len(), width),
            Self::Text(values) => (values.len(), 1),
            Self::Categories(codes, _) => (codes.len(), 1),
        }
    }

    /// Divides each row of a numeric array into `part_count` rows, and returns those in `rows`.
    fn select_parts(self, part_count: usize, rows: Range<usize>) -> Option<Self> {
        let width = self.shape().1 / part_count;
        let cells = rows.start * width..rows.end * width;
        Some(match self {
            Self::Integers(values, _) => Self::Integers(values.get(cells)?, width),
            Self::Doubles(values, _) => Self::Doubles(values.get(cells)?, width),
            Self::Singles(values, _) => Self::Singles(values.get(cells)?, width),
            Self::Booleans(values, _) => Self::Booleans(values.get(cells)?, width),
            Self::Text(_) | Self::Categories(..) => return None,
        })
    }

    /// Writes the array to the current path of `field`, starting at `first_row`.
    fn write_to_field(self, field: &mut FieldBuilder<'_>, first_row: usize) {
        let (value_count, width) = self.shape();
        let mut write_matrix = |extend: &(dyn Fn(&mut ColumnBuilder<'_>, usize, usize) + Sync)| {
            // Blocks that fit in the CPU cache are transposed several times as fast.
            let (row_count, block_rows) =
                (value_count / width.max(1), (BLOCK_CELLS / width.max(1)).max(1));
            for start in (0..row_count).step_by(block_rows) {
                field.write_columns(
                    first_row + start,
                    block_rows.min(row_count - start),
                    (width > 1).then_some(width),
                    &|cells, index, rows| {
                        extend(cells, (start + rows.start) * width + index, rows.len());
                    },
                );
            }
        };
        match self {
            Self::Integers(values, _) => write_matrix(&|cells, start, count| {
                iter_strided(values, start, width, count)
                    .for_each(|value| cells.push_integer(value.into()));
            }),
            Self::Doubles(values, _) => write_matrix(&|cells, start, count| {
                cells.extend_floats(&values[start..], width, count);
            }),
            Self::Singles(values, _) => write_matrix(&|cells, start, count| {
                cells.extend_floats(&values[start..], width, count);
            }),
            Self::Booleans(values, _) => write_matrix(&|cells, start, count| {
                cells.extend_bools(iter_strided(values, start, width, count));
            }),
            Self::Text(_) | Self::Categories(..) => {
                field.write_text_rows(
                    first_row,
                    (0..value_count).map(|row| self.get_text(row).as_bytes()),
                );
            }
        }
    }
}

/// Iterates over `count` of `values`, from index `start` in steps of `stride`.
#[inline]
pub(super) fn iter_strided<T: Copy>(
    values: &[T],
    start: usize,
    stride: usize,
    count: usize,
) -> impl Iterator<Item = T> + Clone {
    (0..count).map(move |row| values[start + row * stride])
}

/// Appends `arrays`, each with its name and the length of its second axis. That axis is part of the
/// array's width, unless it indexes rows; see [`ColumnRequest::scalar_filter`](crate::ColumnRequest).
///
/// # Errors
/// As for [`read_columns`].
pub fn read_arrays(
    arrays: &[(String, Array<'_>, usize)],
    builder: &mut TableBuilder<'_>,
) -> Result<(), Error> {
    let get_lengths =
        |array: &Array<'_>, inner_length| [array.shape().0 / array.shape().1.max(1), inner_length];
    let selected = arrays.iter().filter(|(name, ..)| builder.is_selected(name));
    let shapes = selected.map(|(name, array, inner_length)| ArrayShape {
        name,
        lengths: get_lengths(array, *inner_length),
        has_vectors: array.shape().1 > *inner_length,
    });
    let Some(axes) = SharedAxes::from_shapes(shapes.collect(), builder) else {
        let columns = arrays.iter().map(|(name, array, _)| (name.clone(), *array));
        return read_columns(&columns.collect::<Vec<_>>(), builder);
    };
    builder.register_header(arrays.iter().map(|(name, ..)| name));
    axes.append_merged_rows(builder, |builder, select_rows| {
        let columns = arrays.iter().filter_map(|(name, array, inner_length)| {
            let rows = select_rows(get_lengths(array, *inner_length))?;
            Some((name.clone(), array.select_parts(*inner_length, rows)?))
        });
        read_columns(&columns.collect::<Vec<_>>(), builder)
    })
}

/// Appends the named `columns`.
///
/// # Errors
/// Fails if their lengths differ or the table exceeds a limit.
pub fn read_columns(
    columns: &[(String, Array<'_>)],
    builder: &mut TableBuilder<'_>,
) -> Result<(), Error> {
    let column_indices = builder.register_header(columns.iter().map(|(name, _)| name));
    let count_rows = |array: &Array<'_>| array.shape().0 / array.shape().1.max(1);
    let iter_selected_fields =
        || column_indices.iter().zip(&builder.fields).filter(|(_, field)| !field.is_sampled());
    let iter_selected_columns =
        || iter_selected_fields().filter_map(|(&column_index, _)| Some(&columns[column_index?]));
    let max_row_count =
        iter_selected_columns().map(|(_, array)| count_rows(array)).max().unwrap_or(0);
    for (name, array) in iter_selected_columns() {
        let (value_count, width) = array.shape();
        let is_one_row_short =
            count_rows(array) + 1 == max_row_count && (builder.request.may_be_short)(name);
        if value_count != max_row_count * width
            && !(is_one_row_short && value_count % width.max(1) == 0)
        {
            return Err(Error::from(ErrorKind::LengthMismatch {
                found: value_count,
                expected: max_row_count * width,
            })
            .with_column(name));
        }
    }
    let first_row = builder.row_count;
    let cell_count = iter_selected_columns().map(|(_, array)| array.shape().0).sum();
    builder.declare_rows(max_row_count, cell_count)?;
    builder.fields.par_iter_mut().zip(&column_indices).for_each(|(field, column_index)| {
        if let Some((_, array)) = column_index.map(|index| &columns[index])
            && (!field.is_sampled() || count_rows(array) == max_row_count)
        {
            array.write_to_field(field, first_row);
        }
    });
    Ok(builder.advance_rows(0)?)
}
