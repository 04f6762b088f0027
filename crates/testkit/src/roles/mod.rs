//! The conformance scenarios of each role.

mod composer;
mod dial;
mod extend;
mod monitor;
mod regime;
mod scenario;

pub use scenario::{Scenario, TestableRole};
