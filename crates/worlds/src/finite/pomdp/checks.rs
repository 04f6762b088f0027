//! Enforces the limit on cells and the tolerance of row sums.

use super::error::{ParseError, ParseErrorKind};
use super::limits::{MAX_CELLS, TOLERANCE};
use super::tokens::Tokens;

/// Counts cells, because a few wildcards can require unbounded time and memory.
#[derive(Default)]
pub(super) struct CellBudget(usize);

impl CellBudget {
    pub(super) fn consume_cells(
        &mut self,
        cells: usize,
        tokens: &Tokens,
    ) -> Result<(), ParseError> {
        self.0 = self.0.saturating_add(cells);
        if self.0 > MAX_CELLS { Err(tokens.make_error(ParseErrorKind::TooLarge)) } else { Ok(()) }
    }
}

pub(super) fn check_sum(
    sum: f64,
    line: usize,
    format_row_name: impl FnOnce() -> String,
) -> Result<(), ParseError> {
    // The factor 1.001 accepts 3 * 0.33333, whose error equals `TOLERANCE`.
    if (sum - 1.0).abs() <= TOLERANCE * 1.001 {
        return Ok(());
    }
    let sum = libm::round(sum * 1e9) / 1e9 + 0.0;
    Err(ParseError { line, problem: ParseErrorKind::RowSum { row: format_row_name(), sum } })
}
