//! The sentences that the terminal text and the page share. Users' labels are in backticks.

use rungs_packet::Estimate;
use rungs_packet::extend::{
    Abstention, DecisionPoint, GateReason, Outcome, Probe, RETURN_NAMES, Spaces,
};

use super::labels::{LabelledModel, describe_feature, format_action, join_items, sanitize_label};
use crate::formatting::{Precision, format_count};

/// The display name of each of `RETURN_NAMES`.
const RETURN_LABELS: [&str; 3] = ["memoryless", "with memory", "gain"];
/// The maximum number of runs of equal actions that are listed for a probe.
const MAX_PROBE_RUNS: usize = 8;
const MAX_DECIMAL_PLACES: usize = 6;

/// Returns the model of `outcome`, if it has a valid one.
pub(super) fn label_model(outcome: &Outcome) -> Option<LabelledModel<'_>> {
    LabelledModel::new(&outcome.spaces, &outcome.memory.as_ref()?.extension)
}

/// Returns the gate's intervals with their display names. The last one is the gain.
pub(super) fn list_returns(outcome: &Outcome) -> Vec<(&'static str, &Estimate)> {
    let find_interval = |(name, label)| {
        outcome.returns.iter().find(|interval| interval.name == name).map(|found| (label, found))
    };
    RETURN_NAMES.into_iter().zip(RETURN_LABELS).filter_map(find_interval).collect()
}

/// Returns the number of decimal places that all of the gate's intervals are shown with. A
/// positive lower bound of the gain, which is what admits, is not rounded to 0.
pub(super) fn select_precision(outcome: &Outcome) -> Precision {
    let magnitudes = outcome.returns.iter().map(|interval| interval.estimate.abs());
    let magnitude = magnitudes.fold(0.0, f64::max);
    if (1e-15..1e-4).contains(&magnitude) {
        return Precision((2.0 - magnitude.log10().floor()) as usize);
    }
    let Precision(min_places) = Precision::from_magnitude(magnitude);
    let low = list_returns(outcome).get(2).map_or(0.0, |(_, gain)| gain.low);
    let is_visible =
        |&places: &usize| low > 0.0 && low >= 0.6 / f64::from(10u32.pow(places as u32));
    Precision((min_places..=MAX_DECIMAL_PLACES).find(is_visible).unwrap_or(min_places))
}

/// Names the gate's intervals by their confidence level: `95% interval`.
pub(super) fn describe_interval(outcome: &Outcome) -> String {
    let percent = outcome.level.map(|level| format!("{}% ", (level * 1e8).round() / 1e6));
    percent.unwrap_or_default() + "interval"
}

/// Returns the decision as one word, and a sentence that gives its cause.
pub(super) fn describe_decision(outcome: &Outcome) -> (&'static str, String) {
    let Some(abstention) = &outcome.abstention else {
        let cause = "On fresh episodes, a policy with memory beats the best memoryless one found.";
        return ("Admitted", cause.into());
    };
    let cause = match abstention {
        Abstention::NotEvaluated { role } => {
            format!("the gate did not run, because `{}` admitted nothing", sanitize_label(role))
        }
        other => other.to_string(),
    };
    let mut characters = cause.chars();
    let initial = characters.next().map_or_default(|first| first.to_uppercase().to_string());
    ("Abstained", format!("{initial}{}.", characters.as_str()))
}

