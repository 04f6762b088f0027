//! The commands that extend an agent in a live environment, and run its policy.

pub(crate) mod command;
pub(crate) mod policy;
