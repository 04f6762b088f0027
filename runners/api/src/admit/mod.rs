//! `rungs admit` and `rungs compare`: the gates on user-supplied trials and episode results.
//!
//! This module maps names to indices and scores to values, and validates the roles of columns
//! against the data. RELIC computes the decisions.

mod candidate;
mod categories;
mod comparison;
mod confounding;
mod error;
mod evaluation;
mod names;
mod operations;
mod options;
mod outcomes;
mod ranking;
mod rule;
mod scale;
mod table;
mod units;

pub use categories::{Category, CategoryResult};
pub use comparison::{AgentSummary, Comparison};
pub use error::Error;
pub use evaluation::{Analysis, ComparisonOptions, TestDescription};
pub use operations::{TrialsOptions, admit_candidate, admit_trials, compare_agents};
pub use options::{Layout, Options};
pub use ranking::{AgentPair, RankedAgent, Ranking};
pub use rule::{AgentGate, GateName, Rule};
pub use table::{Admission, Cell, IncrementalGate, TrialRequest, evaluate_trials};
pub use units::PairingMode;

pub use rungs_stats::trials::RewardRange;

use rungs_stats::Moments;
use rungs_stats::trials::UnitSums;
use serde::Serialize;

/// A gate's result, with the parse report of its input.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct WithParseReport<T, R> {
    /// The gate's result.
    #[serde(flatten)]
    pub result: T,
    /// The parse report of each input table.
    pub reading: R,
}

/// A gate's decision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    /// The gate is passed.
    Admit,
    /// Collect more evidence and evaluate the gate again.
    Continue,
    /// Keep the baseline and stop sampling: the gate is not passed.
    Abstain,
}

/// The reason for an abstention.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Reason {
    /// No policy can depend on the context.
    #[error("a policy needs at least two contexts and two actions to choose between")]
    NoChoice,
    /// A context-independent policy is within the tolerance of the optimum.
    #[error("{action:?} is within the tolerance of the best action in every context")]
    OneActionSuffices {
        /// The action of that policy.
        action: String,
    },
    /// The candidate is significantly worse than the baseline.
    #[error("the candidate is worse than the baseline")]
    Worse,
    /// The upper bound on the gain is below the margin plus the tolerance.
    #[error("the candidate's gain is below the margin plus the tolerance")]
    GainTooSmall,
    /// The last look of a design with a horizon, or the only look of a final one, decided nothing.
    #[error("the results show neither a gain nor a loss, and the design allows no further look")]
    Inconclusive,
    /// A clause of a fixed gate is missed.
    #[error("a clause of the gate is missed")]
    ClauseMissed,
    /// A clause of a fixed gate is undecided, and a fixed gate is evaluated only once.
    #[error("there are too few episodes to settle a clause of the gate")]
    ClauseOpen,
    /// The budget was exhausted before a decision.
    #[error("the budget is spent")]
    BudgetSpent,
}

fn to_moments(sums: UnitSums) -> Moments {
    Moments { count: sums.count(), sum: sums.sum(), squares: sums.squares() }
}
