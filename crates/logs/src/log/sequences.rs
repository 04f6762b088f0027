//! Expands tables with one episode per row into tables with one step per row.

use std::collections::{BTreeMap, BTreeSet};

use rungs_table::names::{ColumnAliases, compare_natural_order};
use rungs_table::{
    Column, ColumnData, EncodedColumn, Error, ErrorKind, Format, Table, TableBuilder, Value,
    limits, normalize_label,
};
use rustc_hash::FxHashMap;

use super::column_names::{ACTION, EPISODE_LIST, OBSERVATION, REWARD, STEP, is_episode_column};
use super::error::LogErrorKind;
use super::options::LogOptions;
use super::roles::{build_column, take_variable_columns};
use super::thresholds::{MAX_OBJECTIVES, MIN_PATTERN_ROWS};
use super::wide::{find_delimiter, split_label};

/// Splits `name` at its first index: `obs[3][1]` gives `obs`, 3 and `[1]`.
pub(super) fn split_indexed_name(name: &str) -> Option<(&str, usize, &str)> {
    let (head, rest) = name.split_once('[')?;
    let (index, tail) = rest.split_once(']')?;
    Some((head, index.parse().ok()?, tail))
}

/// Returns the length of the longest list in `table` whose field has one of `aliases`.
fn measure_list_length(table: &Table, aliases: ColumnAliases) -> Option<usize> {
    let columns = table.columns.iter().filter(|column| aliases.contains_name(&column.field));
    let indices = columns.filter_map(|column| split_indexed_name(&column.name));
    indices.map(|(_, index, _)| index.saturating_add(1)).max()
}

/// Fails if each row of `table` has an episode's rewards, and its observations as one flat list.
pub(super) fn check_flattened_episodes(table: &Table) -> Result<(), LogErrorKind> {
    match (measure_list_length(table, REWARD), measure_list_length(table, OBSERVATION)) {
        (Some(steps), Some(values)) if steps > MAX_OBJECTIVES && values / 2 >= steps => {
            Err(LogErrorKind::FlattenedEpisodes(steps, values))
        }
        _ => Ok(()),
    }
}

/// Fails if `table` has only JSON arrays without names, which may be tuples of one step's values: one
/// array of arrays, or a short array of one length in each line.
pub(super) fn check_unnamed_tuples(table: &Table) -> Result<(), LogErrorKind> {
    let Some(length) = measure_list_length(table, ColumnAliases("sequence")) else { return Ok(()) };
    let iter_elements = || {
        table.columns.iter().filter_map(|column| {
            split_indexed_name(&column.name).map(|(_, index, tail)| (column, index, tail))
        })
    };
    let is_unnamed = table.report.format == Format::Json
        && table.names.len() == 1
        && iter_elements().all(|(_, _, tail)| !tail.starts_with('.'));
    let is_last_and_complete = |(column, index, _): (&Column, usize, &str)| {
        index + 1 == length && column.data.count_missing_rows() == 0
    };
    let condition = if table.row_count == 1 && iter_elements().any(|(.., tail)| !tail.is_empty()) {
        "the outer array is one episode, and each inner array is an observation"
    } else if table.row_count >= MIN_PATTERN_ROWS
        && length <= MAX_OBJECTIVES
        && iter_elements().any(is_last_and_complete)
    {
        "each line is an episode"
    } else {
        return Ok(());
    };
    if is_unnamed { Err(LogErrorKind::UnnamedTuples(condition)) } else { Ok(()) }
}

/// Returns whether the lists in `table` are indexed by time step rather than by vector component.
pub(super) fn has_episode_rows(table: &Table) -> bool {
    let filter_columns = |aliases: ColumnAliases| {
        table.columns.iter().filter(move |column| aliases.contains_name(&column.field))
    };
    let get_list_length = |aliases| measure_list_length(table, aliases);
    if get_list_length(EPISODE_LIST).is_some() {
        return true;
    }
    let Some(observations) = get_list_length(OBSERVATION) else { return false };
    let is_scalar =
        |aliases| filter_columns(aliases).next().is_some() && get_list_length(aliases).is_none();
    if [STEP, REWARD, ACTION].into_iter().any(is_scalar)
        || table
            .columns
            .iter()
            .any(|column| is_episode_column(&column.field) && column.data.has_duplicates())
    {
        return false;
    }
    // Episodes of different lengths may be padded with missing values.
    let is_padded = |aliases| {
        let mut counts = filter_columns(aliases).map(|column| column.data.count_missing_rows());
        counts.next() == Some(0)
            && counts.next_back().is_some_and(|count| 2 * count >= table.row_count)
    };
    let suggests_time = filter_columns(OBSERVATION).any(|column| {
        column.ragged || ColumnAliases("observations states").contains_name(&column.field)
    }) || (is_padded(OBSERVATION) && is_padded(ACTION));
    match get_list_length(REWARD).or(get_list_length(ACTION)) {
        Some(steps) => {
            (steps..=steps.saturating_add(1)).contains(&observations)
                && (suggests_time || get_list_length(REWARD) > Some(MAX_OBJECTIVES))
        }
        None => suggests_time,
    }
}

