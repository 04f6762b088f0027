//! The registered rungs and their lock file, embedded so that rungs runs from any directory.
//!
//! This crate only embeds text. It must not parse or interpret registrations.

/// Each rung's id and registration, sorted by id.
pub const RUNGS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/rungs.rs"));

/// The lock: a TOML table from rung id to digest.
pub const LOCK: &str = include_str!("../lock.toml");

/// The id of each rung whose rule was replaced, and that of its successor. A superseded rung is a
/// record: it is listed and its stored runs verify, but it is never run.
pub const SUPERSEDED: &[(&str, &str)] = &[("dial-url-2", "dial-url-3")];
