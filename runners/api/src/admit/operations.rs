//! Reads trials or episode results, and evaluates a gate on them.

use rungs_logs::{AgentSource, RowOptions, RowsParseReport, Source, TrialOptions, read_trials};

use super::candidate::evaluate_candidate;
use super::categories::find_category_column;
use super::confounding::check_confounders;
use super::evaluation::Evaluation;
use super::ranking::rank_agents;
use super::{
    Admission, AgentGate, Comparison, ComparisonOptions, Layout, Options, Ranking, RewardRange,
    WithParseReport, evaluate_trials,
};
use crate::Result;
use crate::error::ensure_input;

/// The options of [`admit_trials`].
#[derive(Debug, Clone)]
pub struct TrialsOptions {
    /// The minimum and maximum possible reward.
    pub range: RewardRange,
    /// The columns of contexts, actions and rewards.
    pub columns: TrialOptions,
    /// How rows are parsed.
    pub rows: RowOptions,
    /// The declared contexts, actions and weights.
    pub layout: Layout,
    /// The sequential gate's settings.
    pub sequential: Options,
}

/// Reads trials from `source`, and decides whether to admit a policy.
///
/// # Errors
/// If the table cannot be read, an option is invalid, or an unused column confounds the decision.
pub fn admit_trials(
    source: &Source<'_>,
    options: &TrialsOptions,
) -> Result<WithParseReport<Admission, RowsParseReport>> {
    let (log, reading) = read_trials(source, &options.columns, &options.rows, options.range)?;
    reading.get_score_name().map_or(Ok(()), |name| options.sequential.check_direction(name))?;
    let result = evaluate_trials(&log.trials, &options.layout, &options.sequential)?;
    check_confounders(&log, &result, (&options.layout, &options.sequential))?;
    Ok(WithParseReport { result, reading })
}

/// Reads two agents from `sources`, and decides by `gate` whether the second may replace the first.
///
/// # Errors
/// If a table cannot be read, an option is invalid, the units are ambiguous, or a decision depends
/// on results that an agent skipped.
pub fn admit_candidate(
    sources: &[AgentSource<'_>],
    options: &ComparisonOptions,
    gate: &AgentGate,
) -> Result<WithParseReport<Comparison, Vec<RowsParseReport>>> {
    let rule = gate.build_rule(options.sequential.clone())?;
    let evaluation = Evaluation::read_sources(sources, options)?;
    let agent_count = evaluation.results.agents.len();
    ensure_input!(
        agent_count == 2,
        "expected a baseline and a candidate; got {agent_count} agents"
    );
    let result = evaluate_candidate(&evaluation, &rule)?;
    Ok(WithParseReport { result, reading: evaluation.build_reports(None) })
}

/// Reads any number of agents from `sources`, ranks them, and decides every pair.
///
/// # Errors
/// If a table cannot be read, an option is invalid, or the units are ambiguous.
pub fn compare_agents(
    sources: &[AgentSource<'_>],
    options: &ComparisonOptions,
) -> Result<WithParseReport<Ranking, Vec<RowsParseReport>>> {
    let ComparisonOptions { columns, sequential, .. } = options;
    ensure_input!(
        sequential.budget.is_none() && sequential.power == Options::default().power,
        "--budget and --power belong to `rungs admit`; use --horizon to limit the episodes"
    );
    ensure_input!(
        columns.triggered.is_none() && columns.invalid.is_none(),
        "--triggered and --invalid belong to `rungs admit --gate b3`"
    );
    let evaluation = Evaluation::read_sources(sources, options)?;
    let category = find_category_column(&evaluation.results, columns.category.as_deref())?;
    let result = rank_agents(&evaluation, category)?;
    Ok(WithParseReport { result, reading: evaluation.build_reports(category) })
}
