//! Reads a table with one row per agent and one column of scores per task.

use rungs_table::names::{ColumnAliases, TOTAL_LABELS, is_within, split_words};
use rungs_table::{
    Column, ColumnUsage, EncodedColumn, Error, NumericView, Value, format_name_list,
};

use super::columns::read_role_columns;
use super::derived::{is_row_summary, remove_derived_columns};
use super::error::TrialErrorKind;
use super::kinds::is_cost_name;
use super::result_set::{AgentResults, ResultSet, TableLabels};
use super::results::ResultRequest;
use super::roles::AGENT;
use super::rows::{ID_LIMIT, RESULT_LIMIT, RowValidator};
use super::scores::convert_text_scores;
use super::wide::{holds_scores, read_score_column};
use crate::source::Source;
use crate::summaries::MEAN_LABELS;
use crate::thresholds::MIN_PERCENT_COLUMN_FRACTION;

/// Words in the name of a column that is derived from the tasks' scores, beside those of means.
const DERIVED_WORDS: ColumnAliases = ColumnAliases("rank median std stderr sd sem ci");
/// Words that make a name ambiguous, since an average may have weights that the table lacks.
const AVERAGE_WORDS: ColumnAliases = ColumnAliases("mean average avg overall");
/// Words that may accompany those of a summary, as in `Average score`.
const QUALIFIER_WORDS: ColumnAliases =
    ColumnAliases("score scores points accuracy acc all task tasks macro micro weighted 95");
/// The maximum number of tasks in a group with a summary of its own.
const MAX_GROUP_SIZE: usize = 64;
/// Words in the name of a column that describes the agent.
const ATTRIBUTE_WORDS: ColumnAliases =
    ColumnAliases("params parameters size year flops memory votes likes elo");
/// Names of metrics, of which several describe one task.
const METRIC_ALIASES: ColumnAliases = ColumnAliases("f1 precision recall auc bleu rouge");

/// Reads each numeric one of the columns `names` as a task. Returns `None` unless there are several,
/// and each agent has one row.
pub(super) fn read_leaderboard(
    source: &Source<'_>,
    request: ResultRequest<'_>,
    names: &[String],
) -> Result<Option<ResultSet>, Error> {
    let roles = [(&AGENT, request.columns.agent.as_slice(), ColumnUsage::Label)];
    let select_other =
        |field: &str| names.iter().any(|name| is_within(name, field)).then_some(ColumnUsage::Value);
    let (output, mut report) =
        read_role_columns(source, &roles, &select_other, request.rows, |rows, [agent]| {
            read_tasks(rows, request, agent, names)
        })?;
    Ok(output.map(|(results, names)| {
        report.assign_role("tasks", names);
        ResultSet { reports: vec![report], ..results }
    }))
}

fn has_word(column: &Column, words: ColumnAliases) -> bool {
    split_words(&column.name).iter().any(|word| words.contains_name(word))
}

/// Whether `name` denotes only a summary. A name with other words, such as `two_sum`, may be a task.
fn is_summary_name(name: &str) -> bool {
    let mut words = split_words(name);
    words.retain(|word| !QUALIFIER_WORDS.contains_name(word));
    let lists = [TOTAL_LABELS, MEAN_LABELS, DERIVED_WORDS];
    !words.is_empty() && words.iter().all(|word| lists.iter().any(|list| list.contains_name(word)))
}

/// Removes each of `tasks` that is named like a summary, such as `math_avg`, and is the mean or the
/// sum of the adjacent tasks on one side.
fn remove_group_summaries(tasks: &mut Vec<&Column>) {
    let is_summary = |index: usize| {
        let (before, after) = (&tasks[..index], &tasks[index + 1..]);
        let mut groups = (2..=MAX_GROUP_SIZE).flat_map(|size| {
            [index.checked_sub(size).map(|start| &before[start..]), after.get(..size)]
        });
        [TOTAL_LABELS, MEAN_LABELS].iter().any(|&words| has_word(tasks[index], words))
            && groups.any(|group| group.is_some_and(|terms| is_row_summary(tasks[index], terms)))
    };
    let indices = (0..tasks.len()).filter(|&index| !is_summary(index));
    *tasks = indices.map(|index| tasks[index]).collect();
}

