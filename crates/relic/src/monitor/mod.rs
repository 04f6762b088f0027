//! Monitors an admitted policy in deployment.
//!
//! A CUSUM alarm on the rewards needs no extra episodes and has no error guarantee. When it
//! triggers, an audit compares the policy with other actions on new episodes, and only an audit
//! revokes. The audits split one error rate, which bounds the probability of ever revoking a policy
//! that remains optimal.

mod component;
mod error;
mod settings;

pub use error::Error;
pub use settings::{Settings, ValidatedSettings, Variant};
