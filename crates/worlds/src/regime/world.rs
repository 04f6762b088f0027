//! One world, and the ground truth that evaluators read.

use rungs_packet::regime::Truth;
use rungs_stats::Seed;

use super::{payoff::Payoff, probe::Probe};

/// One world of a [`Family`](super::Family).
#[derive(Debug, Clone)]
pub struct World {
    pub(super) seed: Seed,
    pub(super) boundary: bool,
    pub(super) payoff: Payoff,
    pub(super) probe: Probe,
    /// The ground truth reported by an external simulator, which overrides the built-in probe's.
    pub(super) simulator_truth: Option<Box<Truth>>,
    pub(super) drift: Option<u64>,
}

impl World {
    /// Returns whether this is one of the family's boundary worlds. For evaluators only.
    pub fn is_boundary(&self) -> bool {
        self.boundary
    }

    /// Whether `sequence` is the hidden probe; `None` when none is hidden. For evaluators only.
    pub fn is_hidden_probe(&self, sequence: &[u32]) -> Option<bool> {
        self.probe.is_hidden().then(|| self.probe.sequence() == Some(sequence))
    }

    /// Returns the mean reward of the best response-independent policy. For evaluators only.
    pub fn compute_baseline_value(&self) -> f64 {
        if let Some(truth) = &self.simulator_truth {
            return truth.baseline_value;
        }
        let averages =
            (0..self.payoff.action_count).map(|action| self.payoff.compute_marginal_mean(action));
        self.payoff.scale_reward(averages.fold(f64::MIN, f64::max))
    }

    /// Returns the exact mean reward of running the probe and then following `policy`, using the
    /// baseline's best action when the probe returns no valid response. For evaluators only.
    pub fn compute_policy_value(&self, policy: &[u32]) -> f64 {
        let rates = self.compute_response_rates();
        let weighted_rewards = (0..).zip(policy).zip(&rates).map(|((response, &action), rate)| {
            rate * self.compute_conditional_mean(response, action)
        });
        weighted_rewards.sum::<f64>()
            + (1.0 - rates.iter().sum::<f64>()) * self.compute_baseline_value()
    }

    /// Builds the evaluator packet that describes this world.
    pub fn build_truth(&self) -> Truth {
        let compute_row = |response| {
            (0..self.payoff.action_count)
                .map(|action| self.compute_conditional_mean(response, action))
                .collect()
        };
        Truth {
            boundary: self.boundary,
            means: (0..self.payoff.regime_count).map(compute_row).collect(),
            response_rates: self.compute_response_rates(),
            baseline_value: self.compute_baseline_value(),
        }
    }

    /// Returns whether `policy` selects an optimal action for every response. For evaluators only.
    pub fn is_optimal(&self, policy: &[u32]) -> bool {
        (0..).zip(policy).all(|(response, &selected)| {
            let compute_mean = |action| self.compute_conditional_mean(response, action);
            (0..self.payoff.action_count)
                .all(|action| compute_mean(action) <= compute_mean(selected))
        })
    }

    fn compute_response_rates(&self) -> Vec<f64> {
        let simulator_rates =
            self.simulator_truth.as_ref().map(|truth| truth.response_rates.clone());
        simulator_rates.unwrap_or_else(|| self.probe.compute_response_rates())
    }

    pub(super) fn compute_conditional_mean(&self, response: u32, action: u32) -> f64 {
        self.payoff.scale_reward(self.compute_normalised_mean(response, action))
    }

    /// Returns the mean reward of `action` given `response`, as a fraction of the reward range.
    pub(super) fn compute_normalised_mean(&self, response: u32, action: u32) -> f64 {
        if self.simulator_truth.is_some() || self.probe.is_informative() {
            self.payoff.get_mean(response, action)
        } else {
            self.payoff.compute_marginal_mean(action)
        }
    }
}
