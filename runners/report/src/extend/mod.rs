//! The outcome of `rungs extend` as terminal text and as an HTML page.

mod diagram;
mod graph;
mod labels;
mod page;
mod summary;
mod text;

use rungs_api::extend::ExtendResult;

pub(crate) use page::render_outcome_figures;
pub use page::render_outcome_page;
pub use text::format_outcome;

/// Formats the outcome of `result`, and its directory if it was saved.
pub fn format_extend_result(result: &ExtendResult) -> String {
    let location = result.directory.as_ref().map_or_default(|directory| {
        format!("\nSaved in {directory}; open report.html there, or run it with `rungs policy`.")
    });
    format_outcome(&result.outcome) + &location
}

/// Renders `result` as a self-contained page.
pub fn render_extend_page(result: &ExtendResult) -> String {
    render_outcome_page(&result.environment, &result.outcome, Some(result.policy.policy()))
}
