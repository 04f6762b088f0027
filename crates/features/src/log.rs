//! Runs a tracker over logged episodes.

use crate::{Domain, Error, Tracker};
use rungs_packet::dial::{Column, Episodes, Values};
use rungs_packet::extension::{ColumnRole, InputColumn, StateExtension};
use std::borrow::Cow;

/// The name by which features read the duration of a step.
pub const DURATION_COLUMN: &str = "duration";

/// The borrowed values of one column of a log.
#[derive(Clone, Copy)]
pub(crate) enum ColumnValues<'a> {
    Discrete { codes: &'a [u32], labels: &'a [String] },
    Continuous(&'a [f64]),
}

/// Returns the name, role and values of each column of `log`.
pub(crate) fn iter_columns(
    log: &Episodes,
) -> impl Iterator<Item = (&str, ColumnRole, ColumnValues<'_>)> {
    let roles = [
        (ColumnRole::Observation, &log.observation),
        (ColumnRole::Action, &log.action),
        (ColumnRole::Reward, &log.reward),
    ];
    let columns = roles.into_iter().flat_map(|(role, columns)| {
        columns.iter().map(move |column| {
            let values = match &column.values {
                Values::Discrete { codes, labels } => ColumnValues::Discrete { codes, labels },
                Values::Continuous(values) => ColumnValues::Continuous(values),
            };
            (column.name.as_str(), role, values)
        })
    });
    let durations = log.durations.iter().map(|durations| {
        (DURATION_COLUMN, ColumnRole::Duration, ColumnValues::Continuous(&durations.values))
    });
    columns.chain(durations)
}

/// Returns the role and values of the column `name`.
pub(crate) fn find_column<'a>(
    log: &'a Episodes,
    name: &str,
) -> Result<(ColumnRole, ColumnValues<'a>), Error> {
    let found = iter_columns(log).find(|column| column.0 == name);
    found.map(|(_, role, values)| (role, values)).ok_or_else(|| {
        let names: Vec<String> = iter_columns(log).map(|(name, ..)| format!("`{name}`")).collect();
        Error::MissingColumn { name: name.into(), available: names.join(", ") }
    })
}

fn describe_role(role: ColumnRole) -> &'static str {
    match role {
        ColumnRole::Observation => "an observation",
        ColumnRole::Action => "an action",
        ColumnRole::Reward => "a reward",
        ColumnRole::Duration => "a duration",
    }
}

/// Returns the encoded value of `input`, the tracker's input at `index`, in each row of `log`.
fn encode_column<'a>(
    tracker: &mut Tracker,
    (index, input): (usize, &InputColumn),
    log: &'a Episodes,
) -> Result<Cow<'a, [f64]>, Error> {
    let name = &input.name;
    let (role, values) = find_column(log, name)?;
    if role != input.role {
        let (expected, found) = (describe_role(input.role), describe_role(role));
        return Err(Error::WrongRole { name: name.clone(), expected, found });
    }
    let encoded: Cow<[f64]> = match values {
        ColumnValues::Continuous(values) if tracker.has_text_labels(index) => {
            let encoded =
                values.iter().map(|value| tracker.encode_label(index, &value.to_string()));
            encoded.collect::<Result<_, _>>()?
        }
        ColumnValues::Continuous(values) => values.into(),
        ColumnValues::Discrete { codes, labels } => {
            // Labels are encoded in order of first occurrence, as they are online.
            let mut cache = vec![None; labels.len()];
            let encode_code = |&code: &u32| match cache.get_mut(code as usize) {
                Some(Some(value)) => Ok(*value),
                Some(entry) => {
                    Ok(*entry.insert(tracker.encode_label(index, &labels[code as usize])?))
                }
                None => Err(Error::InvalidColumn(name.clone())),
            };
            codes.iter().map(encode_code).collect::<Result<_, _>>()?
        }
    };
    if encoded.len() == log.row_count() && log.ends.is_sorted() {
        Ok(encoded)
    } else {
        Err(Error::InvalidColumn(name.clone()))
    }
}

fn run_tracker(
    extension: &StateExtension,
    log: &Episodes,
) -> Result<(Tracker, Vec<Vec<f64>>), Error> {
    let mut tracker = Tracker::new(extension)?;
    let columns = extension.inputs.iter().enumerate();
    let columns: Vec<_> =
        columns.map(|input| encode_column(&mut tracker, input, log)).collect::<Result<_, _>>()?;
    let mut outputs: Vec<Vec<f64>> =
        extension.features.iter().map(|_| Vec::with_capacity(log.row_count())).collect();
    let mut inputs = vec![0.0; columns.len()];
    for rows in log.iter_row_ranges() {
        for row in rows.clone() {
            let is_first = row == rows.start;
            for ((value, column), input) in inputs.iter_mut().zip(&columns).zip(&extension.inputs) {
                let is_current = is_first || input.role == ColumnRole::Observation;
                *value = column[row - usize::from(!is_current)];
            }
            let values = if is_first { tracker.reset(&inputs) } else { tracker.step(&inputs) };
            outputs.iter_mut().zip(values).for_each(|(output, &value)| output.push(value));
        }
    }
    Ok((tracker, outputs))
}

/// Returns the encoded value of each feature in each row of `log`, indexed by feature and then row.
///
/// # Errors
/// If `extension` is invalid, or `log` lacks one of its inputs or has it in another role or type.
pub fn compute_values(extension: &StateExtension, log: &Episodes) -> Result<Vec<Vec<f64>>, Error> {
    run_tracker(extension, log).map(|(_, values)| values)
}

/// Returns one column per feature. It is continuous if the feature's domain is [`Domain::Real`].
///
/// # Errors
/// As [`compute_values`].
pub fn compute_columns(extension: &StateExtension, log: &Episodes) -> Result<Vec<Column>, Error> {
    let (tracker, outputs) = run_tracker(extension, log)?;
    let columns = outputs.into_iter().zip(&extension.features).enumerate();
    let columns = columns.map(|(index, (values, feature))| {
        let name = feature.name.clone();
        if tracker.get_domain(index) == Domain::Real {
            return Column { name, values: Values::Continuous(values) };
        }
        let mut distinct = values.clone();
        distinct.sort_unstable_by(f64::total_cmp);
        distinct.dedup();
        let find_code = |value: &f64| distinct.partition_point(|other| other < value) as u32;
        let format_value = |&value: &f64| {
            let encoding = tracker.get_encoding(index);
            encoding.map_or_else(|| value.to_string(), |encoding| encoding.format_value(value))
        };
        let codes = values.iter().map(find_code).collect();
        let labels = distinct.iter().map(format_value).collect();
        Column { name, values: Values::Discrete { codes, labels } }
    });
    Ok(columns.collect())
}

/// Returns `log` with the features of `extension` appended to its observation.
///
/// # Errors
/// As [`compute_values`], or if `log` has a column with the name of a feature.
pub fn augment_episodes(extension: &StateExtension, log: &Episodes) -> Result<Episodes, Error> {
    let is_feature = |name: &&str| extension.features.iter().any(|feature| feature.name == *name);
    if let Some(name) = iter_columns(log).map(|column| column.0).find(is_feature) {
        return Err(Error::ExistingColumn(name.into()));
    }
    let columns = compute_columns(extension, log)?;
    let mut augmented = log.clone();
    augmented.observation.extend(columns);
    Ok(augmented)
}
