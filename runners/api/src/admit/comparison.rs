//! The result of comparing a candidate agent with its baseline.

use rungs_packet::candidate::Clause;
use serde::Serialize;

use super::evaluation::{Analysis, TestDescription};
use super::{Decision, Reason};

/// The gate's result for two agents.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Comparison {
    /// The gate's decision.
    pub decision: Decision,
    /// The reason for an abstention; `None` for any other decision.
    pub reason: Option<Reason>,
    /// The design, the pairing and the scale.
    #[serde(flatten)]
    pub analysis: Analysis,
    /// The baseline's results.
    pub baseline: AgentSummary,
    /// The candidate's results.
    pub candidate: AgentSummary,
    /// How much better the candidate's mean score is than the baseline's, in score units. For a
    /// fixed gate, the difference in win rate.
    pub gain: f64,
    /// The lower bound on the gain. It is infinite if there are too few unbounded scores.
    pub low: f64,
    /// The upper bound on the gain, likewise.
    pub high: f64,
    /// The confidence level: per bound for the sequential gate, two-sided for a fixed gate.
    pub level: f64,
    /// The gain that the test must exceed, in score units.
    #[serde(skip)]
    pub margin: f64,
    /// The stated gain below which the gate may abstain.
    pub tolerance: Option<f64>,
    /// The test that was applied; `None` for a fixed gate.
    pub test: Option<TestDescription>,
    /// The one-sided p-value of the `final` design.
    pub p_value: Option<f64>,
    /// While the gate continues, the total number of units per agent at which scores like these
    /// would give a decision; `None` if they would give none within the design's limit.
    pub estimated_total: Option<u64>,
    /// A fixed gate's clauses; empty for the sequential gate.
    pub clauses: Vec<Clause>,
}

/// One agent's statistics in a comparison.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct AgentSummary {
    /// The number of included episodes. The sequential gate counts each id or cluster once.
    pub episodes: u64,
    /// The number of episodes for which the other agent has no result with the same id.
    pub unmatched: u64,
    /// The number of results that this agent lacks, and that count against a decision.
    pub missing: u64,
    /// The mean score; `None` if `episodes` is 0.
    pub mean: Option<f64>,
    /// The number of additional episodes requested; 0 unless the sequential gate continues.
    pub next: u64,
}
