//! Bindings for extending an agent in a live environment, and for running its policy.

mod finite;
mod learner;
mod policy;

pub(crate) use finite::{extend_finite, is_model_name};
pub(crate) use learner::{Encoder, LearnerRun, read_learner_run};
pub(crate) use policy::PolicyRunner;
