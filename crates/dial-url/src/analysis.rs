//! The result of a memory estimator, and the rule that converts its bounds to a finding.

use crate::settings::ValidatedSettings;
use rungs_packet::dial::{Abstention, Bounds, Finding, Memory, Repair};

/// The number of episodes that it takes to show that history decides one reward in each.
pub(crate) const MIN_DECISION_EPISODES: usize = 40;

/// The results that a caller needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    /// Only the finding. The search may stop as soon as memory is present.
    Verdict,
    /// The finding and the state extension.
    Repair,
}

/// The memory part of a diagnosis.
pub(crate) struct MemoryAnalysis {
    pub memory: Memory,
    /// The extension, if memory is present and one was found.
    pub repair: Option<Repair>,
    /// The cause, if memory is undecided.
    pub abstention: Option<Abstention>,
}

/// Classifies the gain per step and the gain per episode. A missing `episode_gain`, or a missing
/// upper bound on it, does not prevent a finding of no memory.
pub(crate) fn classify_memory(
    gain: Bounds,
    episode_gain: Option<Bounds>,
    settings: ValidatedSettings,
) -> Finding {
    let episode_low = episode_gain.map_or(0.0, |bounds| bounds.low);
    let is_bounded = gain.high.is_some_and(|high| high < settings.memory_threshold)
        && episode_gain
            .and_then(|bounds| bounds.high)
            .is_none_or(|high| high < settings.episode_threshold);
    if gain.low > settings.memory_threshold || episode_low > settings.episode_threshold {
        Finding::Present
    } else if !is_bounded {
        Finding::Undecided
    } else if gain.low > 0.0 || episode_low > 0.0 {
        Finding::Negligible
    } else {
        Finding::Absent
    }
}
