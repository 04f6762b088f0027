//! The matched-random control: permutes the active arm's extra trials across worlds and contexts.
//!
//! A world computes its allocation by running its donor worlds on demand. No earlier pass over the
//! split is needed, so the result is identical across threads, shards and resumed runs.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rand::seq::SliceRandom;
use rungs_packet::{Fault, Uncertainty};
use rungs_stats::Seed;

const UNKNOWN: u32 = u32::MAX;
const NOT_EVALUATED: u32 = u32::MAX - 1;

/// Permutes extra trials among slots. A slot is one context of one world.
pub(crate) struct MatchedAllocator {
    context_count: usize,
    initial_trials: u64,
    permutation: Vec<u32>,
    /// Each slot's extra trials under the active arm; `UNKNOWN` until a thread has run its world.
    extra_trials: Vec<AtomicU32>,
}

impl MatchedAllocator {
    pub(crate) fn new(worlds: u64, contexts: u32, initial_trials: u32, seed: Seed) -> Self {
        let mut permutation: Vec<u32> = (0..worlds as u32 * contexts).collect();
        permutation.shuffle(&mut seed.to_stream());
        let extras = permutation.iter().map(|_| AtomicU32::new(UNKNOWN)).collect();
        Self {
            context_count: contexts as usize,
            initial_trials: initial_trials.into(),
            permutation,
            extra_trials: extras,
        }
    }

    fn compute_slot_range(&self, world: u64) -> std::ops::Range<usize> {
        world as usize * self.context_count..(world as usize + 1) * self.context_count
    }

    /// Records the active arm's extra trials in `world`, from the intervals in `active`. A verdict
    /// that was not evaluated has no intervals.
    pub(crate) fn record_extra_trials(&self, world: u64, active: &Uncertainty) {
        let cells = active.intervals();
        for (context, extra) in self.extra_trials[self.compute_slot_range(world)].iter().enumerate()
        {
            let cell = cells.get(context * cells.len() / self.context_count);
            extra.store(
                cell.map_or(NOT_EVALUATED, |cell| (cell.samples - self.initial_trials) as u32),
                Relaxed,
            );
        }
    }

    /// Returns the extra trials allocated to each context of the evaluated `world`. `run_world` must
    /// run the given donor world and record its extra trials.
    pub(crate) fn allocate_trials(
        &self,
        world: u64,
        mut run_world: impl FnMut(u64) -> Result<(), Fault>,
    ) -> Result<Vec<u32>, Fault> {
        // Following the permutation past unevaluated slots permutes the evaluated ones uniformly.
        let mut find_donor_trials = |mut slot: usize| loop {
            slot = self.permutation[slot] as usize;
            if self.extra_trials[slot].load(Relaxed) == UNKNOWN {
                run_world((slot / self.context_count) as u64)?;
            }
            match self.extra_trials[slot].load(Relaxed) {
                NOT_EVALUATED => {}
                extra => return Ok(extra),
            }
        };
        self.compute_slot_range(world).map(&mut find_donor_trials).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rungs_packet::Estimate;

    #[test]
    fn allocation_permutes_extra_trials_among_evaluated_worlds() {
        let allocator = MatchedAllocator::new(30, 2, 80, Seed::new("dealer"));
        let is_evaluated = |world: &u64| !world.is_multiple_of(3);
        let run_world = |world: u64| {
            let build_estimate = |context| {
                let samples = 80 + 2 * world + context;
                Estimate {
                    name: "".into(),
                    estimate: 0.0,
                    low: 0.0,
                    high: 0.0,
                    samples,
                    threshold: None,
                }
            };
            let intervals = [0, 0, 1, 1].map(build_estimate).into();
            let estimated = Uncertainty::Estimated { method: "".into(), level: 0.95, intervals };
            allocator.record_extra_trials(
                world,
                if is_evaluated(&world) { &estimated } else { &Uncertainty::Exact },
            );
            Ok(())
        };
        let list_evaluated_worlds = || (0..30).filter(is_evaluated);
        let expected: Vec<_> = list_evaluated_worlds()
            .flat_map(|world| [0, 1].map(|c| 2 * world as u32 + c))
            .collect();
        let mut allocated: Vec<_> = list_evaluated_worlds()
            .flat_map(|world| allocator.allocate_trials(world, run_world).unwrap())
            .collect();
        assert_ne!(allocated, expected);
        allocated.sort_unstable();
        assert_eq!(allocated, expected);
    }
}
