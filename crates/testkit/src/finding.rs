//! The result types of a conformance suite.

use std::fmt;

use rungs_packet::Fault;
use serde::Serialize;

/// One check of the conformance contract.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    /// The packets are valid, the budget is not exceeded, and no fault occurs.
    Protocol,
    /// The same input produces the same packets, regardless of earlier tasks.
    Deterministic,
    /// A component's false admission rate is at most its declared error rate.
    FalseAdmissions,
    /// A component admits a large true effect.
    Power,
    /// A world's samples are independent and consistent with its ground truth.
    Truthful,
}

impl Check {
    pub(crate) fn into_failure(self, message: impl ToString) -> Failure {
        Failure { check: self, why: message.to_string() }
    }
}

/// The first check that failed.
#[derive(Clone, PartialEq, Eq, Serialize)]
pub struct Failure {
    /// The failed check.
    pub check: Check,
    /// A message with the observed and the expected result.
    pub why: String,
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Check::Protocol.into_failure(fault)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let summary = match self.check {
            Check::Protocol => "protocol violation",
            Check::Deterministic => "non-deterministic output",
            Check::FalseAdmissions => "false-positive rate too high",
            Check::Power => "statistical power too low",
            Check::Truthful => "invalid samples",
        };
        write!(f, "conformance failed: {summary}: {}", self.why)
    }
}

/// Delegates to `Display`, so that `unwrap` in a test prints the readable message.
impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Failure {}

/// The results of a suite in which every check passed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Report {
    /// One message per scenario or check.
    pub findings: Vec<String>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.findings.join("\n"))
    }
}
