//! Selects the reader for a file.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rungs_table::{Error, ReadOptions};

use super::output::ToolOutput;
use super::{bare, inspect, lm_eval, sb3, swebench};
use crate::trials::error::TrialErrorKind;

/// The number of bytes in which the first keys of a JSON document are expected.
const HEAD_BYTES: u64 = 4096;
/// How many levels of subdirectories are searched for runs.
const MAX_SEARCH_DEPTH: usize = 3;
const INSPECT_KEYS: [&str; 3] = ["version", "eval", "task"];

/// Reads the file at `path` if a known tool wrote it. Returns `None` for anything else.
pub(in crate::trials) fn read_tool_output(
    path: &Path,
    options: &ReadOptions,
) -> Result<Option<ToolOutput>, Error> {
    if !path.is_file() {
        return Ok(None);
    }
    let head = read_head(path)?;
    if head.starts_with(b"PK\x03\x04") {
        return Ok(inspect::read_archive(path)?.or_else(|| sb3::read_evaluations(path, options)));
    }
    let head = String::from_utf8_lossy(&head);
    let has_key = |key: &str| contains_key(&head, key);
    let start = trim_start(&head);
    if start.strip_prefix('[').is_some_and(|rest| !rest.trim_start().starts_with(['{', '['])) {
        bare::read_array(path)
    } else if !start.starts_with('{') {
        Ok(None)
    } else if INSPECT_KEYS.into_iter().all(has_key) {
        inspect::read_document(path)
    } else if has_key("doc_id") {
        lm_eval::read_samples(path)
    } else if has_key("results") && has_key("alias") && head.contains("_stderr,") {
        Err(TrialErrorKind::HarnessSummary.into())
    } else if swebench::FIRST_KEYS.into_iter().any(has_key) {
        swebench::read_report(path)
    } else {
        Ok(None)
    }
}

/// Reads the file at `path` if it is one JSON object that maps ids to results, with the score
/// `score_name`. Only a file that is no table should be tried, since this loads all of it.
pub(in crate::trials) fn read_result_map(
    path: &Path,
    score_name: Option<&str>,
) -> Result<Option<ToolOutput>, Error> {
    if path.is_file() && trim_start(&String::from_utf8_lossy(&read_head(path)?)).starts_with('{') {
        return bare::read_map(path, score_name);
    }
    Ok(None)
}

fn trim_start(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim_start()
}

/// Returns the files under the directory `path` that a known tool wrote. If `uses_ids`, there may
/// be only one log of Inspect or lm-evaluation-harness, because each task numbers its own samples.
pub(in crate::trials) fn list_tool_files(
    path: &Path,
    uses_ids: bool,
) -> Result<Vec<PathBuf>, Error> {
    let (mut files, mut directories) = (Vec::new(), vec![(path.to_owned(), 0)]);
    while let Some((directory, depth)) = directories.pop() {
        if directory.is_dir() && depth <= MAX_SEARCH_DEPTH {
            for entry in directory.read_dir()? {
                directories.push((entry?.path(), depth + 1));
            }
        } else if depth > 0 {
            files.push(directory);
        }
    }
    files.sort();
    let logs: Vec<PathBuf> = files.iter().filter(|file| is_evaluation_log(file)).cloned().collect();
    match logs.len() {
        0 => Ok(sb3::select_run_files(files)),
        count if count > 1 && uses_ids => Err(Error::from(TrialErrorKind::MultipleLogs(count))
            .with_file(Some(path.display().to_string()))),
        _ => Ok(logs),
    }
}

/// Whether Inspect or lm-evaluation-harness wrote `path`. The table reader reports unreadable files.
fn is_evaluation_log(path: &Path) -> bool {
    let has_keys = |keys: &[&str]| {
        read_head(path).is_ok_and(|head| {
            keys.iter().all(|key| contains_key(&String::from_utf8_lossy(&head), key))
        })
    };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.is_file()
        && match path.extension().and_then(|extension| extension.to_str()) {
            Some("eval") => true,
            Some("json") => name != "logs.json" && has_keys(&INSPECT_KEYS),
            Some("jsonl") => name.starts_with("samples_") && has_keys(&["doc_id", "doc"]),
            _ => false,
        }
}

fn read_head(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut head = Vec::new();
    File::open(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}

fn contains_key(json: &str, key: &str) -> bool {
    json.contains(&format!("\"{key}\":"))
}
