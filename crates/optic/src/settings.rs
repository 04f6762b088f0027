//! OPTIC's settings and their validation.

use rungs_packet::clic::MAX_PULLS;
use rungs_packet::optic::{Clause, MAX_LENGTH};
use rungs_stats::{Level, wilson};
use serde::{Deserialize, Serialize};

use crate::error::{Error, MAX_EPISODES};

const CLAUSES: [Clause; 6] = [
    Clause::Completes,
    Clause::Alphabet,
    Clause::Repeatable,
    Clause::Undisturbed,
    Clause::Reveals,
    Clause::Compound,
];
/// The maximum number of proposals that the gate tests.
pub(crate) const MAX_PROPOSALS: u32 = 8;

/// How OPTIC gathers evidence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Variant {
    /// Uses the exact outcome distribution of each script.
    Exact,
    /// Uses one sample of each script.
    Fixed,
    /// Adds batches to the undecided clauses.
    Active,
    /// Bets on each batch, and stops testing a clause as soon as it is certified.
    Sequential,
    /// Searches for a probe in order of posterior probability, and certifies it as `Sequential`.
    Search,
    /// Searches with uniform sampling of all sequences: a control for `Search`.
    SearchUniform,
}

/// OPTIC's table in a registration.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// How evidence is gathered.
    pub variant: Variant,
    /// The simultaneous coverage of all intervals; for the anytime-valid variants, one minus the
    /// probability of a false admission.
    pub level: Level,
    /// The rate that each clause must exceed.
    pub thresholds: Thresholds,
    /// The pulls of each action that determine which has the higher reward in an episode.
    pub pulls: u32,
    /// Episodes in the first sample of each script.
    pub episodes: u32,
    /// Episodes in each further batch.
    pub batch: u32,
    /// The maximum number of episodes per script.
    pub max_episodes: u32,
    /// For the anytime-valid variants, one minus the probability of rejecting a valid probe.
    pub power: Level,
    /// The maximum sequence length in a search.
    pub max_length: u32,
    /// The maximum number of episodes in a search, excluding certification.
    pub search_episodes: u32,
}

/// The rate that each clause must exceed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    /// The fraction of runs that return a response.
    pub completes: f64,
    /// The fraction of responses that are in the alphabet.
    pub alphabet: f64,
    /// The fraction of repeated responses that agree.
    pub repeatable: f64,
    /// The fraction of episodes with the same better action before and after; 0.5 if random.
    pub undisturbed: f64,
    /// The fraction of responses that identify the better action, per action; 0.5 if random.
    pub reveals: f64,
    /// The fraction of episodes in which a part fails to predict the probe's response, per part.
    pub compound: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            variant: Variant::Active,
            level: Level::default(),
            thresholds: Thresholds::default(),
            pulls: 16,
            episodes: 100,
            batch: 100,
            max_episodes: 800,
            power: Level::default(),
            max_length: 4,
            search_episodes: 200_000,
        }
    }
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            completes: 0.85,
            alphabet: 0.85,
            repeatable: 0.85,
            undisturbed: 0.7,
            reveals: 0.6,
            compound: 0.2,
        }
    }
}

impl Thresholds {
    pub(crate) fn get_entry(&self, clause: Clause) -> (&'static str, f64) {
        match clause {
            Clause::Completes => ("thresholds.completes", self.completes),
            Clause::Alphabet => ("thresholds.alphabet", self.alphabet),
            Clause::Repeatable => ("thresholds.repeatable", self.repeatable),
            Clause::Undisturbed => ("thresholds.undisturbed", self.undisturbed),
            Clause::Reveals => ("thresholds.reveals", self.reveals),
            Clause::Compound => ("thresholds.compound", self.compound),
        }
    }
}

/// The number of rates in the contract of a probe with two primitives.
const DEFAULT_RATE_COUNT: usize = 9;

impl Settings {
    /// Validates the settings.
    ///
    /// # Errors
    /// Returns an error for the first invalid setting.
    pub fn into_validated(self) -> Result<ValidatedSettings, Error> {
        if !(1..=MAX_PULLS).contains(&self.pulls) {
            return Err(Error::Pulls(self.pulls));
        } else if !(1..=MAX_EPISODES).contains(&self.episodes) {
            return Err(Error::Episodes(self.episodes));
        } else if !(self.episodes..=MAX_EPISODES).contains(&self.max_episodes) {
            return Err(Error::MaxEpisodes(self.max_episodes));
        } else if self.batch == 0 {
            return Err(Error::Batch);
        } else if !(1..=MAX_LENGTH as u32).contains(&self.max_length) {
            return Err(Error::MaxLength(self.max_length));
        }
        let episodes = self.get_episode_limit();
        let best_case =
            wilson(episodes.into(), episodes.into(), self.level.jointly(DEFAULT_RATE_COUNT));
        for (key, value) in CLAUSES.map(|clause| self.thresholds.get_entry(clause)) {
            if !(0.0 < value && value < 1.0) {
                return Err(Error::Threshold { key, value });
            } else if self.variant != Variant::Exact && best_case.low <= value {
                return Err(Error::Unreachable { key, episodes });
            }
        }
        Ok(ValidatedSettings(self))
    }

    pub(crate) fn get_episode_limit(&self) -> u32 {
        if self.variant == Variant::Fixed { self.episodes } else { self.max_episodes }
    }
}

/// Settings that passed validation.
#[derive(Debug, Clone, PartialEq)]
pub struct ValidatedSettings(pub(crate) Settings);

impl ValidatedSettings {
    /// Returns the episode budget of a task, for a probe of `length` primitives.
    pub fn compute_budget(&self, length: Option<usize>) -> u64 {
        let scripts =
            CLAUSES.len() + length.filter(|_| !self.is_search_variant()).unwrap_or(MAX_LENGTH);
        let certification_budget = u64::from(self.0.max_episodes) * scripts as u64;
        if self.is_search_variant() || length.is_none() {
            return u64::from(self.0.search_episodes)
                + u64::from(MAX_PROPOSALS) * certification_budget;
        }
        certification_budget
    }

    /// Returns whether the variant searches for a probe, and so needs no registered one.
    pub fn is_search_variant(&self) -> bool {
        matches!(self.0.variant, Variant::Search | Variant::SearchUniform)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn validation_error_reports_setting_key() {
        let create_defaults = Settings::default;
        let invalid = [
            Settings {
                thresholds: Thresholds { reveals: 0.0, ..Thresholds::default() },
                ..create_defaults()
            },
            Settings { variant: Variant::Fixed, episodes: 20, ..create_defaults() },
            Settings { pulls: 0, ..create_defaults() },
            Settings { episodes: 0, ..create_defaults() },
            Settings { max_episodes: 99, ..create_defaults() },
            Settings { batch: 0, ..create_defaults() },
            Settings { max_length: 0, ..create_defaults() },
        ];
        let keys = invalid.map(|settings| settings.into_validated().unwrap_err().key());
        let thresholds = ["thresholds.reveals", "thresholds.completes"];
        assert_eq!(keys[..2], thresholds);
        assert_eq!(keys[2..], ["pulls", "episodes", "max_episodes", "batch", "max_length"]);
    }
}
