//! Tests whether the history predicts when an episode terminates.

use rungs_dial_url::{Settings, classify_episodes, diagnose_episodes};
use rungs_logs::Log;
use rungs_packet::dial::{Column, Diagnosis, Episodes, Finding, ProcessType, Values};

use crate::{Error, Result};

/// Adds the memory that only predicts terminations to `diagnosis`, if it has found no other memory.
/// Returns whether there is such memory.
///
/// The test conditions on the step index, because a log does not show whether the environment or
/// its logger limits the length of an episode.
pub(super) fn add_termination_memory(
    log: &Log,
    diagnosis: &mut Diagnosis,
    settings: &Settings,
) -> Result<bool> {
    let has_memory = |diagnosis: &Diagnosis| diagnosis.memory.finding == Finding::Present;
    let episodes = (!has_memory(diagnosis)).then(|| log.build_termination_episodes());
    let Some(mut episodes) = episodes.flatten() else { return Ok(false) };
    episodes.observation.push(build_step_column(&episodes));
    if !classify_episodes(&episodes, settings).is_ok_and(|result| has_memory(&result)) {
        return Ok(false);
    }
    episodes.observation.pop();
    let mut result = diagnose_episodes(&episodes, settings).map_err(Error::input)?;
    if !has_memory(&result) {
        return Ok(false);
    }
    // The termination column is 0 throughout the history, and `augment` does not have it.
    let name = episodes.reward.pop().map_or_default(|column| column.name);
    result.repair.take_if(|repair| repair.extension.inputs.iter().any(|input| input.name == name));
    let has_holding_times = match diagnosis.holding_times.as_ref().map(|times| times.finding) {
        Some(Finding::Undecided) => None,
        finding => Some(finding == Some(Finding::Present)),
    };
    diagnosis.process =
        has_holding_times.map(|varies| ProcessType::from_constructors(true, varies));
    if diagnosis.process.is_some() {
        (diagnosis.abstention, diagnosis.more_episodes) = (None, None);
    }
    (diagnosis.memory, diagnosis.repair) = (result.memory, result.repair);
    Ok(true)
}

fn build_step_column(episodes: &Episodes) -> Column {
    let codes: Vec<u32> =
        episodes.iter_row_ranges().flat_map(|rows| 0..rows.len() as u32).collect();
    let labels = (0..=codes.iter().copied().max().unwrap_or(0)).map(|index| index.to_string());
    let values = Values::Discrete { labels: labels.collect(), codes };
    Column { name: "(step index)".into(), values }
}
