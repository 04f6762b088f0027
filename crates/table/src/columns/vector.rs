//! A parser for list, tuple, dict and array literals in a single cell.
//!
//! This reads what Python, NumPy, PyTorch and JSON print: `[0.1, 0.2]`, `(1, 'a')`, `[[1 2] [3 4]]`,
//! `{'x': array([1., 2.], dtype=float32)}`, `tensor(0.5)`. Anything else is a label.

use std::ops::Range;

use super::notation::parse_float;
use crate::limits::MAX_NESTING_DEPTH;

/// One event in the traversal of a literal. Ranges are byte offsets in the cell.
#[derive(Debug, PartialEq)]
pub(super) enum Token {
    Index(usize),
    Key(Range<usize>),
    /// Leaves the last index or key.
    Leave,
    Scalar(Range<usize>),
    EmptyList,
    /// The `...` of an array that was too long to print.
    Elision,
}

/// Tokenizes `cell` into `tokens`, and returns whether the entire cell is a valid literal.
pub(super) fn parse_literal(cell: &[u8], tokens: &mut Vec<Token>) -> bool {
    tokens.clear();
    let mut parser = Parser { cell, offset: 0, tokens };
    parser.parse_value(0).is_some() && parser.peek_byte().is_none()
}

struct Parser<'a> {
    cell: &'a [u8],
    offset: usize,
    tokens: &'a mut Vec<Token>,
}

impl Parser<'_> {
    fn consume_while(&mut self, predicate: impl Fn(u8) -> bool) -> Range<usize> {
        let start = self.offset;
        self.offset += self.cell[start..].iter().take_while(|&&byte| predicate(byte)).count();
        start..self.offset
    }

    /// Skips whitespace, and returns the next byte without consuming it.
    fn peek_byte(&mut self) -> Option<u8> {
        self.consume_while(|byte| byte.is_ascii_whitespace());
        self.cell.get(self.offset).copied()
    }

    fn consume_byte(&mut self, byte: u8) -> bool {
        let found = self.peek_byte() == Some(byte);
        self.offset += usize::from(found);
        found
    }

    /// Parses a quoted string or a bare word. Returns its unquoted range and whether it was quoted.
    fn parse_atom(&mut self) -> Option<(Range<usize>, bool)> {
        if let quote @ (b'"' | b'\'') = self.peek_byte()? {
            self.offset += 1;
            let text = self.consume_while(|byte| byte != quote);
            return self.consume_byte(quote).then_some((text, true));
        }
        let word = self.consume_while(|byte| {
            byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'+' | b'_')
        });
        (!word.is_empty()).then_some((word, false))
    }

    fn parse_value(&mut self, depth: usize) -> Option<()> {
        if depth > MAX_NESTING_DEPTH {
            return None;
        }
        for (open, close) in [(b'[', b']'), (b'(', b')'), (b'{', b'}')] {
            if self.consume_byte(open) {
                return self.parse_items(close, depth + 1);
            }
        }
        let (range, quoted) = self.parse_atom()?;
        let word = &self.cell[range.clone()];
        let is_constant = || {
            ["true", "false", "none", "null"]
                .iter()
                .any(|name| word.eq_ignore_ascii_case(name.as_bytes()))
        };
        if quoted || parse_float(word).is_some() || is_constant() {
            self.tokens.push(Token::Scalar(range));
        } else if word == b"..." {
            self.tokens.push(Token::Elision);
        } else if (word.starts_with(b"np.") || [&b"array"[..], b"Array", b"tensor"].contains(&word))
            && self.consume_byte(b'(')
        {
            self.parse_value(depth + 1)?;
            self.skip_keywords()?;
        } else {
            return None;
        }
        Some(())
    }

    /// Skips `, dtype=float32, shape=(2,))`.
    fn skip_keywords(&mut self) -> Option<()> {
        let mut depth = 1;
        while depth > 0 {
            depth += i32::from(self.peek_byte()? == b'(') - i32::from(self.peek_byte()? == b')');
            self.offset += 1;
        }
        Some(())
    }

    fn parse_items(&mut self, close: u8, depth: usize) -> Option<()> {
        let (mut count, mut separated) = (0, false);
        while !self.consume_byte(close) {
            let label = if close == b'}' {
                Token::Key(self.parse_atom().filter(|_| self.consume_byte(b':'))?.0)
            } else {
                Token::Index(count)
            };
            self.tokens.push(label);
            self.parse_value(depth)?;
            self.tokens.push(Token::Leave);
            let end = self.offset;
            let comma = self.consume_byte(b',') || self.consume_byte(b';');
            if self.offset == end
                && self.peek_byte()? != close
                && !matches!(self.cell[end - 1], b']' | b')')
            {
                return None;
            }
            separated |= comma;
            count += 1;
        }
        if count == 0 {
            self.tokens.push(Token::EmptyList);
        }
        // `(5)` is not a tuple, and in accounting notation it means -5.
        (close != b')' || count != 1 || separated).then_some(())
    }
}
