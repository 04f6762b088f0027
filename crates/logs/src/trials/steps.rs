//! Distinguishes a log of steps from a table of episodes, whose rows are averaged.

use rungs_table::names::{ColumnAliases, split_words};
use rungs_table::{Column, Table, quote_text};

use super::rows::RowLabels;
use crate::thresholds::{
    MIN_REWARDED_EPISODES, MIN_STEP_INCREMENT_FRACTION, MIN_STEP_SEQUENCE_FRACTION,
};

/// Words in the name of a step counter. `trial` and `round` are excluded: they may count repeats.
const STEP_COUNTER_WORDS: ColumnAliases =
    ColumnAliases("step timestep t time tick frame turn move");
/// Aliases of a score column that may contain per-step rewards.
const STEP_REWARD_ALIASES: ColumnAliases = ColumnAliases("reward rewards rew r");
/// Aliases of columns that exist per step but not per episode.
const PER_STEP_ALIASES: ColumnAliases =
    ColumnAliases("action actions act obs observation observations");
const TERMINAL_ALIASES: ColumnAliases =
    ColumnAliases("done dones terminated terminal terminals truncated islast");

/// Returns the reason why the rows appear to be steps, or `None` if they do not. `is_episode_index`
/// is true if `id` includes an episode index.
pub(super) fn detect_step_rows(
    table: &Table,
    score: &Column,
    id: Option<&RowLabels>,
    is_episode_index: bool,
) -> Option<String> {
    if let Some(counter) = find_step_counter(table, id) {
        return Some(format!("{} counts up and starts again", quote_text(&counter.name)));
    }
    let has_adjacent_repeat =
        |id: &&RowLabels| id.codes.windows(2).any(|pair| pair[0] == pair[1] && pair[0] != 0);
    let id = id.filter(|id| has_adjacent_repeat(id) || id.names.len() <= id.codes.len() / 2);
    let find_column_name =
        |aliases: ColumnAliases| table.names.iter().find(|name| aliases.contains_name(name));
    if STEP_REWARD_ALIASES.contains_name(&score.name) {
        if is_episode_index && id.is_some() {
            return Some("an episode has several rewards".into());
        }
        if let Some(name) = find_column_name(PER_STEP_ALIASES)
            .filter(|_| id.is_some() || find_column_name(TERMINAL_ALIASES).is_some())
        {
            return Some(format!("each has its own {}", quote_text(name)));
        }
    }
    id.filter(|id| has_only_terminal_rewards(score, id))
        .map(|_| "only an id's last row ever scores".into())
}

/// Returns the step counter column and the first row at which it restarts within one `id`.
pub(super) fn find_counter_restart<'t>(
    table: &'t Table,
    id: &RowLabels,
) -> Option<(&'t Column, usize)> {
    let counter = find_step_counter(table, Some(id))?;
    let (steps, mut started) = (collect_numbers(counter), vec![false; id.names.len()]);
    let first = find_minimum(&steps);
    let is_restart = |&row: &usize| std::mem::replace(&mut started[id.codes[row] as usize], true);
    Some((counter, (0..steps.len()).filter(|&row| steps[row] == first).find(is_restart)?))
}

/// Finds a column that counts steps, either in file order or within the rows of each `id`.
fn find_step_counter<'t>(table: &'t Table, id: Option<&RowLabels>) -> Option<&'t Column> {
    let has_step_name = |column: &&Column| {
        split_words(&column.name).iter().any(|word| STEP_COUNTER_WORDS.contains_name(word))
    };
    table.columns.iter().filter(has_step_name).find(|column| {
        let steps = collect_numbers(column);
        is_step_sequence(&steps, 1, |_| 0)
            || id.is_some_and(|id| {
                is_step_sequence(&steps, id.names.len(), |row| id.codes[row] as usize)
            })
    })
}

/// Returns whether nearly all of `steps` increment within their group or equal the minimum.
fn is_step_sequence(steps: &[f64], group_count: usize, get_group: impl Fn(usize) -> usize) -> bool {
    let (first, mut latest) = (find_minimum(steps), vec![f64::NAN; group_count]);
    let (mut starts, mut increments) = (0, 0);
    for (row, &step) in steps.iter().enumerate() {
        starts += usize::from(step == first);
        increments +=
            usize::from(step == std::mem::replace(&mut latest[get_group(row)], step) + 1.0);
    }
    let to_fraction = |count: usize| count as f64 / steps.len() as f64;
    starts > 1
        && to_fraction(increments) >= MIN_STEP_INCREMENT_FRACTION
        && to_fraction(starts + increments) >= MIN_STEP_SEQUENCE_FRACTION
}

/// Returns whether at least `MIN_REWARDED_EPISODES` ids have a nonzero `score` after rows of zero,
/// and none has one before its last row.
fn has_only_terminal_rewards(score: &Column, id: &RowLabels) -> bool {
    let (mut latest, mut rewarded_count) = (vec![None; id.names.len()], 0);
    for (row, &code) in id.codes.iter().enumerate() {
        let is_nonzero =
            score.data.get_value(row).to_number().is_some_and(|reward| reward.abs() > 0.0);
        match latest[code as usize].replace(is_nonzero) {
            Some(true) => return false,
            Some(false) => rewarded_count += usize::from(is_nonzero),
            None => {}
        }
    }
    rewarded_count >= MIN_REWARDED_EPISODES
}

fn collect_numbers(column: &Column) -> Vec<f64> {
    (0..column.data.len())
        .map(|row| column.data.get_value(row).to_number().unwrap_or(f64::NAN))
        .collect()
}

fn find_minimum(steps: &[f64]) -> f64 {
    steps.iter().copied().fold(f64::INFINITY, f64::min)
}
