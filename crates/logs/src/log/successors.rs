//! Finds next observations whose names resemble components, such as `s_` or `obs2`.

use rungs_table::{Column, Error, Table, quote_text};

use super::ambiguity::{Ambiguity, format_flag};
use super::column_names::is_successor_name;
use super::thresholds::{MIN_PATTERN_ROWS, MIN_SUCCESSOR_FRACTION, SAMPLE_SIZE};

/// Removes the successor of the only field in `observation` from `table` or, if `is_auto_detected`,
/// from `observation`. Returns no columns if there is none.
pub(super) fn take_suffixed_successor(
    observation: &mut Vec<Column>,
    table: &mut Table,
    is_auto_detected: bool,
) -> Result<Vec<Column>, Error> {
    let fields = observation.iter().map(|column| &column.field);
    let Some(current) = fields.min_by_key(|field| field.len()).cloned() else {
        return Ok(Vec::new());
    };
    let is_successor = |field: &str| is_successor_name(&current, field);
    let is_sibling = |name: &&String| {
        name.strip_prefix(&current).is_some_and(|suffix| {
            !suffix.is_empty() && suffix.bytes().all(|byte| byte == b'_' || byte.is_ascii_digit())
        })
    };
    let is_paired = |column: &Column| {
        column.field == current || (is_auto_detected && is_successor(&column.field))
    };
    if !observation.iter().all(is_paired) || table.names.iter().filter(is_sibling).count() != 1 {
        return Ok(Vec::new());
    }
    let mut next = table.take_columns(|column| is_successor(&column.field))?;
    next.extend(observation.extract_if(.., |column| is_successor(&column.field)));
    Ok(next)
}

/// Fails if `observation` has two numbered fields, such as `s0` and `s1`, of which the second may be
/// the successor of the first: both are vectors, or the first repeats it in the following row.
/// Adjacent fields named like `obs_0` and `obs_1` are components, as in a stack of two frames.
pub(super) fn check_numbered_pair(observation: &[Column], table: &Table) -> Result<(), Error> {
    let groups: Vec<_> = observation.chunk_by(|a, b| a.field == b.field).collect();
    let [first, second] = groups[..] else { return Ok(()) };
    let (current, next) = (first[0].field.as_str(), second[0].field.as_str());
    let stem = [('0', '1'), ('1', '2')].iter().find_map(|&(a, b)| {
        current.strip_suffix(a).filter(|&stem| Some(stem) == next.strip_suffix(b))
    });
    let Some(stem) = stem.filter(|stem| stem.trim_end_matches('_').ends_with(char::is_alphabetic))
    else {
        return Ok(());
    };
    let is_adjacent = table.names.array_windows().any(|[a, b]| a == current && b == next);
    let is_stack = is_adjacent && stem.ends_with('_') && stem.starts_with(['o', 'O']);
    let follows = || {
        let (current, next) = (&first[0].data, &second[0].data);
        // A value that persists within a row is no evidence.
        let rows = (1..current.len().min(SAMPLE_SIZE))
            .filter(|&row| next.get_value(row - 1) != current.get_value(row - 1));
        let count_matches = |lead: usize| {
            rows.clone().filter(|&row| next.get_value(row - lead) == current.get_value(row)).count()
        };
        let row_count = rows.clone().count();
        row_count >= MIN_PATTERN_ROWS
            && count_matches(1) as f64 >= MIN_SUCCESSOR_FRACTION * row_count as f64
            && count_matches(1) > count_matches(0)
    };
    let needs_evidence = first.len() == 1 || stem.ends_with('_');
    if is_stack || first.len() != second.len() || (needs_evidence && !follows()) {
        return Ok(());
    }
    let evidence =
        format!("{} may be the observation after {}", quote_text(next), quote_text(current));
    let flags =
        [format_flag("--observation", [current]), format_flag("--next-observation", [next])];
    Err(Ambiguity::new(evidence, format_flag("--observation", [current, next]))
        .with_choice("it is", flags.join(" "))
        .into_error())
}
