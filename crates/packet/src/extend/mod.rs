//! The packets of `extend`, the workflow that improves an agent in a live [`Environment`].
//!
//! Each round of discovery runs [`MemoryRole`], [`DecisionsRole`], [`ProbesRole`] and
//! [`PlannerRole`]. [`GateRole`] runs once, after the last round.

mod decisions;
mod environment;
mod gate;
mod memory;
mod no_request;
mod outcome;
mod plan;
mod policy;
mod probes;

pub use decisions::*;
pub use environment::*;
pub use gate::*;
pub use memory::*;
pub use no_request::NoRequest;
pub use outcome::*;
pub use plan::*;
pub use policy::*;
pub use probes::*;
