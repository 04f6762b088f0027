//! Tests of the engine through its public interface.

mod households;
mod library;
mod official;
mod plans;
