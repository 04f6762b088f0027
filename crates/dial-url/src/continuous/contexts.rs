//! Attributes a gain to regions of the context space.

use crate::symbols::{Symbols, compute_terciles, find_tercile, format_row};
use crate::top_contexts::TopContexts;
use rungs_packet::dial::{Column, ContextGain, Episodes, Values};

/// Groups `gains`, which has one value for each of `rows`, by the two columns that explain most of
/// its variance.
pub(super) fn attribute_gain(log: &Episodes, rows: &[usize], gains: &[f32]) -> Vec<ContextGain> {
    // Returns an example, the total gain and the example count of each symbol.
    let sum_gains = |symbols: Symbols| {
        let mut totals = vec![(0, 0.0, 0); symbols.count as usize];
        for (example, (&code, &gain)) in symbols.codes.iter().zip(gains).enumerate() {
            let total = &mut totals[code as usize];
            *total = (example, total.1 + f64::from(gain), total.2 + 1);
        }
        totals
    };
    let columns = log.observation.iter().chain(&log.action).enumerate().map(|(index, column)| {
        let column = discretize_column(column, rows);
        let totals = sum_gains(Symbols::from_columns([&column], rows.len())).into_iter();
        let score: f64 = totals.map(|(_, total, count)| total * total / count.max(1) as f64).sum();
        (score, index, column)
    });
    let mut columns: Vec<_> = columns.collect();
    columns.sort_by(|a, b| b.0.total_cmp(&a.0));
    columns.truncate(2);
    columns.sort_by_key(|column| column.1);
    let iter_columns = || columns.iter().map(|column| &column.2);
    let mut top_contexts = TopContexts::default();
    for (example, total, count) in sum_gains(Symbols::from_columns(iter_columns(), rows.len())) {
        top_contexts.add_context(example, total, count);
    }
    top_contexts.to_context_gains(|example| format_row(iter_columns(), example))
}

/// Returns the `rows` of `column`, as terciles if it is continuous.
fn discretize_column(column: &Column, rows: &[usize]) -> Column {
    let values = match &column.values {
        Values::Discrete { codes, labels } => Values::Discrete {
            codes: rows.iter().map(|&row| codes[row]).collect(),
            labels: labels.clone(),
        },
        Values::Continuous(values) => {
            let iter_values = || rows.iter().map(|&row| values[row]);
            let cut_points = compute_terciles(&mut iter_values().collect::<Vec<_>>());
            let [low, high] = cut_points.map(|cut| format!("{cut:.2e}").parse().unwrap_or(cut));
            let labels = vec![format!("..{low}"), format!("{low}..{high}"), format!("{high}..")];
            Values::Discrete {
                codes: iter_values().map(|value| find_tercile(value, cut_points)).collect(),
                labels,
            }
        }
    };
    Column { name: column.name.clone(), values }
}
