//! The files that a diagnosis writes.

use std::path::Path;

use rungs_logs::Source;
use rungs_packet::dial::Diagnosis;

use crate::Result;
use crate::augment::is_extension_packet;
use crate::error::ensure_input;
use crate::files::{check_distinct_from_inputs, check_report_path, list_source_paths};

/// Checks that writing a `report` and an `extension` for the log in `source` would destroy no data,
/// as it would with swapped arguments or `--report *.csv`.
///
/// # Errors
/// If a path is the log, the other output, or an existing file of another type.
pub fn check_output_paths(
    source: &Source<'_>,
    report: Option<&Path>,
    extension: Option<&Path>,
) -> Result<()> {
    if let Some(path) = report {
        check_report_path(path)?;
        check_distinct_from_inputs(path, "--report", list_source_paths(source))?;
    }
    if let Some(path) = extension {
        let has_contents =
            path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0);
        ensure_input!(
            !has_contents || is_extension_packet(path),
            "{} exists and is not an extension that `diagnose` wrote; pass a different path to \
             --extension, or apply an extension with `rungs augment`",
            path.display()
        );
        let to_absolute = |path| std::path::absolute(path).ok();
        ensure_input!(
            report.and_then(to_absolute) != to_absolute(path),
            "--report and --extension must be different files; got {} for both",
            path.display()
        );
    }
    Ok(())
}

/// Writes the extension of `diagnosis` to `path`. It is empty if the diagnosis has no repair.
///
/// # Errors
/// If the file cannot be written.
pub fn write_extension(path: &Path, diagnosis: &Diagnosis) -> Result<()> {
    let extension = diagnosis.repair.as_ref().map_or_default(|repair| repair.extension.clone());
    crate::augment::write_extension(path, extension)
}
