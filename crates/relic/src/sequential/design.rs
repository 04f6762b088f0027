//! The design parameters, which are fixed before the first trial.

use rungs_stats::sequential::BetMixture;
use rungs_stats::{Level, Moments};

/// The strategy for allocating the next trials.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Allocation {
    /// To undecided comparisons, and to decided ones whose standard error blocks them.
    #[default]
    Adaptive,
    /// To undecided comparisons only, as the rungs were registered. Needs a budget to terminate.
    OpenOnly,
    /// To every cell equally.
    Uniform,
}

/// The gate's error rates, tolerance and trial allocation. Rewards are in [0, 1].
#[derive(Debug, Clone, PartialEq)]
pub struct Design {
    /// One minus the probability of a false admission.
    pub level: Level,
    /// One minus the probability of a futility stop when every action's regret exceeds the
    /// tolerance in some context.
    pub power: Level,
    /// The largest negligible gap between two actions. `None` derives it from the rewards: a fifth
    /// of their standard deviation, but at most half the rate of a rare outcome.
    pub tolerance: Option<f64>,
    /// The mixture of bets, which determines the gap sizes that the gate detects fastest.
    pub bet_mixture: BetMixture,
    /// The weight of each context in a policy's value; empty for equal weights.
    pub weights: Vec<f64>,
    /// The strategy for allocating the next trials.
    pub allocation: Allocation,
    /// The minimum number of trials per request for an undecided comparison.
    pub batch: u64,
    /// The maximum number of trials per request for one cell.
    pub max_batch: u64,
    /// The maximum total number of trials.
    pub budget: u64,
}

impl Default for Design {
    fn default() -> Self {
        Self {
            level: Level::default(),
            power: Level::new(0.9).unwrap_or_default(),
            tolerance: None,
            bet_mixture: BetMixture::default(),
            weights: Vec::new(),
            allocation: Allocation::Adaptive,
            batch: 5,
            max_batch: u64::MAX,
            budget: u64::MAX,
        }
    }
}

impl Design {
    /// Returns the tolerance, given all `rewards` so far. Every claim is monotone in it, so a
    /// data-dependent value preserves validity.
    pub(super) fn compute_tolerance(&self, rewards: Moments) -> f64 {
        // The lower bound ensures an abstention in a world whose rewards are all zero.
        const MIN_TOLERANCE: f64 = 0.002;
        self.tolerance.unwrap_or_else(|| {
            let rare_rate = rewards.mean().min(1.0 - rewards.mean());
            (0.2 * rewards.compute_variance().sqrt()).min(0.5 * rare_rate).clamp(MIN_TOLERANCE, 0.1)
        })
    }
}
