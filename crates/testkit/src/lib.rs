//! Utilities for testing one component or world in isolation.
//!
//! - [`fixtures`] has the upstream packets and the input of each role.
//! - [`transcript`] and [`show`] format text for `insta::assert_snapshot!`.
//! - [`Suite`] runs the conformance checks on a component, [`check_world`] on a world, and
//!   [`check_environment`] on a live environment.
//!
//! This crate must never depend on a component.
//!
//! ```
//! use rungs_packet::relic::Relic;
//! use rungs_testkit::{Suite, transcript};
//!
//! let gate = rungs_relic::Settings::default().into_validated()?;
//! Suite::<Relic>::default().check(|| gate.create_component())?;
//! assert!(transcript(&mut *gate.create_component())?.contains("verdict: admitted"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod environment;
mod finding;
mod roles;
mod snapshot;
mod suite;
mod world;

pub mod fixtures;

pub use environment::check_environment;
pub use finding::{Check, Failure, Report};
pub use roles::{Scenario, TestableRole};
pub use snapshot::{format_inline, show, transcript};
pub use suite::Suite;
pub use world::check_world;
