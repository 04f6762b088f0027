//! The fields of a registration file.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use rungs_packet::Digest;
use rungs_stats::{Level, Seed};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::endpoint::{Endpoint, is_default};
use super::external::{ComponentId, EXTERNAL};
use super::settings::{Settings, overlay_settings};
use super::toml_text::check_toml_size;
use crate::{Error, Metric};

/// The contents of a rung's TOML file.
///
/// The digest covers the serialized value, so a new field must be skipped at its default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Registration {
    /// The rung's id: letters, digits, `.`, `-` and `_`.
    pub id: String,
    /// The id of the ladder that runs the rung.
    pub ladder: String,
    /// The research question, as free text.
    pub question: String,
    /// The limitations of the result.
    #[serde(default, skip_serializing_if = "is_default")]
    pub limits: String,
    /// The expected outcome.
    pub expected: Outcome,
    /// When the rung is selected to run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub runs: RunPolicy,
    /// The root seed of the random streams. Defaults to `id`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub seed: Option<String>,
    /// The number of cases in each split.
    pub replications: u64,
    /// The base arm for ablations. Defaults to the first arm.
    #[serde(default, skip_serializing_if = "is_default")]
    pub primary: Option<String>,
    /// Ladder-specific settings.
    #[serde(default, skip_serializing_if = "is_default")]
    pub settings: Settings,
    /// Sets of cases, each with independent random streams.
    pub splits: Vec<Split>,
    /// Configurations that are run on every case with common random numbers.
    pub arms: Vec<Arm>,
    /// Additional measures, defined as expressions.
    #[serde(default, skip_serializing_if = "is_default")]
    pub metrics: Vec<Metric>,
    /// The reported metrics, including the gates that determine the outcome.
    #[serde(default, skip_serializing_if = "is_default")]
    pub endpoints: Vec<Endpoint>,
}

/// A set of cases.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Split {
    /// The split's name.
    pub name: String,
    /// The number of cases. Defaults to the rung's `replications`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replications: Option<u64>,
    /// Settings that override the rung's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub set: Settings,
}

/// A configuration that is run on every case.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arm {
    /// The arm's name.
    pub name: String,
    /// Settings that override the rung's and the split's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub set: Settings,
}

/// The outcome of a rung or gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// Every gate passed.
    Passed,
    /// At least one gate failed.
    FellShort,
    /// No gate failed, but one had no eligible case, or there are no gates.
    NotTested,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Passed => "passed",
            Self::FellShort => "fell short",
            Self::NotTested => "not tested",
        })
    }
}

/// When a rung is selected to run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunPolicy {
    /// Whenever its ladder is selected.
    #[default]
    WithLadder,
    /// Only when selected by id, because it is slow.
    WhenNamed,
    /// Never: it records an invalidated run, which is excluded from results.
    Never,
}

impl Registration {
    /// Computes the digest of the parsed values and the input file digests in `inputs`.
    pub(crate) fn compute_digest(&self, inputs: &BTreeMap<String, Digest>) -> Digest {
        Digest::from_json(&serde_json::json!({ "registration": self, "inputs": inputs }))
    }

    /// Returns the id of the rung that supersedes this one, if its rule was replaced.
    pub fn find_successor(&self) -> Option<&'static str> {
        let entry = rungs_registry::SUPERSEDED.iter().find(|(id, _)| *id == self.id);
        entry.map(|&(_, successor)| successor)
    }

    /// The name of the primary arm: `primary` if set, otherwise the first arm.
    pub fn primary_arm(&self) -> &str {
        self.primary.as_deref().or(self.arms.first().map(|arm| &*arm.name)).unwrap_or_default()
    }

    /// Returns the number of cases registered for the split at index `split`.
    pub fn get_case_count(&self, split: usize) -> u64 {
        self.splits[split].replications.unwrap_or(self.replications)
    }

    /// Returns the root seed of the rung's random streams.
    pub(crate) fn derive_seed(&self) -> Seed {
        Seed::new(self.root_seed())
    }

    /// The text from which every random stream is derived: `seed` if set, otherwise `id`.
    pub(crate) fn root_seed(&self) -> &str {
        self.seed.as_ref().unwrap_or(&self.id)
    }

    /// Returns the root seed of the split at index `split`.
    pub(crate) fn derive_split_seed(&self, split: usize) -> Seed {
        self.derive_seed().derive_child(&self.splits[split].name)
    }

    /// Returns the level per paired difference that gives the rung simultaneous coverage.
    pub(crate) fn compute_difference_level(&self) -> Level {
        let paired = self.endpoints.iter().filter(|endpoint| endpoint.minus.is_some());
        Level::default()
            .jointly(paired.map(|endpoint| endpoint.count_metrics(self.splits.len())).sum())
    }

    /// Merges the settings of the rung, `split` and `arm`, in increasing precedence.
    pub(crate) fn merge_settings(&self, split: usize, arm: usize) -> Settings {
        let mut merged = Settings::new();
        for layer in [&self.settings, &self.splits[split].set, &self.arms[arm].set] {
            overlay_settings(&mut merged, layer);
        }
        merged
    }

    /// Returns the external components that any arm uses.
    pub fn list_external_components(&self) -> BTreeSet<ComponentId> {
        let cells = (0..self.splits.len())
            .flat_map(|split| (0..self.arms.len()).map(move |arm| self.merge_settings(split, arm)));
        let parse_id = |(role, table): (String, Value)| {
            ComponentId::from_setting(&role, &table[EXTERNAL]).ok().flatten()
        };
        cells.flatten().filter_map(parse_id).collect()
    }

    /// Assigns `component` to every arm that does not set `external` for its role. Does nothing if
    /// the registration already specifies which arms use an external component of that role.
    pub(crate) fn assign_component(&mut self, component: &ComponentId) {
        if self.list_external_components().iter().any(|other| other.role == component.role) {
            return;
        }
        let sets_external = |layer: &Settings| {
            let mut nested = Settings::new();
            overlay_settings(&mut nested, layer);
            nested.get(&component.role).is_some_and(|table| table.get(EXTERNAL).is_some())
        };
        let assign = |layer: &mut Settings| {
            let previous = std::mem::take(layer);
            overlay_settings(layer, &previous);
            overlay_settings(layer, &component.to_settings());
        };
        if sets_external(&self.settings) {
            return;
        }
        if self.splits.iter().any(|split| sets_external(&split.set)) {
            // An arm's setting would override the split's.
            return assign(&mut self.settings);
        }
        let layers = self.arms.iter_mut().map(|arm| &mut arm.set);
        layers.filter(|layer| !sets_external(layer)).for_each(assign);
    }

    /// Serializes the registration as TOML.
    ///
    /// # Errors
    /// Fails if a setting has no TOML representation, such as null, or the output exceeds the size
    /// limit for parsing.
    pub fn to_toml(&self) -> Result<String, Error> {
        let text = toml::to_string(self).map_err(|error| {
            Error::Input(format!("`{}` cannot be serialized as TOML: {error}", self.id))
        })?;
        check_toml_size(&format!("the TOML serialization of `{}`", self.id), &text).map(|()| text)
    }
}
