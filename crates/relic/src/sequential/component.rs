//! Adapts the sequential gate to the RELIC role, whose packets use the task's reward range.

use rungs_packet::relic::{
    self, Evidence, Order, Policy, Reason, Relic, Request, Verdict, cell_name,
};
use rungs_packet::{Component, Fault, Input, Uncertainty};
use rungs_stats::sequential::METHOD;
use rungs_stats::{Interval, Moments};

use super::{Batch, Design, SequentialGate, Step, StopReason};
use crate::range::{build_estimate, normalize_moments};

pub(crate) struct Sequential {
    design: Design,
    gate: SequentialGate,
    action_count: usize,
    range: [f64; 2],
}

impl Sequential {
    pub(crate) fn new(design: Design) -> Self {
        Self {
            gate: SequentialGate::new(0, 0, design.clone()),
            design,
            action_count: 0,
            range: [0.0, 1.0],
        }
    }

    fn compute_next_step(&mut self) -> rungs_packet::Step<Relic> {
        let verdict = match self.gate.compute_next_step() {
            Step::Continue(batches) => {
                let to_order = |Batch { context, action, trials }| Order {
                    context: context as u32,
                    action: action as u32,
                    trials: trials as u32,
                };
                let orders = batches.into_iter().map(to_order).collect();
                return rungs_packet::Step::Request(Request::Trials { orders });
            }
            Step::Admit(policy) => {
                let actions = policy.into_iter().map(|action| action as u32).collect();
                Verdict::Admitted { extension: Policy { actions } }
            }
            Step::Abstain(stop) => Verdict::Abstained {
                reason: match stop {
                    StopReason::NoChoice | StopReason::OneActionSuffices(_) => {
                        Reason::NotDifferentiated
                    }
                    StopReason::BudgetExhausted(context) => {
                        Reason::BudgetSpent { context: context as u32 }
                    }
                },
            },
        };
        rungs_packet::Step::Conclude(verdict, self.build_uncertainty())
    }

    fn build_uncertainty(&self) -> Uncertainty {
        let to_estimate = |(index, interval): (usize, Interval)| {
            let (context, action) = (index / self.action_count, index % self.action_count);
            let trials = self.gate.get_row(context)[action].count;
            build_estimate(cell_name(context as u32, action as u32), interval, trials, self.range)
        };
        let intervals =
            self.gate.compute_intervals().into_iter().enumerate().map(to_estimate).collect();
        Uncertainty::Estimated { method: METHOD.into(), level: self.design.level.get(), intervals }
    }
}

impl Component<Relic> for Sequential {
    fn start(&mut self, input: &Input<Relic>) -> Result<rungs_packet::Step<Relic>, Fault> {
        let task = input.task();
        let design = Design { budget: task.budget, ..self.design.clone() };
        (self.action_count, self.range) = (task.actions as usize, task.reward_range);
        self.gate = SequentialGate::new(task.contexts as usize, self.action_count, design);
        Ok(self.compute_next_step())
    }

    fn observe(&mut self, evidence: &Evidence) -> Result<rungs_packet::Step<Relic>, Fault> {
        for &relic::Batch { context, action, trials, sum, squares } in &evidence.batches {
            let rewards = Moments { count: trials.into(), sum, squares };
            self.gate.record_rewards(
                context as usize,
                action as usize,
                normalize_moments(rewards, self.range),
            );
        }
        Ok(self.compute_next_step())
    }
}
