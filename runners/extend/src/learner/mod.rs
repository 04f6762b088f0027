//! The workflow for a user's own learner: find an extension in random rollouts, train with and
//! without it, and gate over training seeds.
//!
//! The caller runs the environment and the learner. A [`Record`] holds the results so far, and
//! determines the next [`Request`]. The [`Learner`] ladder stores a finished record.

mod decision;
mod encoder;
mod ladder;
mod proposal;
mod record;

pub use decision::{Comparison, MeanEstimate, Reason, Request};
pub use encoder::{Encoder, Encoding, OutputColumn};
pub use ladder::{Learner, RECORD_FILE, build_registration};
pub use proposal::{Proposal, Trajectory, propose_extension};
pub use record::{Arm, Record, Settings, Trial};

#[cfg(test)]
mod tests;
