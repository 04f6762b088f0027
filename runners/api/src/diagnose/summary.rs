//! Formats a diagnosis as text.

use rungs_logs::{LogReport, Role};
use rungs_packet::dial::{Carrier, Diagnosis, Estimator, Finding, LagGain, Memory, Repair};

/// Formats the verdict, its scope, and the data needed to resolve an abstention.
pub(super) fn format_summary(
    diagnosis: &Diagnosis,
    parse_report: &LogReport,
    predicts_termination: bool,
) -> Vec<String> {
    let verdict = diagnosis.process.map_or("Abstain".to_owned(), |process| process.to_string());
    let mut messages = vec![format!("{verdict}."), format_memory(&diagnosis.memory)];
    messages.extend(
        predicts_termination.then(|| "That outcome is whether the episode terminates.".into()),
    );
    messages.extend(format_episode_gain(&diagnosis.memory));
    messages.extend(
        diagnosis.repair.iter().flat_map(|repair| format_repair(repair, &diagnosis.memory)),
    );
    messages.extend(format_missing_roles(parse_report));
    messages.push(
        match diagnosis.holding_times.as_ref().map(|times| times.finding) {
            None if !has_unused_column(parse_report) => {
                "The log has no durations, so only memory is tested."
            }
            None => "No durations were found, so only memory is tested. If an unused column holds them, name it with --duration or --time.",
            Some(Finding::Present) => "Steps take different times.",
            Some(Finding::Absent | Finding::Negligible) => "Steps take equally long.",
            Some(Finding::Undecided) => "Whether steps take equally long is undecided.",
        }
        .to_owned(),
    );
    if let Some(abstention) = &diagnosis.abstention {
        messages.push(format!("Cause: {}.", abstention.explanation));
        messages.push(format!("Next step: {}.", abstention.next_step));
    }
    messages.extend(diagnosis.more_episodes.map(|episode_count| {
        format!("Roughly {episode_count} more episodes like these would decide it.")
    }));
    if diagnosis.memory.finding == Finding::Undecided {
        messages.extend(find_high_cardinality_column(parse_report).map(|name| format!("The values of `{name}` rarely repeat. If they are measurements, pass it to --continuous.")));
    }
    messages
}

/// Returns whether a column has no role, other than the `source_row` that `augment` adds.
fn has_unused_column(parse_report: &LogReport) -> bool {
    parse_report.table.unused.iter().any(|name| name != "source_row")
}

/// Formats a warning about roles with no column, if the log has unused columns.
fn format_missing_roles(parse_report: &LogReport) -> Option<String> {
    let (roles, flags) =
        match (parse_report.has_role(Role::Action), parse_report.has_role(Role::Reward)) {
            (true, true) => return None,
            (false, true) => ("actions", "--action"),
            (true, false) => ("rewards", "--reward"),
            (false, false) => ("actions or rewards", "--action and --reward"),
        };
    has_unused_column(parse_report).then(|| {
        format!("The log was tested without {roles}, since none were found. If unused columns hold them, name those with {flags}: the verdict may change.")
    })
}

fn format_memory(memory: &Memory) -> String {
    let Memory { threshold, lags, .. } = memory;
    let history = match lags {
        1 => "the previous step".to_owned(),
        _ => format!("the history, at lags up to {lags},"),
    };
    let scope = match memory.estimator {
        Estimator::Regression => "for the learned predictor and the logging policy",
        _ => "under the logging policy",
    };
    match memory.finding {
        _ if *lags == 0 => "No episode has two steps, so there is no history to test.".to_owned(),
        Finding::Present => format!(
            "The observation is not a state: {} predicts the outcome of a step beyond the current observation and action.",
            memory.strongest.as_ref().map_or("the history".to_owned(), format_carrier)
        ),
        Finding::Absent => {
            format!("The gain from {history} is below {threshold} nats per step, {scope}.")
        }
        Finding::Negligible => format!(
            "Memory is real but negligible: the gain from {history} is above 0 and below {threshold} nats per step, {scope}."
        ),
        Finding::Undecided => {
            format!(
                "The log does not show whether the history adds more than {threshold} nats per step."
            )
        }
    }
}

fn format_carrier(entry: &LagGain) -> String {
    match (entry.carrier, entry.lag) {
        (Carrier::Window, _) => "the history".to_owned(),
        (carrier, 1) => {
            format!("the previous {}", carrier.to_string().trim_start_matches("whole "))
        }
        (carrier, lag) => format!("the {carrier} {lag} steps back"),
    }
}

/// Explains a finding of memory whose mean gain per step is not above the threshold.
fn format_episode_gain(memory: &Memory) -> Option<String> {
    let is_concentrated = memory.finding == Finding::Present && memory.gain.low <= memory.threshold;
    let gain = memory
        .episode_gain
        .filter(|gain| is_concentrated && gain.low > memory.episode_threshold)?;
    Some(format!(
        "The gain is concentrated in a few steps: at least {:.2} nats per episode.",
        gain.low
    ))
}

fn format_repair(repair: &Repair, memory: &Memory) -> [String; 2] {
    let Repair { extension, cause, gain_before, gain_after } = repair;
    let features = match &extension.features[..] {
        [feature] => format!("`{}`", feature.name),
        [first, second] => format!("`{}` and `{}`", first.name, second.name),
        features => format!("{} features", features.len()),
    };
    let remainder = if *gain_after > memory.threshold { ", so some memory remains" } else { "" };
    [
        format!("The likely cause is {cause}."),
        format!(
            "Adding {features} to the observation changes the held-out gain from {gain_before:.4} to {gain_after:.4} nats per step{remainder}."
        ),
    ]
}

/// Returns the name of a discrete column with too many distinct labels for its row count.
fn find_high_cardinality_column(parse_report: &LogReport) -> Option<&str> {
    let is_high_cardinality = |distinct: u64| distinct > 100 && 10 * distinct > parse_report.steps;
    let column = parse_report.columns.iter().find(|column| {
        column.role != Role::Reward && column.distinct.is_some_and(is_high_cardinality)
    });
    column.map(|column| column.name.as_str())
}
