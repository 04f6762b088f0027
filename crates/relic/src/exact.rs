//! RELIC on the exact mean of every cell.

use rungs_packet::relic::{Evidence, Relic, Request};
use rungs_packet::{Component, Fault, Input, Step, Uncertainty};
use rungs_stats::Interval;

use crate::cells::{compute_verdict, find_best_actions};

#[derive(Default)]
pub(crate) struct Exact {
    action_count: usize,
}

impl Component<Relic> for Exact {
    fn start(&mut self, input: &Input<Relic>) -> Result<Step<Relic>, Fault> {
        self.action_count = input.task().actions as usize;
        Ok(Step::Request(Request::Exact))
    }

    fn observe(&mut self, evidence: &Evidence) -> Result<Step<Relic>, Fault> {
        let means: Vec<_> = evidence.means.iter().copied().map(Interval::from_point).collect();
        Ok(Step::Conclude(
            compute_verdict(&find_best_actions(&means, self.action_count), 0.0),
            Uncertainty::Exact,
        ))
    }
}
