//! The table that opens an ablation: each arm's success and cost, and its difference from the base.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Html, html};
use rungs_harness::{Endpoint, MetricEstimate, RungSummary};

use crate::page::{ListLimits, render_figure};
use crate::terminal::{TableLayout, wrap_paragraph};

const BASE: &str = "base";
const MAX_COLUMNS: usize = 8;
const LEGEND: &str = "Each mean is followed by its difference from base; * marks a difference \
                      whose interval excludes 0.";

/// The means of every arm of an ablation, with their differences from the base arm.
pub(super) struct AblationTable<'a> {
    measures: Vec<&'a str>,
    splits: Vec<&'a str>,
    arms: Vec<&'a str>,
    /// The estimates by split, arm and measure, and whether they are differences.
    estimates: BTreeMap<([&'a str; 3], bool), MetricEstimate>,
}

fn deduplicate_names<'a>(names: impl Iterator<Item = &'a String>) -> Vec<&'a str> {
    let mut unique_names = BTreeSet::new();
    names.map(String::as_str).filter(|&name| unique_names.insert(name)).collect()
}

impl<'a> AblationTable<'a> {
    /// Returns `None` unless `rung` compares its arms with the arm `base`, and reports their means.
    pub(super) fn from_summary(rung: &'a RungSummary) -> Option<Self> {
        let iter_endpoints = || rung.endpoints.iter().map(|result| &result.endpoint);
        let iter_means = || iter_endpoints().filter(|endpoint| endpoint.minus.is_none());
        let base_means = iter_means().filter(|endpoint| endpoint.arm == BASE);
        let mut measures = deduplicate_names(base_means.map(|endpoint| &endpoint.measure));
        measures.truncate(MAX_COLUMNS);
        let subtracted = deduplicate_names(iter_endpoints().filter_map(|e| e.minus.as_ref()));
        if subtracted != [BASE] || measures.is_empty() {
            return None;
        }
        let estimates = rung.endpoints.iter().filter_map(|result| {
            let Endpoint { arm, measure, minus, .. } = &result.endpoint;
            Some((([&*result.split, &**arm, &**measure], minus.is_some()), result.figure?))
        });
        Some(Self {
            measures,
            splits: deduplicate_names(rung.endpoints.iter().map(|result| &result.split)),
            arms: deduplicate_names(iter_means().map(|endpoint| &endpoint.arm)),
            estimates: estimates.collect(),
        })
    }

    /// Returns whether the table shows all that `endpoint` reports, apart from its interval.
    pub(super) fn contains_endpoint(&self, endpoint: &Endpoint) -> bool {
        endpoint.minus.is_none()
            && !endpoint.is_gate()
            && self.measures.contains(&&*endpoint.measure)
    }

    /// Formats the mean of `measure`, and its difference from the base.
    fn format_cells(&self, split: &str, arm: &str, measure: &str) -> [String; 2] {
        let get_mean =
            |arm| self.estimates.get(&([split, arm, measure], false)).map(|e| e.estimate);
        let (Some(mean), base) = (get_mean(arm), get_mean(BASE)) else {
            return ["-".into(), String::new()];
        };
        let digits = if mean.abs().max(base.unwrap_or(0.0).abs()) >= 10.0 { 1 } else { 3 };
        // The difference of the two means shown. An endpoint differs from it if the arms have
        // different eligible cases, so it marks only a difference of the same sign.
        let difference = base.filter(|_| arm != BASE).map(|base| mean - base);
        let interval = self.estimates.get(&([split, arm, measure], true)).and_then(|e| e.interval);
        let format_difference = |difference: f64| {
            let is_marked = interval.is_some_and(|[low, high]| {
                low > 0.0 && difference > 0.0 || high < 0.0 && difference < 0.0
            });
            format!("{difference:+.digits$}{}", if is_marked { "*" } else { " " })
        };
        [format!("{mean:.digits$}"), difference.map_or_default(format_difference)]
    }

    pub(super) fn format_text(&self) -> String {
        let build_row = |label: String, cells: &mut dyn Iterator<Item = String>| {
            let mut cells = [label].into_iter().chain(cells);
            std::array::from_fn::<_, { 1 + 2 * MAX_COLUMNS }, _>(|_| {
                cells.next().unwrap_or_default()
            })
        };
        let mut rows = Vec::new();
        for &split in &self.splits {
            let mut names =
                self.measures.iter().flat_map(|&measure| [measure.into(), String::new()]);
            rows.push(build_row(split.into(), &mut names));
            for arm in &self.arms {
                let mut cells = self.measures.iter().flat_map(|m| self.format_cells(split, arm, m));
                rows.push(build_row(format!("  {arm}"), &mut cells));
            }
        }
        let layout = TableLayout { indent: "  ", text_columns: 1, max_padded_width: 60 };
        format!("{}\n{}", layout.format_rows(&rows).join("\n"), wrap_paragraph("  ", LEGEND))
    }

    pub(super) fn render_html(&self) -> Html {
        const LIST_LIMITS: ListLimits =
            ListLimits { max_visible: 24, max_rendered: 160, file: "summary.csv" };
        let pair_with_arms = |&split: &&'a str| self.arms.iter().map(move |&arm| (split, arm));
        let rows: Vec<_> = self.splits.iter().flat_map(pair_with_arms).collect();
        let render_rows = |rows: &[(&str, &str)]| {
            html! {
                div style="overflow-x: auto" { table {
                    @for group in rows.chunk_by(|a, b| a.0 == b.0) {
                        tr {
                            th style="text-align: left" { b { (group[0].0) } }
                            @for measure in &self.measures { th { (measure) } th {} }
                        }
                        @for (split, arm) in group {
                            tr {
                                th style="text-align: left" { (arm) }
                                @for measure in &self.measures {
                                    @let [mean, difference] = self.format_cells(split, arm, measure);
                                    td { (mean) } td.soft style="text-align: left" { (difference.trim_end()) }
                                }
                            }
                        }
                    }
                } }
            }
        };
        render_figure(
            "Success and cost of each arm",
            LEGEND,
            &LIST_LIMITS.render_list(&rows, render_rows),
        )
    }
}
