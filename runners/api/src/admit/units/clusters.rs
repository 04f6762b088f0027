//! Finds a column within whose values the episodes are not independent.

use rungs_logs::thresholds::{
    CROSSED_CLUSTER_P_VALUE, MIN_BALANCED_FRACTION, MIN_BALANCED_ROWS, MIN_GROUP_COUNT,
    MIN_GROUPED_FRACTION, NAMED_GROUP_P_VALUE, UNNAMED_GROUP_P_VALUE,
};
use rungs_logs::{AgentResults, ColumnKind, ResultSet};
use rungs_stats::{Anova, Moments};
use rustc_hash::FxHashMap;

use super::keys::Keys;

/// Returns the coarsest column that is named like a cluster and contains several episodes per value.
///
/// A seed that is combined with `tasks` may instead number their repeats, as may any name that is
/// crossed with them. Such a column is a cluster only if the scores depend on it.
pub(super) fn find_named_cluster(results: &ResultSet, tasks: &[usize]) -> Option<usize> {
    let task_keys = Keys::new(results, tasks);
    let is_cluster = |&index: &usize| {
        let kind = results.columns[index].kind;
        if !matches!(kind, ColumnKind::Seed | ColumnKind::Cluster) || !results.is_complete(index) {
            return false;
        }
        let keys = Keys::new(results, &[index]);
        if keys.is_unique() || keys.count_distinct_keys().iter().all(|&count| count < 2) {
            return false;
        }
        let is_crossed = !tasks.is_empty()
            && Keys::new(results, tasks).append_keys(keys).count_distinct_keys()
                != task_keys.count_distinct_keys();
        let needs_evidence = is_crossed || (kind == ColumnKind::Seed && !tasks.is_empty());
        !needs_evidence
            || test_group_effect(results, index, is_crossed.then_some(&task_keys))
                < CROSSED_CLUSTER_P_VALUE
    };
    let count_values = |&index: &usize| results.columns[index].values.len();
    (0..results.columns.len()).filter(is_cluster).min_by_key(count_values)
}

/// Returns an unused column that groups the episodes by design, and on which the scores depend.
pub(super) fn find_unnamed_grouping(results: &ResultSet) -> Option<usize> {
    let is_grouping = |&index: &usize| {
        let max_p_value = match results.columns[index].kind {
            ColumnKind::IdLike => NAMED_GROUP_P_VALUE,
            ColumnKind::Other => UNNAMED_GROUP_P_VALUE,
            _ => return false,
        };
        is_designed_grouping(results, index)
            && test_group_effect(results, index, None) < max_p_value
    };
    let count_values = |&index: &usize| results.columns[index].values.len();
    (0..results.columns.len()).filter(is_grouping).max_by_key(count_values)
}

/// Whether `column` repeats its values like an id, and not at random like an outcome: it is named
/// like an id, or its groups are contiguous, equally large, or as large as those of another agent.
fn is_designed_grouping(results: &ResultSet, column: usize) -> bool {
    let count_sizes = |agent: &AgentResults| {
        let mut sizes: FxHashMap<u32, usize> = FxHashMap::default();
        let codes = agent.labels[column].iter().filter(|&&code| code != 0);
        codes.for_each(|&code| *sizes.entry(code).or_default() += 1);
        sizes
    };
    let sizes: Vec<_> = results.agents.iter().map(count_sizes).collect();
    let compute_fraction = |agent: usize, predicate: &dyn Fn(u32, usize) -> bool| {
        let selected = sizes[agent].iter().filter(|&(&code, &size)| predicate(code, size));
        let row_count: usize = sizes[agent].values().sum();
        selected.map(|(_, size)| size).sum::<usize>() as f64 / row_count as f64
    };
    let is_designed = |agent: usize| {
        let mut sorted: Vec<usize> = sizes[agent].values().copied().collect();
        sorted.sort_unstable();
        let other = &sizes[(agent + 1) % sizes.len()];
        let is_typical = |code: u32, size: usize| {
            size.abs_diff(sorted[sorted.len() / 2]) <= 1 || other.get(&code) == Some(&size)
        };
        let codes = &results.agents[agent].labels[column];
        results.columns[column].kind == ColumnKind::IdLike
            || codes.chunk_by(u32::eq).count() <= sorted.len()
            || (codes.len() >= MIN_BALANCED_ROWS
                && compute_fraction(agent, &is_typical) >= MIN_BALANCED_FRACTION)
    };
    let has_repeats = |agent| compute_fraction(agent, &|_, size| size > 1) >= MIN_GROUPED_FRACTION;
    (0..sizes.len()).all(|agent| sizes[agent].len() >= MIN_GROUP_COUNT && is_designed(agent))
        && (0..sizes.len()).any(has_repeats)
}

/// Returns the p-value for an effect of `column` on each agent's scores, after subtracting the mean
/// of each of `tasks`.
pub(super) fn test_group_effect(results: &ResultSet, column: usize, tasks: Option<&Keys>) -> f64 {
    let mut anova = Anova::default();
    for (index, agent) in results.agents.iter().enumerate() {
        let labels = &agent.labels[column];
        let iter_rows =
            || (0..labels.len()).filter(|&row| labels[row] != 0 && !agent.scores[row].is_nan());
        let get_task = |row: usize| tasks.map_or(0, |tasks| tasks.codes[index][row]);
        let mut task_scores: FxHashMap<u32, Moments> = FxHashMap::default();
        for row in iter_rows() {
            task_scores.entry(get_task(row)).or_default().add_value(agent.scores[row]);
        }
        anova.remove_degrees_of_freedom(task_scores.len().saturating_sub(1) as u64);
        for row in iter_rows() {
            let residual = agent.scores[row] - task_scores[&get_task(row)].mean();
            anova.add_value(index as u32, labels[row], residual, agent.get_count(row));
        }
    }
    anova.compute_p_value()
}
