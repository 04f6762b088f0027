//! The search for a composition of predefined stages, and its admission.
//!
//! [`Relic`] proposes one composition per task type, either supplied or found by a search on
//! discovery games, and evaluates it with the [`candidate`](crate::candidate) gate on held-out
//! games. Stages are opaque here: the caller's [`Grammar`] defines which sequences are valid.

mod component;
mod error;
mod search;
mod settings;

pub use component::Relic;
pub use error::{Error, FeasibilityError};
pub use settings::{Grammar, Settings, Variant};
