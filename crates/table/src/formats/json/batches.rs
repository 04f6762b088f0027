//! JSON Lines in which each line is a batch of rows: an object with one array per column.

use std::fmt;
use std::fs::File;
use std::path::Path;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::columns::ColumnVisitor;
use super::literals::quote_non_finite_literals;
use super::record::{KeyVisitor, convert_error};
use crate::columns::{FieldBuilder, TableBuilder};
use crate::error::{Error, ErrorKind, SourceLocation};
use crate::formats::text::LineReader;

/// Appends the batches in the file at `path`. The member `container_key` of a batch, if present,
/// is an object of further batches. A string in place of an array is an encoded column.
///
/// # Errors
/// Fails if the file is unreadable, is not valid JSON Lines, or exceeds a limit.
pub fn read_json_batches(
    path: &Path,
    container_key: &str,
    builder: &mut TableBuilder<'_>,
) -> Result<(), Error> {
    let mut lines = LineReader::new(File::open(path)?, None, builder.options)?;
    let (mut block, mut line_numbers) = (Vec::new(), 1..);
    while lines.read_block(&mut block)? {
        let text = quote_non_finite_literals(&block);
        for (line, number) in text.split_inclusive(|&byte| byte == b'\n').zip(&mut line_numbers) {
            let (first_row, location) = (builder.row_count, SourceLocation::Line(number));
            let mut parser = serde_json::Deserializer::from_slice(line);
            while parser.end().is_err() {
                BatchVisitor { builder, container_key, is_container: false }
                    .deserialize(&mut parser)
                    .map_err(|error| convert_error(error).with_location(location))?;
            }
            (first_row..builder.row_count)
                .for_each(|row| builder.origin.record_location(row, location));
        }
        builder.record_text_bytes(block.len())?;
        block.clear();
    }
    Ok(())
}

struct BatchVisitor<'b, 'a> {
    builder: &'b mut TableBuilder<'a>,
    container_key: &'b str,
    /// Whether the members are batches rather than columns.
    is_container: bool,
}

impl<'de> DeserializeSeed<'de> for BatchVisitor<'_, '_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for BatchVisitor<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of columns")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Self { builder, container_key, is_container } = self;
        let mut row_count = 0;
        while let Some(name) = map.next_key::<String>()? {
            if is_container || name == container_key {
                map.next_value_seed(BatchVisitor {
                    builder,
                    container_key,
                    is_container: !is_container,
                })?;
            } else if let Some(index) = builder.register_selected_column(&name) {
                let (first_row, field) = (builder.row_count, &mut builder.fields[index]);
                row_count = row_count.max(map.next_value_seed(MemberVisitor { field, first_row })?);
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        builder.advance_rows(row_count).map_err(de::Error::custom)
    }
}

/// Stores a column of a batch, or an object of such columns, and returns its row count.
struct MemberVisitor<'f, 'a> {
    field: &'f mut FieldBuilder<'a>,
    first_row: usize,
}

impl<'de> DeserializeSeed<'de> for MemberVisitor<'_, '_> {
    type Value = usize;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<usize, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for MemberVisitor<'_, '_> {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a column")
    }

    fn visit_u64<E>(self, _: u64) -> Result<usize, E> {
        Ok(0)
    }

    fn visit_str<E>(self, _: &str) -> Result<usize, E> {
        self.field.record_error(self.first_row, ErrorKind::Encoded);
        Ok(0)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, cells: A) -> Result<usize, A::Error> {
        ColumnVisitor(Some(self.field), self.first_row).visit_seq(cells)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<usize, A::Error> {
        let Self { field, first_row } = self;
        let mut row_count = 0;
        while map.next_key_seed(KeyVisitor(|key: &str| field.enter_key(key)))?.is_some() {
            row_count = row_count.max(map.next_value_seed(MemberVisitor { field, first_row })?);
            field.leave_segment();
        }
        Ok(row_count)
    }
}
