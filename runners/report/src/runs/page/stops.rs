//! The stages and reasons at which worlds stopped without an admission.

use std::cmp::Reverse;

use maud::{Html, html};
use rungs_harness::{MetricEstimate, Scale};

use super::rung::{RungResults, count_successes};
use crate::page::{ListLimits, render_figure};
use crate::plot::{Fill, render_stacked_bar};

const LIST_LIMITS: ListLimits =
    ListLimits { max_visible: 16, max_rendered: 64, file: "summary.csv" };

/// The stop reasons of the worlds in one arm and split.
struct StopReasons<'a> {
    split: &'a str,
    arm: &'a str,
    reasons: Vec<(Fill, &'a str, MetricEstimate)>,
}

impl StopReasons<'_> {
    fn count_worlds(&self) -> u64 {
        self.reasons.iter().map(|&(.., rate)| count_successes(rate)).sum()
    }
}

pub(super) fn render_stop_reasons(rung: &RungResults) -> Option<Html> {
    let rates = rung.summary.measures.iter().filter(|measure| measure.scale == Scale::Rate);
    let reasons: Vec<_> = rates.filter(|measure| measure.name.starts_with("stopped_")).collect();
    let build_row = |(arm, split)| {
        let found = reasons.iter().enumerate().filter_map(|(index, reason)| {
            let rate =
                rung.get_estimate(split, arm, &reason.name).filter(|rate| rate.estimate > 0.0)?;
            let description = reason.meaning.strip_prefix("stopped ").unwrap_or(&reason.meaning);
            Some((Fill::Category(index), description, rate))
        });
        StopReasons { split, arm, reasons: found.collect() }
    };
    let cells = rung
        .iter_arm_names()
        .flat_map(|arm| rung.iter_split_names().map(move |split| (arm, split)));
    let mut rows: Vec<_> = cells.map(build_row).filter(|row| !row.reasons.is_empty()).collect();
    if rows.is_empty() {
        return None;
    }
    if rows.len() > LIST_LIMITS.max_visible {
        rows.sort_by_key(|row| Reverse(row.count_worlds()));
    }
    let has_splits = rung.registration.splits.len() > 1;
    let plot = LIST_LIMITS.render_list(&rows, |rows| {
        html! {
            ul.bars {
                @for row in rows {
                    li {
                        div.label {
                            (row.arm) " "
                            small {
                                @if has_splits { (row.split) " · " }
                                (row.count_worlds()) " of " (row.reasons[0].2.cases) " stopped"
                            }
                        }
                        (render_stacked_bar(row.reasons.iter().map(|&(fill, _, rate)| (fill, rate.estimate))))
                        div.keys { @for &(fill, description, rate) in &row.reasons { (fill.render_legend(&format!("{} {description}", count_successes(rate)))) } }
                    }
                }
            }
        }
    });
    let caption =
        "A whole bar is all the worlds of an arm. Arms in which none stopped are left out.";
    Some(render_figure("Where worlds stopped, and why", caption, &plot))
}
