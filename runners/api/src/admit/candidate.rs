//! Compares the episode results of a baseline agent and a candidate agent.

use rungs_packet::candidate::{ClauseStatus, Criterion};
use rungs_relic::agents::{CandidateGate, ComparisonResult, Schedule};
use rungs_relic::candidate::Settings;

use super::comparison::{AgentSummary, Comparison};
use super::error::Error;
use super::evaluation::{Analysis, Evaluation};
use super::outcomes::{check_countable, count_outcomes, count_totals};
use super::rule::Rule;
use super::units::{Entry, Units};
use super::{Decision, Reason};
use crate::Result;

/// Applies `rule` to the two agents of `evaluation`, the first of which is the baseline.
pub(super) fn evaluate_candidate(evaluation: &Evaluation<'_>, rule: &Rule) -> Result<Comparison> {
    let units = evaluation.build_units(|_, _| true);
    let missing_counts = units.count_missing_results([0, 1]);
    let samples = units.build_shared_samples([0, 1]);
    let [baseline, candidate] = [0, 1].map(|side| {
        let matches = units.iter_matches([0, 1]).filter(|_| units.layout.is_paired);
        let unmatched = matches.filter(|pair| pair[1 - side].result_count == 0);
        let sample = &samples[side];
        AgentSummary {
            episodes: sample.count(),
            unmatched: unmatched.map(|pair| pair[side].result_count).sum(),
            missing: missing_counts[side],
            mean: (sample.count() > 0).then(|| evaluation.scale.to_score(sample.mean())),
            next: 0,
        }
    });
    let options = &evaluation.options.sequential;
    let mut comparison = Comparison {
        decision: Decision::Abstain,
        reason: None,
        analysis: evaluation.describe_analysis(),
        baseline,
        candidate,
        gain: 0.0,
        low: -1.0,
        high: 1.0,
        level: options.level,
        margin: 0.0,
        tolerance: options.tolerance,
        test: None,
        p_value: None,
        estimated_total: None,
        clauses: Vec::new(),
    };
    match *rule {
        Rule::Sequential { margin, .. } => apply_test(evaluation, &units, margin, &mut comparison)?,
        Rule::Fixed(settings) => apply_thresholds(evaluation, &units, settings, &mut comparison)?,
    }
    Ok(comparison)
}

fn apply_test(
    evaluation: &Evaluation<'_>,
    units: &Units<'_>,
    margin: f64,
    comparison: &mut Comparison,
) -> Result<()> {
    let (procedure, width) = (evaluation.build_procedure()?, evaluation.scale.width());
    let max_margin = evaluation.scale.range.map_or(f64::INFINITY, |range| range.width());
    if margin.is_nan() || margin.abs() >= max_margin {
        return Err(Error::Margin(margin, max_margin).into());
    }
    let evidence = units.build_evidence([0, 1]);
    evaluation.options.sequential.check_horizon(evidence.count_min_units())?;
    let gate = CandidateGate { procedure: &procedure, margin: margin / width };
    let result = gate.decide_comparison(&evidence);
    let missing_counts = [comparison.baseline.missing, comparison.candidate.missing];
    let is_final = evaluation.schedule == Schedule::Final;
    let (mut next, reason) = match result {
        ComparisonResult::Better => ([0; 2], None),
        ComparisonResult::Worse => ([0; 2], Some(Reason::Worse)),
        ComparisonResult::TooSmall => ([0; 2], Some(Reason::GainTooSmall)),
        ComparisonResult::Inconclusive => ([0; 2], Some(Reason::Inconclusive)),
        ComparisonResult::BudgetExhausted => ([0; 2], Some(Reason::BudgetSpent)),
        ComparisonResult::DependsOnMissing if is_final || has_skipped_key(units) => {
            return Err(build_missing_error(evaluation, units).into());
        }
        ComparisonResult::DependsOnMissing => (missing_counts, None),
        ComparisonResult::Undecided(next) => (next, None),
    };
    comparison.decision = match result {
        ComparisonResult::Better => Decision::Admit,
        _ if reason.is_some() => Decision::Abstain,
        _ => Decision::Continue,
    };
    if comparison.decision == Decision::Continue && missing_counts != [0; 2] {
        next = missing_counts;
    }
    let (estimate, method) = gate.estimate_gain(&evidence, result);
    let interval = estimate.interval;
    [comparison.baseline.next, comparison.candidate.next] = next;
    [comparison.gain, comparison.low, comparison.high] =
        [interval.estimate, interval.low, interval.high].map(|value| value * width + 0.0);
    comparison.margin = margin;
    (comparison.reason, comparison.test) = (reason, Some(method.into()));
    (comparison.p_value, comparison.estimated_total) = (estimate.p_value, estimate.projected_count);
    Ok(())
}

