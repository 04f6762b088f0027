//! The overview at the top of the page: the rungs, their outcomes and the glossary.

use maud::{Html, html};
use rungs_harness::{Outcome, Presentation, RungSummary};

use super::rung::{get_outcome_style, has_gates, is_unexpected, render_notes, render_outcome};
use crate::formatting::format_count;
use crate::page::{self, StatusStyle, render_inline_code};
use crate::plot::{ForestRow, PointEstimate, Reference, render_forest_plot};

/// Returns the display name and description of the ladder `id`.
fn describe_ladder<'a>(id: &'a str, ladders: &[Presentation]) -> (&'a str, &'a str) {
    let ladder = ladders.iter().find(|ladder| ladder.id == id);
    ladder.map_or((id, ""), |ladder| (ladder.title, ladder.description))
}

/// Returns the distinct ladder ids in order of first execution.
fn list_ladder_ids(rungs: &[RungSummary]) -> Vec<&str> {
    let mut ids = Vec::new();
    for rung in rungs {
        if !ids.contains(&rung.ladder.as_str()) {
            ids.push(rung.ladder.as_str());
        }
    }
    ids
}

pub(super) fn format_title(rungs: &[RungSummary], ladders: &[Presentation]) -> String {
    match (rungs, &list_ladder_ids(rungs)[..]) {
        ([rung], _) => rung.id.clone(),
        (_, [ladder]) => {
            format!(
                "{} of {}",
                format_count(rungs.len(), "rung"),
                describe_ladder(ladder, ladders).0
            )
        }
        (_, ladders) => {
            format!(
                "{} on {}",
                format_count(rungs.len(), "rung"),
                format_count(ladders.len(), "ladder")
            )
        }
    }
}

/// Renders the outcome counts, or the ladder's description if there is only one rung.
pub(super) fn render_headline(rungs: &[RungSummary], ladders: &[Presentation]) -> Html {
    if let [rung] = rungs {
        return html! { p.lead { (describe_ladder(&rung.ladder, ladders).1) } };
    }
    let format_matching = |predicate: &dyn Fn(&RungSummary) -> bool, label: &str| {
        let match_count = rungs.iter().filter(|rung| predicate(rung)).count();
        (match_count > 0).then(|| format!("{match_count} {label}"))
    };
    let outcomes = [Outcome::Passed, Outcome::FellShort, Outcome::NotTested].map(|outcome| {
        format_matching(&|rung| has_gates(rung) && rung.outcome == outcome, &outcome.to_string())
    });
    let ungated = format_matching(&|rung| !has_gates(rung), "without gates");
    let outcomes: Vec<_> = outcomes.into_iter().chain([ungated]).flatten().collect();
    html! {
        p.lead {
            (outcomes.join(", ")) ". "
            @match format_matching(&is_unexpected, "did not come out as expected.") {
                Some(unexpected) => b.surprise { (unexpected) },
                None => "Every outcome is the one that was expected.",
            }
            @if let Some(exploratory) = format_matching(&|rung| rung.exploratory, "of them") {
                " Exploratory: " (exploratory) "."
            }
        }
    }
}

pub(super) fn render_ladders(rungs: &[RungSummary], ladders: &[Presentation]) -> Html {
    html! {
        @for ladder in list_ladder_ids(rungs) {
            @let (name, description) = describe_ladder(ladder, ladders);
            @let iter_rungs = || rungs.iter().filter(|rung| rung.ladder == ladder);

            nav.card aria-label=(name) {
                h2 { (name) }
                p.soft { (description) }
                ol.ladder { @for rung in iter_rungs() { (render_rung_item(rung)) } }
                (render_notes(&find_shared_notes(iter_rungs())))
            }
        }
    }
}

/// Returns the notes common to all `rungs`.
fn find_shared_notes<'a>(mut rungs: impl Iterator<Item = &'a RungSummary>) -> Vec<String> {
    let mut shared = rungs.next().map_or_default(|first| first.notes.clone());
    rungs.for_each(|rung| shared.retain(|note| rung.notes.contains(note)));
    shared
}

fn render_rung_item(rung: &RungSummary) -> Html {
    let gates: Vec<_> = rung.endpoints.iter().filter_map(|result| result.outcome).collect();
    let passed_count = gates.iter().filter(|&&gate| gate == Outcome::Passed).count();
    html! {
        li.(get_outcome_style(rung.outcome).css_class()) {
            div {
                a href={ "#rung-" (rung.id) } { (rung.id) } " "
                @if !gates.is_empty() { small { (passed_count) " of " (format_count(gates.len(), "gate")) " met" } }
            }
            p { (render_inline_code(&rung.question)) }
            (render_outcome(rung))
        }
    }
}

pub(super) fn render_guide() -> Html {
    let mark = PointEstimate { estimate: 0.7, interval: Some([0.55, 0.82]) };
    let example = ForestRow {
        detail: "split · cases".into(),
        style: StatusStyle::Success,
        status: "met",
        note: "at least 0.6".into(),
        ..ForestRow::new(
            "an example arm",
            Some(mark),
            Some(Reference::PassingRange([0.6, f64::INFINITY])),
        )
    };
    let terms = [
        (
            "Rung",
            "One experiment. Its question, gates and expected outcome are registered before it runs. Rungs build on each other in a ladder, and some are expected to fall short.",
        ),
        (
            "Case, split",
            "A case is one world, game or replication. A split is a set of cases that shares none with another.",
        ),
        (
            "Arm",
            "One way of playing every case. Arms share their random numbers, so two can be compared case by case.",
        ),
        (
            "Endpoint, gate",
            "An endpoint is a figure chosen in advance, and a gate is a bound that it must meet. A rung passes when all its gates are met.",
        ),
        (
            "Exploratory",
            "The run is not the registered one, so it can suggest a result but not confirm one.",
        ),
        (
            "Packet",
            "A sealed message: a task, the evidence gathered for it, or a verdict. A component admits, rejects, or abstains and says why.",
        ),
    ];
    let plots = html! {
        p {
            "In a plot the dot is the estimate and the line its 95% interval. The shaded values pass the \
             gate. A gate judges the estimate, unless it says “interval”."
        }
        (render_forest_plot(&[example], 1.0))
    };
    page::render_glossary(&terms, &plots)
}
