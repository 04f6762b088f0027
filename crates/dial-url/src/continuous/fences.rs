//! Outlier fences. Without them, one sentinel value would set a column's scale and noise floor.

use super::sample::select_evenly;

/// The distance of a fence from the central 80% of the values, in widths of that range. For a
/// normal distribution, the fences are 11.5 standard deviations from the mean.
const FENCE_DISTANCE: f64 = 4.0;
const MAX_SAMPLE_SIZE: usize = 2048;
const MIN_SAMPLE_SIZE: usize = 8;
/// The minimum width for first differences, relative to the width of the column. It prevents
/// rounding errors in a constant drift from setting the fences.
const MIN_RELATIVE_CHANGE_WIDTH: f64 = 1e-3;

#[derive(Clone, Copy)]
pub(super) struct Fences {
    low: f64,
    high: f64,
    width: f64,
}

impl Fences {
    const UNBOUNDED: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY, width: 0.0 };

    /// Computes the fences of `values` at `rows`. Equal values count once, so that neither a
    /// frequent sentinel nor the zeros of a sparse column move the fences.
    pub(super) fn from_values(values: &[f64], rows: &[usize]) -> Self {
        let rows = select_evenly(rows, MAX_SAMPLE_SIZE);
        let mut sorted: Vec<_> = rows.into_iter().map(|row| values[row]).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        sorted.dedup();
        Self::from_sorted(&sorted, 0.0)
    }

    /// Computes the fences of the nonzero changes from each of `rows` to the next row.
    pub(super) fn compute_change_fences(self, values: &[f64], rows: &[usize]) -> Self {
        let mut sorted: Vec<_> = select_evenly(rows, MAX_SAMPLE_SIZE)
            .into_iter()
            .filter(|&row| !(self.is_outlier(values[row]) || self.is_outlier(values[row + 1])))
            .map(|row| values[row + 1] - values[row])
            .filter(|change| change.abs() > 0.0)
            .collect();
        sorted.sort_unstable_by(f64::total_cmp);
        Self::from_sorted(&sorted, MIN_RELATIVE_CHANGE_WIDTH * self.width)
    }

    fn from_sorted(sorted: &[f64], min_width: f64) -> Self {
        if sorted.len() < MIN_SAMPLE_SIZE {
            return Self::UNBOUNDED;
        }
        let tail = sorted.len().div_ceil(10);
        let (low, high) = (sorted[tail], sorted[sorted.len() - 1 - tail]);
        let width = (high - low).max(min_width);
        if width > 0.0 {
            Self { low: low - FENCE_DISTANCE * width, high: high + FENCE_DISTANCE * width, width }
        } else {
            Self::UNBOUNDED
        }
    }

    pub(super) fn is_outlier(self, value: f64) -> bool {
        value < self.low || value > self.high
    }
}
