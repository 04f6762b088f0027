//! JSON records and their values, stored as they are parsed.

use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::columns::{FieldBuilder, TableBuilder};
use crate::error::{Error, ErrorKind};
use crate::limits;

/// The name of the field that stores a line consisting of a bare array, as in a file of sequences.
/// It also numbers the arrays of records, if there are several.
const BARE_LIST_FIELD: &str = "sequence";

pub(super) fn convert_error(error: serde_json::Error) -> Error {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
    ErrorKind::Malformed("JSON", format!("{cause}, at character {}", error.column())).into()
}

/// Passes an object key to the wrapped function without copying it.
pub(super) struct KeyVisitor<F>(pub F);

impl<'de, T, F: FnOnce(&str) -> T> DeserializeSeed<'de> for KeyVisitor<F> {
    type Value = T;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<T, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<T, F: FnOnce(&str) -> T> Visitor<'_> for KeyVisitor<F> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<T, E> {
        Ok(self.0(key))
    }
}

/// Deserializes one row or, if `in_document` is true, also an array of rows.
pub(super) struct RecordVisitor<'b, 'a> {
    pub builder: &'b mut TableBuilder<'a>,
    pub in_document: bool,
}

impl<'de> DeserializeSeed<'de> for RecordVisitor<'_, '_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for RecordVisitor<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Self { builder, .. } = self;
        while let Some(field_index) =
            map.next_key_seed(KeyVisitor(|name: &str| builder.register_column(name, true)))?
        {
            match field_index {
                Some(field_index) => map.next_value_seed(ValueVisitor {
                    field: &mut builder.fields[field_index],
                    row: builder.row_count,
                })?,
                None => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        builder.advance_rows(1).map_err(de::Error::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let Self { builder, in_document } = self;
        if in_document {
            while items.next_element_seed(RecordVisitor { builder, in_document: false })?.is_some()
            {
            }
            return Ok(());
        }
        let row = builder.row_count;
        let field = builder
            .get_or_insert_field(BARE_LIST_FIELD)
            .ok_or_else(|| de::Error::custom("expected a JSON object"))?;
        ValueVisitor { field, row }.visit_seq(items)?;
        builder.advance_rows(1).map_err(de::Error::custom)
    }
}

/// Records that the rows from `first_row` come from one array, which that row identifies.
pub(super) fn number_array(builder: &mut TableBuilder<'_>, first_row: usize) {
    builder.fill_column(BARE_LIST_FIELD, first_row, itoa::Buffer::new().format(first_row));
}

/// Deserializes an array of arrays of records.
pub(super) struct GroupsVisitor<'b, 'a>(pub &'b mut TableBuilder<'a>);

impl<'de> Visitor<'de> for GroupsVisitor<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array of arrays of objects")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut groups: A) -> Result<(), A::Error> {
        let Self(builder) = self;
        loop {
            let first_row = builder.row_count;
            if groups.next_element_seed(RecordVisitor { builder, in_document: true })?.is_none() {
                return Ok(());
            }
            number_array(builder, first_row);
        }
    }
}

/// Deserializes a value, or a nested element of one, into `row` of `field`.
pub(super) struct ValueVisitor<'f, 'a> {
    pub field: &'f mut FieldBuilder<'a>,
    pub row: usize,
}

impl<'de> DeserializeSeed<'de> for ValueVisitor<'_, '_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        if self.field.depth() > limits::MAX_NESTING_DEPTH {
            return Err(de::Error::custom(ErrorKind::LimitExceeded(
                limits::MAX_NESTING_DEPTH,
                "levels of nesting",
            )));
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueVisitor<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.field.write_missing_value(self.row);
        Ok(())
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.field.write_cells(self.row, |cells| cells.extend_bools(std::iter::once(value)));
        Ok(())
    }

    fn visit_i64<E>(self, integer: i64) -> Result<(), E> {
        self.field.write_cells(self.row, |cells| cells.push_integer(integer.into()));
        Ok(())
    }

    fn visit_u64<E>(self, integer: u64) -> Result<(), E> {
        self.field.write_cells(self.row, |cells| cells.push_integer(integer.into()));
        Ok(())
    }

    fn visit_f64<E>(self, number: f64) -> Result<(), E> {
        self.field.write_cells(self.row, |cells| cells.push_number(number));
        Ok(())
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.field.write_text(self.row, text.as_bytes());
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let Self { field, row } = self;
        if field.is_sampled() {
            return IgnoredAny.visit_seq(items).map(drop);
        }
        for index in 0.. {
            field.enter_index(index);
            let item = items.next_element_seed(ValueVisitor { field, row })?;
            field.leave_segment();
            match item {
                None if index == 0 => field.write_empty_list(row),
                None => {}
                Some(()) => continue,
            }
            break;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Self { field, row } = self;
        if field.is_sampled() {
            return IgnoredAny.visit_map(map).map(drop);
        }
        while map.next_key_seed(KeyVisitor(|key: &str| field.enter_key(key)))?.is_some() {
            map.next_value_seed(ValueVisitor { field, row })?;
            field.leave_segment();
        }
        Ok(())
    }
}