/// Returns what to do after an abstention.
pub(super) fn describe_next_step(outcome: &Outcome) -> Option<&'static str> {
    let is_loss = matches!(list_returns(outcome)[..], [_, _, (_, gain)] if gain.estimate < 0.0);
    let transitions = label_model(outcome).map_or_default(|found| &found.model.transitions[..]);
    let is_unrewarded = !transitions.is_empty() && transitions.iter().all(|t| t.reward == 0.0);
    // Only a `.pomdp` model has a placeholder, and it cannot terminate.
    let is_unterminated =
        outcome.spaces.placeholder.is_none() && transitions.iter().all(|t| t.to.is_some());
    Some(match outcome.abstention.as_ref()? {
        Abstention::NoMemory | Abstention::MemoryDoesNotHelp if is_unrewarded => {
            "Every reward was 0. Check how the environment reads its action, or raise `--steps`."
        }
        Abstention::NoMemory => {
            "The memoryless policy is saved. For a rare cue, or many observations, raise `--steps`."
        }
        Abstention::MemoryDoesNotHelp if is_unterminated => {
            "No episode terminated: if they should, report `terminated`. Otherwise use the memoryless policy, or raise `--steps`."
        }
        Abstention::MemoryDoesNotHelp => {
            "Use the memoryless policy. For a rare or late reward, raise `--steps` or `--discount`."
        }
        Abstention::Gate { reason: GateReason::BudgetExhausted } if !is_loss => {
            "Raise `--gate-steps` to detect a smaller gain, or `--steps` to learn a better policy."
        }
        Abstention::Gate { .. } => "Raise `--steps`, so that the model is fitted to more episodes.",
        Abstention::NotEvaluated { .. } => {
            "Restore that component if it was removed, or read its verdict with `rungs packet show`."
        }
    })
}

/// Describes each thing that `model` retains of the history: its belief, and then its features.
pub(super) fn describe_memory(model: &LabelledModel) -> Vec<String> {
    let mut parts: Vec<_> = model.iter_features().map(describe_feature).collect();
    let starts = model.model.contexts.iter().map(|context| &context.start);
    let observed = starts.filter(|start| !model.has_placeholder || start.iter().all(|&n| n == 0.0));
    let state_counts: Vec<_> = observed.map(Vec::len).collect();
    let aliased_counts: Vec<_> = state_counts.iter().copied().filter(|&count| count > 1).collect();
    if let Some(&max_count) = aliased_counts.iter().max() {
        let bound = if aliased_counts.iter().all(|&n| n == max_count) { "" } else { "up to " };
        let unit = if parts.is_empty() { "observation" } else { "extended observation" };
        let scope = match aliased_counts.len() {
            count if count == state_counts.len() => format!("per {unit}"),
            count => format!("at {count} of {}", format_count(state_counts.len(), unit)),
        };
        parts.insert(0, format!("a belief over {bound}{max_count} hidden states {scope}"));
    }
    parts
}

/// Formats the observation of `point`, without backticks.
pub(super) fn format_point_observation(model: &LabelledModel, point: &DecisionPoint) -> String {
    point.contexts.first().map_or_default(|&context| model.format_observation(context as usize))
}

/// Lists the actions of `point` as alternatives.
pub(super) fn describe_point_actions(spaces: &Spaces, point: &DecisionPoint) -> String {
    let quote_action = |&action| format!("`{}`", format_action(spaces, action));
    join_items(point.actions.iter().map(quote_action), "or")
}

/// Describes the actions of `probe`, with each run of equal actions as one item.
pub(super) fn describe_probe(spaces: &Spaces, probe: &Probe) -> String {
    let format_run = |run: &[u32]| match (format_action(spaces, run[0]), run.len()) {
        (action, 1) => format!("`{action}`"),
        (action, 2) => format!("`{action}` twice"),
        (action, count) => format!("`{action}` {count} times"),
    };
    let mut runs: Vec<_> = probe.actions.chunk_by(u32::eq).map(format_run).collect();
    if runs.len() > MAX_PROBE_RUNS {
        runs.splice(MAX_PROBE_RUNS - 2..runs.len() - 1, ["…".to_owned()]);
    }
    match &runs[..] {
        [] => "none needed: the first observation is the cue".into(),
        [first @ .., last] if !first.is_empty() => format!("{}, then {last}", first.join(", ")),
        _ => runs.concat(),
    }
}

/// Describes the number of steps of discovery and of the gate.
pub(super) fn describe_steps(outcome: &Outcome) -> String {
    let learning = format_count(outcome.learning_steps, "learning step");
    let rounds = format_count(outcome.rounds.len(), "round");
    let gate = match (
        outcome.gate_steps,
        outcome.returns.iter().max_by_key(|interval| interval.samples),
    ) {
        (0, _) => "the gate did not run".into(),
        (steps, None) => format_count(steps, "gate step"),
        (steps, Some(interval)) => format!(
            "{} in {} of episodes",
            format_count(steps, "gate step"),
            format_count(interval.samples, "pair")
        ),
    };
    format!("{learning} in {rounds}; {gate}.")
}
