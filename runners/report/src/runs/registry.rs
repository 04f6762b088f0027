//! Terminal text for registrations.

use rungs_api::runs::{RegisteredRung, RungDetails};
use rungs_harness::{Design, Registration, RunPolicy};
use serde_json::json;

use crate::terminal::{format_table, wrap_paragraph};

fn format_headline(rung: &Registration) -> String {
    let (id, expected) = (&rung.id, rung.expected);
    if let Some(successor) = rung.find_successor() {
        return format!("{id}  (a record, superseded by {successor}; never run)");
    }
    match rung.runs {
        RunPolicy::WithLadder => format!("{id}  (expected: {expected})"),
        RunPolicy::WhenNamed => format!("{id}  (expected: {expected}; runs only when named)"),
        RunPolicy::Never => format!("{id}  (an invalidated record; never run or counted)"),
    }
}

/// Formats the id, expected outcome and question of each of `rungs`.
pub fn format_rung_list(rungs: &[Registration]) -> String {
    let format_entry = |rung: &Registration| {
        format!("{}\n{}", format_headline(rung), wrap_paragraph("    ", &rung.question))
    };
    rungs.iter().map(format_entry).collect::<Vec<_>>().join("\n")
}

/// Formats the TOML source of `rung`, with its lock status as a comment.
pub fn format_registration(rung: &RungDetails) -> String {
    let status =
        rung.lock_deviation.map_or("locked".into(), |reason| format!("exploratory: {reason}"));
    let headline = format_headline(&rung.registration);
    format!("# {headline}\n# {} {status}\n\n{}", rung.digest, rung.source.trim_end())
}

/// Formats the name and description of each measure of `rung`.
pub fn format_measures(rung: &RungDetails) -> String {
    let rows =
        rung.measures.iter().map(|measure| [measure.name.to_string(), measure.meaning.to_string()]);
    format_table("", &rows.collect::<Vec<_>>()).join("\n")
}

/// Formats the confirmation of a new lock entry.
pub fn format_registered_rung(RegisteredRung { id, digest, lock }: &RegisteredRung) -> String {
    let digest = digest.to_short_hex();
    format!("Registered {id} as {digest} in {lock}. Commit both files before you run it.")
}

/// Formats the splits and arms of `designs`, for a dry run.
pub fn format_designs(designs: &[Design]) -> String {
    let format_design = |design: &Design| {
        let registration = design.registration();
        let label = if design.find_lock_deviation().is_some() { " (exploratory)" } else { "" };
        let format_split = |(index, split): (usize, &rungs_harness::Split)| {
            format!("{} ({})", split.name, registration.get_case_count(index))
        };
        let splits: Vec<_> = registration.splits.iter().enumerate().map(format_split).collect();
        let arms: Vec<_> = registration
            .arms
            .iter()
            .map(|arm| [arm.name.clone(), json!(arm.set).to_string()])
            .collect();
        format!(
            "{}{label}\n  splits: {}\n  arms:\n{}",
            registration.id,
            splits.join(", "),
            format_table("    ", &arms).join("\n")
        )
    };
    designs.iter().map(format_design).collect::<Vec<_>>().join("\n")
}
