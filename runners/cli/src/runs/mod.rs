//! The commands for registered rungs and run directories.

pub(crate) mod ablate;
pub(crate) mod data;
pub(crate) mod diff;
pub(crate) mod launch;
pub(crate) mod list;
pub(crate) mod merge;
mod progress;
pub(crate) mod register;
pub(crate) mod replay;
pub(crate) mod run;
pub(crate) mod show;
pub(crate) mod verify;
