//! The size limits and the tolerance of the parser.

/// The maximum number of states, actions or observations.
pub(super) const MAX_ITEMS: usize = 1_000_000;
/// The limit on the number of cells written by entries plus the number of step outcomes.
pub(super) const MAX_CELLS: usize = 20_000_000;
/// The memory cost, in cells, of a row of `T` and `O`. `REWARD_CELLS` is that of an `R` value.
pub(super) const ROW_CELLS: usize = 8;
pub(super) const REWARD_CELLS: usize = 4;
/// The maximum deviation of a row sum from 1, as in pomdp-solve.
pub(super) const TOLERANCE: f64 = 1e-5;
