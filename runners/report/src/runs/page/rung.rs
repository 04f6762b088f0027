//! A rung's results, and the elements that several parts of the page use.

use std::collections::BTreeMap;

use maud::{Html, html};
use rungs_harness::{
    Endpoint, Measure, MetricEstimate, Outcome, Presentation, Registration, RungSummary, Scale,
};

use crate::page::{ListLimits, StatusStyle, render_inline_code};

pub(super) fn render_notes(notes: &[String]) -> Html {
    const LIST_LIMITS: ListLimits =
        ListLimits { max_visible: 8, max_rendered: 100, file: "summary.json" };
    html! {
        @if !notes.is_empty() {
            div.note { (LIST_LIMITS.render_list(notes, |notes| html! { @for note in notes { p { (render_inline_code(note)) } } })) }
        }
    }
}

pub(super) fn has_gates(rung: &RungSummary) -> bool {
    rung.endpoints.iter().any(|result| result.outcome.is_some())
}

pub(super) fn is_unexpected(rung: &RungSummary) -> bool {
    has_gates(rung) && rung.outcome != rung.expected
}

pub(super) fn get_outcome_style(outcome: Outcome) -> StatusStyle {
    match outcome {
        Outcome::Passed => StatusStyle::Success,
        Outcome::FellShort => StatusStyle::Failure,
        Outcome::NotTested => StatusStyle::Undecided,
    }
}

/// Renders the outcome of `rung`, whether it was expected, and any exploratory badge.
pub(super) fn render_outcome(rung: &RungSummary) -> Html {
    html! {
        span.outcome {
            @if has_gates(rung) {
                (get_outcome_style(rung.outcome).render_badge(&rung.outcome.to_string())) " "
                @if is_unexpected(rung) { b.surprise { "expected: " (rung.expected) } }
                @else { small { "as expected" } }
            } @else { (StatusStyle::Neutral.render_badge("no gates")) }
            @if rung.exploratory { " " span.badge.exploratory { "exploratory" } }
        }
    }
}

/// Returns the display name of `endpoint`, falling back to its measure's description or name.
pub(crate) fn describe_endpoint<'a>(rung: &'a RungSummary, endpoint: &'a Endpoint) -> &'a str {
    let find_measure = || rung.measures.iter().find(|measure| measure.name == endpoint.measure);
    endpoint.name.as_deref().or_else(|| Some(&find_measure()?.meaning)).unwrap_or(&endpoint.measure)
}

/// A success measure and the corresponding cost measure.
#[derive(Clone, Copy)]
pub(super) struct SuccessCostMeasures<'a> {
    pub success: &'a Measure,
    pub cost: &'a Measure,
    /// The title of their plot, if the ladder specifies one.
    pub title: Option<&'a str>,
}

/// A rung's results, indexed by split, arm and measure.
pub(super) struct RungResults<'a> {
    pub summary: &'a RungSummary,
    pub registration: &'a Registration,
    pub ladders: &'a [Presentation],
    estimates: BTreeMap<[&'a str; 3], MetricEstimate>,
}

impl<'a> RungResults<'a> {
    pub(super) fn new(
        summary: &'a RungSummary,
        registration: &'a Registration,
        ladders: &'a [Presentation],
    ) -> Self {
        let rows = summary.rows.iter();
        let estimates =
            rows.map(|row| ([&*row.split, &*row.arm, &*row.measure], row.figure)).collect();
        Self { summary, registration, ladders, estimates }
    }

    pub(super) fn iter_split_names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.registration.splits.iter().map(|split| split.name.as_str())
    }

    pub(super) fn iter_arm_names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.registration.arms.iter().map(|arm| arm.name.as_str())
    }

    pub(super) fn find_measure(&self, name: &str) -> Option<&'a Measure> {
        self.summary.measures.iter().find(|measure| measure.name == name)
    }

    pub(super) fn get_estimate(
        &self,
        split: &str,
        arm: &str,
        measure: &str,
    ) -> Option<MetricEstimate> {
        self.estimates.get(&[split, arm, measure]).copied()
    }

    /// Selects the declared pair whose cost is an endpoint, or else the first declared pair. If none
    /// applies, selects the first rate and the first amount, preferring endpoints.
    pub(super) fn select_success_cost_measures(&self) -> Option<SuccessCostMeasures<'a>> {
        let endpoints = &self.registration.endpoints;
        let is_unreported = |measure: &Measure| endpoints.iter().all(|e| e.measure != measure.name);
        let known = self.ladders.iter().flat_map(|ladder| ladder.cost_plots).filter_map(|plot| {
            Some(SuccessCostMeasures {
                success: self.find_measure(plot.success)?,
                cost: self.find_measure(plot.cost)?,
                title: plot.title,
            })
        });
        let find_first = |scale| {
            let measures = self.summary.measures.iter().filter(|measure| measure.scale == scale);
            measures.min_by_key(|measure| is_unreported(measure))
        };
        known.min_by_key(|pair| is_unreported(pair.cost)).or_else(|| {
            Some(SuccessCostMeasures {
                success: find_first(Scale::Rate)?,
                cost: find_first(Scale::Amount)?,
                title: None,
            })
        })
    }
}

/// Returns the number of cases with value 1 in `rate`.
pub(super) fn count_successes(rate: MetricEstimate) -> u64 {
    (rate.estimate * rate.cases as f64).round() as u64
}

/// Returns the minimum extent of the axis for `measure`, independent of its estimates.
pub(super) fn get_axis_extent(measure: &Measure) -> f64 {
    if matches!(measure.scale, Scale::Rate | Scale::Share) { 1.0 } else { 0.0 }
}
