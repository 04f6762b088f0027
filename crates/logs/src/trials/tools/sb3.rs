//! Stable-Baselines3's `evaluations.npz` and `monitor.csv`, each of which belongs to one run.

use std::path::{Path, PathBuf};

use rungs_table::{ColumnRequest, ColumnUsage, ReadOptions};

use super::output::ToolOutput;
use crate::source::Source;
use crate::trials::report::RowsParseReport;

const TOOL: &str = "the last evaluation of a Stable-Baselines3 run";
/// The arrays of `evaluations.npz` that have one row per evaluation and one column per episode.
const METRICS: [&str; 3] = ["results", "successes", "ep_lengths"];

/// Reads the episodes of the last evaluation. Returns `None` for an archive with other arrays.
pub(super) fn read_evaluations(path: &Path, options: &ReadOptions) -> Option<ToolOutput> {
    let selector = |name: &str| METRICS.contains(&name).then_some(ColumnUsage::Value);
    // An archive that cannot be read is reported by the reader of general tables.
    let table = Source::from(path).read_table(options, ColumnRequest::new(&selector), Ok).ok();
    let table = table.filter(|table| {
        ["timesteps", METRICS[0]].iter().all(|name| table.names.iter().any(|other| other == name))
    })?;
    let mut output =
        ToolOutput { tool: TOOL, format: table.report.format, ..ToolOutput::default() };
    for (metric, last_row) in
        METRICS.into_iter().filter_map(|m| Some((m, table.row_count.checked_sub(1)?)))
    {
        for (episode, column) in table.columns.iter().filter(|c| c.field == metric).enumerate() {
            let score = column.data.get_value(last_row).to_number();
            output.set_score(episode, metric, score.unwrap_or(f64::NAN));
        }
    }
    Some(output)
}

/// Returns the run that the file at `path` belongs to, if `report` shows either format.
pub(in crate::trials) fn find_run(path: &Path, report: &RowsParseReport) -> Option<String> {
    let is_unused = |name: &str| report.table.unused.iter().any(|other| other == name);
    let is_monitor = report.get_score_name() == Some("r") && is_unused("l") && is_unused("t");
    // The environments of one run write `0.monitor.csv`, `1.monitor.csv` and so on.
    let prefix = path.file_name()?.to_str()?.strip_suffix(".monitor.csv");
    let run =
        if prefix.is_some_and(|rank| rank.parse::<u32>().is_ok()) { path.parent()? } else { path };
    (is_monitor || report.tool == Some(TOOL)).then(|| run.join("").display().to_string())
}

/// Returns the `evaluations.npz` files among `files`, or else the monitor files.
pub(super) fn select_run_files(mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    let has_suffix = |file: &PathBuf, suffix| file.to_string_lossy().ends_with(suffix);
    let has_evaluations = files.iter().any(|file| has_suffix(file, "evaluations.npz"));
    let suffix = if has_evaluations { "evaluations.npz" } else { "monitor.csv" };
    files.retain(|file| has_suffix(file, suffix));
    files
}
