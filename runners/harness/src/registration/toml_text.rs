//! Reading and parsing of TOML text, with limits on size and nesting.

use std::path::Path;

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use crate::{Error, files::read_text};

pub(super) const MAX_DEPTH: usize = 32;
const MAX_TOML_MEGABYTES: u64 = 4;
/// Limits the count of `[`, `{` and `.`: two bytes can open a table that takes 2 kB to parse.
const MAX_TOML_DELIMITERS: usize = 250_000;

pub(super) fn get_line_number(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// Reads the TOML file at `path` and checks it against the size limits.
pub(crate) fn read_toml(path: &Path) -> Result<String, Error> {
    let text = read_text(path, MAX_TOML_MEGABYTES)?;
    check_toml_size(&path.display().to_string(), &text).map(|()| text)
}

pub(super) fn check_toml_size(name: &str, text: &str) -> Result<(), Error> {
    let delimiter_count = text.bytes().filter(|byte| b"[{.".contains(byte)).count();
    if text.len() as u64 <= MAX_TOML_MEGABYTES << 20 && delimiter_count <= MAX_TOML_DELIMITERS {
        return Ok(());
    }
    Err(Error::Input(format!(
        "{name} is over the limit of {MAX_TOML_MEGABYTES} MB, or of {MAX_TOML_DELIMITERS} `[`, `{{` and `.`"
    )))
}

pub(crate) fn parse_toml<T: DeserializeOwned>(name: &str, text: &str) -> Result<T, Error> {
    let make_error = |offset, cause: &str| {
        Error::Input(format!(
            "{name}, line {}: {}",
            get_line_number(text, offset),
            cause.trim_end()
        ))
    };
    let convert_error = |error: toml::de::Error| {
        make_error(error.span().map_or(0, |span| span.start), error.message())
    };
    let document = DeTable::parse(text).map_err(convert_error)?;
    if let Some(offset) = document.get_ref().values().find_map(find_excessive_nesting) {
        return Err(make_error(offset, &format_depth_error()));
    }
    T::deserialize(Deserializer::from(document)).map_err(convert_error)
}

pub(super) fn format_depth_error() -> String {
    format!("settings must be nested at most {MAX_DEPTH} deep")
}

/// Returns the byte offset at which `value` nests `2 * MAX_DEPTH` deep. The parser limits dotted
/// keys and brackets separately, and their combination would overflow the deserializer's stack.
pub(super) fn find_excessive_nesting(value: &Spanned<DeValue>) -> Option<usize> {
    fn find_at_depth(value: &Spanned<DeValue>, remaining_depth: usize) -> Option<usize> {
        match value.get_ref() {
            _ if remaining_depth == 0 => Some(value.span().start),
            DeValue::Table(table) => {
                table.values().find_map(|inner| find_at_depth(inner, remaining_depth - 1))
            }
            DeValue::Array(items) => {
                items.iter().find_map(|inner| find_at_depth(inner, remaining_depth - 1))
            }
            _ => None,
        }
    }
    find_at_depth(value, 2 * MAX_DEPTH)
}
