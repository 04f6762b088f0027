//! Extends an agent in a live environment, and runs the resulting policy.
//!
//! ```
//! use rungs_api::components::Limits;
//! use rungs_api::extend::{
//!     EnvironmentSource, ExtendHooks, ExtendOptions, PolicyRunner, extend_agent,
//! };
//!
//! let timeout = std::time::Duration::from_secs(30);
//! let limits = Limits { timeout, should_stop: std::sync::Arc::new(|| false) };
//! let source = EnvironmentSource::from_name("cue-corridor", &limits)?;
//! let options = ExtendOptions { steps: 2000, ..ExtendOptions::default() };
//! let result = extend_agent(source, &options, &ExtendHooks::default())?;
//! let mut policy = PolicyRunner::new(&result.policy, "0")?;
//! assert!(policy.reset(Some(&"red".into()))?.is_string());
//! # Ok::<(), rungs_api::Error>(())
//! ```

mod description;
pub mod learner;
mod operation;
mod policy_file;
mod policy_runner;
mod process;
mod result;
mod source;
mod values;

pub use description::SpaceDescription;
pub use operation::{ExtendHooks, ExtendOptions, Progress, extend_agent};
pub use policy_file::PolicyFile;
pub use policy_runner::PolicyRunner;
pub use process::ProcessEnvironment;
pub use result::{Decision, ExtendResult};
pub use rungs_packet::extend::{Environment, Outcome, Policy, SpaceColumn, Spaces, StepResult};
pub use source::{EnvironmentSource, LiveEnvironment, LoadedModel};
