//! The traits that all components and evidence sources implement.

use crate::{Input, Role, Uncertainty, Verdict};

/// The output of one component step.
#[derive(Debug)]
pub enum Step<R: Role> {
    /// The component requests evidence.
    Request(R::Request),
    /// The component returns its verdict.
    Conclude(Verdict<R::Extension>, Uncertainty),
}

/// A state machine that implements a role. It returns requests and never calls a world directly.
pub trait Component<R: Role> {
    /// Starts the task in `input`, resetting any state from an earlier task.
    ///
    /// # Errors
    /// Returns a [`Fault`], never a verdict, if the component cannot run.
    fn start(&mut self, input: &Input<R>) -> Result<Step<R>, Fault>;

    /// Processes `evidence`, the response to the last request.
    ///
    /// # Errors
    /// As for `start`.
    fn observe(&mut self, evidence: &R::Evidence) -> Result<Step<R>, Fault>;

    /// Returns named values that describe the task just concluded, such as an iteration count. A
    /// registration's metrics refer to them as `ROLE.NAME`. They are not part of the verdict.
    fn take_measures(&mut self) -> Vec<(String, f64)> {
        Vec::new()
    }
}

/// A provider of evidence for a role's requests: a simulator, a recording, a process or a file.
pub trait Source<R: Role> {
    /// Collects the evidence for `request`.
    ///
    /// # Errors
    /// Returns a [`Fault`] if the evidence is unavailable.
    fn collect_evidence(&mut self, request: &R::Request) -> Result<R::Evidence, Fault>;
}

/// An execution failure, such as a crash or a protocol violation. It is never a verdict.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("fault in {party}: {cause}")]
pub struct Fault {
    /// The name of the component or world that failed.
    pub party: String,
    /// The error message.
    pub cause: String,
}

impl Fault {
    /// Creates a fault attributed to `party`, with the message `cause`.
    pub fn new(party: impl Into<String>, cause: impl ToString) -> Self {
        Self { party: party.into(), cause: cause.to_string() }
    }
}
