//! The element types of stored arrays, and their decoding from raw bytes.

use std::ops::Range;

use crate::columns::{ColumnBuilder, FieldBuilder};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum ElementKind {
    Bool,
    Signed,
    Unsigned,
    Float,
    /// A signed count of ticks, with the seconds per tick as a fraction. `i64::MIN` is missing.
    Time(f64, f64),
    /// UTF-8, padded with zeros.
    Utf8,
    /// UTF-32, padded with zeros.
    Utf32,
    /// A reference to a string elsewhere in the file.
    StringReference,
    /// A type that cannot be read, and its description.
    Unsupported(&'static str),
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Element {
    pub kind: ElementKind,
    pub size: usize,
    pub is_big_endian: bool,
}

/// Where the elements of one array are in a block of rows.
#[derive(Clone, Copy)]
pub(super) struct RowLayout {
    pub row_bytes: usize,
    /// The offset of the first element in a row.
    pub offset: usize,
    /// The number of consecutive elements in a row.
    pub width: usize,
}

impl Element {
    /// Returns the element type, which is unsupported if `kind` cannot have `size` bytes.
    pub(super) fn new(kind: ElementKind, size: usize, is_big_endian: bool) -> Self {
        use ElementKind as K;
        let is_valid = match kind {
            K::Bool => size == 1,
            K::Signed | K::Unsigned => matches!(size, 1 | 2 | 4 | 8),
            K::Float => matches!(size, 2 | 4 | 8),
            K::Time(..) => size == 8,
            K::Utf8 | K::Utf32 | K::StringReference => size > 0,
            K::Unsupported(_) => true,
        };
        Self {
            kind: if is_valid { kind } else { K::Unsupported("values of an unusual size") },
            size,
            is_big_endian,
        }
    }

    /// Writes the complete rows in `block` to the current path of `field`, from `first_row`.
    pub(super) fn write_block(
        self,
        field: &mut FieldBuilder<'_>,
        first_row: usize,
        block: &[u8],
        layout: RowLayout,
    ) {
        let RowLayout { row_bytes, offset, width } = layout;
        if matches!(self.kind, ElementKind::Utf8 | ElementKind::Utf32) {
            let cells = block
                .chunks_exact(row_bytes)
                .flat_map(|row| row[offset..].chunks_exact(self.size).take(width));
            return write_texts(field, first_row, width, cells.map(|cell| self.decode_text(cell)));
        }
        let extend = |cells: &mut ColumnBuilder<'_>, index: usize, rows: Range<usize>| {
            let (rows, start) = (
                block[rows.start * row_bytes..rows.end * row_bytes].chunks_exact(row_bytes),
                offset + index * self.size,
            );
            match (self.kind, self.size, self.is_big_endian) {
                (ElementKind::Float, 4, false) => {
                    cells
                        .extend_numbers(rows.map(|row| f32::from_le_bytes(copy_bytes(row, start))));
                }
                (ElementKind::Float, 8, false) => {
                    cells
                        .extend_numbers(rows.map(|row| f64::from_le_bytes(copy_bytes(row, start))));
                }
                (_, 1, _) => self.extend_column(cells, rows.map(|row| row[start].into())),
                (_, 8, false) => self.extend_column(
                    cells,
                    rows.map(|row| u64::from_le_bytes(copy_bytes(row, start))),
                ),
                _ => self.extend_column(
                    cells,
                    rows.map(|row| self.decode_bits(&row[start..start + self.size])),
                ),
            }
        };
        field.write_columns(
            first_row,
            block.len() / row_bytes,
            (width > 1).then_some(width),
            &extend,
        );
    }

    fn decode_bits(self, bytes: &[u8]) -> u64 {
        let append_byte = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        if self.is_big_endian {
            bytes.iter().fold(0, append_byte)
        } else {
            bytes.iter().rfold(0, append_byte)
        }
    }

    fn decode_text(self, cell: &[u8]) -> Vec<u8> {
        if self.kind == ElementKind::Utf8 {
            return cell.iter().copied().take_while(|&byte| byte != 0).collect();
        }
        let codes = cell.as_chunks::<4>().0.iter().map(|unit| self.decode_bits(unit) as u32);
        let characters = codes.take_while(|&code| code != 0).filter_map(char::from_u32);
        characters.collect::<String>().into_bytes()
    }

    /// Appends the numbers whose bit patterns are `values`.
    fn extend_column(
        self,
        cells: &mut ColumnBuilder<'_>,
        values: impl Iterator<Item = u64> + Clone,
    ) {
        match (self.kind, self.size) {
            (ElementKind::Bool, _) => cells.extend_bools(values.map(|bits| bits != 0)),
            (ElementKind::Signed, size) => {
                let shift = 64 - 8 * size;
                values
                    .for_each(|bits| cells.push_integer(((bits << shift) as i64 >> shift).into()));
            }
            (ElementKind::Float, 2) => {
                cells.extend_numbers(values.map(|bits| half::f16::from_bits(bits as u16).to_f64()));
            }
            (ElementKind::Float, 4) => {
                cells.extend_numbers(values.map(|bits| f32::from_bits(bits as u32)));
            }
            (ElementKind::Float, _) => cells.extend_numbers(values.map(f64::from_bits)),
            (ElementKind::Time(numerator, denominator), _) => {
                cells.extend_numbers(values.map(|bits| match bits as i64 {
                    i64::MIN => f64::NAN,
                    ticks => ticks as f64 * numerator / denominator,
                }));
            }
            _ => values.for_each(|bits| cells.push_integer(bits.into())),
        }
    }
}

#[inline(always)]
fn copy_bytes<const N: usize>(row: &[u8], start: usize) -> [u8; N] {
    row[start..start + N].try_into().expect("the slice has N bytes")
}

/// Writes `texts`, which are `width` per row, from `first_row`.
pub(super) fn write_texts(
    field: &mut FieldBuilder<'_>,
    first_row: usize,
    width: usize,
    texts: impl Iterator<Item = Vec<u8>>,
) {
    for (index, text) in texts.enumerate() {
        if width > 1 {
            field.enter_index(index % width);
        }
        field.write_bytes(first_row + index / width, &text);
        if width > 1 {
            field.leave_segment();
        }
    }
}