/// The variables of an expanded table, and the number of steps in each of its former rows.
type Expansion = (Vec<(String, ColumnData)>, Vec<usize>);

/// Expands `table` to one row per step. Returns the options for reading the result.
pub(super) fn expand_sequences(
    table: &mut Table,
    options: &LogOptions,
) -> Result<LogOptions, Error> {
    let mut options = LogOptions { episode: vec!["episode".to_owned()], ..options.clone() };
    let mut lists = table.take_columns(|column| split_indexed_name(&column.name).is_some())?;
    if lists.is_empty() {
        lists = take_step_columns(table, &std::mem::take(&mut options.observation))?;
    }
    let expanded_fields: BTreeSet<&String> = lists.iter().map(|column| &column.field).collect();
    table.names.retain(|name| !expanded_fields.contains(name));
    let (variables, lengths) = match &lists[..] {
        [] => return Err(LogErrorKind::NoSequences.into()),
        [Column { data: data @ ColumnData::Encoded(encoded), .. }]
            if let Some(delimiter) = find_delimiter(data) =>
        {
            split_cells(encoded, delimiter)?
        }
        _ => transpose_lists(lists, table.row_count, options.observation.is_empty())?,
    };
    let source_rows: Vec<u32> = iter_positions(&lengths).map(|(row, _)| row as u32).collect();
    let episode = ColumnData::Numbers(source_rows.iter().map(|&row| f64::from(row)).collect());
    table.row_count = source_rows.len();
    table.columns = (variables.into_iter().filter(|(name, _)| name != "episode"))
        .chain([("episode".to_owned(), episode)])
        .map(|(name, data)| build_column(name, data))
        .collect();
    for column in &table.columns {
        if !table.names.contains(&column.field) {
            table.names.push(column.field.clone());
        }
    }
    table.source_map.reorder_rows(source_rows);
    Ok(options)
}

/// Removes the observation columns that match `patterns` from `table`, and renames them to the
/// elements of a list, in the order of their steps.
fn take_step_columns(table: &mut Table, patterns: &[String]) -> Result<Vec<Column>, Error> {
    let mut groups = Vec::new();
    for pattern in patterns {
        groups.push(table.take_named_columns(std::slice::from_ref(pattern), "--observation")?);
    }
    if patterns.is_empty() {
        groups.push(take_variable_columns(table, OBSERVATION, 0)?);
    }
    let file_indices: FxHashMap<&String, usize> = table.names.iter().zip(0..).collect();
    for group in &mut groups {
        group.sort_by_key(|column| file_indices.get(&column.field).copied());
        if has_misordered_numbers(group) {
            group.sort_by(|a, b| compare_natural_order(&a.name, &b.name));
        }
    }
    let rename_column =
        |(index, column)| Column { name: format!("observation[{index}]"), ..column };
    Ok(groups.into_iter().flatten().enumerate().map(rename_column).collect())
}

/// Returns whether the names of `columns` differ only in one number, whose order is not chronological.
/// Numbers that count down (`lag2`, `lag1`) or wrap around (`h23`, `h0`) are chronological.
fn has_misordered_numbers(columns: &[Column]) -> bool {
    let split_name = |column: &Column| {
        let stem = column.name.trim_end_matches(|character: char| !character.is_ascii_digit());
        let prefix = stem.trim_end_matches(|character: char| character.is_ascii_digit());
        let affixes = (prefix.to_owned(), column.name[stem.len()..].to_owned());
        Some((affixes, stem[prefix.len()..].parse::<u64>().ok()?))
    };
    let Some(parts) = columns.iter().map(split_name).collect::<Option<Vec<_>>>() else {
        return false;
    };
    let [(affixes, first), .., (_, last)] = &parts[..] else { return false };
    let decrease_count = parts.array_windows().filter(|[(_, a), (_, b)]| b < a).count();
    let is_chronological = last < first && [1, parts.len() - 1].contains(&decrease_count);
    parts.iter().all(|(other, _)| other == affixes) && !is_chronological
}

