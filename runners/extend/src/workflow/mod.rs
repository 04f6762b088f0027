//! The workflow: rounds of discovery in one environment, and then the gate.

mod components;
mod discovery;
mod episode;
mod explorer;
mod gate;
mod run;
mod session;

pub use components::{Components, Slot};
pub use run::{WorkflowResult, compute_horizon};
pub use session::{Limits, Progress, Workflow, WorkflowError};
