//! The DIAL-URL ladder: connects the worlds, the component and the harness.
//!
//! Splits are worlds, and arms are budgets and rules. This crate must never estimate anything, and
//! never expose a world's true type to the component.

mod cell;
mod experiment;
mod ladder;
mod models;

pub use cell::MAX_ROWS;
pub use ladder::DialUrl;
pub use models::load_world;
