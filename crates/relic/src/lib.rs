//! RELIC admits an extension of an agent's policy, or reports the reason for not admitting it.
//!
//! - [`Settings`] selects a gate for a policy that is conditioned on a probe's response.
//! - [`sequential`] has the forms of that gate that are valid at any stopping time.
//! - [`monitor`] monitors an admitted policy, and revokes it when an audit shows it is suboptimal.
//! - [`candidate`] compares a candidate agent with fixed thresholds.
//! - [`agents`] tests the differences between the mean scores of two or more agents.
//! - [`planner`] and [`returns`] plan in a learned model, and gate the plan on fresh episodes.
//! - [`schema`] searches compositions of opaque stages for a candidate.
//!
//! This crate must not depend on a world, its hidden state or another component.

mod cells;
mod error;
mod exact;
mod factory;
mod range;
mod sampled;
mod settings;

pub mod agents;
pub mod candidate;
pub mod monitor;
pub mod planner;
pub mod returns;
pub mod schema;
pub mod sequential;

pub use error::Error;
pub use settings::{Settings, ValidatedSettings, Variant};
