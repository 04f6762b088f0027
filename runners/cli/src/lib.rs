//! The `rungs` command line.
//!
//! This crate only converts arguments for `rungs-api`, and prints what `rungs-report` renders.

mod admit;
mod alfworld;
mod augment;
mod commands;
mod components;
mod console;
mod control;
mod diagnose;
mod extend;
mod packets;
mod power;
mod program;
mod runs;
mod simulate;

pub use program::main;
