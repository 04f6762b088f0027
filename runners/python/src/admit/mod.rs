//! Bindings for running the gates on user-supplied trials.

use std::path::PathBuf;

use pyo3::prelude::*;
use rungs_api::admit::{
    ComparisonOptions, IncrementalGate, RewardRange, TrialsOptions, admit_candidate, admit_trials,
    compare_agents,
};
use rungs_api::files::{check_report_path, write_file};
use rungs_api::logs::{AgentSource, RowsParseReport};
use rungs_report::admit::{
    format_admission, format_comparison, format_ranking, render_ranking_page,
};

use crate::convert::{SerializedResult, from_json, to_input_error, to_json, to_python_error};
use crate::keywords::replace_flags;
use crate::table::Table;

fn parse_reward_range([low, high]: [f64; 2]) -> PyResult<RewardRange> {
    RewardRange::new(low, high).map_err(to_input_error)
}

#[pyfunction]
pub(crate) fn admit(
    py: Python<'_>,
    trials: Table<'_>,
    range: [f64; 2],
    columns: &str,
    rows: &str,
    layout: &str,
    options: &str,
) -> PyResult<SerializedResult> {
    let source = trials.to_source()?;
    let options = TrialsOptions {
        columns: from_json(columns)?,
        rows: from_json(rows)?,
        range: parse_reward_range(range)?,
        layout: from_json(layout)?,
        sequential: from_json(options)?,
    };
    let output = py.detach(|| admit_trials(&source, &options)).map_err(to_python_error)?;
    Ok((
        to_json(&output)?,
        format!("{}\n{}", replace_flags(&format_admission(&output.result)), output.reading),
    ))
}

/// Each source of results, with the name of its agent if it has only one.
type NamedTables<'py> = Vec<(Option<String>, Table<'py>)>;

/// Evaluates `gate` on two agents, or ranks all agents if it is `None`. `options` has the JSON of
/// the columns, the rows, the pairing and the design.
#[pyfunction]
pub(crate) fn compare(
    py: Python<'_>,
    agents: NamedTables<'_>,
    range: Option<[f64; 2]>,
    options: [String; 4],
    gate: Option<&str>,
    report: Option<PathBuf>,
) -> PyResult<SerializedResult> {
    let options = ComparisonOptions {
        range: range.map(parse_reward_range).transpose()?,
        columns: from_json(&options[0])?,
        rows: from_json(&options[1])?,
        pairing: from_json(&options[2])?,
        sequential: from_json(&options[3])?,
    };
    let mut sources = Vec::new();
    for (name, table) in &agents {
        sources.push(AgentSource { name: name.clone(), source: table.to_source()? });
    }
    let format_reports =
        |reports: &[RowsParseReport]| reports.iter().map(ToString::to_string).collect::<Vec<_>>();
    if let Some(gate) = gate {
        let gate = from_json(gate)?;
        let output =
            py.detach(|| admit_candidate(&sources, &options, &gate)).map_err(to_python_error)?;
        let reports = format_reports(&output.reading).join("\n");
        return Ok((
            to_json(&output)?,
            format!("{}\n{reports}", replace_flags(&format_comparison(&output.result))),
        ));
    }
    report.as_deref().map(check_report_path).transpose().map_err(to_python_error)?;
    let output = py.detach(|| compare_agents(&sources, &options)).map_err(to_python_error)?;
    let reports = format_reports(&output.reading);
    if let Some(path) = report {
        let page = render_ranking_page(&output.result, &reports);
        write_file(&path, page.as_bytes()).map_err(to_python_error)?;
    }
    Ok((
        to_json(&output)?,
        format!("{}\n{}", replace_flags(&format_ranking(&output.result)), reports.join("\n")),
    ))
}

#[pyclass(module = "rungs._native")]
pub struct Gate(IncrementalGate);

#[pymethods]
impl Gate {
    #[new]
    fn new(range: [f64; 2], layout: &str, options: &str) -> PyResult<Self> {
        let gate = IncrementalGate::new(
            parse_reward_range(range)?,
            from_json(layout)?,
            from_json(options)?,
        );
        gate.map(Self).map_err(to_input_error)
    }

    fn tell(&mut self, context: &str, action: &str, reward: f64) -> PyResult<()> {
        self.0.record_trial(context, action, reward).map_err(to_input_error)
    }

    fn ask(this: &Bound<'_, Self>) -> PyResult<SerializedResult> {
        // Clone the gate, so that other threads can call `tell` while the GIL is released.
        let gate = this.borrow().0.clone();
        let result = this.py().detach(|| gate.evaluate_trials()).map_err(to_input_error)?;
        Ok((to_json(&result)?, replace_flags(&format_admission(&result))))
    }
}
