//! Reads a table with one column of scores per repeat, such as `seed_0` or `ppo_run1`.

use rungs_table::names::{ColumnAliases, is_within, normalize_name, split_words};
use rungs_table::{Array, Column, ColumnUsage, EncodedColumn, Error, Value};

use super::columns::read_role_columns;
use super::derived::is_statistic_name;
use super::kinds::is_measurement_name;
use super::result_set::ResultSet;
use super::results::{ResultRequest, read_parsed_columns};
use super::roles::{AGENT, ID, SCORE};
use super::rows::{ID_LIMIT, RESULT_LIMIT, RowValidator};
use super::scores::convert_text_scores;
use super::wide::{holds_scores, is_mostly_numeric, read_score_column};
use crate::source::Source;

const NUMBERED_WORDS: ColumnAliases =
    ColumnAliases("seed run trial fold rep repeat replicate attempt sample rollout");

/// The parts of a column name such as `ppo_seed3`.
struct RepeatName<'a> {
    /// The agent or the metric; empty if the name has neither.
    prefix: &'a str,
    word: String,
    number: &'a str,
}

fn parse_repeat_name(name: &str) -> Option<RepeatName<'_>> {
    let is_separator = |character| "_-./:=# ".contains(character);
    let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
    let (stem, number) = (stem.trim_end_matches(is_separator), &name[stem.len()..]);
    let word = split_words(stem).pop().filter(|word| NUMBERED_WORDS.contains_name(word))?;
    let prefix = stem.get(..stem.len().checked_sub(word.len())?)?.trim_end_matches(is_separator);
    (!number.is_empty()).then_some(RepeatName { prefix, word, number })
}

/// Reads the columns `names` like the equivalent table with one row per repeat. Returns `None`
/// unless all their scores are numbered repeats, or statistics of those.
pub(super) fn read_repeat_table(
    source: &Source<'_>,
    request: ResultRequest<'_>,
    names: &[String],
) -> Result<Option<ResultSet>, Error> {
    if names.iter().filter_map(|name| parse_repeat_name(name)).count() < 2
        || names.iter().any(|name| request.columns.agents.contains(name))
    {
        return Ok(None);
    }
    let none = ["none".to_owned()];
    let agent_names = if request.detects_agents { request.columns.agent.as_slice() } else { &none };
    let roles =
        [(&AGENT, agent_names, ColumnUsage::Label), (&ID, &request.columns.id, ColumnUsage::Label)];
    let select_other = |field: &str| {
        let usage = parse_repeat_name(field).map_or(ColumnUsage::Label, |_| ColumnUsage::Value);
        names.iter().any(|name| is_within(name, field)).then_some(usage)
    };
    let (output, mut report) =
        read_role_columns(source, &roles, &select_other, request.rows, |rows, role_columns| {
            read_repeats(rows, request, role_columns)
        })?;
    Ok(output.map(|(results, names)| {
        report.assign_role(SCORE.0, names);
        ResultSet { reports: vec![report], ..results }
    }))
}

