//! Settings for proposing and admitting a schema.

use rungs_packet::text_game::Stage;
use serde::{Deserialize, Serialize};

use super::error::{Error, MAX_STAGE_COUNT, MIN_STAGE_COUNT};
use crate::candidate::{self, ThresholdGate};

/// Returns the length of the longest well-typed prefix of a sequence of stages.
pub type Grammar = fn(&[Stage]) -> usize;

/// The source of the composition.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Variant {
    /// From the experimenter.
    Supplied,
    /// From a search on discovery games.
    Searched,
}

/// The settings of [`Relic`](super::Relic).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The source of the composition.
    pub variant: Variant,
    /// The composition of the `supplied` variant.
    pub supplied: Vec<Stage>,
    /// Stages that may not be used.
    pub withheld: Vec<Stage>,
    /// The maximum number of stages in a searched composition.
    pub longest: usize,
    /// The number of consecutive identical actions that activates a schema; 0 is always active.
    pub trigger: u32,
    /// The gate that a schema must pass.
    pub gate: candidate::Settings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            variant: Variant::Searched,
            supplied: Vec::new(),
            withheld: Vec::new(),
            longest: 8,
            trigger: 3,
            gate: candidate::Settings::default(),
        }
    }
}

impl Settings {
    pub(super) fn build_gate(&self, grammar: Grammar) -> Result<ThresholdGate, Error> {
        if self.variant == Variant::Supplied {
            let index = grammar(&self.supplied);
            if let Some(&stage) = self.supplied.get(index) {
                return Err(Error::IllTyped { stage, position: index + 1 });
            }
            if self.supplied.is_empty() {
                return Err(Error::NothingSupplied);
            }
            if let Some(&stage) = self.supplied.iter().find(|stage| self.withheld.contains(stage)) {
                return Err(Error::Withheld(stage));
            }
        }
        if !(MIN_STAGE_COUNT..=MAX_STAGE_COUNT).contains(&self.longest) {
            return Err(Error::Longest(self.longest));
        }
        Ok(self.gate.build_gate()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rejects_invalid_settings() {
        let mut settings = Settings { variant: Variant::Supplied, ..Settings::default() };
        assert_eq!(settings.build_gate(<[_]>::len), Err(Error::NothingSupplied));
        (settings.supplied, settings.withheld) = (vec![Stage::Find], vec![Stage::Find]);
        assert_eq!(settings.build_gate(<[_]>::len), Err(Error::Withheld(Stage::Find)));
        let ill_typed = Error::IllTyped { stage: Stage::Find, position: 1 };
        assert_eq!(settings.build_gate(|_| 0), Err(ill_typed));
        for longest in [3, 40] {
            let settings = Settings { longest, ..Settings::default() };
            assert_eq!(settings.build_gate(<[_]>::len), Err(Error::Longest(longest)));
        }
    }
}