/// Iterates over the row and the step index of each step. An empty row expands to one step of
/// missing values, so that it is counted.
fn iter_positions(lengths: &[usize]) -> impl Iterator<Item = (usize, usize)> {
    let rows = lengths.iter().enumerate();
    rows.flat_map(|(row, &length)| (0..length.max(1)).map(move |index| (row, index)))
}

/// Fails if rows with `lengths` steps of `variable_count` variables exceed a limit.
fn check_size_limits(lengths: &[usize], variable_count: usize) -> Result<(), ErrorKind> {
    let row_count = lengths.iter().copied().fold(0, usize::saturating_add);
    if row_count > limits::MAX_ROWS {
        return Err(ErrorKind::LimitExceeded(limits::MAX_ROWS, "rows"));
    }
    TableBuilder::check_cell_count(row_count * variable_count)
}

/// Splits each label of `cells` at `delimiter` into a sequence of observations.
fn split_cells(cells: &EncodedColumn, delimiter: &str) -> Result<Expansion, ErrorKind> {
    let (mut values, mut token_codes) = (vec![Value::Missing], FxHashMap::default());
    let mut encode_token = |token: &str| {
        *token_codes.entry(token.to_owned()).or_insert_with(|| {
            values.push(Value::Text(normalize_label(token).into()));
            values.len() as u32 - 1
        })
    };
    let sequences: Vec<Vec<u32>> = (cells.values.iter())
        .map(|value| split_label(&value.to_string(), delimiter).map(&mut encode_token).collect())
        .collect();
    let get_sequence = |row: usize| &sequences[cells.codes[row] as usize];
    let lengths: Vec<usize> = (0..cells.codes.len()).map(|row| get_sequence(row).len()).collect();
    check_size_limits(&lengths, 1)?;
    let codes =
        iter_positions(&lengths).map(|(row, index)| *get_sequence(row).get(index).unwrap_or(&0));
    let observation = ColumnData::Encoded(EncodedColumn::new(codes.collect(), values));
    Ok((vec![("observation".to_owned(), observation)], lengths))
}

/// Joins the elements of `lists`, which have `row_count` rows, into one column per variable. If
/// `is_observation_default`, an episode's list of scalars holds its observations.
pub(super) fn transpose_lists(
    lists: Vec<Column>,
    row_count: usize,
    is_observation_default: bool,
) -> Result<Expansion, ErrorKind> {
    let mut lengths = vec![0; row_count];
    let mut variables: BTreeMap<String, Vec<(usize, ColumnData)>> = BTreeMap::new();
    for Column { name, data, .. } in lists {
        let Some((head, index, tail)) = split_indexed_name(&name) else { continue };
        for (_, length) in lengths.iter_mut().enumerate().filter(|(row, _)| !data.is_missing(*row))
        {
            *length = index.saturating_add(1).max(*length);
        }
        let name = match tail.strip_prefix('.') {
            Some(key) if EPISODE_LIST.contains_name(head) => key.to_owned(),
            None if EPISODE_LIST.contains_name(head) && is_observation_default => {
                format!("observation{tail}")
            }
            _ => format!("{head}{tail}"),
        };
        variables.entry(name).or_default().push((index, data));
    }
    // A name such as `obs[900000000]` would allocate that many rows.
    check_size_limits(&lengths, variables.len())?;
    let join_parts = |(name, parts): (String, Vec<(usize, ColumnData)>)| {
        let (indices, parts): (Vec<usize>, Vec<ColumnData>) = parts.into_iter().unzip();
        let get_cell_index = |(row, index)| {
            indices.binary_search(&index).map_or(u32::MAX, |part| (part * row_count + row) as u32)
        };
        let cell_indices: Vec<u32> = iter_positions(&lengths).map(get_cell_index).collect();
        (name, ColumnData::concat_columns(parts).select_rows(&cell_indices))
    };
    Ok((variables.into_iter().map(join_parts).collect(), lengths))
}
