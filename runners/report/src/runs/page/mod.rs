//! The HTML page for a run or an ablation.

mod arms;
mod cost;
mod curves;
mod endpoints;
mod overview;
mod recovery;
mod rung;
mod sample;
mod stops;
mod trace;
mod transcript;

use maud::{Html, html};
use rungs_harness::{Error, Presentation, RunDirectory, RungSummary, StoredRung, Summary};

use super::ablation::AblationTable;
use crate::extend::render_outcome_figures;
use crate::formatting::format_count;
use crate::page::{render_inline_code, render_page};
use rung::{RungResults, render_notes, render_outcome};
use sample::Sample;

pub(super) use rung::describe_endpoint;

pub(crate) fn render_run_page(
    directory: &RunDirectory,
    summary: &Summary,
    ladders: &[Presentation],
) -> Result<String, Error> {
    let is_only_rung = summary.rungs.len() == 1;
    let render_rung = |(stored, summary)| render_section(stored, summary, ladders, is_only_rung);
    let sections: Vec<_> =
        directory.rungs().iter().zip(&summary.rungs).map(render_rung).collect::<Result<_, _>>()?;
    let title = overview::format_title(&summary.rungs, ladders);
    let body = html! {
        header #top {
            p.brand { "rungs report" }
            h1 { (title) }
            (overview::render_headline(&summary.rungs, ladders))
            (overview::render_guide())
        }
        @if !is_only_rung { (overview::render_ladders(&summary.rungs, ladders)) }
        @for section in sections { (section) }
        footer.soft {
            "Every figure is also in summary.csv, beside this page. "
            code { "rungs verify" } " checks the folder that holds them."
        }
    };
    Ok(render_page(&title, &body))
}

fn render_section(
    stored: &StoredRung,
    summary: &RungSummary,
    ladders: &[Presentation],
    is_only_rung: bool,
) -> Result<Html, Error> {
    let rung = RungResults::new(summary, stored.registration(), ladders);
    let sample = Sample::from_rung(stored, rung.registration.primary_arm())?;
    let splits = &stored.plan().splits;
    let cases = splits.iter().map(|split| split.cases).fold(0, u64::saturating_add);
    Ok(html! {
        section.card id={ "rung-" (summary.id) } {
            header {
                h2 { @if is_only_rung { "Outcome" } @else { (summary.id) } }
                (render_outcome(summary))
                @if !is_only_rung { a.up href="#top" { "Top" } }
            }
            p.question { (render_inline_code(&summary.question)) }
            p.soft {
                (format_count(rung.registration.arms.len(), "arm")) " on " (format_count(cases, "case"))
                " in " (format_count(splits.len(), "split")) " · registration "
                code { (summary.registration.to_short_hex()) }
            }
            @if summary.exploratory {
                p.notice { b { "Exploratory" } " because " (render_inline_code(&summary.departures.join(", and "))) "." }
            }
            @if let Some(table) = AblationTable::from_summary(summary) { (table.render_html()) }
            (render_notes(&summary.notes))
            @if !summary.limits.is_empty() {
                p.note { b { "What it does not show. " } (render_inline_code(&summary.limits)) }
            }
            (arms::render_arm_settings(&rung).unwrap_or_default())
            (endpoints::render_endpoints(&rung))
            @match recovery::render_recovery(&rung) {
                Some(recovery) => (recovery),
                None => (cost::render_cost_plots(&rung).unwrap_or_default()),
            }
            (stops::render_stop_reasons(&rung).unwrap_or_default())
            (curves::render_curves(&sample.curves).unwrap_or_default())
            @if let Some((case, game)) = &sample.game { (transcript::render_transcript(case, game, is_only_rung)) }
            @if let Some((case, outcome)) = sample.case.as_ref().zip(sample.outcome.as_ref()) {
                details.part open[is_only_rung] {
                    summary { h3 { "One case in detail" } }
                    p.soft { "The first case of " code { (case.split) } ", in arm " code { (case.arm) } "." }
                    (render_outcome_figures(outcome, sample.policy.as_ref()))
                }
            }
            (trace::render_trace(sample.case.as_ref(), &sample.chain, is_only_rung).unwrap_or_default())
        }
    })
}
