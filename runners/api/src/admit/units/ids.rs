//! Finds an id column that no alias names.

use rungs_logs::thresholds::MIN_UNNAMED_ID_ROWS;
use rungs_logs::{ColumnKind, ResultSet};

use super::keys::Keys;

/// Returns the columns of an id that is unique within each agent and shared by all, if it should
/// replace `ids`, which were chosen by name and identify no task.
pub(super) fn discover_ids(results: &ResultSet, ids: &[usize]) -> Option<Vec<usize>> {
    let iter_complete = || (0..results.columns.len()).filter(|&index| results.is_complete(index));
    let is_run = |&index: &usize| {
        matches!(results.columns[index].kind, ColumnKind::Seed | ColumnKind::Cluster)
    };
    let runs: Vec<usize> = iter_complete().filter(is_run).collect();
    let has_many_rows =
        results.agents.iter().all(|agent| agent.scores.len() >= MIN_UNNAMED_ID_ROWS);
    let mut candidates: Vec<usize> = iter_complete()
        .filter(|&index| {
            matches!(results.columns[index].kind, ColumnKind::IdLike | ColumnKind::Other)
        })
        .collect();
    candidates.sort_by_key(|&index| results.columns[index].kind != ColumnKind::IdLike);
    let is_valid_id = |columns: &Vec<usize>| {
        let keys = Keys::new(results, columns);
        keys.is_unique() && keys.find_poor_overlap().is_none()
    };
    candidates.into_iter().find_map(|index| {
        let column = &results.columns[index];
        if column.kind == ColumnKind::IdLike || column.is_text {
            // With several seeds, a task's id occurs once for each.
            let is_varying = column.values.len() > 2;
            // If the runs alone identify the rows, any column would be unique together with them.
            let has_repeated_runs = !Keys::new(results, &runs).is_unique();
            std::iter::once(vec![index])
                .chain(has_repeated_runs.then(|| [&[index], &runs[..]].concat()))
                .filter(|_| is_varying)
                .find(is_valid_id)
        } else {
            // Two unrelated tables share their row numbers, and a few integers by coincidence.
            let is_informative = ids.is_empty() && has_many_rows && !column.is_row_counter;
            Some(vec![index]).filter(|columns| is_informative && is_valid_id(columns))
        }
    })
}
