//! Creates the component that validated settings select.

use rungs_packet::{Component, relic::Relic};

use crate::exact::Exact;
use crate::sampled::Sampled;
use crate::sequential::{Allocation, Sequential};
use crate::settings::{ValidatedSettings, Variant};

impl ValidatedSettings {
    /// Creates a RELIC component in its initial state.
    pub fn create_component(&self) -> Box<dyn Component<Relic>> {
        match self.0.variant {
            Variant::Exact => Box::new(Exact::default()),
            Variant::Sequential => {
                Box::new(Sequential::new(self.0.build_design(Allocation::OpenOnly)))
            }
            Variant::SequentialUniform => {
                Box::new(Sequential::new(self.0.build_design(Allocation::Uniform)))
            }
            _ => Box::new(Sampled::new(self)),
        }
    }
}
