//! Column-oriented JSON: one object with a member per column. Each member is an array of cells or,
//! as pandas writes by default, an object keyed by row number.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, Deserialize, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::record::{KeyVisitor, ValueVisitor, convert_error};
use crate::columns::{FieldBuilder, TableBuilder};
use crate::error::Error;

/// Stores `text` in `builder` if it is column-oriented JSON, and returns whether it is.
pub(super) fn try_read_table(text: &[u8], builder: &mut TableBuilder<'_>) -> Result<bool, Error> {
    let Ok(lengths) = serde_json::from_slice::<BTreeMap<String, ColumnLength>>(text) else {
        return Ok(false);
    };
    let row_count = lengths.values().map(|length| length.0).max().unwrap_or(0);
    // One episode may have n + 1 observations for its n actions.
    if lengths.len() < 2 || row_count < 2 || lengths.values().any(|length| length.0 + 1 < row_count)
    {
        return Ok(false);
    }
    let mut parser = serde_json::Deserializer::from_slice(text);
    de::Deserializer::deserialize_map(&mut parser, ColumnsVisitor(builder))
        .map_err(convert_error)?;
    builder.advance_rows(row_count)?;
    Ok(true)
}

/// The number of cells in a column.
struct ColumnLength(usize);

impl<'de> Deserialize<'de> for ColumnLength {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        ColumnVisitor(None, 0).deserialize(deserializer).map(Self)
    }
}

struct ColumnsVisitor<'b, 'a>(&'b mut TableBuilder<'a>);

impl<'de> Visitor<'de> for ColumnsVisitor<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of columns")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let first_row = self.0.row_count;
        while let Some(field_index) =
            map.next_key_seed(KeyVisitor(|name: &str| self.0.register_column(name, true)))?
        {
            map.next_value_seed(ColumnVisitor(
                field_index.map(|field_index| &mut self.0.fields[field_index]),
                first_row,
            ))?;
        }
        Ok(())
    }
}

/// Counts the cells of a column, and stores them from the given row if it has a field.
pub(super) struct ColumnVisitor<'f, 'a>(pub Option<&'f mut FieldBuilder<'a>>, pub usize);

impl<'de> DeserializeSeed<'de> for ColumnVisitor<'_, '_> {
    type Value = usize;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<usize, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ColumnVisitor<'_, '_> {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a column")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut cells: A) -> Result<usize, A::Error> {
        let mut row = 0;
        while match &mut self.0 {
            Some(field) => {
                cells.next_element_seed(ValueVisitor { field, row: self.1 + row })?.is_some()
            }
            None => cells.next_element::<IgnoredAny>()?.is_some(),
        } {
            row += 1;
        }
        Ok(row)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut cells: A) -> Result<usize, A::Error> {
        let mut row = 0;
        while cells.next_key::<u64>()?.is_some() {
            match &mut self.0 {
                Some(field) => cells.next_value_seed(ValueVisitor { field, row: self.1 + row })?,
                None => _ = cells.next_value::<IgnoredAny>()?,
            }
            row += 1;
        }
        Ok(row)
    }
}
