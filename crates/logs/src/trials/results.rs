//! Reads a table with one row per episode and one score column.

use rungs_stats::trials::RewardRange;
use rungs_table::names::may_match_field;
use rungs_table::{
    Array, Column, ColumnUsage, Error, Labels, NumericView, ReadOptions, require_single_column,
};

use super::columns::read_role_columns;
use super::error::TrialErrorKind;
use super::kinds::{ColumnKind, is_success_name, is_unit_name};
use super::options::{ResultOptions, RowKind, RowOptions};
use super::result_set::{AgentResults, ResultSet, TableLabels};
use super::roles::{AGENT, COUNT, ID, INVALID, SCORE, TRIGGERED};
use super::rows::{ID_LIMIT, RESULT_LIMIT, RowLabels, RowValidator, join_labels};
use super::scores::{check_single_mean, convert_text_scores};
use super::steps;
use crate::source::Source;

/// How one source of results is read.
#[derive(Clone, Copy)]
pub(super) struct ResultRequest<'a> {
    pub columns: &'a ResultOptions,
    pub rows: &'a RowOptions,
    pub range: Option<RewardRange>,
    /// Whether the source may contain several agents.
    pub detects_agents: bool,
    /// Whether a blank score is an episode without a result, instead of an error.
    pub allows_blank_scores: bool,
}

impl ResultRequest<'_> {
    /// Whether the column `field`, which has no role, is needed in every row.
    pub(super) fn is_label_field(self, field: &str) -> bool {
        let mut names = self.columns.cluster.iter().chain(&self.columns.category);
        is_unit_name(field) || names.any(|name| may_match_field(name, field))
    }
}

/// A table in which no single column holds the score.
pub(super) struct ScorelessTable {
    pub error: Error,
    /// The names of the columns that have no role.
    pub unused_names: Vec<String>,
    /// Whether a column names the agents.
    pub has_agents: bool,
}

/// Reads the results in `source`.
pub(super) fn read_long_table(
    source: &Source<'_>,
    request: ResultRequest<'_>,
) -> Result<Result<ResultSet, ScorelessTable>, Error> {
    let (columns, none) = (request.columns, ["none".to_owned()]);
    let agent_names = if request.detects_agents { columns.agent.as_slice() } else { &none };
    let roles = [
        (&SCORE, columns.score.as_slice(), ColumnUsage::Value),
        (&AGENT, agent_names, ColumnUsage::Label),
        (&ID, &columns.id, ColumnUsage::Label),
        (&TRIGGERED, columns.triggered.as_slice(), ColumnUsage::Value),
        (&INVALID, columns.invalid.as_slice(), ColumnUsage::Value),
        (&COUNT, request.rows.count.as_slice(), ColumnUsage::Value),
    ];
    let select_other = |field: &str| request.is_label_field(field).then_some(ColumnUsage::Label);
    let (results, report) =
        read_role_columns(source, &roles, &select_other, request.rows, |rows, role_columns| {
            let [score, agent, id, triggered, invalid, count] = role_columns;
            let score = require_single_column(score, SCORE.1).map_err(Error::from);
            let score = match score.and_then(|score| rows.require_column(score, &SCORE)) {
                Err(error) if columns.score.is_none() => return Ok(Err(error)),
                score => score?,
            };
            let score = convert_text_scores(&score).unwrap_or(score);
            let optional = [
                require_single_column(triggered, TRIGGERED.1)?,
                require_single_column(invalid, INVALID.1)?,
                require_single_column(count, COUNT.1)?,
            ];
            read_rows(rows, request, &score, [agent, id], &optional).map(Ok)
        })?;
    Ok(match results {
        Ok(results) => Ok(ResultSet { reports: vec![report], ..results }),
        Err(error) => {
            let has_agents = report.columns.iter().any(|role| role.0 == AGENT.0);
            let score_names = report.columns.into_iter().filter(|role| role.0 == SCORE.0);
            let mut unused_names = report.table.unused;
            unused_names.extend(score_names.flat_map(|role| role.1));
            Err(ScorelessTable { error, unused_names, has_agents })
        }
    })
}

