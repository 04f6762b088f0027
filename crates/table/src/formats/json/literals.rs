//! Python's non-standard JSON literals.

use std::borrow::Cow;

use memchr::memmem;

/// Quotes the bare `NaN` and `Infinity` literals in `text`, which Python writes and JSON forbids.
pub fn quote_non_finite_literals(text: &[u8]) -> Cow<'_, [u8]> {
    const LITERALS: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];
    if LITERALS[..2].iter().all(|literal| memmem::find(text, literal).is_none()) {
        return Cow::Borrowed(text);
    }
    let (mut quoted, mut in_string, mut rest) = (Vec::with_capacity(text.len()), false, text);
    while let [byte, ..] = rest {
        let literal = LITERALS.iter().find(|literal| !in_string && rest.starts_with(literal));
        let length = literal
            .map_or(if *byte == b'\\' { rest.len().min(2) } else { 1 }, |literal| literal.len());
        let quote: &[u8] = if literal.is_some() { b"\"" } else { b"" };
        quoted.extend(quote.iter().chain(&rest[..length]).chain(quote));
        in_string = (in_string != (*byte == b'"')) && *byte != b'\n';
        rest = &rest[length..];
    }
    Cow::Owned(quoted)
}
