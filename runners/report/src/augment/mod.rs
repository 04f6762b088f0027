//! Terminal text for an augmented log.

use rungs_api::augment::{Augmentation, AugmentedFile};

use crate::formatting::format_count;
use crate::terminal::wrap_paragraph;

/// The maximum number of added columns that are named.
const MAX_LISTED_COLUMNS: usize = 12;

/// Formats the description of an augmented log that was written to a file.
pub fn format_augmentation(AugmentedFile { out, augmentation }: &AugmentedFile) -> String {
    let Augmentation { rows, added, read_options, restored_flags, reading, .. } = augmentation;
    let mut names: Vec<_> =
        added.iter().take(MAX_LISTED_COLUMNS).map(|added| format!("`{}`", added.column)).collect();
    names.extend(
        (added.len() > names.len())
            .then(|| format!("and {} more", added.len() - MAX_LISTED_COLUMNS)),
    );
    let mut sentences = vec![format!("Wrote {} to {out}.", format_count(*rows, "row"))];
    sentences.push(match added.len() {
        0 => "The extension is empty, so no column was added.".to_owned(),
        count => format!(
            "The observation has {}: {}.",
            format_count(count, "new column"),
            names.join(", ")
        ),
    });
    if reading.breaks.mismatches + reading.breaks.step_gaps > 0 || !reading.missing.is_empty() {
        sentences.push(
            "Each break in the history starts a new episode, and resets the features.".into(),
        );
    }
    let mut lines = vec![wrap_paragraph("", &sentences.join(" "))];
    lines.extend(read_options.iter().map(|(kind, columns)| {
        format!("When you read it, pass these to --{kind}: {}", columns.join(","))
    }));
    lines.push("\nHow the log was read".to_owned());
    lines.extend(
        restored_flags
            .iter()
            .map(|flags| wrap_paragraph("  ", &format!("With the diagnosis's {flags}."))),
    );
    lines.extend(reading.format_lines().iter().map(|sentence| wrap_paragraph("  ", sentence)));
    lines.join("\n")
}
