//! Validates the episode invariants that the estimators assume.

use crate::Error;
use rungs_packet::dial::{Episodes, Values};

pub(crate) fn validate_episodes(episodes: &Episodes) -> Result<(), Error> {
    if episodes.observation.is_empty() {
        return Err(Error::NoObservation);
    }
    if let Some(episode) = episodes.iter_row_ranges().position(|span| span.is_empty()) {
        return Err(Error::EmptyEpisode(episode));
    }
    let rows = episodes.row_count();
    for column in episodes.observation.iter().chain(&episodes.action).chain(&episodes.reward) {
        let name = &column.name;
        match &column.values {
            Values::Discrete { codes, labels } => {
                validate_column(name, codes, rows, "a code that has a label", |code| {
                    (code as usize) < labels.len()
                })?;
            }
            Values::Continuous(values) => {
                validate_column(name, values, rows, "a finite number", f64::is_finite)?;
            }
        }
    }
    let Some(durations) = &episodes.durations else { return Ok(()) };
    let is_valid_duration = |time: f64| (0.0..f64::INFINITY).contains(&time);
    if !is_valid_duration(durations.resolution) {
        return Err(Error::Resolution(durations.resolution));
    }
    validate_column(
        "duration",
        &durations.values,
        rows,
        "a finite time that is not negative",
        is_valid_duration,
    )
}

fn validate_column<T: Copy>(
    name: &str,
    values: &[T],
    rows: usize,
    expected: &'static str,
    is_valid: impl Fn(T) -> bool,
) -> Result<(), Error> {
    if values.len() != rows {
        return Err(Error::ColumnLength { name: name.into(), found: values.len(), rows });
    }
    let invalid_row = values.iter().position(|&value| !is_valid(value));
    invalid_row.map_or(Ok(()), |row| Err(Error::Value { name: name.into(), row, expected }))
}
