//! Simulated worlds that respond to evidence requests.
//!
//! - [`regime`] contains the worlds of the AGENTIC ladder.
//! - [`finite`] contains finite decision processes, built in or parsed from `.pomdp` files.
//!
//! A world's hidden state is exposed only in evaluator packets. This crate must not depend on any
//! component or gate.

pub mod finite;
pub mod regime;
