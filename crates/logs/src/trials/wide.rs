//! Reads a table with one column of scores per agent.

use rungs_table::names::{ColumnAliases, is_within};
use rungs_table::{
    Column, ColumnUsage, EncodedColumn, Error, NumericView, format_name_list, quote_text,
};

use super::columns::read_role_columns;
use super::derived::{is_statistic_name, remove_derived_columns};
use super::error::TrialErrorKind;
use super::kinds::is_measurement_name;
use super::result_set::{AgentResults, ResultSet, TableLabels, is_row_counter};
use super::results::ResultRequest;
use super::roles::{COUNT, ID};
use super::rows::{ID_LIMIT, RESULT_LIMIT, RowValidator};
use super::scores::convert_text_scores;
use crate::source::Source;

const ANSWER_ALIASES: ColumnAliases =
    ColumnAliases("label labels target gold goldlabel truelabel groundtruth ytrue");
const BENCHMARK_ALIASES: ColumnAliases = ColumnAliases(
    "mmlu mmlupro gsm8k hellaswag winogrande truthfulqa arc arcc arcchallenge bbh gpqa ifeval \
     humaneval mbpp piqa boolq mnli qnli sst2 mrpc squad mnist cifar10 cifar100 imagenet \
     halfcheetah hopper walker2d breakout pong",
);

/// Reads each numeric one of the columns `names` as an agent. Returns `None` if there are
/// too few, or only one agent is expected.
pub(super) fn read_wide_table(
    source: &Source<'_>,
    request: ResultRequest<'_>,
    names: &[String],
) -> Result<Option<ResultSet>, Error> {
    let roles = [(&ID, request.columns.id.as_slice(), ColumnUsage::Label)];
    // Selecting any name would make a title row look like the header.
    let is_selected = |field: &str| names.iter().any(|name| is_within(name, field));
    let select_other = |field: &str| is_selected(field).then_some(ColumnUsage::Value);
    let (output, mut report) =
        read_role_columns(source, &roles, &select_other, request.rows, |rows, [id]| {
            read_columns(rows, request, id)
        })?;
    if let (Source::Path(_), Some((_, score_names))) = (source, &output)
        && let ([name], [_]) = (&score_names[..], names)
        && names[0] == *name
        && name.parse::<f64>().is_ok()
    {
        let error = Error::from(TrialErrorKind::NumericHeader(quote_text(name)));
        return Err(error.with_file(source.format_name()));
    }
    Ok(output.map(|(results, names)| {
        report.assign_role(if names.len() == 1 { "score" } else { "agents" }, names);
        ResultSet { reports: vec![report], ..results }
    }))
}

