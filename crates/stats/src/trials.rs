//! User-supplied trials and episode results, in the form that log readers pass to the gates.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

/// The maximum number of cells (contexts times actions) in a table of trials.
pub const MAX_CELLS: usize = 250_000;

/// The a priori bounds on every reward.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct RewardRange {
    low: f64,
    high: f64,
}

/// The error for an invalid reward range or an out-of-range reward.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum RangeError {
    /// The bounds are reversed, equal or not finite.
    #[error("a reward range must be two finite numbers with `low` < `high`; got {0} and {1}")]
    Bounds(f64, f64),
    /// A reward is outside the range, or is NaN.
    #[error("the reward {0} is outside the declared range, {1}")]
    OutOfRange(f64, RewardRange),
}

impl RewardRange {
    /// Creates the range from `low` to `high`.
    ///
    /// # Errors
    /// Returns an error unless `low < high` and `high - low` is finite.
    pub fn new(low: f64, high: f64) -> Result<Self, RangeError> {
        if low < high && (high - low).is_finite() {
            Ok(Self { low, high })
        } else {
            Err(RangeError::Bounds(low, high))
        }
    }

    /// Returns `high - low`.
    pub fn width(self) -> f64 {
        self.high - self.low
    }

    /// Normalizes `reward` to the unit interval.
    ///
    /// # Errors
    /// Returns an error if `reward` is outside the range.
    pub fn to_unit(self, reward: f64) -> Result<f64, RangeError> {
        if (self.low..=self.high).contains(&reward) {
            Ok((reward - self.low) / self.width())
        } else {
            Err(RangeError::OutOfRange(reward, self))
        }
    }

    /// Maps the normalized value `unit` to a reward: the inverse of [`Self::to_unit`].
    pub fn denormalize_reward(self, unit: f64) -> f64 {
        self.low + unit * self.width()
    }
}

impl Default for RewardRange {
    /// Returns the unit interval.
    fn default() -> Self {
        Self { low: 0.0, high: 1.0 }
    }
}

impl fmt::Display for RewardRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to {}", self.low, self.high)
    }
}

/// The count, sum and sum of squares of values from 0 to 1.
///
/// Values are summed in fixed point, as integer multiples of 2⁻⁴⁰, so sums are order-independent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct UnitSums {
    count: u64,
    sum: u128,
    squares: u128,
}

impl UnitSums {
    const FIXED_POINT_SCALE: f64 = (1u64 << 40) as f64;

    /// Returns the sums of `count` copies of `unit`, a value from 0 to 1.
    pub fn from_repeated(unit: f64, count: u64) -> Self {
        let fixed_point = u128::from((unit.clamp(0.0, 1.0) * Self::FIXED_POINT_SCALE + 0.5) as u64);
        let sum = fixed_point * u128::from(count);
        Self { count, sum, squares: fixed_point * sum }
    }

    /// Adds the sums of `other`.
    pub fn merge_sums(&mut self, other: Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.squares += other.squares;
    }

    /// Returns the number of values.
    pub fn count(self) -> u64 {
        self.count
    }

    /// Returns the sum of the values.
    pub fn sum(self) -> f64 {
        self.sum as f64 / Self::FIXED_POINT_SCALE
    }

    /// Returns the sum of the squared values.
    pub fn squares(self) -> f64 {
        self.squares as f64 / (Self::FIXED_POINT_SCALE * Self::FIXED_POINT_SCALE)
    }
}

/// Trials aggregated to sums by context and action, independently of row order.
///
/// ```
/// use rungs_stats::trials::{RewardRange, Trials};
///
/// let mut trials = Trials::new(RewardRange::new(-1.0, 1.0)?);
/// trials.record_trial("wet", "brake", 0.5)?;
/// assert!(trials.record_trial("wet", "brake", 2.0).is_err());
/// assert_eq!(trials.iter_cells().map(|(_, _, sums)| sums.sum()).sum::<f64>(), 0.75);
/// # Ok::<(), rungs_stats::trials::RangeError>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Trials {
    range: RewardRange,
    cells: BTreeMap<String, BTreeMap<String, UnitSums>>,
}

impl Trials {
    /// Creates an empty table for rewards in `range`.
    pub fn new(range: RewardRange) -> Self {
        Self { range, cells: BTreeMap::new() }
    }

    /// Returns the declared reward range.
    pub fn range(&self) -> RewardRange {
        self.range
    }

    /// Adds one trial of `action` in `context`.
    ///
    /// # Errors
    /// Returns an error, and adds nothing, if `reward` is outside the range.
    pub fn record_trial(
        &mut self,
        context: &str,
        action: &str,
        reward: f64,
    ) -> Result<(), RangeError> {
        self.merge_cell(context, action, UnitSums::from_repeated(self.range.to_unit(reward)?, 1));
        Ok(())
    }

    /// Adds `sums` of already normalized rewards to the cell of `context` and `action`.
    pub fn merge_cell(&mut self, context: &str, action: &str, sums: UnitSums) {
        // Looking up before inserting avoids two allocations per row.
        match self.cells.get_mut(context).and_then(|actions| actions.get_mut(action)) {
            Some(cell) => cell.merge_sums(sums),
            None => {
                self.cells.entry(context.to_owned()).or_default().insert(action.to_owned(), sums);
            }
        }
    }

    /// Returns the context, action and sums of each non-empty cell, sorted by name.
    pub fn iter_cells(&self) -> impl Iterator<Item = (&str, &str, UnitSums)> {
        self.cells.iter().flat_map(|(context, actions)| {
            actions.iter().map(move |(action, &sums)| (context.as_str(), action.as_str(), sums))
        })
    }
}
