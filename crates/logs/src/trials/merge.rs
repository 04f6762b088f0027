//! Combines the results of several sources, and checks that they are consistent.

use rungs_table::names::normalize_name;
use rungs_table::{Error, format_name_list, quote_text};
use rustc_hash::FxHashMap;

use super::error::TrialErrorKind;
use super::kinds::ColumnKind;
use super::options::ResultOptions;
use super::report::RowsParseReport;
use super::result_set::{AgentResults, LabelColumn, ResultSet};
use super::rows::RESULT_LIMIT;

/// The results of one source.
pub(super) struct SourceResults {
    /// The path, or the name of an in-memory table.
    pub name: String,
    /// The training run that the source belongs to, if its format has one file per run.
    pub run: Option<String>,
    pub results: ResultSet,
}

impl SourceResults {
    fn has_rows(&self) -> bool {
        self.results.agents.iter().any(|agent| !agent.scores.is_empty())
    }

    fn iter_ids(&self) -> impl Iterator<Item = &LabelColumn> {
        self.results.columns.iter().filter(|column| column.is_id)
    }

    /// Returns the index of the column that corresponds to `column`, at `index` in another source.
    fn find_counterpart(&self, index: usize, column: &LabelColumn) -> Option<usize> {
        let key = normalize_name(&column.name);
        let has_name = |other: &LabelColumn| !other.is_id && normalize_name(&other.name) == key;
        if column.is_id { Some(index) } else { self.results.columns.iter().position(has_name) }
    }
}

/// Concatenates the rows of agents with the same name, and keeps the columns that all sources have.
pub(super) fn merge_sources(
    mut sources: Vec<SourceResults>,
    options: &ResultOptions,
) -> Result<ResultSet, Error> {
    let filled: Vec<&SourceResults> = sources.iter().filter(|source| source.has_rows()).collect();
    for other in filled.iter().skip(1) {
        check_scores([filled[0], other], options)?;
        check_ids([filled[0], other], options)?;
    }
    add_file_column(&mut sources);
    let columns = unify_columns(&mut sources);
    let mut merged = ResultSet { columns, ..ResultSet::default() };
    let (mut agent_indices, mut row_count) = (FxHashMap::default(), 0);
    for source in sources {
        merged.reports.extend(source.results.reports);
        for agent in source.results.agents {
            row_count += agent.scores.len();
            RESULT_LIMIT.check_count(row_count)?;
            match *agent_indices.entry(agent.name.clone()).or_insert(merged.agents.len()) {
                index if index < merged.agents.len() => {
                    append_rows(&mut merged.agents[index], agent);
                }
                _ => merged.agents.push(agent),
            }
        }
    }
    add_omitted_failures(&mut merged, options.task_count)?;
    Ok(merged)
}

/// Allows different score columns (`won`, `success`) unless a table also has the other's column.
fn check_scores(sources: [&SourceResults; 2], options: &ResultOptions) -> Result<(), Error> {
    let reports: [&RowsParseReport; 2] = sources.map(|source| &source.results.reports[0]);
    let scores = reports.map(RowsParseReport::get_score_name);
    let has_unused_score = |side: usize| {
        let key = scores[1 - side].map(normalize_name);
        reports[side].table.unused.iter().any(|name| Some(normalize_name(name)) == key)
    };
    if options.score.is_none() && (has_unused_score(0) || has_unused_score(1)) {
        let [first, second] = [0, 1].map(|side| {
            format!("{} in {}", format_name_list(scores[side]), quote_text(&sources[side].name))
        });
        return Err(TrialErrorKind::ScoreColumnMismatch(first, second).into());
    }
    Ok(())
}

/// Allows pairing `game` with `task_id`, but not with `seed`, whose values match by coincidence.
fn check_ids(sources: [&SourceResults; 2], options: &ResultOptions) -> Result<(), Error> {
    let classify_id = |column: &LabelColumn| {
        let is_numbering = matches!(column.kind, ColumnKind::Seed | ColumnKind::Counter);
        (is_numbering && options.id.is_empty()).then_some(column.kind)
    };
    if sources[0].iter_ids().map(classify_id).eq(sources[1].iter_ids().map(classify_id)) {
        return Ok(());
    }
    let [first, second] = sources.map(|source| {
        let names = format_name_list(source.iter_ids().map(|column| &column.name));
        let names = if names.is_empty() { "no column with a standard name" } else { &names };
        format!("{names} in {}", quote_text(&source.name))
    });
    Err(TrialErrorKind::IdColumnMismatch(first, second).into())
}

/// Adds the column `file` if an agent has several sources, which may be separate training runs.
fn add_file_column(sources: &mut [SourceResults]) {
    let mut names: Vec<&str> =
        sources.iter().flat_map(|source| &source.results.agents).map(|a| a.name.as_str()).collect();
    names.sort_unstable();
    if names.windows(2).all(|pair| pair[0] != pair[1]) {
        return;
    }
    let are_runs = sources.iter().all(|source| source.run.is_some());
    for SourceResults { name, run, results } in sources {
        results.columns.push(LabelColumn {
            name: "file".to_owned(),
            kind: if are_runs { ColumnKind::Cluster } else { ColumnKind::Other },
            is_id: false,
            is_text: true,
            is_row_counter: false,
            values: vec![String::new(), run.as_ref().unwrap_or(name).clone()],
        });
        results.agents.iter_mut().for_each(|agent| agent.labels.push(vec![1; agent.scores.len()]));
    }
}

