//! Infers whether a column is discrete or continuous.
//!
//! Treating rounded measurements as discrete bins them, which makes a Markov process appear to have
//! memory, while regression on categorical labels is meaningless. Integers are therefore discrete,
//! and non-integers are discrete only if they have few distinct values or clearly repeat exactly.

use rungs_table::{ABSENT_LABEL, ColumnData, Labels, RowError, Value, quote_text};

use super::error::LogErrorKind;
use super::report::{Kind, Role};
use super::row_flags::is_first_row;
use super::thresholds::{
    LOW_CARDINALITY, MAX_CARDINALITY, MAX_DISCRETE_REWARDS, MAX_GRID_GAP_RATIO, MIN_MEAN_FREQUENCY,
    MIN_OCCURRENCES,
};

/// Converts `data` to [`ColumnData::Encoded`] if `kind` is discrete, or else to
/// [`ColumnData::Numbers`].
pub(super) fn convert_to_kind(
    data: ColumnData,
    kind: Kind,
    labels: Option<Labels>,
) -> Result<ColumnData, RowError<LogErrorKind>> {
    match kind {
        Kind::Discrete => {
            let resolved = data.into_encoded().resolve_label_variants(labels);
            resolved.map(ColumnData::Encoded).map_err(|(row, kind)| (row, kind.into()))
        }
        Kind::Continuous => {
            let build_kind = |value: String| {
                if value == quote_text(ABSENT_LABEL) {
                    LogErrorKind::ShortVector
                } else {
                    LogErrorKind::NotMeasurement(value)
                }
            };
            data.into_numbers(build_kind).map(ColumnData::Numbers)
        }
    }
}

/// Infers the kind of `data`, whose first cells belong to the rows with `row_flags`.
pub(super) fn infer_kind(data: &ColumnData, role: Role, row_flags: &[u8]) -> Kind {
    let is_integer = |number: &f64| !number.is_finite() || number.fract() == 0.0;
    let discrete = match data {
        ColumnData::Numbers(numbers) => role != Role::Reward && numbers.iter().all(is_integer),
        ColumnData::Encoded(encoded) => {
            let as_number = |value: &Value| {
                if let Value::Number(number) = value { Some(*number) } else { None }
            };
            let numbers: Vec<f64> = encoded.values.iter().filter_map(as_number).collect();
            let distinct = numbers.len();
            if role == Role::Reward
                && distinct > 0
                && encoded.values.iter().any(|value| value.to_number().is_none())
            {
                // A non-numeric reward is invalid; the numeric conversion reports the error.
                false
            } else if numbers.iter().all(is_integer) {
                role != Role::Reward || distinct <= MAX_DISCRETE_REWARDS
            } else {
                // A value that is held, such as an episode's goal, was drawn only once.
                let is_draw = |&row: &usize| {
                    is_first_row(row_flags, row) || encoded.codes[row] != encoded.codes[row - 1]
                };
                let has_draws =
                    |count: usize| (0..row_flags.len()).filter(is_draw).nth(count).is_some();
                (distinct <= LOW_CARDINALITY
                    && row_flags.len() >= 2 * distinct
                    && (distinct <= MIN_OCCURRENCES || has_draws(distinct)))
                    || (distinct <= MAX_CARDINALITY
                        && has_draws(MIN_MEAN_FREQUENCY * distinct - 1)
                        && !is_dense_grid(&numbers))
            }
        }
    };
    if discrete { Kind::Discrete } else { Kind::Continuous }
}

/// Returns whether most gaps between the sorted `numbers` are close to the smallest gap, as they
/// are for rounded measurements.
fn is_dense_grid(numbers: &[f64]) -> bool {
    let iter_gaps = || numbers.windows(2).map(|pair| pair[1] - pair[0]);
    let min_gap = iter_gaps().fold(f64::INFINITY, f64::min);
    2 * iter_gaps().filter(|&gap| gap < MAX_GRID_GAP_RATIO * min_gap).count() >= numbers.len()
}
