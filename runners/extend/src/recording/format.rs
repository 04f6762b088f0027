//! The files and lines of a recording, and the limits of an environment.

use std::collections::BTreeSet;

use rungs_packet::extend::{ACTION_COLUMN, REWARD_COLUMN, Rollout, Spaces};
use serde::{Deserialize, Serialize};

/// The name of the recording of an unfinished run.
pub const JOURNAL_FILE: &str = "episodes.jsonl";
/// The name of the recording of a finished run.
pub(super) const ARCHIVE_FILE: &str = "episodes.jsonl.gz";
pub(super) const FORMAT_VERSION: u32 = 1;
/// The party of a fault in a recording.
pub(super) const PARTY: &str = "the recording";

const MAX_COLUMNS: usize = 1000;
const MAX_LABELS: usize = 1_000_000;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Header {
    pub format: u32,
    pub spaces: Spaces,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Episode {
    pub seed: u32,
    pub rollout: Rollout,
    /// Whether the environment truncated the episode at its last step.
    pub truncated: bool,
}

fn find_duplicate<'a>(mut names: impl Iterator<Item = &'a String>) -> Option<&'a String> {
    let mut unique_names = BTreeSet::new();
    names.find(|&name| !unique_names.insert(name))
}

/// Checks the conditions that [`Spaces`] documents, and the limits of its size.
///
/// # Errors
/// With the violated condition.
pub fn check_spaces(spaces: &Spaces) -> Result<(), String> {
    let Spaces { observation, actions, placeholder } = spaces;
    if !(1..=MAX_COLUMNS).contains(&observation.len()) {
        let count = observation.len();
        return Err(format!("an observation must have 1 to {MAX_COLUMNS} columns; got {count}"));
    }
    let reserved = [ACTION_COLUMN, REWARD_COLUMN].map(String::from);
    if let Some(name) = find_duplicate(reserved.iter().chain(observation.iter().map(|c| &c.name))) {
        return Err(format!(
            "the observation columns must have distinct names other than `action` and `reward`; got `{name}`"
        ));
    }
    let columns = observation.iter().map(|column| (&*column.name, &column.labels));
    for (name, labels) in columns.chain([(ACTION_COLUMN, actions)]) {
        if !(1..=MAX_LABELS).contains(&labels.len()) {
            let count = labels.len();
            return Err(format!("`{name}` must have 1 to {MAX_LABELS} values; got {count}"));
        } else if let Some(label) = find_duplicate(labels.iter()) {
            return Err(format!("`{name}` has the value `{label}` twice"));
        }
    }
    placeholder.iter().try_for_each(|first| spaces.check_observation(first))
}
