//! CLIC tests whether observationally equivalent episodes respond differently to intervention.
//!
//! It pulls two actions early and late in each episode. The *witness* is that an action's reward
//! predicts its own later rewards. The *counter-witness* is that it predicts the other action's
//! in the opposite direction, which excludes an episode-level offset that is common to both.
//!
//! This crate must not depend on a world, a probe, a policy or another component.

pub mod aliasing;
mod error;
mod exact;
mod sampled;
mod sequential;
mod settings;
mod variants;
mod witness;

pub use error::Error;
pub use settings::{Settings, ValidatedSettings, Variant};
