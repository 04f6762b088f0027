//! Creates the component of each variant.

use rungs_packet::{Component, clic::Clic};

use crate::settings::{ValidatedSettings, Variant};
use crate::{exact::Exact, sampled::Sampled, sequential::Sequential};

impl ValidatedSettings {
    /// Creates a CLIC component in its initial state.
    pub fn create_component(&self) -> Box<dyn Component<Clic>> {
        match self.0.variant {
            Variant::Exact => Box::new(Exact(self.clone())),
            Variant::Fixed => Box::new(Sampled::new(self, self.0.episodes)),
            Variant::Active => Box::new(Sampled::new(self, self.0.max_episodes)),
            Variant::Sequential => Box::new(Sequential::new(self)),
        }
    }
}
