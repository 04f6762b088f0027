//! The `T`, `O` and `R` tables, in which a later entry overwrites an earlier one cell by cell.

use super::checks::{CellBudget, check_sum};
use super::error::ParseError;
use super::header::{Axis, Selector};
use super::limits::REWARD_CELLS;
use super::tokens::{Tokens, escape_token};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

/// Parses the leading indices of an entry: at least one, and at most one for each of `axes`.
fn parse_selectors(axes: &[&Axis], tokens: &mut Tokens) -> Result<Vec<Selector>, ParseError> {
    let mut selectors = Vec::new();
    while selectors.is_empty() || selectors.len() < axes.len() && tokens.consume_keyword(":") {
        selectors.push(axes[selectors.len()].parse_selector(tokens)?);
    }
    // POMDPFiles.jl writes a colon before the value of a single cell.
    if selectors.len() == axes.len() {
        tokens.consume_keyword(":");
    }
    Ok(selectors)
}

/// Returns the (index, value) pairs of the nonzero cells of `row`.
pub(super) fn to_sparse_row(row: &[f64]) -> Vec<(u32, f64)> {
    (0..).zip(row.iter().copied()).filter(|&(_, p)| p > 0.0).collect()
}

#[derive(Clone, Default)]
struct Row {
    /// The nonzero cells.
    cells: BTreeMap<u32, f64>,
    /// The last line that wrote to this row, or 0 if none did.
    line: usize,
}

/// `T` or `O`: a distribution for each action and state.
pub(super) struct Distributions<'a> {
    key: &'static str,
    /// The action, state and outcome axes.
    axes: [&'a Axis<'a>; 3],
    rows: Vec<Row>,
}

impl<'a> Distributions<'a> {
    pub(super) fn new(key: &'static str, axes: [&'a Axis<'a>; 3]) -> Self {
        Self { key, axes, rows: vec![Row::default(); axes[0].names.len() * axes[1].names.len()] }
    }

    fn compute_row_index(&self, action: u32, state: u32) -> usize {
        action as usize * self.axes[1].names.len() + state as usize
    }

    pub(super) fn get_row(&self, action: u32, state: u32) -> &BTreeMap<u32, f64> {
        &self.rows[self.compute_row_index(action, state)].cells
    }

    /// Parses one entry. `reset` is the row for the `reset` keyword, or empty if it is disallowed.
    pub(super) fn parse_entry(
        &mut self,
        tokens: &mut Tokens,
        reset: &[(u32, f64)],
        budget: &mut CellBudget,
    ) -> Result<(), ParseError> {
        let [actions, states, outcomes] = self.axes;
        let selectors = parse_selectors(&self.axes, tokens)?;
        let (action, state) = (selectors[0], selectors.get(1).copied().flatten());
        let mut write_cells = |state, cells: &[(u32, f64)], replace_row: bool, tokens: &Tokens| {
            for action in actions.get_index_range(action) {
                budget.consume_cells(
                    states.get_index_range(state).len() * cells.len().max(1),
                    tokens,
                )?;
                for state in states.get_index_range(state) {
                    let index = self.compute_row_index(action, state);
                    let row = &mut self.rows[index];
                    row.line = tokens.line;
                    match cells {
                        _ if replace_row => row.cells = cells.iter().copied().collect(),
                        &[(column, p)] if p > 0.0 => _ = row.cells.insert(column, p),
                        _ => cells.iter().for_each(|(column, _)| _ = row.cells.remove(column)),
                    }
                }
            }
            Ok(())
        };
        // The budget does not count the length of an all-zero row, so building one must be O(1).
        let make_constant_row = |p: f64| -> Vec<_> {
            (0..outcomes.len()).take_while(|_| p > 0.0).map(|column| (column, p)).collect()
        };
        let parse_row = |tokens: &mut Tokens| {
            let row: Result<Vec<_>, _> =
                (0..outcomes.len()).map(|_| tokens.read_probability()).collect();
            row.map(|row| to_sparse_row(&row))
        };
        let is_square = outcomes.len() == states.len();
        match selectors[..] {
            [_, _, Some(column)] => {
                write_cells(state, &[(column, tokens.read_probability()?)], false, tokens)
            }
            [_, _, None] => {
                write_cells(state, &make_constant_row(tokens.read_probability()?), true, tokens)
            }
            _ if tokens.consume_keyword("uniform") => write_cells(
                state,
                &make_constant_row(1.0 / f64::from(outcomes.len())),
                true,
                tokens,
            ),
            _ if !reset.is_empty() && tokens.consume_keyword("reset") => {
                write_cells(state, reset, true, tokens)
            }
            [_] if is_square && tokens.consume_keyword("identity") => {
                (0..states.len()).try_for_each(|s| write_cells(Some(s), &[(s, 1.0)], true, tokens))
            }
            [_] => (0..states.len())
                .try_for_each(|s| write_cells(Some(s), &parse_row(tokens)?, true, tokens)),
            _ => write_cells(state, &parse_row(tokens)?, true, tokens),
        }
    }

    /// Checks that every row sums to 1. An unwritten row is reported at `last_line`.
    pub(super) fn validate_row_sums(&self, last_line: usize) -> Result<(), ParseError> {
        let [actions, states, _] = self.axes.map(|axis| &axis.names);
        self.rows.iter().enumerate().try_for_each(|(index, row)| {
            let (action, state) = (&actions[index / states.len()], &states[index % states.len()]);
            let line = if row.line == 0 { last_line } else { row.line };
            check_sum(row.cells.values().sum(), line, || {
                format!("{}: {} : {}", self.key, escape_token(action), escape_token(state))
            })
        })
    }
}

/// The `R` table, stored as patterns because its dense form can have 10^8 cells.
#[derive(Default)]
pub(super) struct Rewards {
    /// Maps each (action, state, next state, observation) pattern to its sequence number and value.
    entries: FxHashMap<[Selector; 4], (usize, f64)>,
    /// The distinct pattern masks: `true` for an explicit index, `false` for `*`.
    masks: BTreeSet<[bool; 4]>,
    sequence_number: usize,
}

impl Rewards {
    pub(super) fn parse_entry(
        &mut self,
        axes: &[&Axis],
        tokens: &mut Tokens,
        budget: &mut CellBudget,
    ) -> Result<(), ParseError> {
        let selectors = parse_selectors(axes, tokens)?;
        let mut pattern = [None; 4];
        pattern[..selectors.len()].copy_from_slice(&selectors);
        let remaining_axes = &axes[selectors.len()..];
        let cells =
            remaining_axes.iter().map(|axis| axis.names.len()).fold(1, usize::saturating_mul);
        budget.consume_cells(cells.saturating_mul(REWARD_CELLS), tokens)?;
        for cell in 0..cells as u32 {
            let mut rest = cell;
            for (selector, axis) in pattern[selectors.len()..].iter_mut().zip(remaining_axes).rev()
            {
                *selector = Some(rest % axis.len());
                rest /= axis.len();
            }
            self.sequence_number += 1;
            self.entries.insert(pattern, (self.sequence_number, tokens.read_number()?));
        }
        self.masks.insert(pattern.map(|selector| selector.is_some()));
        Ok(())
    }

    pub(super) fn get_reward(&self, cell: [u32; 4]) -> f64 {
        let matching = self.masks.iter().filter_map(|mask| {
            self.entries.get(&std::array::from_fn(|index| mask[index].then_some(cell[index])))
        });
        matching.max_by_key(|(sequence_number, _)| sequence_number).map_or(0.0, |&(_, value)| value)
    }
}