/// Reads `columns`, which another reader has parsed and which have one row per episode. An episode
/// without a score is a missing result.
pub(super) fn read_parsed_columns(
    columns: Vec<(String, Array<'_>)>,
    request: ResultRequest<'_>,
) -> Result<ResultSet, Error> {
    let options = ResultOptions { rows: Some(RowKind::Episodes), ..request.columns.clone() };
    // Ids are exact, and no marker such as `NA` denotes a missing one.
    let (labels, missing) = (Some(Labels::Exact), Some(Vec::new()));
    let read = ReadOptions { labels, missing, ..ReadOptions::default() };
    let rows = RowOptions { read, count: Some("none".into()), ..request.rows.clone() };
    let request =
        ResultRequest { columns: &options, rows: &rows, allows_blank_scores: true, ..request };
    read_long_table(&Source::Columns(columns), request)?.map_err(|table| table.error)
}

fn read_rows(
    rows: &mut RowValidator<'_>,
    request: ResultRequest<'_>,
    score: &Column,
    [agent, id]: [Vec<Column>; 2],
    [triggered, invalid, count]: &[Option<Column>; 3],
) -> Result<ResultSet, Error> {
    RESULT_LIMIT.check_count(rows.table.row_count)?;
    check_single_mean(rows.table, score)?;
    let are_steps = request.columns.rows == Some(RowKind::Steps);
    if are_steps {
        rows.require_column(id.first(), &ID)?;
    }
    let id_names: Vec<String> = id.iter().map(|column| column.name.clone()).collect();
    let is_episode_index =
        id_names.iter().any(|name| ColumnKind::from_name(name) == ColumnKind::Counter);
    let (agent, id) =
        (rows.read_label_parts(agent, ID_LIMIT)?, rows.read_label_parts(id, ID_LIMIT)?);
    // Agents and clusters may reuse each other's ids.
    let is_cluster = |column: &&Column| {
        ColumnKind::from_name(&column.name) == ColumnKind::Cluster
            && column.data.len() == rows.table.row_count
            && column.data.count_missing_rows() == 0
    };
    let clusters: Vec<_> = (rows.table.columns.iter().filter(is_cluster))
        .map(|column| column.data.clone().into_encoded())
        .collect();
    let key_parts: Vec<_> = id.iter().chain(&agent).chain(&clusters).collect();
    let key = join_labels(&key_parts, ID_LIMIT, false)?;
    let episode_key = key.as_ref().filter(|_| !id.is_empty());
    check_rows(rows, request.columns.rows, score, episode_key, is_episode_index)?;

    let range = request.range.or_else(|| is_success_name(&score.name).then(RewardRange::default));
    let scores =
        rows.read_scores(score, range.filter(|_| !are_steps), request.allows_blank_scores)?;
    let (triggered, invalid) =
        (rows.read_counts(triggered.as_ref())?, rows.read_counts(invalid.as_ref())?);
    let get_key = |row: usize| key.as_ref().map_or(0, |key| key.codes[row]);
    let counts = rows.read_row_counts(count.as_ref(), &scores, |row| (get_key(row), 0))?;

    let agent_labels = join_labels(&agent.iter().collect::<Vec<_>>(), ID_LIMIT, true)?;
    let agent_names = agent_labels.as_ref().map_or(&[String::new()][..], |l| &l.names).to_vec();
    let mut agent_rows: Vec<Vec<u32>> = vec![Vec::new(); agent_names.len()];
    for row in rows.iter_complete_rows().filter(|&row| counts.get_count(row) > 0) {
        let agent = agent_labels.as_ref().map_or(0, |labels| labels.codes[row]);
        agent_rows[agent as usize].push(row as u32);
    }
    let labels = TableLabels::new(id_names.into_iter().zip(id), rows.table.columns.iter());
    let mut agents = Vec::new();
    for (name, mut selected) in agent_names.into_iter().zip(agent_rows) {
        if selected.is_empty() && agent_labels.is_some() {
            continue;
        }
        if let [row] = selected[..]
            && counts.get_count(row as usize) > 1
            && scores.get_number(row as usize).fract().abs() > 0.0
        {
            return Err(TrialErrorKind::CountedMean.into());
        }
        let iter_rows = || selected.iter().map(|&row| row as usize);
        let count_invalid = |view: &NumericView<'_>| {
            let count_row = |row| counts.get_count(row).saturating_mul(view.get_number(row) as u64);
            iter_rows().map(count_row).fold(0, u64::saturating_add)
        };
        let list_triggers = |view: &NumericView<'_>| -> Vec<bool> {
            iter_rows().map(|row| view.get_number(row) > 0.0).collect()
        };
        let mut results = AgentResults {
            name,
            scores: iter_rows().map(|row| scores.get_number(row)).collect(),
            counts: iter_rows().filter(|_| count.is_some()).map(|r| counts.get_count(r)).collect(),
            triggered: triggered.as_ref().map(list_triggers),
            invalid: invalid.as_ref().filter(|_| !selected.is_empty()).map(count_invalid),
            ..AgentResults::default()
        };
        if are_steps {
            sum_steps(&mut results, &mut selected, get_key);
            let check_score = |&score: &f64| range.map_or(Ok(score), |range| range.to_unit(score));
            if let Some(error) = results.scores.iter().find_map(|score| check_score(score).err()) {
                return Err(TrialErrorKind::from(error).into());
            }
        }
        agents.push(AgentResults { labels: labels.select_rows(&selected), ..results });
    }
    Ok(ResultSet { columns: labels.columns, agents, reports: Vec::new() })
}

