//! Parses JSON as Python writes it.

use std::path::Path;

use rungs_table::{Error, ErrorKind, limits};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Parses `bytes`, in which `NaN` and `Infinity` are read as `null`.
pub(super) fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    serde_json::from_slice(bytes).or_else(|_| serde_json::from_slice(&replace_constants(bytes)))
}

fn replace_constants(mut bytes: &[u8]) -> Vec<u8> {
    const CONSTANTS: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];
    let (mut output, mut is_in_string) = (Vec::with_capacity(bytes.len()), false);
    while let Some(&byte) = bytes.first() {
        let find_constant = || CONSTANTS.iter().find_map(|&constant| bytes.strip_prefix(constant));
        if !is_in_string && let Some(rest) = find_constant() {
            output.extend(b"null");
            bytes = rest;
            continue;
        }
        is_in_string ^= byte == b'"';
        let (token, rest) = bytes.split_at(if byte == b'\\' { bytes.len().min(2) } else { 1 });
        output.extend(token);
        bytes = rest;
    }
    output
}

/// Reads the whole file at `path`, unless it exceeds the limit for a JSON document.
pub(super) fn read_document(path: &Path) -> Result<Vec<u8>, Error> {
    if path.metadata()?.len() > limits::MAX_DOCUMENT_BYTES as u64 {
        let limit = limits::MAX_DOCUMENT_BYTES;
        return Err(ErrorKind::LimitExceeded(limit, "bytes in a JSON document").into());
    }
    Ok(std::fs::read(path)?)
}

/// Returns the text of a scalar `value`, or `None` for `null`, a list or an object.
pub(super) fn format_scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Returns a number, or 1 or 0 for a boolean.
pub(super) fn to_number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_bool().map(f64::from))
}
