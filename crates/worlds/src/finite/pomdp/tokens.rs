//! The tokenizer for `.pomdp` files. Line breaks are ordinary whitespace.

use super::error::{ParseError, ParseErrorKind};
use super::limits::{MAX_ITEMS, TOLERANCE};

/// A cursor into the text. Copy it for lookahead.
#[derive(Clone, Copy)]
pub(super) struct Tokens<'a> {
    rest: &'a str,
    /// The line number of the last consumed token.
    pub line: usize,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let (mut line, mut comment) = (self.line, false);
        let start = self.rest.find(|c: char| {
            line += usize::from(c == '\n');
            comment = c == '#' || comment && c != '\n' && c != '\r';
            !comment && !c.is_whitespace()
        })?;
        let rest = &self.rest[start..];
        // As in pomdp-solve, `*` and `:` need no whitespace after them.
        let end =
            rest.find(|c: char| c.is_whitespace() || c == ':' || c == '#' || rest.starts_with('*'));
        let (token, rest) = rest.split_at(end.unwrap_or(rest.len()).max(1));
        *self = Self { rest, line };
        Some(token)
    }
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1 }
    }

    pub(super) fn make_error(&self, problem: ParseErrorKind) -> ParseError {
        ParseError { line: self.line, problem }
    }

    pub(super) fn make_unexpected_error(
        &self,
        expected: &'static str,
        found: Option<&str>,
    ) -> ParseError {
        let found = found
            .map_or("the end of the file".into(), |token| format!("`{}`", escape_token(token)));
        self.make_error(ParseErrorKind::Unexpected { expected, found })
    }

    /// Consumes the next token if it equals `keyword`, ignoring ASCII case.
    pub(super) fn consume_keyword(&mut self, keyword: &str) -> bool {
        let mut lookahead = *self;
        let found = lookahead.next().is_some_and(|token| token.eq_ignore_ascii_case(keyword));
        if found {
            *self = lookahead;
        }
        found
    }

    /// Consumes `keyword` and a colon if they are the next tokens.
    pub(super) fn consume_key(&mut self, keyword: &str) -> bool {
        let mut lookahead = *self;
        let found = keyword.split(' ').all(|part| lookahead.consume_keyword(part))
            && lookahead.consume_keyword(":");
        if found {
            *self = lookahead;
        }
        found
    }

    /// Consumes the tokens before the next key: a list of items, or of one value per item.
    pub(super) fn read_until_key(
        &mut self,
        kind: &'static str,
    ) -> Result<Vec<&'a str>, ParseError> {
        let mut items = Vec::new();
        while items.len() <= MAX_ITEMS {
            let mut lookahead = *self;
            if lookahead.consume_key("start include") || lookahead.consume_key("start exclude") {
                return Ok(items);
            }
            match lookahead.next() {
                Some(item) if item != ":" && !lookahead.consume_keyword(":") => items.push(item),
                _ => return Ok(items),
            }
            *self = lookahead;
        }
        Err(self.make_error(ParseErrorKind::Count(kind)))
    }

    pub(super) fn read_number(&mut self) -> Result<f64, ParseError> {
        // pomdp-solve reads a sign as a token of its own, so whitespace may follow it.
        let sign =
            [("-", -1.0), ("+", 1.0)].into_iter().find(|(sign, _)| self.consume_keyword(sign));
        let token = self.next();
        let number = token
            .filter(|token| sign.is_none() || !token.starts_with(['-', '+']))
            .and_then(parse_number);
        number
            .map(|number| sign.map_or(number, |(_, factor)| factor * number))
            .ok_or_else(|| self.make_unexpected_error("a number", token))
    }

    pub(super) fn read_probability(&mut self) -> Result<f64, ParseError> {
        let value = self.read_number()?;
        self.validate_probability(value)
    }

    pub(super) fn validate_probability(&self, value: f64) -> Result<f64, ParseError> {
        let is_valid = (0.0..=1.0 + TOLERANCE).contains(&value);
        if is_valid {
            Ok(value)
        } else {
            Err(self.make_error(ParseErrorKind::NotAProbability(value)))
        }
    }
}

pub(super) fn parse_number(token: &str) -> Option<f64> {
    token.parse().ok().filter(|value: &f64| value.is_finite())
}

/// Formats `token` for an error message: truncated to 40 characters, control characters escaped.
pub(super) fn escape_token(token: &str) -> String {
    token.chars().take(40).flat_map(char::escape_debug).collect()
}
