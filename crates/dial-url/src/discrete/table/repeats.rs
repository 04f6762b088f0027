//! A lower bound on the gain of an earlier observation that tends to recur as the next one.
//!
//! It has one parameter for all contexts, so it has power where their tables are too sparse.

use crate::discrete::index::Index;
use crate::discrete::log::EncodedLog;
use crate::symbols::Symbols;

/// The number of steps whose outcome equals an earlier value, and its mean without memory.
pub(crate) struct RepeatCounts {
    pub(super) expected: f64,
    /// For each batch, the observed count minus the expected count.
    pub(super) excess: Vec<f64>,
}

impl RepeatCounts {
    /// Counts the visits of `index` at which `outcomes` equals `earlier`, which has the same codes
    /// and one more for a missing value.
    pub(crate) fn new(
        log: &EncodedLog,
        index: &Index,
        outcomes: &Symbols,
        earlier: &Symbols,
    ) -> Self {
        let mut counts = Self { expected: 0.0, excess: vec![0.0; log.batch_sizes.len()] };
        let mut outcome_sizes = vec![0; earlier.count as usize];
        let get_outcome = |visit: usize| outcomes.codes[index.visits[visit].row as usize] as usize;
        for context in index.iter_contexts() {
            context
                .iter_groups()
                .for_each(|group| outcome_sizes[get_outcome(group.start)] = group.len());
            for visit in context.visits.clone() {
                let code = earlier.codes[visit] as usize;
                let is_repeat = code == get_outcome(visit);
                // The frequency among the other visits has the same mean under permutations.
                let probability = (outcome_sizes[code] - usize::from(is_repeat)) as f64
                    / (context.visits.len() - 1) as f64;
                counts.expected += probability;
                counts.excess[usize::from(index.visits[visit].batch_index)] +=
                    f64::from(is_repeat) - probability;
            }
            context.iter_groups().for_each(|group| outcome_sizes[get_outcome(group.start)] = 0);
        }
        counts
    }

    /// Returns the smallest total gain that can raise the expected count by `excess`.
    ///
    /// This is the Donsker-Varadhan bound for a multiple of the indicator of a repeat.
    pub(super) fn compute_min_gain(&self, excess: f64) -> f64 {
        let (expected, excess) = (self.expected + 1.0, (excess - 1.0).max(0.0));
        ((expected + excess) * libm::log1p(excess / expected) - excess).max(0.0)
    }
}