/// Rejects rows that appear to be undeclared steps, and declared steps without a unique episode id.
fn check_rows(
    rows: &RowValidator<'_>,
    kind: Option<RowKind>,
    score: &Column,
    id: Option<&RowLabels>,
    is_episode_index: bool,
) -> Result<(), Error> {
    let table = rows.table;
    let error = match kind {
        None => steps::detect_step_rows(table, score, id, is_episode_index)
            .map(|reason| TrialErrorKind::AmbiguousRowKind(reason).into()),
        Some(RowKind::Episodes) => None,
        Some(RowKind::Steps) => {
            id.and_then(|id| steps::find_counter_restart(table, id)).map(|(column, row)| {
                table.source_map.build_error(&column.name, (row, TrialErrorKind::StepRestart))
            })
        }
    };
    error.map_or(Ok(()), Err)
}

/// Replaces the steps in `results` by one episode per key, and keeps the first of its `rows`.
fn sum_steps(results: &mut AgentResults, rows: &mut Vec<u32>, get_key: impl Fn(usize) -> u32) {
    let mut episode_indices = rustc_hash::FxHashMap::default();
    let (mut first_rows, mut scores, mut triggered) = (Vec::new(), Vec::new(), Vec::new());
    for (step, &row) in rows.iter().enumerate() {
        let episode = *episode_indices.entry(get_key(row as usize)).or_insert_with(|| {
            first_rows.push(row);
            scores.push(0.0);
            triggered.push(false);
            scores.len() - 1
        });
        scores[episode] += results.scores[step] * results.get_count(step) as f64;
        triggered[episode] |= results.triggered.as_ref().is_some_and(|flags| flags[step]);
    }
    // Round to 12 decimals, so that 20 rewards of 0.05 sum to 1 and stay within the range.
    results.scores = scores.into_iter().map(|score: f64| (score * 1e12).round() / 1e12).collect();
    results.triggered = results.triggered.is_some().then_some(triggered);
    results.counts.clear();
    *rows = first_rows;
}
