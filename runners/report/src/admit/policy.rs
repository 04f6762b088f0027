//! The text of a decision on a table of trials.

use std::fmt::{self, Formatter};

use rungs_api::admit::{Admission, Decision, Reason};

use super::text::{Precision, escape_label, format_percent, write_table};

/// Formats the decision on a table of trials. The text ends with a newline.
pub fn format_admission(admission: &Admission) -> String {
    fmt::from_fn(|f| write_admission(f, admission)).to_string()
}

fn write_admission(f: &mut Formatter<'_>, admission: &Admission) -> fmt::Result {
    let widths = admission.intervals.iter().map(|cell| cell.high - cell.low);
    let gap = if admission.tolerance > 0.0 {
        admission.tolerance
    } else {
        widths.fold(f64::MAX, f64::min)
    };
    let precision = Precision::from_gap(gap);
    let tolerance = precision.format_value(admission.tolerance);
    match (admission.decision, &admission.reason) {
        (_, Some(reason)) => writeln!(f, "abstain: {reason}")?,
        (Decision::Admit, _) => write_policy(f, admission, precision)?,
        _ => {
            let requested_trials: u64 = admission.next.iter().map(|next| next.trials).sum();
            writeln!(f, "continue: run these {requested_trials} trials, add them, and ask again")?;
            let rows = (admission.next.iter()).map(|next| {
                [escape_label(&next.context), escape_label(&next.action), next.trials.to_string()]
            });
            write_table(f, ["context", "action", "trials"], 2, rows)?;
        }
    }
    match admission.reason {
        Some(Reason::OneActionSuffices { .. }) => {
            writeln!(f, "The tolerance is {tolerance}. Set a lower one to look for less.")?;
        }
        Some(Reason::NoChoice) => {
            writeln!(
                f,
                "Declare the contexts and actions that have had no trial, or pass --context none."
            )?;
        }
        _ => {}
    }
    let (trials, level) = (admission.trials, format_percent(admission.level));
    writeln!(f, "\nMean rewards in {trials} trials. The intervals hold together at {level}.")?;
    let rows = admission.intervals.iter().map(|cell| {
        let mean = precision.format_optional(cell.mean);
        let (low, high) = (precision.format_value(cell.low), precision.format_value(cell.high));
        [
            escape_label(&cell.context),
            escape_label(&cell.action),
            cell.trials.to_string(),
            mean,
            low,
            high,
        ]
    });
    write_table(f, ["context", "action", "trials", "mean", "low", "high"], 2, rows)
}

/// Writes an admitted policy, and its gain with the weights that it assumes.
fn write_policy(f: &mut Formatter<'_>, admission: &Admission, precision: Precision) -> fmt::Result {
    let gain = precision.format_optional(admission.gain);
    if let [action] = admission.policy.values().collect::<Vec<_>>()[..] {
        writeln!(f, "admit: {:?} is better than every other action", escape_label(action))?;
        return writeln!(f, "\nIt gains about {gain} a trial over the second best.");
    }
    writeln!(f, "admit: this policy beats every policy that ignores the context")?;
    let rows = admission
        .policy
        .iter()
        .map(|(context, action)| [escape_label(context), escape_label(action)]);
    write_table(f, ["context", "action"], 2, rows)?;
    let is_uniform = admission.weights.values().is_sorted_by(|a, b| a == b);
    let weights =
        if is_uniform { "at equal weights of the contexts" } else { "at the stated weights" };
    writeln!(f, "\nIt gains about {gain} a trial over the best single action {weights},")?;
    let observed_gain = precision.format_optional(admission.gain_at_frequencies);
    writeln!(f, "and {observed_gain} at the contexts' frequencies in these trials.")?;
    let tolerance = precision.format_value(admission.tolerance);
    writeln!(f, "In no context is another action better by more than {tolerance}.")
}
