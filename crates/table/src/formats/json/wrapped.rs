//! A JSON object in which one member is the array of records, beside metadata.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, Deserialize, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::frames::read_member_rows;
use crate::columns::TableBuilder;
use crate::error::{Error, ErrorKind, format_name_list, quote_text};

/// Stores the array of records in `text` that `--table` names, or else the only one with a selected
/// key. Returns whether there is one.
pub(super) fn try_read_table(text: &[u8], builder: &mut TableBuilder<'_>) -> Result<bool, Error> {
    let Ok(members) = serde_json::from_slice::<BTreeMap<String, Shape>>(text) else {
        return Ok(false);
    };
    let iter_tables = || {
        members.iter().filter_map(|(name, shape)| match shape {
            Shape::Records(keys) => Some((name, keys)),
            _ => None,
        })
    };
    let name = if let Some(name) = &builder.options.table {
        if !iter_tables().any(|(other, _)| other == name) {
            let choices = format_name_list(iter_tables().map(|(name, _)| name));
            return Err(ErrorKind::UnknownTable { name: quote_text(name), choices }.into());
        }
        name
    } else {
        let candidates: Vec<&String> = iter_tables()
            .filter(|(_, keys)| keys.iter().any(|key| builder.is_selected(key)))
            .map(|(name, _)| name)
            .collect();
        // An object with other selected lists is itself a row, and so may be one of many files.
        let is_row = members.iter().any(|(name, shape)| {
            (matches!(shape, Shape::List | Shape::Records(_)) || builder.origin.has_files())
                && !candidates.contains(&name)
                && builder.is_selected(name)
        });
        match candidates[..] {
            _ if is_row => return Ok(false),
            [] => return Ok(false),
            [name] => name,
            _ => return Err(ErrorKind::AmbiguousTable(format_name_list(candidates)).into()),
        }
    };
    read_member_rows(text, name, None, builder).map(|()| true)
}

/// The type of a value.
enum Shape {
    Scalar,
    /// An object, with its keys.
    Object(Vec<String>),
    /// An array that starts with an object, with the keys of that object.
    Records(Vec<String>),
    /// Any other array.
    List,
}

impl<'de> Deserialize<'de> for Shape {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ShapeVisitor)
    }
}

struct ShapeVisitor;

impl<'de> Visitor<'de> for ShapeVisitor {
    type Value = Shape;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Shape, E> {
        Ok(Shape::Scalar)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Shape, E> {
        Ok(Shape::Scalar)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Shape, E> {
        Ok(Shape::Scalar)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Shape, E> {
        Ok(Shape::Scalar)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Shape, E> {
        Ok(Shape::Scalar)
    }

    fn visit_str<E>(self, _: &str) -> Result<Shape, E> {
        Ok(Shape::Scalar)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Shape, A::Error> {
        let mut keys = Vec::new();
        while let Some((key, IgnoredAny)) = map.next_entry()? {
            keys.push(key);
        }
        Ok(Shape::Object(keys))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Shape, A::Error> {
        let Some(first) = items.next_element()? else { return Ok(Shape::List) };
        IgnoredAny.visit_seq(items)?;
        Ok(if let Shape::Object(keys) = first { Shape::Records(keys) } else { Shape::List })
    }
}