/// Returns the columns that all sources with rows have, and recodes every agent's labels to them.
fn unify_columns(sources: &mut [SourceResults]) -> Vec<LabelColumn> {
    let filled: Vec<&SourceResults> = sources.iter().filter(|source| source.has_rows()).collect();
    // For each shared column and each source with rows: the column's index, and the new codes.
    let (mut columns, mut recodings) = (Vec::new(), Vec::new());
    for (index, column) in filled.iter().take(1).flat_map(|s| s.results.columns.iter().enumerate())
    {
        let indices: Option<Vec<usize>> =
            filled.iter().map(|source| source.find_counterpart(index, column)).collect();
        let Some(indices) = indices else { continue };
        let parts: Vec<&LabelColumn> =
            filled.iter().zip(&indices).map(|(s, &index)| &s.results.columns[index]).collect();
        let mut unified = LabelColumn {
            name: column.name.clone(),
            is_text: parts.iter().any(|part| part.is_text),
            is_row_counter: parts.iter().all(|part| part.is_row_counter),
            values: Vec::new(),
            ..*column
        };
        let (mut codes, mut recoding) = (FxHashMap::default(), Vec::new());
        for (part, index) in parts.into_iter().zip(indices) {
            let intern_value = |value| {
                *codes.entry(value).or_insert_with_key(|value: &&String| {
                    unified.values.push((*value).clone());
                    unified.values.len() as u32 - 1
                })
            };
            recoding.push((index, part.values.iter().map(intern_value).collect::<Vec<u32>>()));
        }
        columns.push(unified);
        recodings.push(recoding);
    }
    let mut filled_index = 0;
    for source in sources {
        let has_rows = source.has_rows();
        for agent in &mut source.results.agents {
            let recode_column = |recoding: &Vec<(usize, Vec<u32>)>| {
                let Some((index, new_codes)) = recoding.get(filled_index).filter(|_| has_rows)
                else {
                    return Vec::new();
                };
                agent.labels[*index].iter().map(|&code| new_codes[code as usize]).collect()
            };
            agent.labels = recodings.iter().map(recode_column).collect();
        }
        filled_index += usize::from(has_rows);
    }
    columns
}

fn append_rows(target: &mut AgentResults, mut source: AgentResults) {
    let (start, added) = (target.scores.len(), source.scores.len());
    for (codes, added_codes) in target.labels.iter_mut().zip(source.labels) {
        codes.resize(start, 0);
        codes.extend(added_codes);
    }
    if !(target.counts.is_empty() && source.counts.is_empty()) {
        target.counts.resize(start, 1);
        source.counts.resize(added, 1);
        target.counts.extend(source.counts);
    }
    target.triggered =
        target.triggered.take().zip(source.triggered).map(|(old, new)| [old, new].concat());
    target.invalid = target.invalid.into_iter().chain(source.invalid).reduce(u64::saturating_add);
    target.omits_failures |= source.omits_failures;
    target.scores.extend(source.scores);
}

/// Gives each agent whose source omits failures a score of 0 on all ids that it does not list.
/// `task_count` adds the tasks that no source lists.
fn add_omitted_failures(results: &mut ResultSet, task_count: Option<usize>) -> Result<(), Error> {
    let omits_failures = results.agents.iter().any(|agent| agent.omits_failures);
    let lists_all_tasks = results.agents.iter().any(|agent| !agent.omits_failures);
    let Some(id) = results.columns.first_mut().filter(|column| column.is_id && omits_failures)
    else {
        return match (omits_failures, task_count) {
            (false, None) => Ok(()),
            (false, Some(_)) => Err(TrialErrorKind::UnusedTaskCount.into()),
            (true, _) => Err(TrialErrorKind::OmittedFailures.into()),
        };
    };
    if task_count.is_none() && !lists_all_tasks {
        return Err(TrialErrorKind::UnknownTaskCount.into());
    }
    let listed_count = id.values.len() - 1;
    let task_count = task_count.unwrap_or(listed_count);
    if task_count < listed_count {
        return Err(TrialErrorKind::TaskCount(task_count, listed_count).into());
    }
    RESULT_LIMIT.check_count(task_count.saturating_mul(results.agents.len()))?;
    id.values.extend((listed_count..task_count).map(|index| format!("(unlisted task {index})")));
    for agent in results.agents.iter_mut().filter(|agent| agent.omits_failures) {
        let mut is_listed = vec![false; task_count + 1];
        agent.labels[0].iter().for_each(|&code| is_listed[code as usize] = true);
        agent.labels[0].extend((1..=task_count as u32).filter(|&code| !is_listed[code as usize]));
        agent.scores.resize(agent.labels[0].len(), 0.0);
    }
    Ok(())
}
