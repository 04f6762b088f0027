//! Tests of the readers on small, realistic inputs.

#![allow(clippy::unwrap_used, reason = "test helpers")]

mod formats;
mod log;
mod support;
mod trials;
