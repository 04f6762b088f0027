//! The parts of the diagnosis page that show the repair, and the gain by lag and column.

use std::collections::BTreeMap;

use maud::{Html, html};
use rungs_packet::dial::{ColumnGain, Memory, Repair};

use super::extension::{HEADINGS, describe_columns};
use crate::formatting::{format_count, format_number};
use crate::page::render_figure;
use crate::plot::{Fill, render_stacked_bar};

const MAX_HEATMAP_COLUMNS: usize = 24;
const MAX_HEATMAP_LAGS: usize = 16;

pub(super) fn render_repair(repair: &Repair) -> Html {
    let Repair { extension, cause, gain_before, gain_after } = repair;
    let scale = gain_before.max(*gain_after).max(f64::MIN_POSITIVE);
    let bars = html! {
        ul.bars {
            @for (label, gain, fill) in [("before", gain_before, Fill::Category(1)), ("after", gain_after, Fill::Category(0))] {
                li {
                    div.label { (label) " the extension" }
                    (render_stacked_bar([(fill, gain / scale)]))
                    div.keys { span { b { (format_number(*gain)) } " nats per step" } }
                }
            }
        }
    };
    html! {
        section.card {
            h2 { "What to add to the state" }
            p.question { (format_count(extension.features.len(), "feature")) ". The likely cause is " (cause) "." }
            table.features {
                tr { @for heading in HEADINGS { th { (heading) } } }
                @for [column, predictive, closure] in describe_columns(&extension.features) {
                    tr { td { code { (column) } } td { (predictive) } td { (closure) } }
                }
            }
            (render_figure("Before and after", "What the history still adds to a prediction, on held-out episodes.", &bars))
            p.soft {
                code { "rungs diagnose --extension FILE" } " saves these features, and "
                code { "rungs augment" } " adds them to a log."
            }
        }
    }
}

/// Returns the `limit` keys with the largest gain in `entries`, in that order, and the key count.
fn select_largest<'a, K: Ord + Copy>(
    entries: &'a [ColumnGain],
    get_key: impl Fn(&'a ColumnGain) -> K,
    limit: usize,
) -> (Vec<K>, usize) {
    let mut maxima = BTreeMap::new();
    for entry in entries {
        let maximum = maxima.entry(get_key(entry)).or_insert(entry.gain);
        *maximum = entry.gain.max(*maximum);
    }
    let mut keys: Vec<_> = maxima.keys().copied().collect();
    keys.sort_by(|left, right| maxima[right].total_cmp(&maxima[left]));
    keys.truncate(limit);
    (keys, maxima.len())
}

/// Renders a heat map of the gain, with one row per column of the log and one cell per lag.
pub(super) fn render_column_gains(memory: &Memory) -> Option<Html> {
    let entries = &memory.columns;
    let scale = entries.iter().map(|entry| entry.gain).reduce(f64::max)?.max(memory.threshold);
    let (columns, column_count) =
        select_largest(entries, |entry| entry.column.as_str(), MAX_HEATMAP_COLUMNS);
    let (mut lags, lag_count) = select_largest(entries, |entry| entry.lag, MAX_HEATMAP_LAGS);
    lags.sort_unstable();
    let gains: BTreeMap<_, _> =
        entries.iter().map(|entry| ((entry.column.as_str(), entry.lag), entry.gain)).collect();
    let plot = html! {
        div.scroll {
            table.heatmap {
                tr { th { "lag" } @for lag in &lags { th { (lag) } } }
                @for &column in &columns {
                    tr {
                        th { code { (column) } }
                        @for &lag in &lags {
                            @if let Some(&gain) = gains.get(&(column, lag)) {
                                td.above[gain > memory.threshold] style=(format!("--gain:{:.0}%", 55.0 * gain.max(0.0) / scale)) {
                                    (format!("{:.3}", gain.max(0.0)))
                                }
                            } @else { td.empty { "·" } }
                        }
                    }
                }
            }
        }
        @if columns.len() < column_count || lags.len() < lag_count {
            p.soft {
                "Shown are the " (columns.len()) " of " (format_count(column_count, "column")) " and the "
                (lags.len()) " of " (format_count(lag_count, "lag")) " with the largest gain; --json has all."
            }
        }
    };
    let caption = "The estimated gain of one earlier value, in nats per step. Bold values are above the threshold, and a dot has no estimate.";
    Some(render_figure("Gain by lag and column", caption, &plot))
}