fn apply_thresholds(
    evaluation: &Evaluation<'_>,
    units: &Units<'_>,
    settings: Settings,
    comparison: &mut Comparison,
) -> Result<()> {
    check_countable(evaluation, units, settings.variant)?;
    let gate = settings.build_gate().map_err(Error::from)?;
    let evaluate = |winners| gate.evaluate_comparison(count_outcomes(evaluation, units, winners));
    let result = evaluate(None);
    // An admission must survive wins for the baseline, and an abstention wins for the candidate.
    let is_admitted = result.standing == ClauseStatus::Met;
    if comparison.baseline.missing + comparison.candidate.missing > 0
        && (evaluate(Some([is_admitted, !is_admitted])).standing == ClauseStatus::Met)
            != is_admitted
    {
        return Err(build_missing_error(evaluation, units).into());
    }
    (comparison.decision, comparison.reason) = match result.standing {
        ClauseStatus::Met => (Decision::Admit, None),
        ClauseStatus::Open => (Decision::Abstain, Some(Reason::ClauseOpen)),
        ClauseStatus::Missed => (Decision::Abstain, Some(Reason::ClauseMissed)),
    };
    for (summary, totals) in [&mut comparison.baseline, &mut comparison.candidate]
        .into_iter()
        .zip(count_totals(units, None))
    {
        summary.episodes = totals.episode_count();
        let win_rate = totals.won as f64 / summary.episodes as f64;
        summary.mean = (summary.episodes > 0).then(|| evaluation.scale.to_score(win_rate));
    }
    if let Some(gain) = result.clauses.iter().find(|clause| clause.criterion == Criterion::Gain) {
        [comparison.gain, comparison.low, comparison.high] = [gain.estimate, gain.low, gain.high];
    }
    let paired = matches!(result.comparison.outcomes, rungs_packet::candidate::Outcomes::Paired(_));
    comparison.analysis =
        Analysis { design: "final", paired, cluster: Vec::new(), ..comparison.analysis };
    comparison.clauses = result.clauses;
    Ok(())
}

/// Whether an agent lacks a key that precedes a shared one in the other agent's rows. It then
/// skipped that key, as after a crash, and is not merely behind.
fn has_skipped_key(units: &Units<'_>) -> bool {
    units.layout.is_paired
        && (0..2).any(|side| {
            let iter_rows = |is_shared: bool| {
                let matches = units.iter_matches([0, 1]);
                (matches.filter(move |pair| pair[1 - side].first_row.is_some() == is_shared))
                    .filter_map(move |pair| pair[side].first_row)
            };
            iter_rows(false).min().is_some_and(|row| Some(row) < iter_rows(true).max())
        })
}

fn build_missing_error(evaluation: &Evaluation<'_>, units: &Units<'_>) -> Error {
    let counts = units.count_missing_results([0, 1]);
    let describe_agent = |side: usize| {
        let find_row = |pair: [Entry; 2]| {
            let agent = if pair[side].first_row.is_some() { side } else { 1 - side };
            Some((agent, pair[agent].first_row.filter(|_| pair[side].missing_count > 0)?))
        };
        let example =
            units.iter_matches([0, 1]).find_map(find_row).filter(|_| units.layout.is_paired);
        let example = example.map_or(String::new(), |(agent, row)| {
            format!(
                ", such as {:?}",
                units.layout.format_key(&evaluation.results, agent, row as usize)
            )
        });
        let name = ["baseline", "candidate"][side];
        format!("the {name} has no result for {} of the episodes{example}", counts[side])
    };
    Error::MissingResults((0..2).filter(|&side| counts[side] > 0).map(describe_agent).collect())
}
