//! A PDDL tokenizer that yields parentheses and symbols.

use crate::Cause;

pub(super) struct Tokens<'a> {
    text: &'a str,
    offset: usize,
}

/// The bytes that terminate a symbol. `?` starts a variable even in the middle of a symbol.
static IS_DELIMITER: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128 {
        table[byte] = matches!(byte as u8, b'\t'..=b'\r' | b' ' | b'(' | b')' | b';' | b'?');
        byte += 1;
    }
    table
};

impl<'a> Tokens<'a> {
    /// Creates a tokenizer. PDDL is case-insensitive, so `text` is lowercased in place.
    pub(super) fn new(text: &'a mut str) -> Self {
        text.make_ascii_lowercase();
        Self { text, offset: 0 }
    }

    /// Returns the next token, or an error at the end of the input.
    pub(super) fn require_token(&mut self) -> Result<&'a str, Cause> {
        self.next().ok_or_else(|| self.make_error("unexpected end of input: unclosed parenthesis"))
    }

    /// Returns the next token, or `None` if it closes the current list.
    pub(super) fn read_item(&mut self) -> Result<Option<&'a str>, Cause> {
        self.require_token().map(|token| (token != ")").then_some(token))
    }

    /// Returns the first token of the next list, or `None` if the current list closes instead.
    pub(super) fn read_list_head(&mut self) -> Result<Option<&'a str>, Cause> {
        match self.read_item()? {
            Some("(") => self.require_token().map(Some),
            Some(other) => Err(self.make_unexpected_error("(", other)),
            None => Ok(None),
        }
    }

    pub(super) fn expect_tokens(&mut self, expected: &[&str]) -> Result<(), Cause> {
        expected.iter().try_for_each(|&expected| match self.require_token()? {
            found if found == expected => Ok(()),
            found => Err(self.make_unexpected_error(expected, found)),
        })
    }

    /// Skips the rest of the current list.
    pub(super) fn skip_list(&mut self) -> Result<(), Cause> {
        let mut depth = 1_usize;
        while depth > 0 {
            match self.require_token()? {
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
        }
        Ok(())
    }

    /// Creates an error with `message` at the line of the last consumed token.
    #[cold]
    pub(super) fn make_error(&self, message: impl Into<String>) -> Cause {
        self.make_error_at(self.offset, message)
    }

    /// Creates an error that quotes `token`, a previously consumed token, at that token's line.
    #[cold]
    pub(super) fn make_token_error(&self, token: &str, message: &str) -> Cause {
        let offset = token.as_ptr().addr() - self.text.as_ptr().addr();
        self.make_error_at(offset, format!("{} {message}", quote_token(token)))
    }

    fn make_error_at(&self, offset: usize, message: impl Into<String>) -> Cause {
        Cause::Problem {
            line: self.text[..offset].matches('\n').count() + 1,
            fault: message.into(),
        }
    }

    fn make_unexpected_error(&self, expected: &str, found: &str) -> Cause {
        self.make_error(format!("expected `{expected}`, found {}", quote_token(found)))
    }
}

/// Quotes `token` for an error message: truncated, with non-printable characters escaped.
pub(super) fn quote_token(token: &str) -> String {
    format!("`{}`", format!("{token:.100}").escape_debug())
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    #[inline]
    fn next(&mut self) -> Option<&'a str> {
        let bytes = self.text.as_bytes();
        let mut start = self.offset;
        let end = loop {
            match *bytes.get(start)? {
                b'\t'..=b'\r' | b' ' => start += 1,
                b';' => start += self.text[start..].find('\n')?,
                b'(' | b')' => break start + 1,
                _ => {
                    let rest = &bytes[start + 1..];
                    let length = rest.iter().position(|&byte| IS_DELIMITER[usize::from(byte)]);
                    break start + 1 + length.unwrap_or(rest.len());
                }
            }
        };
        self.offset = end;
        Some(&self.text[start..end])
    }
}
