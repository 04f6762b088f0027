//! The episodes that a tool wrote, and their conversion to a table.

use rungs_table::{Array, Error, Format, limits};
use serde_json::{Map, Value};

use super::json::format_scalar;
use crate::trials::error::TrialErrorKind;
use crate::trials::options::ResultOptions;
use crate::trials::result_set::ResultSet;
use crate::trials::results::{ResultRequest, read_parsed_columns};
use crate::trials::rows::RESULT_LIMIT;

/// Longer metadata is a prompt or an answer, not a label.
const MAX_LABEL_BYTES: usize = 200;

/// Columns of episodes. A column may be shorter than the table, if its last cells are missing.
#[derive(Default)]
pub(in crate::trials) struct ToolOutput {
    /// The name of the format, for the parse report.
    pub tool: &'static str,
    pub format: Format,
    pub model: Option<String>,
    /// The name of the id column, and the ids; `None` if episodes have none.
    pub ids: Option<(&'static str, Vec<String>)>,
    /// The metrics by name. The first is the default score.
    pub scores: Vec<(String, Vec<f64>)>,
    pub labels: Vec<(String, Vec<String>)>,
    pub omits_failures: bool,
}

impl ToolOutput {
    /// Creates an output of `tool` without rows, whose ids are named `id_name`.
    pub(super) fn new(tool: &'static str, id_name: &'static str) -> Self {
        Self { tool, format: Format::Json, ids: Some((id_name, Vec::new())), ..Self::default() }
    }

    /// Adds an episode of `id`, and returns its row.
    pub(super) fn add_row(&mut self, id: String) -> Result<usize, Error> {
        let ids = &mut self.ids.get_or_insert_default().1;
        ids.push(id);
        RESULT_LIMIT.check_count(ids.len() * (1 + self.scores.len() + self.labels.len()))?;
        Ok(ids.len() - 1)
    }

    pub(super) fn set_score(&mut self, row: usize, name: &str, score: f64) {
        set_cell(&mut self.scores, (row, name), score, f64::NAN);
    }

    /// Sets the label `prefix.key` of `row` for each short scalar in `metadata`.
    pub(super) fn set_labels(&mut self, row: usize, prefix: &str, metadata: &Map<String, Value>) {
        for (key, value) in metadata {
            if let Some(text) = format_scalar(value).filter(|text| text.len() <= MAX_LABEL_BYTES) {
                set_cell(&mut self.labels, (row, &format!("{prefix}.{key}")), text, String::new());
            }
        }
    }

    /// Reads the episodes as a table. One without a score is a missing result.
    pub(in crate::trials) fn to_result_set(
        &self,
        request: ResultRequest<'_>,
    ) -> Result<ResultSet, Error> {
        let mut scores = self.scores.clone();
        if scores.is_empty() {
            scores.push((request.columns.score.clone().unwrap_or("score".into()), Vec::new()));
        }
        let row_count = self.ids.as_ref().map_or(scores[0].1.len(), |ids| ids.1.len());
        if row_count == 0 {
            return Err(TrialErrorKind::NoSamples(self.tool).into());
        }
        let mut labels = self.labels.clone();
        scores.iter_mut().for_each(|column| column.1.resize(row_count, f64::NAN));
        labels.iter_mut().for_each(|column| column.1.resize(row_count, String::new()));
        let arrays = (self.ids.iter().map(|(name, ids)| ((*name).to_owned(), Array::Text(ids))))
            .chain(scores.iter().map(|(name, values)| (name.clone(), Array::Doubles(values, 1))))
            .chain(labels.iter().map(|(name, values)| (name.clone(), Array::Text(values))));

        // `exact_match` selects the first of `exact_match,strict` and `exact_match,flexible`.
        let (requested, id) = (request.columns.score.as_deref(), &request.columns.id);
        let is_requested = |name: &&str| requested.is_none() || name.split(',').next() == requested;
        let score = scores.iter().map(|column| column.0.as_str()).find(is_requested).or(requested);
        let default_id = self.ids.iter().map(|ids| ids.0.to_owned());
        let columns = ResultOptions {
            id: if id.is_empty() { default_id.collect() } else { id.clone() },
            score: score.map(str::to_owned),
            ..request.columns.clone()
        };
        let request = ResultRequest { columns: &columns, detects_agents: false, ..request };
        let mut results = read_parsed_columns(arrays.collect(), request)?;
        results.agents[0].omits_failures = self.omits_failures;
        results.reports[0].tool = Some(self.tool);
        results.reports[0].table.format = self.format;
        Ok(results)
    }
}

/// Sets the cell of `row` in the column `name`. Columns beyond the limit are skipped.
fn set_cell<T: Clone>(
    columns: &mut Vec<(String, Vec<T>)>,
    (row, name): (usize, &str),
    value: T,
    missing: T,
) {
    let index = columns.iter().position(|column| column.0 == name).unwrap_or(columns.len());
    if index == columns.len() && index < limits::MAX_SAMPLED_COLUMNS {
        columns.push((name.to_owned(), Vec::new()));
    }
    if let Some((_, cells)) = columns.get_mut(index) {
        cells.resize(cells.len().max(row + 1), missing);
        cells[row] = value;
    }
}