/// Returns the results, and the names of the columns of scores.
fn read_repeats(
    rows: &mut RowValidator<'_>,
    request: ResultRequest<'_>,
    [agent, id]: [Vec<Column>; 2],
) -> Result<Option<(ResultSet, Vec<String>)>, Error> {
    let (mut repeats, mut labels) = (Vec::new(), Vec::new());
    let table = rows.table;
    let converted: Vec<Option<Column>> = table.columns.iter().map(convert_text_scores).collect();
    for (column, converted) in table.columns.iter().zip(&converted) {
        if let Some(name) = parse_repeat_name(&column.name) {
            repeats.push((name, converted.as_ref().unwrap_or(column)));
        } else if !holds_scores(column, request) {
            let encoded = column.data.clone().into_encoded();
            let is_label = matches!(encoded.values.last(), Some(Value::Text(_)))
                || request.is_label_field(&column.field);
            if is_label && encoded.codes.len() == table.row_count {
                labels.push((column.name.clone(), encoded));
            }
        } else if !split_words(&column.name).last().is_some_and(|word| is_statistic_name(word)) {
            return Ok(None);
        }
    }
    let Some((first, _)) = repeats.first() else { return Ok(None) };
    let prefixes_are_agents = repeats.iter().any(|(name, _)| name.prefix != first.prefix);
    let may_name_agents = request.detects_agents && agent.is_empty();
    let is_valid = |(name, column): &(RepeatName<'_>, &Column)| {
        name.word == first.word
            && (column.data.is_blank() || is_mostly_numeric(&column.data.clone().into_encoded()))
            && (!prefixes_are_agents || (may_name_agents && !is_measurement_name(name.prefix)))
    };
    // People also compare two runs with each other, in the columns `run1` and `run2`.
    let runs_are_agents = may_name_agents && !prefixes_are_agents && first.word == "run";
    if runs_are_agents
        || repeats.iter().all(|(name, _)| name.number == first.number)
        || !repeats.iter().all(is_valid)
        || table.names.iter().any(|name| normalize_name(name) == first.word)
    {
        return Ok(None);
    }
    RESULT_LIMIT.check_count(table.row_count.saturating_mul(repeats.len()))?;
    for columns in [agent, id] {
        let names: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
        labels.extend(names.into_iter().zip(rows.read_label_parts(columns, ID_LIMIT)?));
    }
    let selected: Vec<usize> = rows.iter_complete_rows().collect();
    let mut scores = Vec::new();
    for (_, column) in &repeats {
        let view = read_score_column(rows, column, request, true)?;
        scores.extend(selected.iter().map(|&row| view.get_number(row)));
    }
    let mut columns: Vec<LongColumn> = (labels.into_iter())
        .map(|(name, encoded)| LongColumn::from_rows(name, &encoded, &selected, repeats.len()))
        .collect();
    let numbers = repeats.iter().map(|(name, _)| name.number);
    columns.push(LongColumn::from_repeats(&first.word, numbers, selected.len()));
    if prefixes_are_agents {
        let prefixes = repeats.iter().map(|(name, _)| name.prefix);
        columns.push(LongColumn::from_repeats(AGENT.0, prefixes, selected.len()));
    }
    let arrays = (columns.iter())
        .map(|column| (column.name.clone(), Array::Categories(&column.codes, &column.labels)))
        .chain([(SCORE.0.to_owned(), Array::Doubles(&scores, 1))]);
    let results = read_parsed_columns(arrays.collect(), request)?;
    Ok(Some((results, repeats.iter().map(|(_, column)| column.name.clone()).collect())))
}

/// A column of labels in the table with one row per repeat, which is sorted by repeat.
struct LongColumn {
    name: String,
    /// The index in `labels` for each row; -1 if the label is missing.
    codes: Vec<i64>,
    labels: Vec<String>,
}

impl LongColumn {
    /// Repeats the labels that `column` has at `rows`, `repeat_count` times.
    fn from_rows(
        name: String,
        column: &EncodedColumn,
        rows: &[usize],
        repeat_count: usize,
    ) -> Self {
        let codes: Vec<i64> = rows.iter().map(|&row| i64::from(column.codes[row]) - 1).collect();
        let labels = column.values[1..].iter().map(Value::to_string).collect();
        Self { name, codes: codes.repeat(repeat_count), labels }
    }

    /// Assigns each of `labels` to the `row_count` rows of one repeat.
    fn from_repeats<'a>(
        name: &str,
        labels: impl Iterator<Item = &'a str>,
        row_count: usize,
    ) -> Self {
        let labels: Vec<String> = labels.map(str::to_owned).collect();
        let codes = (0..).zip(&labels).flat_map(|(code, _)| std::iter::repeat_n(code, row_count));
        Self { name: name.to_owned(), codes: codes.collect(), labels }
    }
}
