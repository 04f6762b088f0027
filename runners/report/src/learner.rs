//! The text and the page of `extend` with a user's learner.

use maud::html;
use rungs_api::augment::seal_extension;
use rungs_api::extend::learner::{LearnerResult, MeanEstimate, read_record};
use rungs_harness::{Error, RunDirectory};

use crate::formatting::{format_count, format_number};
use crate::page::{render_figure, render_inline_code, render_page};
use crate::plot::{ForestRow, PointEstimate, Reference, render_forest_plot};
use crate::terminal::{format_table, wrap_paragraph};

fn format_decision(result: &LearnerResult) -> String {
    let message = result.message.unwrap_or("the learner's return is higher with the extension");
    format!("{}: {message}", result.decision)
}

fn format_cost(result: &LearnerResult) -> String {
    let rollouts = format!("{} of random rollouts", format_count(result.learning_steps, "step"));
    if result.returns.is_empty() {
        return format!("{rollouts}; nothing was trained.");
    }
    format!(
        "{rollouts}; {} per arm, with {} and {} in total.",
        format_count(result.baseline_scores.len(), "seed"),
        format_count(result.training_steps, "training step"),
        format_count(result.gate_steps, "evaluation step"),
    )
}

/// Formats `result` as terminal text.
pub fn format_learner_result(result: &LearnerResult) -> String {
    let mut lines = vec![format_decision(result)];
    let names: Vec<_> = result.extension.iter().map(|feature| feature.name.as_str()).collect();
    if !names.is_empty() {
        lines.push(wrap_paragraph("", &format!("Extension: {}", names.join(", "))));
    }
    let format_row = |&MeanEstimate { name, estimate, low, high }: &MeanEstimate| {
        let interval = format!("{} to {}", format_number(low), format_number(high));
        [name.to_owned(), format_number(estimate), interval]
    };
    lines.extend(format_table("  ", &result.returns.iter().map(format_row).collect::<Vec<_>>()));
    lines.push(format_cost(result));
    lines.extend(result.directory.iter().map(|path| format!("Run directory: {path}")));
    lines.join("\n")
}

fn build_row(estimate: &MeanEstimate, reference: Option<Reference>) -> ForestRow {
    let bounds = [estimate.low, estimate.high];
    let interval = bounds.iter().all(|bound| bound.is_finite()).then_some(bounds);
    let point = PointEstimate { estimate: estimate.estimate, interval };
    ForestRow::new(estimate.name, Some(point), reference)
}

fn render_learner_page(result: &LearnerResult) -> String {
    let references = [None, None, Some(Reference::Threshold(0.0))];
    let rows: Vec<_> =
        result.returns.iter().zip(references).map(|(e, r)| build_row(e, r)).collect();
    let caption = format!(
        "Means over training seeds, on fresh episodes at discount {}. The gate admits if a \
         sequential permutation test shows a gain, at level {}. The intervals are approximate.",
        result.discount, result.level
    );
    let scores = result.baseline_scores.iter().zip(&result.extended_scores);
    let body = html! {
        header {
            p.brand { "rungs extend" }
            h1 { (result.environment) }
            p.lead { (render_inline_code(&format_decision(result))) "." }
            p.soft { (format_cost(result)) }
        }
        @if !rows.is_empty() {
            section.card { (render_figure("Returns", &caption, &render_forest_plot(&rows, 0.0))) }
            section.card {
                h3 { "Mean return of each training" }
                table {
                    tr { th { "seed" } th { "without the extension" } th { "with it" } }
                    @for (index, (&baseline, &extended)) in scores.enumerate() {
                        tr { th { (index + 1) } td { (format_number(baseline)) } td { (format_number(extended)) } }
                    }
                }
            }
            section.card {
                h3 { "Extension" }
                table {
                    tr { th { "feature" } th { "purpose" } }
                    @for feature in &result.extension {
                        tr {
                            th { code { (feature.name) } }
                            td { @if feature.predictive { "predicts the outcome" } @else { "completes the state" } }
                        }
                    }
                }
            }
        }
    };
    render_page(&result.environment, &body)
}

/// Renders `report.html` and `extension.json` for a finished run with a learner.
///
/// # Errors
/// If `directory` has no such run.
pub fn report_learner_run(directory: &RunDirectory) -> Result<Vec<(String, Vec<u8>)>, Error> {
    let render_files = || -> rungs_api::Result<_> {
        let record = read_record(directory)?;
        let record = record.ok_or_else(|| rungs_api::Error::input("the run had no learner"))?;
        let page = render_learner_page(&LearnerResult::from_record(&record)?);
        let line = seal_extension(record.get_encoding().extension).to_line() + "\n";
        Ok(vec![("report.html".into(), page.into()), ("extension.json".into(), line.into())])
    };
    render_files().map_err(|error| Error::Input(error.to_string()))
}
