//! RELIC's anytime-valid gate: any number of contexts and actions, and rewards from 0 to 1.
//!
//! The gate admits the policy that takes each context's best action once two claims are certified:
//!
//! 1. in every context, no action is better than the policy's by more than the tolerance;
//! 2. the policy has a higher expected reward than every policy that ignores the context.
//!
//! The probability of ever admitting a policy for which either is false is at most `alpha`, for any
//! trial allocation and any number of interim analyses. `docs/guarantees.md` has the proof.

mod allocate;
mod component;
mod design;
mod gate;
mod standalone;
mod two_by_two;

pub use allocate::Batch;
pub(crate) use allocate::compute_batch_size;
pub(crate) use component::Sequential;
pub use design::{Allocation, Design};
pub use gate::{SequentialGate, Step, StopReason};

#[cfg(test)]
mod tests;
