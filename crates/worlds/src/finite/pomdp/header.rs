//! Parses the header and the start distribution.

use super::checks::check_sum;
use super::error::{ParseError, ParseErrorKind};
use super::limits::MAX_ITEMS;
use super::tokens::{Tokens, escape_token, parse_number};
use crate::finite::model::make_index_labels;
use rustc_hash::FxHashMap;

/// A table dimension: the states, the actions or the observations.
#[derive(Clone)]
pub(super) struct Axis<'a> {
    kind: &'static str,
    pub names: Vec<String>,
    indices: FxHashMap<&'a str, u32>,
}

/// An index into an axis, or `None` for the wildcard `*`.
pub(super) type Selector = Option<u32>;

impl<'a> Axis<'a> {
    fn parse_axis(kind: &'static str, tokens: &mut Tokens<'a>) -> Result<Self, ParseError> {
        let items = tokens.read_until_key(kind)?;
        let count = match items[..] {
            [token] if token.bytes().all(|byte| byte.is_ascii_digit()) => {
                Some(token.parse().unwrap_or(usize::MAX))
            }
            _ => None,
        };
        if !(1..=MAX_ITEMS).contains(&count.unwrap_or(items.len())) {
            return Err(tokens.make_error(ParseErrorKind::Count(kind)));
        }
        let mut indices = FxHashMap::default();
        if let Some(count) = count {
            return Ok(Self { kind, names: make_index_labels(count as u32), indices });
        }
        for (&name, index) in items.iter().zip(0..) {
            let is_allowed = |c: char| c.is_alphanumeric() || "-_.".contains(c);
            if !name.starts_with(char::is_alphabetic) || !name.chars().all(is_allowed) {
                let expected = "a count, or space-separated names that begin with a letter";
                return Err(tokens.make_unexpected_error(expected, Some(name)));
            }
            if indices.insert(name, index).is_some() {
                return Err(tokens.make_error(ParseErrorKind::Duplicate(escape_token(name))));
            }
        }
        Ok(Self { kind, names: items.into_iter().map(String::from).collect(), indices })
    }

    pub(super) fn len(&self) -> u32 {
        self.names.len() as u32
    }

    fn resolve_index(&self, name: &str, tokens: &Tokens) -> Result<u32, ParseError> {
        let parse_index = || name.parse().ok().filter(|&index| index < self.len());
        self.indices.get(name).copied().or_else(parse_index).ok_or_else(|| {
            let (kind, count) = (self.kind, self.names.len());
            tokens.make_error(ParseErrorKind::Unknown { kind, name: escape_token(name), count })
        })
    }

    pub(super) fn parse_selector(&self, tokens: &mut Tokens) -> Result<Selector, ParseError> {
        match tokens.next() {
            Some("*") => Ok(None),
            Some(name) => self.resolve_index(name, tokens).map(Some),
            None => Err(tokens.make_unexpected_error("a name, an index or `*`", None)),
        }
    }

    pub(super) fn get_index_range(&self, selector: Selector) -> std::ops::Range<u32> {
        selector.map_or(0..self.len(), |index| index..index + 1)
    }
}

pub(super) struct Header<'a> {
    pub states: Axis<'a>,
    pub actions: Axis<'a>,
    /// `None` if the file describes an MDP.
    pub observations: Option<Axis<'a>>,
    /// 1 when `R` holds rewards, and -1 for costs.
    pub sign: f64,
    pub discount: Option<f64>,
    pub start: Vec<f64>,
}

impl<'a> Header<'a> {
    pub(super) fn parse_header(tokens: &mut Tokens<'a>) -> Result<Self, ParseError> {
        let mut axes = [("states", None), ("actions", None), ("observations", None)];
        let (mut sign, mut discount) = (1.0, None);
        loop {
            if tokens.consume_key("discount") {
                discount = Some(tokens.read_number()?);
            } else if tokens.consume_key("values") {
                let token = tokens.next();
                sign = match token.map(str::to_ascii_lowercase).as_deref() {
                    Some("reward" | "rewards") => 1.0,
                    Some("cost" | "costs") => -1.0,
                    _ => return Err(tokens.make_unexpected_error("`reward` or `cost`", token)),
                };
            } else if let Some((kind, axis)) =
                axes.iter_mut().find(|(key, _)| tokens.consume_key(key))
            {
                if axis.is_some() {
                    return Err(tokens.make_error(ParseErrorKind::Duplicate(format!("{kind}:"))));
                }
                *axis = Some(Axis::parse_axis(kind, tokens)?);
            } else {
                break;
            }
        }
        let [(_, states), (_, actions), (_, observations)] = axes;
        let make_missing_error = |key| {
            let mut lookahead = *tokens;
            match lookahead.next() {
                Some("start" | "T" | "O" | "R") | None => {
                    lookahead.make_error(ParseErrorKind::Missing(key))
                }
                found => lookahead.make_unexpected_error("a header entry such as `states:`", found),
            }
        };
        let states = states.ok_or_else(|| make_missing_error("states"))?;
        let actions = actions.ok_or_else(|| make_missing_error("actions"))?;
        let start = parse_start_distribution(&states, tokens)?;
        Ok(Self { states, actions, observations, sign, discount, start })
    }
}

fn parse_start_distribution(states: &Axis, tokens: &mut Tokens) -> Result<Vec<f64>, ParseError> {
    let count = states.names.len();
    let is_plain_key = tokens.consume_key("start");
    let include = is_plain_key || tokens.consume_key("start include");
    if !include && !tokens.consume_key("start exclude")
        || is_plain_key && tokens.consume_keyword("uniform")
    {
        return Ok(vec![1.0 / count as f64; count]);
    }
    let items = tokens.read_until_key(states.kind)?;
    let numbers: Option<Vec<f64>> = items.iter().map(|item| parse_number(item)).collect();
    let is_single_state =
        matches!(items[..], [token] if states.resolve_index(token, tokens).is_ok());
    let start = match numbers {
        Some(numbers) if is_plain_key && !is_single_state => {
            if numbers.len() != count {
                return Err(tokens.make_error(ParseErrorKind::StartLength {
                    states: count,
                    found: numbers.len(),
                }));
            }
            numbers.into_iter().map(|p| tokens.validate_probability(p)).collect::<Result<_, _>>()?
        }
        _ => {
            let mut selected = vec![!include; count];
            for item in items {
                selected[states.resolve_index(item, tokens)? as usize] = include;
            }
            let probability = 1.0 / selected.iter().filter(|&&selected| selected).count() as f64;
            selected
                .into_iter()
                .map(|selected| if selected { probability } else { 0.0 })
                .collect::<Vec<_>>()
        }
    };
    check_sum(start.iter().sum(), tokens.line, || "start".into())?;
    Ok(start)
}
