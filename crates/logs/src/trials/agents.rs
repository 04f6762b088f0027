//! Reads the episode results of any number of agents, from any number of sources.

use std::ops::Range;
use std::path::Path;

use rungs_stats::trials::RewardRange;
use rungs_table::{Error, format_name_list, normalize_label, quote_text};

use super::derived::remove_subtotals;
use super::error::TrialErrorKind;
use super::leaderboard::read_leaderboard;
use super::merge::{SourceResults, merge_sources};
use super::options::{ResultOptions, RowOptions};
use super::repeats::read_repeat_table;
use super::result_set::{LabelColumn, ResultSet};
use super::results::{ResultRequest, ScorelessTable, read_long_table};
use super::scores::check_scales;
use super::tools::{self, sb3};
use super::wide::read_wide_table;
use crate::source::Source;

/// A source of results.
#[derive(Debug, Clone)]
pub struct AgentSource<'a> {
    /// The agent that all of its rows belong to. If `None`, the agents are named by a column, by
    /// the header or by the file.
    pub name: Option<String>,
    /// A table, the output of an evaluation tool, or a directory of such output.
    pub source: Source<'a>,
}

/// Reads `sources`, each with one row per episode or one column per agent. Without `range`, only a
/// score that is named like a success must be from 0 to 1.
///
/// # Errors
/// When a source cannot be read, a score is missing or out of range, the rows appear to be steps, or
/// the sources appear to use different score or id columns, or different scales.
pub fn read_agents(
    sources: &[AgentSource<'_>],
    columns: &ResultOptions,
    rows: &RowOptions,
    range: Option<RewardRange>,
) -> Result<ResultSet, Error> {
    // Only the last source, the candidate's, has a trigger to record.
    let untriggered = ResultOptions { triggered: None, invalid: None, ..columns.clone() };
    let mut parts = Vec::new();
    let mut unnamed: Vec<(Vec<String>, Range<usize>)> = Vec::new();
    for (index, AgentSource { name, source }) in sources.iter().enumerate() {
        let label = (get_path(source).map(|path| path.display().to_string()))
            .or_else(|| name.clone())
            .unwrap_or_else(|| format!("table {index}"));
        let request = ResultRequest {
            columns: if index + 1 == sources.len() { columns } else { &untriggered },
            rows,
            range,
            detects_agents: name.is_none(),
            allows_blank_scores: false,
        };
        let list_files = |path| tools::list_tool_files(path, columns.id != ["none"]);
        let run_files = get_path(source).map_or(Ok(Vec::new()), list_files)?;
        let run_sources: Vec<Source<'_>> = run_files.iter().map(Source::from).collect();
        let members =
            if run_sources.is_empty() { std::slice::from_ref(source) } else { &run_sources };
        let (start, mut default_names) = (parts.len(), Vec::<String>::new());
        for member in members {
            let file = get_path(member).map_or(label.clone(), |path| path.display().to_string());
            let (mut results, model) = read_source(member, request)
                .map_err(|error| error.with_file(Some(file.clone())))?;
            // A source that has no names of agents has one agent, with an empty name.
            if let [agent] = &mut results.agents[..]
                && agent.name.is_empty()
            {
                agent.name.clone_from(name.as_ref().unwrap_or(&label));
                let stem = Path::new(&label).file_stem().map(|stem| stem.display().to_string());
                default_names = model.into_iter().chain(stem).filter(|_| name.is_none()).collect();
            }
            let run = get_path(member).and_then(|path| sb3::find_run(path, &results.reports[0]));
            parts.push(SourceResults { name: file, run, results });
        }
        unnamed.push((default_names, start..parts.len()));
    }
    // A model's name or a file's stem replaces the path, unless two sources would share it.
    let is_unique =
        |name: &&String| unnamed.iter().filter(|other| other.0.contains(*name)).count() == 1;
    for (names, part_indices) in &unnamed {
        if let Some(name) = names.iter().find(is_unique) {
            let parts = parts[part_indices.clone()].iter_mut();
            parts.for_each(|part| part.results.agents[0].name.clone_from(name));
        }
    }
    if !rows.same_scale {
        check_scales(&parts, &columns.agents)?;
    }
    let mut results = merge_sources(parts, columns)?;
    if let Some(name) = find_agent_column(&results, columns)
        && !sources.iter().any(|source| source.name.is_some() || is_pipe(&source.source))
    {
        let columns = ResultOptions { agent: Some(name), ..columns.clone() };
        return read_agents(sources, &columns, rows, range);
    }
    select_agents(&mut results, &columns.agents)?;
    Ok(results)
}

/// Reads the results in one `source`.
///
/// # Errors
/// As for [`read_agents`].
pub fn read_results(
    source: &Source<'_>,
    columns: &ResultOptions,
    rows: &RowOptions,
    range: Option<RewardRange>,
) -> Result<ResultSet, Error> {
    read_agents(&[AgentSource { name: None, source: source.clone() }], columns, rows, range)
}

fn get_path<'s>(source: &'s Source<'_>) -> Option<&'s Path> {
    if let Source::Path(path) = source { Some(path) } else { None }
}

/// Returns the results in `source`, and the name of the model if the format records one.
fn read_source(
    source: &Source<'_>,
    request: ResultRequest<'_>,
) -> Result<(ResultSet, Option<String>), Error> {
    if let Some(path) = get_path(source)
        && let Some(output) = tools::read_tool_output(path, &request.rows.read)?
    {
        return Ok((output.to_result_set(request)?, output.model));
    }
    let table = match read_long_table(source, request) {
        Ok(Ok(mut results)) => {
            remove_subtotals(&mut results);
            return Ok((results, None));
        }
        Ok(Err(table)) => Ok(table),
        Err(error) => Err(error),
    };
    if let Some(path) = get_path(source)
        && let Some(output) = tools::read_result_map(path, request.columns.score.as_deref())?
    {
        let mut results = output.to_result_set(request)?;
        remove_subtotals(&mut results);
        return Ok((results, None));
    }
    let ScorelessTable { error, unused_names, has_agents } = table?;
    if is_pipe(source) {
        return Err(error);
    } else if has_agents && let Some(results) = read_leaderboard(source, request, &unused_names)? {
        return Ok((results, None));
    }
    let mut results = match read_repeat_table(source, request, &unused_names)? {
        Some(results) => results,
        None if has_agents => return Err(error),
        None => read_wide_table(source, request, &unused_names)?.ok_or(error)?,
    };
    remove_subtotals(&mut results);
    Ok((results, None))
}

/// Whether `source` cannot be read a second time.
fn is_pipe(source: &Source<'_>) -> bool {
    get_path(source).is_some_and(|path| !path.is_file() && !path.is_dir())
}

/// Returns the name of the only column that has all the agents that `options` selects, if no option
/// or alias specifies their column.
fn find_agent_column(results: &ResultSet, options: &ResultOptions) -> Option<String> {
    let has_agents = |column: &&LabelColumn| {
        options.agents.iter().all(|name| column.values.contains(&normalize_label(name)))
    };
    let is_needed =
        options.agent.is_none() && options.agents.len() > 1 && results.agents.len() == 1;
    match results.columns.iter().filter(|_| is_needed).filter(has_agents).collect::<Vec<_>>()[..] {
        [column] if column.is_text => Some(column.name.clone()),
        _ => None,
    }
}

/// Keeps only the agents in `names`, in that order, unless `names` is empty.
fn select_agents(results: &mut ResultSet, names: &[String]) -> Result<(), TrialErrorKind> {
    let mut selected = Vec::new();
    for name in names {
        let mut agents = results.agents.iter();
        let agent = agents.find(|agent| agent.name == *name || agent.name == normalize_label(name));
        selected.push(agent.cloned().ok_or_else(|| {
            let known = format_name_list(results.agents.iter().map(|agent| &agent.name));
            match results.agents.len() {
                1 => TrialErrorKind::NoAgentColumn(quote_text(name), known),
                _ => TrialErrorKind::UnknownAgent(quote_text(name), known),
            }
        })?);
    }
    if !names.is_empty() {
        results.agents = selected;
    }
    Ok(())
}
