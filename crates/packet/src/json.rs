//! Size limits and syntax error messages for a packet's JSON text, from any input source.

/// The maximum size of one packet's JSON text, in megabytes.
pub const MAX_MEGABYTES: usize = 64;
const MAX_VALUES: usize = 10_000_000;
/// The memory cost of a parsed object, and of an array or key, in units of one parsed number.
const OBJECT_WEIGHT: usize = 20;
const LIST_OR_KEY_WEIGHT: usize = 4;

/// The error for a packet that exceeds the size limits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the packet exceeds the limit of {MAX_MEGABYTES} MB or {MAX_VALUES} values")]
pub struct SizeLimitError;

/// Checks the size of `json` before parsing, since parsed values can use 100 times the memory.
///
/// # Errors
/// Returns an error if `json` exceeds `MAX_MEGABYTES` or its weighted count `MAX_VALUES`.
pub fn check_size_limits(json: &[u8]) -> Result<(), SizeLimitError> {
    let is_small = json.len() <= MAX_VALUES / OBJECT_WEIGHT;
    let is_within_limits = is_small
        || (json.len() <= MAX_MEGABYTES << 20 && count_weighted_values(json) <= MAX_VALUES);
    if is_within_limits { Ok(()) } else { Err(SizeLimitError) }
}

fn count_weighted_values(json: &[u8]) -> usize {
    let (mut quoted, mut escaped, mut value_count) = (false, false, 0);
    for &byte in json {
        match (byte, quoted) {
            (b'"', _) if !escaped => quoted = !quoted,
            (b'{', false) => value_count += OBJECT_WEIGHT,
            (b'[' | b':', false) => value_count += LIST_OR_KEY_WEIGHT,
            (b',', false) => value_count += 1,
            _ => {}
        }
        escaped = byte == b'\\' && !escaped;
    }
    value_count
}

/// Formats the parse `error` with a short excerpt of `json`, since a line can be very long.
pub fn format_syntax_error(json: &[u8], error: &serde_json::Error) -> String {
    let mut lines = json.split(|&byte| byte == b'\n');
    let line = lines.nth(error.line().saturating_sub(1)).unwrap_or_default();
    let offset = error.column().saturating_sub(1).min(line.len());
    let excerpt = line[offset.saturating_sub(40)..line.len().min(offset + 20)].trim_ascii();
    let message = error.to_string();
    // Python's `json` module emits these tokens by default.
    let cause = if line[offset..].starts_with(b"NaN") || line[offset..].starts_with(b"Infinity") {
        "a number is not finite"
    } else {
        message.split(" at line ").next().unwrap_or_default()
    };
    format!("{cause} near `{}`", String::from_utf8_lossy(excerpt))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reports_non_finite_numbers() {
        for number in ["NaN", "Infinity", "-Infinity"] {
            let json = format!("{{\n  \"low\": {number}\n}}");
            let error = serde_json::from_str::<serde_json::Value>(&json).unwrap_err();
            let expected = format!("a number is not finite near `\"low\": {number}`");
            assert_eq!(format_syntax_error(json.as_bytes(), &error), expected);
        }
    }

    #[test]
    fn size_limit_ignores_delimiters_inside_strings() {
        let objects = "{},".repeat(500_000);
        assert_eq!(check_size_limits(format!("[{objects}1]").as_bytes()), Err(SizeLimitError));
        assert_eq!(check_size_limits(format!(r#"["\"{objects}"]"#).as_bytes()), Ok(()));
        assert_eq!(check_size_limits(&vec![b' '; (MAX_MEGABYTES << 20) + 1]), Err(SizeLimitError));
    }
}
