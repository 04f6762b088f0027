//! Functions that read a temporary file and format the result.

use std::io::Write;

use rungs_logs::{LogOptions, LogReport, Source, read_log};
use rungs_packet::dial::{Column, Episodes, LastRow, Values};
use serde_json::{Value, json};

/// Writes `content` to a temporary file and calls `read` on it. In an error message, the file's
/// path is replaced by `FILE`.
pub(crate) fn read_temp_file<T>(
    content: impl AsRef<[u8]>,
    read: impl FnOnce(&Source<'_>) -> Result<T, rungs_logs::Error>,
) -> Result<T, String> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(content.as_ref()).unwrap();
    read(&file.path().into())
        .map_err(|error| error.to_string().replace(file.path().to_str().unwrap(), "FILE"))
}

pub(crate) fn try_parse_log(
    content: impl AsRef<[u8]>,
    options: Value,
) -> Result<(Episodes, LogReport), String> {
    let options: LogOptions = serde_json::from_value(options).unwrap();
    let (episodes, report) = read_temp_file(content, |source| read_log(source, &options))?;
    assert!(
        report.sequences
            || report.table.rows == report.steps + report.final_observations + report.left_out
    );
    Ok((episodes, report))
}

pub(crate) fn parse_log(content: impl AsRef<[u8]>) -> (Episodes, LogReport) {
    try_parse_log(content, json!({})).unwrap()
}

pub(crate) fn render_log(content: impl AsRef<[u8]>) -> String {
    format_episodes(&parse_log(content).0)
}

pub(crate) fn render_log_with_options(content: impl AsRef<[u8]>, options: Value) -> String {
    format_episodes(&try_parse_log(content, options).unwrap().0)
}

pub(crate) fn capture_parse_error(content: impl AsRef<[u8]>) -> String {
    try_parse_log(content, json!({})).map(|(episodes, _)| format_episodes(&episodes)).unwrap_err()
}

/// Formats each of `cases` followed by its error message.
pub(crate) fn render_parse_errors(cases: &[&[u8]]) -> String {
    let format_case =
        |case: &&[u8]| format!("{}\n{}\n", case.escape_ascii(), capture_parse_error(case));
    cases.iter().map(format_case).collect::<Vec<_>>().join("\n")
}

/// Formats `episodes` as `observation (action reward @duration) observation | ...`. Continuous
/// values are prefixed with `~`.
pub(crate) fn format_episodes(episodes: &Episodes) -> String {
    let format_cells = |columns: &[Column], row: usize| {
        let format_cell = |column: &Column| match &column.values {
            Values::Discrete { codes, labels } => labels[codes[row] as usize].clone(),
            Values::Continuous(values) => format!("~{}", values[row]),
        };
        columns.iter().map(format_cell).collect::<Vec<_>>().join(",")
    };
    let format_episode = |rows: std::ops::Range<usize>| {
        let mut tokens = Vec::new();
        for row in rows.clone() {
            tokens.push(format_cells(&episodes.observation, row));
            let known_durations = episodes
                .durations
                .as_ref()
                .filter(|durations| row + 1 + usize::from(durations.last_step_unknown) < rows.end);
            let duration = known_durations
                .map_or(String::new(), |durations| format!("@{}", durations.values[row]));
            let mut step = vec![
                format_cells(&episodes.action, row),
                format_cells(&episodes.reward, row),
                duration,
            ];
            step.retain(|part| !part.is_empty());
            if !step.is_empty() && (row + 1 < rows.end || episodes.last_row == LastRow::Step) {
                tokens.push(format!("({})", step.join(" ")));
            }
        }
        tokens.join(" ")
    };
    episodes.iter_row_ranges().map(format_episode).collect::<Vec<_>>().join(" | ")
}
