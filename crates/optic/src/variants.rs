//! Creates the component of each variant.

use rungs_packet::{Component, optic::Optic};

use crate::settings::{ValidatedSettings, Variant};
use crate::{exact::Exact, sampled::Sampled, search::Search, sequential::Sequential};

impl ValidatedSettings {
    /// Creates an OPTIC component in its initial state.
    pub fn create_component(&self) -> Box<dyn Component<Optic>> {
        match self.0.variant {
            Variant::Exact => Box::new(Exact::new(self)),
            Variant::Fixed | Variant::Active => Box::new(Sampled::new(self)),
            Variant::Sequential => Box::new(Sequential::new(self)),
            Variant::Search | Variant::SearchUniform => Box::new(Search::new(self)),
        }
    }
}
