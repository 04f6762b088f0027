//! The `extend` ladder: connects a live environment to DIAL-URL, CLIC, OPTIC, the planner and RELIC.
//!
//! [`Extend`] scores the [`workflow`] against true models, and [`SingleRun`] saves one run of it on
//! any environment. This crate must never expose a model's tables or hidden state to a component.

mod agent;
mod evaluator;
mod experiment;
mod ladder;
pub mod learner;
mod recording;
mod settings;
mod single_run;
mod stages;
pub mod workflow;

pub use agent::Agent;
pub use ladder::Extend;
pub use recording::{JOURNAL_FILE, check_spaces};
pub use settings::{DEFAULT_GATE_STEPS, DEFAULT_STEPS};
pub use single_run::{CompletedRun, SingleRun, Target};
