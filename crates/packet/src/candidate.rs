//! The comparison of a candidate policy with its baseline, and the admission gate's result.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Payload;

/// The win and loss counts of one agent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Record")]
#[serde(deny_unknown_fields)]
pub struct WinLossCounts {
    /// Episodes that succeeded.
    pub won: u64,
    /// Episodes that failed.
    pub lost: u64,
}

/// The 2x2 table of outcomes for episodes that both agents played.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pairs {
    /// Won by both.
    pub both: u64,
    /// Won by the baseline only.
    pub baseline: u64,
    /// Won by the candidate only.
    pub candidate: u64,
    /// Lost by both.
    pub neither: u64,
}

impl Pairs {
    /// Counts one paired episode; `baseline` and `candidate` are true if that agent won it.
    pub fn record_episode(&mut self, baseline: bool, candidate: bool) {
        *match (baseline, candidate) {
            (true, true) => &mut self.both,
            (true, false) => &mut self.baseline,
            (false, true) => &mut self.candidate,
            (false, false) => &mut self.neither,
        } += 1;
    }
}

/// The outcome counts of both agents.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Outcomes {
    /// The agents played the same episodes.
    Paired(Pairs),
    /// The agents played independent episodes.
    Unpaired {
        /// The baseline's counts.
        baseline: WinLossCounts,
        /// The candidate's counts.
        candidate: WinLossCounts,
    },
}

/// The evidence for admitting a candidate in place of a baseline.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Comparison {
    /// The outcome counts of both agents.
    pub outcomes: Outcomes,
    /// The number of candidate episodes in which the trigger fired; absent if not recorded.
    pub triggered: Option<u64>,
    /// The candidate's total number of invalid actions; absent if not recorded.
    pub invalid: Option<u64>,
}

/// The metric that a clause of the gate tests.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Criterion {
    /// The candidate's success rate, which must be at least the threshold.
    Success,
    /// The candidate's success rate minus the baseline's, which must be at least the threshold.
    Gain,
    /// The fraction of episodes in which the trigger fired, which must be at least the threshold.
    Trigger,
    /// The candidate's invalid action count, which must be at most the threshold.
    Invalid,
}

/// The status of a clause, ordered from best to worst.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[schemars(rename = "Standing")]
#[serde(rename_all = "kebab-case")]
pub enum ClauseStatus {
    /// The evidence meets the threshold.
    Met,
    /// Undecided: the sample is too small.
    Open,
    /// The evidence shows that the threshold is not met.
    Missed,
}

/// One clause of the gate, with its evidence.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Clause {
    /// The metric that the clause tests.
    pub criterion: Criterion,
    /// The preregistered threshold.
    pub threshold: f64,
    /// The point estimate.
    pub estimate: f64,
    /// The lower confidence bound.
    pub low: f64,
    /// The upper confidence bound.
    pub high: f64,
    /// Whether the clause is met.
    pub standing: ClauseStatus,
}

/// The gate's result for one candidate.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GateResult {
    /// The worst status of any clause: `met` admits, `open` abstains and `missed` rejects.
    pub standing: ClauseStatus,
    /// The evaluated clauses. A clause whose count was not recorded is omitted.
    pub clauses: Vec<Clause>,
    /// The evidence on which the clauses were evaluated.
    pub comparison: Comparison,
}

impl Comparison {
    /// Returns the candidate's win and loss counts.
    pub fn count_candidate_outcomes(&self) -> WinLossCounts {
        match self.outcomes {
            Outcomes::Unpaired { candidate, .. } => candidate,
            Outcomes::Paired(Pairs { both, baseline, candidate, neither }) => WinLossCounts {
                won: both.saturating_add(candidate),
                lost: baseline.saturating_add(neither),
            },
        }
    }
}

impl WinLossCounts {
    /// Returns `won + lost`, saturating on overflow.
    pub fn episode_count(self) -> u64 {
        self.won.saturating_add(self.lost)
    }
}

impl fmt::Display for Criterion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Success => "success",
            Self::Gain => "gain",
            Self::Trigger => "trigger coverage",
            Self::Invalid => "invalid actions",
        })
    }
}

impl fmt::Display for Clause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { criterion, threshold, estimate, low, high, .. } = self;
        if *criterion == Criterion::Invalid {
            return write!(f, "{criterion}: {estimate}, against at most {threshold}");
        }
        write!(f, "{criterion}: {estimate:.3} [{low:.3}, {high:.3}], against at least {threshold}")
    }
}

impl Payload for Comparison {
    const KIND: &'static str = "candidate.comparison";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        let outcomes = Outcomes::Paired(Pairs { candidate: 7, neither: 1, ..Pairs::default() });
        Self { outcomes, triggered: Some(8), invalid: Some(0) }
    }
}