/// Returns the results, and the names of the columns of scores.
fn read_columns(
    rows: &mut RowValidator<'_>,
    request: ResultRequest<'_>,
    id: Vec<Column>,
) -> Result<Option<(ResultSet, Vec<String>)>, Error> {
    let (table, selected) = (rows.table, &request.columns.agents);
    let is_matrix = table.names.len() == 1;
    // The columns of a matrix are named by their indices.
    let get_agent_name = |column: &Column| match column.name.strip_prefix(&column.field) {
        Some(index) if is_matrix => index.trim_matches(['[', ']']).to_owned(),
        _ => column.name.clone(),
    };
    let is_agent = |column: &&Column| match selected.is_empty() {
        true => is_matrix || holds_scores(column, request),
        false => selected.contains(&get_agent_name(column)),
    };
    let converted: Vec<Option<Column>> = table.columns.iter().map(convert_text_scores).collect();
    let columns =
        table.columns.iter().zip(&converted).map(|(raw, new)| new.as_ref().unwrap_or(raw));
    let (mut scores, others): (Vec<&Column>, Vec<&Column>) = columns.partition(is_agent);
    if selected.is_empty() && !is_matrix {
        remove_derived_columns(&mut scores);
    }
    let is_wide = request.detects_agents && scores.len() > usize::from(selected.is_empty());
    if !(is_wide || is_matrix && scores.len() == 1) {
        return Ok(None);
    }
    let is_measurement = |name: &&String| {
        is_measurement_name(name) || is_statistic_name(name) || COUNT.2.contains_name(name)
    };
    let measurements = format_name_list(scores.iter().map(|c| &c.name).filter(is_measurement));
    if selected.is_empty() && !is_matrix && !measurements.is_empty() {
        let columns = format_name_list(&table.names);
        return Err(TrialErrorKind::WideMeasurement(measurements, columns).into());
    }
    if selected.is_empty()
        && let Some(column) = scores.iter().find(|c| ANSWER_ALIASES.contains_name(&c.name))
    {
        return Err(TrialErrorKind::ExpectedAnswers(quote_text(&column.name)).into());
    }
    let iter_benchmarks = || scores.iter().filter(|c| BENCHMARK_ALIASES.contains_name(&c.name));
    if selected.is_empty() && iter_benchmarks().count() > 1 {
        let names = format_name_list(iter_benchmarks().map(|column| &column.name));
        return Err(TrialErrorKind::BenchmarkColumns(names).into());
    }
    RESULT_LIMIT.check_count(table.row_count.saturating_mul(scores.len()))?;
    let id_names: Vec<String> = id.iter().map(|column| column.name.clone()).collect();
    let has_id = !id.is_empty();
    let id = id_names.into_iter().zip(rows.read_label_parts(id, ID_LIMIT)?);
    let labels = TableLabels::new(id, others.into_iter());
    let is_identified = has_id || labels.columns.iter().any(|column| !column.is_row_counter);
    let mut agents = Vec::new();
    for column in &scores {
        let values = read_score_column(rows, column, request, is_wide)?;
        let mut selected: Vec<u32> = rows.iter_complete_rows().map(|row| row as u32).collect();
        // Without ids, blank cells at the end only mean that the column is shorter.
        while selected
            .pop_if(|row| !is_identified && column.data.is_missing(*row as usize))
            .is_some()
        {}
        agents.push(AgentResults {
            name: get_agent_name(column),
            scores: selected.iter().map(|&row| values.get_number(row as usize)).collect(),
            labels: labels.select_rows(&selected),
            ..AgentResults::default()
        });
    }
    let names = scores.iter().map(|column| column.name.clone()).collect();
    Ok(Some((ResultSet { columns: labels.columns, agents, reports: Vec::new() }, names)))
}

/// Returns the scores in `column`, which has no role and so may have a deferred parse error.
pub(super) fn read_score_column<'c>(
    rows: &mut RowValidator<'_>,
    column: &'c Column,
    request: ResultRequest<'_>,
    allows_blanks: bool,
) -> Result<NumericView<'c>, Error> {
    if let Some((row, cause)) = &column.error {
        let cause = rungs_table::ErrorKind::Malformed("score", cause.to_string());
        return Err(rows.table.source_map.build_error(&column.name, (*row, cause)));
    }
    rows.read_scores(column, request.range, allows_blanks)
}

/// Whether most cells of `column` are numbers, and neither its name nor its values make it an index.
pub(super) fn holds_scores(column: &Column, request: ResultRequest<'_>) -> bool {
    let encoded = column.data.clone().into_encoded();
    let is_index = column.name.is_empty()
        || column.name.starts_with("Unnamed: ")
        || (encoded.codes.len() > 2 && is_row_counter(&encoded));
    is_mostly_numeric(&encoded) && !is_index && !request.is_label_field(&column.field)
}

/// Whether at least half of the cells of `column` that have a value have a number.
pub(super) fn is_mostly_numeric(column: &EncodedColumn) -> bool {
    let is_number: Vec<bool> = column.values.iter().map(|v| v.to_number().is_some()).collect();
    let iter_codes = || column.codes.iter().filter(|&&code| code != 0);
    let number_count = iter_codes().filter(|&&code| is_number[code as usize]).count();
    number_count > 0 && 2 * number_count >= iter_codes().count()
}