/// Fails for a column of large integers, such as a context length, among percentages or fractions.
fn check_task_scales(
    names: &[String],
    views: &[NumericView<'_>],
    rows: &[usize],
) -> Result<(), TrialErrorKind> {
    let list_names = |is_match: fn(f64) -> bool| -> Vec<&String> {
        let is_selected = |view: &NumericView<'_>| {
            let mut scores = rows.iter().map(|&row| view.get_number(row));
            scores.all(|score| score.is_nan() || is_match(score))
        };
        names.iter().zip(views).filter(|task| is_selected(task.1)).map(|task| task.0).collect()
    };
    let percentages = list_names(|score| (0.0..=100.0).contains(&score));
    let mut integers = list_names(|score| score.fract() == 0.0);
    integers.retain(|name| !percentages.contains(name));
    if integers.is_empty()
        || (percentages.len() as f64) < MIN_PERCENT_COLUMN_FRACTION * names.len() as f64
    {
        return Ok(());
    }
    Err(TrialErrorKind::LeaderboardScale(format_name_list(integers)))
}

/// Returns the results, and the names of the columns of tasks, which are among `names`.
fn read_tasks(
    rows: &mut RowValidator<'_>,
    request: ResultRequest<'_>,
    agent: Vec<Column>,
    names: &[String],
) -> Result<Option<(ResultSet, Vec<String>)>, Error> {
    let table = rows.table;
    let is_task = |column: &&Column| {
        names.contains(&column.field)
            && holds_scores(column, request)
            && !is_summary_name(&column.name)
    };
    let converted: Vec<Option<Column>> = table.columns.iter().map(convert_text_scores).collect();
    let columns =
        table.columns.iter().zip(&converted).map(|(raw, new)| new.as_ref().unwrap_or(raw));
    let mut tasks: Vec<&Column> = columns.filter(is_task).collect();
    remove_derived_columns(&mut tasks);
    remove_group_summaries(&mut tasks);
    let labels = rows.read_labels(agent, ID_LIMIT)?;
    let agent_rows: Vec<usize> = rows.iter_complete_rows().collect();
    // The first name is that of a missing label.
    let Some(labels) = labels.filter(|labels| labels.names.len() > agent_rows.len()) else {
        return Ok(None);
    };
    let is_measurement = |column: &&&Column| {
        is_cost_name(&column.name)
            || [ATTRIBUTE_WORDS, AVERAGE_WORDS, DERIVED_WORDS].iter().any(|&w| has_word(column, w))
            || METRIC_ALIASES.contains_name(&column.name)
    };
    let measurements = format_name_list(tasks.iter().filter(is_measurement).map(|c| &c.name));
    if tasks.len() < 2 {
        return Ok(None);
    } else if !measurements.is_empty() {
        return Err(TrialErrorKind::LeaderboardMeasurement(measurements).into());
    }
    RESULT_LIMIT.check_count(table.row_count.saturating_mul(tasks.len()))?;
    let views = tasks.iter().map(|column| read_score_column(rows, column, request, true));
    let views = views.collect::<Result<Vec<_>, _>>()?;
    let task_names: Vec<String> = tasks.iter().map(|column| column.name.clone()).collect();
    if !request.rows.same_scale {
        check_task_scales(&task_names, &views, &agent_rows)?;
    }
    let indices: Vec<u32> = (0..tasks.len() as u32).collect();
    let values = task_names.iter().map(|name| Value::Text(name.as_str().into())).collect();
    let id = ("task".to_owned(), EncodedColumn::new(indices.clone(), values));
    let ids = TableLabels::new([id], std::iter::empty());
    let build_agent = |row: usize| AgentResults {
        name: labels.names[labels.codes[row] as usize].clone(),
        scores: views.iter().map(|view| view.get_number(row)).collect(),
        labels: ids.select_rows(&indices),
        ..AgentResults::default()
    };
    let agents = agent_rows.into_iter().map(build_agent).collect();
    Ok(Some((ResultSet { columns: ids.columns, agents, reports: Vec::new() }, task_names)))
}
