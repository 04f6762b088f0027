//! Output files.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rungs_logs::Source;

use crate::Result;
use crate::error::ensure_input;

/// Replaces the file at `path` with `bytes`, atomically.
///
/// # Errors
/// If the file cannot be written.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    Ok(rungs_harness::write_file_atomically(path, bytes)?)
}

/// Checks that an HTML report may be written to `path`. With swapped arguments, or with
/// `--report *.csv`, it would overwrite an input.
///
/// # Errors
/// If `path` is an existing file with another extension.
pub fn check_report_path(path: &Path) -> Result<()> {
    let is_html = has_suffix(path, &["html", "htm"]);
    ensure_input!(
        is_html || !path.is_file(),
        "{} exists and is not an HTML file; pass a different path to --report",
        path.display()
    );
    Ok(())
}

/// Returns whether `path` ends in one of `suffixes`, ignoring case.
pub(crate) fn has_suffix(path: &Path, suffixes: &[&str]) -> bool {
    path.extension()
        .is_some_and(|actual| suffixes.iter().any(|suffix| actual.eq_ignore_ascii_case(suffix)))
}

/// Returns the files and directories that `source` reads.
pub(crate) fn list_source_paths<'a>(source: &'a Source<'_>) -> &'a [PathBuf] {
    match source {
        Source::Path(path) => std::slice::from_ref(path),
        Source::Paths(paths) => paths,
        Source::Columns(_) | Source::Arrays(_) => &[],
    }
}

/// Checks that `output`, the value of `flag`, is not a file in `inputs` under any name. The input
/// `-` is the file that stdin is redirected from.
pub(crate) fn check_distinct_from_inputs(
    output: &Path,
    flag: &str,
    inputs: &[PathBuf],
) -> Result<()> {
    let identify_file = |path: &Path| {
        let metadata = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
        Some((metadata.dev(), metadata.ino()))
    };
    let Some(output_id) = identify_file(output) else { return Ok(()) };
    for input in inputs {
        let path = if input == Path::new("-") { Path::new("/dev/stdin") } else { input };
        ensure_input!(
            identify_file(path) != Some(output_id),
            "{} is an input of this command; pass a different path to {flag}",
            output.display()
        );
    }
    Ok(())
}
