//! Finds the independent units in agents' results, and matches them between agents.
//!
//! An *id* identifies a task, and pairs the agents' results on it. A *cluster* contains episodes
//! that are not independent, such as those of one training seed. A *unit* is a cluster if there are
//! any, or else an id, or else an episode. The thresholds are in `rungs_logs::thresholds`.

mod clusters;
mod conditions;
mod entries;
mod ids;
mod keys;
mod layout;
mod samples;

pub(super) use conditions::check_conditions;
pub(super) use entries::{Entry, Units};
pub use layout::PairingMode;
pub(super) use layout::UnitLayout;
pub(super) use samples::AgentSample;
