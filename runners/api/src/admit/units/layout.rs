//! Chooses the columns of ids and clusters, and validates them against the data.

use rungs_logs::{ColumnKind, ResultOptions, ResultSet};
use serde::Deserialize;

use super::clusters::{find_named_cluster, find_unnamed_grouping};
use super::ids::discover_ids;
use super::keys::{Keys, PoorOverlap};
use crate::admit::error::Error;

/// How the episodes of different agents correspond.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PairingMode {
    /// Episodes with the same id are paired, if there are ids.
    #[default]
    ById,
    /// The nth episodes of all agents are paired.
    ByRow,
    /// No episodes are paired, and only an explicit cluster groups them.
    Unpaired,
}

/// The columns that identify and group episodes, and the resulting key of each row.
pub(in crate::admit) struct UnitLayout {
    pub id_columns: Vec<usize>,
    pub cluster_columns: Vec<usize>,
    pub is_paired: bool,
    /// The cluster and the id of each row; `None` if every row is its own unit.
    pub(super) keys: Option<Keys>,
    pub(super) cluster_keys: Option<Keys>,
}

impl UnitLayout {
    pub(in crate::admit) fn new(
        results: &ResultSet,
        options: &ResultOptions,
        mode: PairingMode,
    ) -> crate::Result<Self> {
        let has_rows = results.agents.iter().all(|agent| !agent.scores.is_empty());
        let detects_ids = has_rows && mode == PairingMode::ById && options.id.is_empty();
        let is_id = |&index: &usize| mode == PairingMode::ById && results.columns[index].is_id;
        let mut ids: Vec<usize> = (0..results.columns.len()).filter(is_id).collect();
        let names_task = ids.iter().any(|&index| results.columns[index].kind == ColumnKind::Task);
        let discovered =
            (detects_ids && !names_task).then(|| discover_ids(results, &ids)).flatten();
        let identifies_task = names_task || discovered.is_some();
        ids = discovered.unwrap_or(ids);

        let mut clusters = find_explicit_clusters(results, &options.cluster)?;
        if has_rows && options.cluster.is_empty() && mode != PairingMode::Unpaired {
            let is_task = |&index: &usize| {
                use ColumnKind::{Cluster, Counter, Seed};
                !matches!(results.columns[index].kind, Seed | Counter | Cluster)
            };
            let tasks: Vec<usize> = ids.iter().copied().filter(is_task).collect();
            clusters.extend(find_named_cluster(results, &tasks));
            if clusters.is_empty()
                && detects_ids
                && !identifies_task
                && let Some(index) = find_unnamed_grouping(results)
            {
                return Err(match results.columns[index].name.as_str() {
                    "file" => Error::AmbiguousFiles,
                    name => Error::AmbiguousGrouping(name.to_owned()),
                }
                .into());
            }
        }
        let cluster_keys = (!clusters.is_empty()).then(|| Keys::new(results, &clusters));
        // Separately trained agents may have different seeds, and then share no unit.
        let is_paired = has_rows
            && mode != PairingMode::Unpaired
            && options.id != ["none"]
            && match &cluster_keys {
                Some(keys) => keys.find_poor_overlap().is_none(),
                None => !ids.is_empty() || mode == PairingMode::ByRow,
            };
        ids.retain(|_| is_paired);
        let keys = (is_paired || cluster_keys.is_some()).then(|| {
            let keys = Keys::new(results, &[&clusters[..], &ids].concat());
            match mode {
                PairingMode::ByRow => keys.append_keys(Keys::from_row_indices(results)),
                _ => keys,
            }
        });
        let layout =
            Self { id_columns: ids, cluster_columns: clusters, is_paired, keys, cluster_keys };
        if let Some(keys) = layout.keys.as_ref().filter(|_| is_paired)
            && let Some(overlap) = keys.find_poor_overlap()
        {
            return Err(layout.build_overlap_error(results, keys, overlap).into());
        }
        Ok(layout)
    }

    /// Returns the labels that identify `row` of `agent`, joined with commas.
    pub(in crate::admit) fn format_key(
        &self,
        results: &ResultSet,
        agent: usize,
        row: usize,
    ) -> String {
        let clusters = self.cluster_columns.iter().filter(|index| !self.id_columns.contains(index));
        let get_label = |&index: &usize| {
            results.columns[index].values[results.agents[agent].labels[index][row] as usize]
                .as_str()
        };
        let labels: Vec<&str> = clusters.chain(&self.id_columns).map(get_label).collect();
        if labels.is_empty() { format!("row {}", row + 1) } else { labels.join(",") }
    }

    fn build_overlap_error(&self, results: &ResultSet, keys: &Keys, overlap: PoorOverlap) -> Error {
        let PoorOverlap { agents: [first, second], matched_count, row_count } = overlap;
        let describe_unmatched_id = |(agent, other): (usize, usize)| {
            let is_shared = keys.mark_keys(other);
            let row = keys.codes[agent].iter().position(|&code| !is_shared[code as usize])?;
            let id = self.format_key(results, agent, row);
            Some(format!("only {:?} has {id:?}", results.agents[agent].name))
        };
        let examples =
            [(first, second), (second, first)].into_iter().filter_map(describe_unmatched_id);
        Error::InsufficientOverlap { matched_count, row_count, examples: examples.collect() }
    }
}

fn find_explicit_clusters(results: &ResultSet, names: &[String]) -> crate::Result<Vec<usize>> {
    let find_column = |name: &String| {
        let index = results.find_column(name, "--cluster")?;
        match results.is_complete(index) {
            true => Ok(index),
            false => Err(Error::IncompleteCluster(name.clone()).into()),
        }
    };
    let has_rows = results.agents.iter().any(|agent| !agent.scores.is_empty());
    names.iter().filter(|name| has_rows && *name != "none").map(find_column).collect()
}
