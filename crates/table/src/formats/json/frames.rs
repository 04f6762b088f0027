//! The JSON of a pandas data frame with `orient="split"` or `orient="table"`.

use std::fmt;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::record::{KeyVisitor, RecordVisitor, ValueVisitor, convert_error};
use crate::columns::TableBuilder;
use crate::error::{Error, ErrorKind};

/// The members of a frame. Either `columns` or `schema` is present.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Frame {
    columns: Option<Vec<serde_json::Value>>,
    schema: Option<IgnoredAny>,
    #[serde(rename = "index")]
    _index: Option<IgnoredAny>,
    #[serde(rename = "data")]
    _data: Vec<IgnoredAny>,
}

/// Stores `text` in `builder` if it is a frame, and returns whether it is.
pub(super) fn try_read_table(text: &[u8], builder: &mut TableBuilder<'_>) -> Result<bool, Error> {
    let frame =
        text.starts_with(b"{").then(|| serde_json::from_slice::<Frame>(text).ok()).flatten();
    let field_indices = match frame {
        Some(Frame { columns: Some(names), .. }) => {
            let register_column = |name: &serde_json::Value| match name.as_str() {
                Some(name) => builder.register_column(name, true),
                None => builder.register_column(&name.to_string(), true),
            };
            Some(names.iter().map(register_column).collect())
        }
        Some(Frame { schema: Some(_), .. }) => None,
        _ => return Ok(false),
    };
    read_member_rows(text, "data", field_indices, builder).map(|()| true)
}

/// Stores the rows in the member `key` of the object in `text`. They are records, or arrays whose
/// cells belong to the fields at `field_indices`.
pub(super) fn read_member_rows(
    text: &[u8],
    key: &str,
    field_indices: Option<Vec<Option<usize>>>,
    builder: &mut TableBuilder<'_>,
) -> Result<(), Error> {
    let mut parser = serde_json::Deserializer::from_slice(text);
    let parsed = FrameVisitor { builder, key, field_indices }.deserialize(&mut parser);
    builder.advance_rows(0)?;
    parsed.map_err(convert_error)
}

/// Visits an object, and then its member `key` if the rows are arrays.
struct FrameVisitor<'b, 'a> {
    builder: &'b mut TableBuilder<'a>,
    key: &'b str,
    /// The field of each cell of a row, or `None` if the rows are records.
    field_indices: Option<Vec<Option<usize>>>,
}

impl<'de> DeserializeSeed<'de> for FrameVisitor<'_, '_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for FrameVisitor<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array of rows")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Self { builder, key, mut field_indices } = self;
        while let Some(is_data) = map.next_key_seed(KeyVisitor(|other: &str| other == key))? {
            if !is_data {
                map.next_value::<IgnoredAny>()?;
            } else if let field_indices @ Some(_) = field_indices.take() {
                map.next_value_seed(FrameVisitor { builder, key, field_indices })?;
            } else {
                map.next_value_seed(RecordVisitor { builder, in_document: true })?;
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut rows: A) -> Result<(), A::Error> {
        let (builder, field_indices) = (self.builder, &self.field_indices.unwrap_or_default());
        while rows.next_element_seed(RowVisitor { builder, field_indices })?.is_some() {
            builder.advance_rows(1).map_err(de::Error::custom)?;
        }
        Ok(())
    }
}

/// Visits one array of cells.
struct RowVisitor<'b, 'a> {
    builder: &'b mut TableBuilder<'a>,
    field_indices: &'b [Option<usize>],
}

impl<'de> DeserializeSeed<'de> for RowVisitor<'_, '_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for RowVisitor<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array of cells")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut cells: A) -> Result<(), A::Error> {
        let (row, expected) = (self.builder.row_count, self.field_indices.len());
        let mut found = 0;
        while match self.field_indices.get(found).copied().flatten() {
            Some(index) => cells
                .next_element_seed(ValueVisitor { field: &mut self.builder.fields[index], row })?
                .is_some(),
            None => cells.next_element::<IgnoredAny>()?.is_some(),
        } {
            found += 1;
        }
        if found == expected {
            Ok(())
        } else {
            Err(de::Error::custom(ErrorKind::LengthMismatch { found, expected }))
        }
    }
}
