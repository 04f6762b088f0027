//! Recognizes the columns and rows of results that are computed from the other scores.

use rungs_table::names::{ColumnAliases, TOTAL_LABELS, split_words};
use rungs_table::{Column, SkipReason};

use super::result_set::{AgentResults, ResultSet};
use crate::summaries::MEAN_LABELS;
use crate::thresholds::{MEAN_TOLERANCE, ROW_MEAN_TOLERANCE};

/// The label of pandas' margins, which is also a common name of an agent in an ablation.
const MARGIN_LABELS: ColumnAliases = ColumnAliases("all");
/// The labels of a mean of successes.
const RATE_LABELS: ColumnAliases =
    ColumnAliases("accuracy acc successrate passrate macroavg microavg weightedavg");
const SPREAD_WORDS: ColumnAliases = ColumnAliases("std stdev stddev stderr sem");
const COMPARISON_ALIASES: ColumnAliases =
    ColumnAliases("diff difference delta δ gain improvement median min max");
/// No summary label is longer, so most ids are rejected without being normalized.
const MAX_LABEL_BYTES: usize = 20;

/// Whether a column `name` suggests a statistic of other columns.
pub(super) fn is_statistic_name(name: &str) -> bool {
    [TOTAL_LABELS, MEAN_LABELS, COMPARISON_ALIASES].iter().any(|words| words.contains_name(name))
        || split_words(name).last().is_some_and(|word| SPREAD_WORDS.contains_name(word))
}

/// Whether `name` is that of the spread of one agent or task, such as `ppo_std`.
fn is_spread_name(name: &str) -> bool {
    matches!(&split_words(name)[..], [_, .., word] if SPREAD_WORDS.contains_name(word))
}

fn is_summary_label(label: &str) -> bool {
    [TOTAL_LABELS, MEAN_LABELS, MARGIN_LABELS, RATE_LABELS].iter().any(|l| l.contains_name(label))
}

/// Removes the spreads from `columns`, and the summaries that are the mean or the sum of each row.
pub(super) fn remove_derived_columns(columns: &mut Vec<&Column>) {
    columns.retain(|column| !is_spread_name(&column.name));
    let is_term = |column: &&Column| {
        !is_summary_label(&column.name) && !COMPARISON_ALIASES.contains_name(&column.name)
    };
    let terms: Vec<&Column> = columns.iter().copied().filter(is_term).collect();
    columns.retain(|column| !(is_summary_label(&column.name) && is_row_summary(column, &terms)));
}

/// Whether `column` is the mean or the sum of several `terms` in each row.
pub(super) fn is_row_summary(column: &Column, terms: &[&Column]) -> bool {
    let get_number = |column: &Column, row: usize| {
        let number = (row < column.data.len()).then(|| column.data.get_value(row).to_number());
        number.flatten().filter(|number| !number.is_nan())
    };
    let summarizes_row = |row: usize| {
        let numbers: Vec<f64> = terms.iter().filter_map(|term| get_number(term, row)).collect();
        let sum: f64 = numbers.iter().sum();
        get_number(column, row).is_none_or(|value| {
            [sum, sum / numbers.len() as f64].iter().any(|expected| {
                (value - expected).abs() <= ROW_MEAN_TOLERANCE * expected.abs().max(1.0)
            })
        })
    };
    terms.len() > 1 && (0..column.data.len()).all(summarizes_row)
}

/// Removes and counts the rows of one source that have the mean or the sum of an agent's other
/// rows, wherever they are.
pub(super) fn remove_subtotals(results: &mut ResultSet) {
    for index in 0..results.columns.len() {
        let codes = find_subtotal_codes(results, index);
        if codes.is_empty() {
            continue;
        }
        let result_count: u64 = results.agents.iter().map(|agent| agent.scores.len() as u64).sum();
        let removed_count: u64 =
            results.agents.iter_mut().map(|agent| remove_rows(agent, index, &codes)).sum();
        // A row of the source may have the results of several agents or repeats.
        let report = &mut results.reports[0].table;
        let count = removed_count * report.rows / result_count;
        *report.skipped.entry(SkipReason::Totals).or_default() += count;
        report.rows -= count;
    }
}

/// Returns the codes in the label column `index` that denote subtotals, or their spreads.
fn find_subtotal_codes(results: &ResultSet, index: usize) -> Vec<u32> {
    let column = &results.columns[index];
    if !column.is_text || !results.is_complete(index) {
        return Vec::new();
    }
    let list_codes = |is_match: fn(&str) -> bool| -> Vec<u32> {
        let is_selected = |label: &str| {
            label.len() <= MAX_LABEL_BYTES
                && !label.bytes().any(|byte| byte.is_ascii_digit())
                && is_match(label)
        };
        (0..).zip(&column.values).filter(|entry| is_selected(entry.1)).map(|e| e.0).collect()
    };
    let mut codes = list_codes(is_summary_label);
    if codes.is_empty() {
        return codes;
    }
    let spreads = list_codes(|label| SPREAD_WORDS.contains_name(label));
    let excluded = [&codes[..], &spreads].concat();
    codes.retain(|&code| {
        let mut has_new_value = false;
        let is_consistent = results.agents.iter().all(|agent| {
            let list_scores = |is_selected: &dyn Fn(u32) -> bool| -> Vec<f64> {
                let rows = agent.labels[index].iter().zip(&agent.scores);
                rows.filter(|row| is_selected(*row.0) && !row.1.is_nan()).map(|r| *r.1).collect()
            };
            let labelled = list_scores(&|other| other == code);
            let others = list_scores(&|other| !excluded.contains(&other));
            // A task named `mean` may be solved, like most of the others.
            has_new_value |= labelled.first().is_some_and(|score| !others.contains(score));
            // A label that recurs outside an id is a category, such as a difficulty of `average`.
            labelled.is_empty()
                || ((column.is_id || labelled.len() == 1) && is_mean_or_sum(&labelled, &others))
        });
        is_consistent && has_new_value
    });
    if !codes.is_empty() {
        codes.extend(spreads);
    }
    codes
}

/// Whether `subtotals` have the same mean or the same sum as `scores`.
fn is_mean_or_sum(subtotals: &[f64], scores: &[f64]) -> bool {
    let [(total, subtotal_mean), (sum, mean)] = [subtotals, scores].map(|values| {
        let sum: f64 = values.iter().sum();
        (sum, sum / values.len() as f64)
    });
    scores.len() >= 2 * subtotals.len()
        && ((subtotal_mean - mean).abs() <= MEAN_TOLERANCE * mean.abs()
            || (total - sum).abs() <= ROW_MEAN_TOLERANCE * sum.abs())
}

/// Removes the rows of `agent` that have one of `codes` in the label column `index`, and counts them.
fn remove_rows(agent: &mut AgentResults, index: usize, codes: &[u32]) -> u64 {
    fn retain_rows<T>(values: &mut Vec<T>, is_kept: &[bool]) {
        let mut flags = is_kept.iter();
        values.retain(|_| flags.next() == Some(&true));
    }
    let is_kept: Vec<bool> = agent.labels[index].iter().map(|code| !codes.contains(code)).collect();
    retain_rows(&mut agent.scores, &is_kept);
    retain_rows(&mut agent.counts, &is_kept);
    agent.triggered.iter_mut().for_each(|flags| retain_rows(flags, &is_kept));
    agent.labels.iter_mut().for_each(|labels| retain_rows(labels, &is_kept));
    (is_kept.len() - agent.scores.len()) as u64
}
