//! The settings of the model search.

use serde::{Deserialize, Serialize};

/// The largest number of hidden states per context that the inference supports.
pub(super) const MAX_STATES: usize = 32;

/// The class of models that is searched.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Variant {
    /// Hidden states and history features.
    #[default]
    Latent,
    /// The observation alone, which bypasses the search.
    Markov,
}

/// The table `dial-url` of an `extend` rung.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The class of models.
    pub variant: Variant,
    /// The maximum number of hidden states per observation.
    pub max_states: usize,
    /// The computation spent on the search, relative to the default.
    pub effort: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { variant: Variant::Latent, max_states: MAX_STATES, effort: 1.0 }
    }
}

impl Settings {
    /// Returns the settings if they are valid.
    ///
    /// # Errors
    /// With the key of the first invalid setting, and the cause.
    pub fn into_validated(self) -> Result<Self, (&'static str, String)> {
        let Self { max_states, effort, .. } = self;
        if !(1..=MAX_STATES).contains(&max_states) {
            Err(("max_states", format!("must be from 1 to {MAX_STATES}; got {max_states}")))
        } else if !(0.01..=1000.0).contains(&effort) {
            Err(("effort", format!("must be from 0.01 to 1000; got {effort}")))
        } else {
            Ok(self)
        }
    }
}
