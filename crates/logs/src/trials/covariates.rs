//! Stratifies trials by each unused column, so that a caller can test it for confounding.

use rungs_stats::trials::UnitSums;
use rungs_table::{Column, EncodedColumn, Table, Value};
use rustc_hash::FxHashMap;

use super::kinds::ColumnKind;
use crate::thresholds::{MAX_UNBINNED_VALUES, MIN_ROWS_PER_LABEL, STRATUM_COUNT};

/// The trials of one cell that have one level of a covariate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stratum {
    /// The index of the context.
    pub context: u32,
    /// The index of the covariate's value, or of its bin.
    pub level: u32,
    /// The index of the action.
    pub action: u32,
    /// The sums of the normalized rewards.
    pub rewards: UnitSums,
}

/// An unused column that may have been known before the action was chosen.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Covariate {
    /// The column's name.
    pub name: String,
    /// The non-empty strata, sorted by context, level and action.
    pub strata: Vec<Stratum>,
}

/// A row index, with the codes of its context and action, and its rewards.
pub(super) type TrialRow = (usize, (u32, u32), UnitSums);

/// Returns the covariates among the unused columns of `table`. `iter_trials` yields its trials.
pub(super) fn list_covariates<I: Iterator<Item = TrialRow>>(
    table: &Table,
    iter_trials: impl Fn() -> I,
) -> Vec<Covariate> {
    let build_covariate = |column: &Column| {
        let kind = ColumnKind::from_name(&column.name);
        if column.error.is_some() || kind == ColumnKind::Outcome {
            return None;
        }
        let encoded = column.data.clone().into_encoded();
        // A row index that was added after sorting predicts the reward, and confounds nothing.
        let is_index = encoded.codes.is_sorted_by(|a, b| a < b);
        if encoded.values.len() <= 2 && !encoded.codes.contains(&0)
            || is_index && is_sorted_by_reward(iter_trials())
        {
            return None;
        }
        let levels = assign_levels(&encoded, kind);
        let mut strata: FxHashMap<_, UnitSums> = FxHashMap::default();
        for (row, (context, action), rewards) in iter_trials() {
            let Some(&code) = encoded.codes.get(row) else { break };
            strata.entry((context, levels[code as usize], action)).or_default().merge_sums(rewards);
        }
        let mut strata: Vec<_> = (strata.into_iter())
            .map(|((context, level, action), rewards)| Stratum { context, level, action, rewards })
            .collect();
        strata.sort_unstable_by_key(|stratum| (stratum.context, stratum.level, stratum.action));
        Some(Covariate { name: column.name.clone(), strata })
    };
    table.columns.iter().filter_map(build_covariate).collect()
}

/// Returns the level of each code: the code itself, or its quantile bin.
fn assign_levels(column: &EncodedColumn, kind: ColumnKind) -> Vec<u32> {
    let (value_count, row_count) = (column.values.len(), column.codes.len());
    let is_label = matches!(column.values.last(), Some(Value::Text(_)))
        || matches!(kind, ColumnKind::Cluster | ColumnKind::IdLike | ColumnKind::Task);
    if (is_label || value_count <= MAX_UNBINNED_VALUES)
        && (value_count - 1) * MIN_ROWS_PER_LABEL <= row_count
    {
        return (0..value_count as u32).collect();
    }
    let mut counts = vec![0; value_count];
    column.codes.iter().for_each(|&code| counts[code as usize] += 1);
    let assign_bin = |preceding: &mut usize, count: usize| {
        let bin = *preceding * STRATUM_COUNT / row_count.max(1);
        *preceding += count;
        Some(bin as u32)
    };
    counts.into_iter().scan(0, assign_bin).collect()
}

/// Whether the rewards of each cell never both rise and fall.
fn is_sorted_by_reward(mut trials: impl Iterator<Item = TrialRow>) -> bool {
    let mut cells = FxHashMap::default();
    trials.all(|(_, cell, rewards)| {
        let reward = rewards.sum() / rewards.count() as f64;
        let (previous, has_risen, has_fallen) = cells.entry(cell).or_insert((reward, false, false));
        *has_risen |= reward > *previous;
        *has_fallen |= reward < *previous;
        *previous = reward;
        !(*has_risen && *has_fallen)
    })
}
