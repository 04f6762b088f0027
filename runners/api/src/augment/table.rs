//! Converts episodes to the columns of a table.

use rungs_logs::{Alignment, Array, RowContext};
use rungs_packet::dial::{Episodes, LastRow, Values};

/// The largest integer below which every integer is an `f64`.
const MAX_EXACT_INTEGER: f64 = 9_007_199_254_740_992.0;

/// The values of one column of an augmented log.
#[derive(Debug, Clone, PartialEq)]
pub enum AugmentedValues {
    /// Integers, none of which is missing.
    Integers(Vec<i64>),
    /// Numbers, in which NaN is a missing value.
    Doubles(Vec<f64>),
    /// Flags.
    Booleans(Vec<bool>),
    /// Indices into the labels, in which -1 is a missing value, and the labels.
    Categories(Vec<i64>, Vec<String>),
}

impl AugmentedValues {
    pub(super) fn as_array(&self) -> Array<'_> {
        match self {
            Self::Integers(values) => Array::Integers(values, 1),
            Self::Doubles(values) => Array::Doubles(values, 1),
            Self::Booleans(values) => Array::Booleans(values, 1),
            Self::Categories(codes, labels) => Array::Categories(codes, labels),
        }
    }

    /// Selects `rows` of `values`. A row of `None` is a missing value.
    fn from_rows(values: &Values, rows: impl Iterator<Item = Option<usize>>) -> Self {
        let (codes, labels) = match values {
            Values::Continuous(values) => {
                return Self::Doubles(
                    rows.map(|row| row.map_or(f64::NAN, |row| values[row])).collect(),
                );
            }
            Values::Discrete { codes, labels } => (codes, labels),
        };
        // A label such as `007` is text.
        let parse_label = |label: &String| {
            label
                .parse()
                .ok()
                .filter(|number: &f64| number.is_finite() && number.to_string() == *label)
        };
        let Some(numbers) = labels.iter().map(parse_label).collect::<Option<Vec<_>>>() else {
            let selected = rows.map(|row| row.map_or(-1, |row| codes[row].into()));
            return Self::Categories(selected.collect(), labels.clone());
        };
        let selected: Vec<_> =
            rows.map(|row| row.map_or(f64::NAN, |row| numbers[codes[row] as usize])).collect();
        if selected.iter().all(|number| number.fract() == 0.0 && number.abs() < MAX_EXACT_INTEGER) {
            return Self::Integers(selected.iter().map(|&number| number as i64).collect());
        }
        Self::Doubles(selected)
    }
}

/// The output names of the columns of each role, in the order of the episodes' columns.
pub(super) struct RoleNames<'a> {
    pub observation: &'a [String],
    pub action: &'a [String],
    pub reward: &'a [String],
}

/// One row of the table.
#[derive(Clone, Copy)]
struct Row {
    /// The index of the row in the episodes.
    index: usize,
    episode: usize,
    step: usize,
    is_last: bool,
}

/// Converts `episodes` to a table with the same `alignment` as the log that they were read from.
pub(super) fn build_columns(
    episodes: Episodes,
    names: &RoleNames,
    context: &RowContext,
    alignment: Alignment,
) -> Vec<(String, AugmentedValues)> {
    let has_next = alignment == Alignment::NextObservation;
    let mut rows = Vec::with_capacity(episodes.row_count());
    for (episode, range) in episodes.iter_row_ranges().enumerate() {
        let indices = range.start..range.end - usize::from(has_next);
        rows.extend(indices.map(|index| Row {
            index,
            episode,
            step: index - range.start,
            is_last: index + 1 == range.end,
        }));
    }
    let collect_integers = |get_value: &dyn Fn(&Row) -> usize| {
        AugmentedValues::Integers(rows.iter().map(|row| get_value(row) as i64).collect())
    };
    let mut columns = vec![
        ("episode".to_owned(), collect_integers(&|row| row.episode)),
        ("step".to_owned(), collect_integers(&|row| row.step)),
    ];
    let mut next_columns = Vec::new();
    for (name, column) in names.observation.iter().zip(episodes.observation) {
        let select_rows = |offset| {
            AugmentedValues::from_rows(
                &column.values,
                rows.iter().map(|row| Some(row.index + offset)),
            )
        };
        columns.push((name.clone(), select_rows(0)));
        next_columns.extend(has_next.then(|| (format!("next_{name}"), select_rows(1))));
    }
    let is_step = |row: &Row| !row.is_last || episodes.last_row == LastRow::Step;
    let step_names = names.action.iter().chain(names.reward);
    for (name, column) in step_names.zip(episodes.action.iter().chain(&episodes.reward)) {
        let step_rows = rows.iter().map(|row| is_step(row).then_some(row.index));
        columns.push((name.clone(), AugmentedValues::from_rows(&column.values, step_rows)));
    }
    columns.append(&mut next_columns);
    for (name, flags) in &context.end_flags {
        columns.push((
            name.clone(),
            AugmentedValues::Booleans(rows.iter().map(|row| flags[row.index]).collect()),
        ));
    }
    if let Some(times) = &context.times {
        columns.push((
            "time".into(),
            AugmentedValues::Doubles(rows.iter().map(|row| times[row.index]).collect()),
        ));
    } else if let Some(durations) = &context.durations {
        let values =
            rows.iter().map(|row| if is_step(row) { durations[row.index] } else { f64::NAN });
        columns.push(("duration".into(), AugmentedValues::Doubles(values.collect())));
    }
    columns.push(("source_row".into(), collect_integers(&|row| context.source_rows[row.index])));
    columns
}
