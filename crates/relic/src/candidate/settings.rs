//! The gate's thresholds and their validation.

use rungs_stats::Level;
use serde::{Deserialize, Serialize};

/// The statistic that is compared with each threshold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Variant {
    /// The estimate, as in the original experiment. This controls no error rate.
    Estimate,
    /// The interval: a clause is undecided while its interval contains the threshold. A candidate
    /// below a threshold is admitted with probability at most about `(1 - level) / 2`. No
    /// multiplicity correction is needed, since admission requires every clause.
    Interval,
}

/// A gate's thresholds, fixed before any evidence. The defaults are those of RELIC-ALFWorld B3.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The statistic that is compared with each threshold.
    pub variant: Variant,
    /// The two-sided level of the intervals.
    pub level: Level,
    /// The minimum fraction of episodes that the candidate must win.
    pub success: f64,
    /// The minimum difference between the candidate's success rate and the baseline's.
    pub gain: f64,
    /// The minimum fraction of episodes in which the candidate's trigger must fire.
    pub trigger: f64,
    /// The maximum number of invalid actions that the candidate may take.
    pub invalid: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            variant: Variant::Estimate,
            level: Level::default(),
            success: 0.75,
            gain: 0.5,
            trigger: 0.75,
            invalid: 0,
        }
    }
}
