//! The rendered files of a run directory.

use rungs_api::catalog::build_default_catalog;
use rungs_harness::{Error, RunDirectory};

use super::{page::render_run_page, summary_csv::format_summary_csv};

/// Renders `report.html` and `summary.csv` for a finished run of any ladder.
///
/// ```
/// let catalog = rungs_harness::Catalog::default().with_reporter(rungs_report::report);
/// ```
///
/// # Errors
/// Fails if `directory` is a shard, or its summary or packets cannot be opened.
pub fn report(directory: &RunDirectory) -> Result<Vec<(String, Vec<u8>)>, Error> {
    let summary = directory.read_summary()?;
    // A directory that was opened from disk has no presentations of its own.
    let ladders =
        [directory.presentations(), &build_default_catalog().list_presentations()].concat();
    Ok(vec![
        ("report.html".into(), render_run_page(directory, &summary, &ladders)?.into_bytes()),
        ("summary.csv".into(), format_summary_csv(&summary)),
    ])
}
