//! Reads trials, and sums their rewards per context and action.

use rungs_stats::trials::{MAX_CELLS, RewardRange, Trials, UnitSums};
use rungs_table::{ColumnUsage, Error, require_single_column};
use rustc_hash::FxHashMap;

use super::columns::read_role_columns;
use super::covariates::{Covariate, list_covariates};
use super::kinds::is_period_name;
use super::options::{RowOptions, TrialOptions};
use super::report::RowsParseReport;
use super::roles::{ACTION, CONTEXT, COUNT, REWARD};
use super::rows::Limit;
use crate::source::Source;

const CELL_LIMIT: Limit = Limit(
    MAX_CELLS,
    "contexts times actions; is one of the columns an identifier or a measurement?",
);

/// The context name used when a file has no context column.
pub const DEFAULT_CONTEXT: &str = "all";

/// The trials of a table, with their strata in each unused column.
#[derive(Debug, Clone, PartialEq)]
pub struct TrialLog {
    /// The rewards by context and action.
    pub trials: Trials,
    /// The name of each context index in `covariates`.
    pub contexts: Vec<String>,
    /// The name of each action index in `covariates`.
    pub actions: Vec<String>,
    /// The unused columns that could confound the actions.
    pub covariates: Vec<Covariate>,
}

/// Reads rows of context, action and reward from `source`. A header-only table has no trials, and a
/// table without a context column has the single context `all`.
///
/// # Errors
/// When the source cannot be read, a value is missing, a reward lies outside `range`, or there
/// are too many cells.
pub fn read_trials(
    source: &Source<'_>,
    columns: &TrialOptions,
    options: &RowOptions,
    range: RewardRange,
) -> Result<(TrialLog, RowsParseReport), Error> {
    let roles = [
        (&REWARD, columns.reward.as_slice(), ColumnUsage::Value),
        (&ACTION, &columns.action, ColumnUsage::Label),
        (&CONTEXT, &columns.context, ColumnUsage::Label),
        (&COUNT, options.count.as_slice(), ColumnUsage::Value),
    ];
    let select_other = |field: &str| is_period_name(field).then_some(ColumnUsage::Label);
    read_role_columns(
        source,
        &roles,
        &select_other,
        options,
        |rows, [reward, action, context, count]| {
            if count.is_empty() {
                action
                    .iter()
                    .chain(&context)
                    .try_for_each(|column| rows.check_categorical(column))?;
            }
            let reward = rows.require_column(require_single_column(reward, REWARD.1)?, &REWARD)?;
            let action = rows.read_labels(action, CELL_LIMIT)?;
            let (action, context) =
                (rows.require_column(action, &ACTION)?, rows.read_labels(context, CELL_LIMIT)?);
            let rewards = rows.read_scores(&reward, Some(range), false)?;
            let get_cell = |row: usize| {
                (context.as_ref().map_or(0, |context| context.codes[row]), action.codes[row])
            };
            let count = require_single_column(count, COUNT.1)?;
            let counts = rows.read_row_counts(count.as_ref(), &rewards, get_cell)?;
            let iter_trials = || {
                let build_trial = |row: usize| {
                    let unit = range.to_unit(rewards.get_number(row)).unwrap_or_default();
                    (row, get_cell(row), UnitSums::from_repeated(unit, counts.get_count(row)))
                };
                rows.iter_complete_rows().map(build_trial).filter(|trial| trial.2.count() > 0)
            };
            let mut cells: FxHashMap<(u32, u32), UnitSums> = FxHashMap::default();
            for (_, cell, sums) in iter_trials() {
                cells.entry(cell).or_default().merge_sums(sums);
                CELL_LIMIT.check_count(cells.len())?;
            }
            let covariates = list_covariates(rows.table, iter_trials);
            let contexts = context.map_or_else(|| vec![DEFAULT_CONTEXT.to_owned()], |c| c.names);
            let (mut trials, actions) = (Trials::new(range), action.names);
            for ((context, action), sums) in cells {
                trials.merge_cell(&contexts[context as usize], &actions[action as usize], sums);
            }
            Ok(TrialLog { trials, contexts, actions, covariates })
        },
    )
}
