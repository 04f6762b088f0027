//! The text of a decision on two agents.

use std::fmt::{self, Formatter};

use rungs_api::admit::{AgentSummary, Comparison, Decision, Reason};
use rungs_packet::candidate::{ClauseStatus, Criterion};

use super::analysis::{
    describe_test, describe_units, get_unit_name, select_precision, suggest_designs,
};
use super::text::{Precision, format_percent, write_table};
use crate::terminal::wrap_paragraph;

/// Formats the decision on two agents. The text ends with a newline.
pub fn format_comparison(comparison: &Comparison) -> String {
    fmt::from_fn(|f| write_comparison(f, comparison)).to_string()
}

fn write_comparison(f: &mut Formatter<'_>, comparison: &Comparison) -> fmt::Result {
    let Comparison { baseline, candidate, analysis, .. } = comparison;
    let precision = select_precision(analysis, [comparison.high - comparison.low].into_iter());
    let units = get_unit_name(analysis);
    match (comparison.decision, &comparison.reason) {
        (_, Some(reason)) => writeln!(f, "abstain: {reason}")?,
        (Decision::Admit, _) => writeln!(f, "admit: the candidate passes the gate")?,
        _ if baseline.missing + candidate.missing > 0 => writeln!(
            f,
            "continue: add the missing results, {} of the baseline and {} of the candidate",
            baseline.next, candidate.next
        )?,
        _ if analysis.paired => {
            writeln!(f, "continue: play {} new {units} with both agents", baseline.next)?;
        }
        _ => writeln!(
            f,
            "continue: play {} more {units} with the baseline and {} with the candidate",
            baseline.next, candidate.next
        )?,
    }
    let format_row = |name: &str, agent: &AgentSummary| {
        [name.into(), agent.episodes.to_string(), precision.format_optional(agent.mean)]
    };
    let rows = [format_row("baseline", baseline), format_row("candidate", candidate)];
    write_table(f, ["agent", units, "mean"], 1, rows.into_iter())?;
    writeln!(f)?;
    for note in list_notes(comparison, precision) {
        writeln!(f, "{}", wrap_paragraph("", &note))?;
    }
    if comparison.clauses.is_empty() {
        return Ok(());
    }
    let rows = comparison.clauses.iter().map(|clause| {
        let comparator =
            if clause.criterion == Criterion::Invalid { "at most" } else { "at least" };
        let standing = match clause.standing {
            ClauseStatus::Met => "met",
            ClauseStatus::Open => "open",
            ClauseStatus::Missed => "missed",
        };
        let requirement = format!("{comparator} {}", clause.threshold);
        [
            clause.criterion.to_string(),
            requirement,
            standing.into(),
            precision.format_value(clause.estimate),
        ]
    });
    write_table(f, ["clause", "needs", "standing", "seen"], 3, rows)
}

/// Returns the sentences that follow the table of means.
fn list_notes(comparison: &Comparison, precision: Precision) -> Vec<String> {
    let Comparison { baseline, candidate, analysis, .. } = comparison;
    let [gain, low, high] = [comparison.gain, comparison.low, comparison.high]
        .map(|value| precision.format_value(value));
    let level = format_percent(comparison.level);
    let mut notes =
        vec![format!("The gain is {gain}: at least {low} and at most {high}, at {level}.")];
    if let (Some(Reason::GainTooSmall), Some(tolerance)) =
        (&comparison.reason, comparison.tolerance)
    {
        let tolerance = precision.format_value(tolerance);
        notes.push(format!("The tolerance is {tolerance}. Set a lower one to look for less."));
    }
    notes.extend(describe_units(analysis));
    for (name, agent, other) in
        [("baseline", baseline, candidate), ("candidate", candidate, baseline)]
    {
        if agent.missing > 0 {
            notes.push(format!(
                "Results that the {name} lacks: {}. They count against a decision in either \
                 direction; pass --skip-missing if they are missing independently of their outcomes.",
                agent.missing
            ));
        } else if other.unmatched > 0 {
            notes.push(format!(
                "Left out, because the {name} did not play them: {}.",
                other.unmatched
            ));
        }
    }
    notes.extend(comparison.test.as_ref().map(describe_test));
    notes.extend((comparison.margin != 0.0).then(|| {
        format!("The margin of {} is first subtracted from the gain.", comparison.margin)
    }));
    notes.extend(comparison.p_value.map(|p_value| match p_value {
        0.001.. => format!("The one-sided p-value is {p_value:.4}."),
        _ => format!("The one-sided p-value is {p_value:.2e}."),
    }));
    if comparison.decision == Decision::Continue {
        let units = get_unit_name(analysis);
        notes.push(match comparison.estimated_total {
            Some(total) => format!(
                "Scores like these would give a decision at about {total} {units} per agent."
            ),
            None => "The scores so far give no estimate of when there will be a decision.".into(),
        });
        notes.extend(suggest_designs(analysis).map(String::from));
    }
    notes
}
