//! Classifies mask columns.

use rungs_table::Column;

use super::error::LogErrorKind;
use super::thresholds::{MIN_PADDING_RUN_FRACTION, MIN_REPEATED_PADDING_FRACTION};

/// The interpretation of a binary column with a name such as `mask`.
pub(super) enum Mask {
    /// The value is 0 in padding rows.
    Padding,
    /// The value is 0 in the last step of an episode.
    Ends,
}

impl Mask {
    /// Classifies `column`: zeros in runs of identical rows are padding, and isolated zeros are episode
    /// ends. Returns `None` if `column` matches neither pattern. `variables` are the observation and
    /// action columns, and `has_boundaries` is whether another column delimits the episodes.
    pub(super) fn classify_column(
        column: &Column,
        variables: &[&Column],
        has_boundaries: bool,
    ) -> Option<Self> {
        let numbers = column.data.to_numeric_view(LogErrorKind::NotFlag).ok()?;
        let rows = 0..column.data.len();
        if !rows.clone().all(|row| (0.0..=1.0).contains(&numbers.get_number(row))) {
            return None;
        }
        let is_masked = |row: &usize| numbers.get_number(*row) == 0.0;
        let in_runs = rows.clone().skip(1).filter(|row| is_masked(row) && is_masked(&(row - 1)));
        let is_repeated_row = |&row: &usize| {
            variables
                .iter()
                .all(|column| column.data.get_value(row) == column.data.get_value(row - 1))
        };
        let (zeros, runs) = (rows.filter(is_masked).count(), in_runs.clone().count());
        if zeros == 0 || zeros == column.data.len() {
            None
        } else if runs as f64 > MIN_PADDING_RUN_FRACTION * zeros as f64 {
            let repeated_count = in_runs.filter(is_repeated_row).count();
            (repeated_count as f64 > MIN_REPEATED_PADDING_FRACTION * runs as f64)
                .then_some(Self::Padding)
        } else {
            (!has_boundaries).then_some(Self::Ends)
        }
    }
}
