//! The gate's rules for logged trials, whose contexts no registration fixed in advance.

use rungs_stats::Moments;
use rungs_stats::sequential::{Contrast, compute_threshold};

use super::allocate::{self, Batch};
use super::gate::{SequentialGate, Step, StopReason};

impl SequentialGate {
    /// Like [`Self::compute_next_step`], except that without explicit weights a policy must also
    /// beat every single action at the contexts' observed frequencies.
    ///
    /// If it is not shown to, trials are requested in the rarer contexts. This terminates, because
    /// the two conditions coincide once the frequencies are equal.
    pub fn compute_step_at_frequencies(&mut self) -> Step {
        let step = self.compute_next_step();
        // A 2x2 policy is certified in both contexts, and therefore at any weights.
        let is_certified = !self.design.weights.is_empty() || self.cells.len() == 4;
        if is_certified || !matches!(step, Step::Admit(_)) {
            return step;
        }
        let counts = self.count_context_trials();
        let max_count = counts.iter().copied().max().unwrap_or(1);
        if counts.iter().all(|&count| count == max_count)
            || self.weight_by_frequencies().compute_next_step() == step
        {
            return step;
        }
        let mut batches = Vec::new();
        for (context, count) in counts.into_iter().enumerate().filter(|entry| entry.1 < max_count) {
            let row = self.get_row(context);
            let trials = (max_count - count).min(count).div_ceil(row.len() as u64);
            let trials = trials.min(self.design.max_batch);
            batches.extend((0..row.len()).map(|action| Batch { context, action, trials }));
        }
        self.request_batches(batches)
    }

    /// Returns a copy of the gate in which each context is weighted by its number of trials.
    pub fn weight_by_frequencies(&self) -> Self {
        let (mut gate, total) = (self.clone(), self.compute_total().count.max(1) as f64);
        gate.design.weights =
            self.count_context_trials().iter().map(|&n| n as f64 / total).collect();
        gate
    }

    /// For a table with one context, returns the highest mean minus the second highest.
    pub fn estimate_best_action_gain(&self) -> f64 {
        let mut means: Vec<f64> = self.get_row(0).iter().map(|cell| cell.mean()).collect();
        means.sort_by(|a, b| b.total_cmp(a));
        if let [best, second, ..] = means[..] { best - second } else { 0.0 }
    }

    fn count_context_trials(&self) -> Vec<u64> {
        let count_trials = |context| self.get_row(context).iter().map(|cell| cell.count).sum();
        (0..self.context_count).map(count_trials).collect()
    }

    /// For a table with one context, admits the action that is better than every other. It abstains
    /// on a tie only if the design has a tolerance.
    pub fn compute_best_action_step(&self) -> Step {
        let (row, design) = (self.get_row(0), &self.design);
        if row.len() < 2 {
            return Step::Abstain(StopReason::NoChoice);
        }
        let best_action = self.find_best_actions()[0];
        let exceeds_margin = |[first, second]: [Moments; 2], margin: f64, alpha: f64| {
            // Any action could be selected falsely, by beating one that the world fixed.
            let threshold = compute_threshold(alpha / row.len() as f64);
            Contrast { first, second, mixture: &design.bet_mixture }
                .exceeds_margin(margin, threshold)
        };
        let get_pair = |action: usize| [row[best_action], row[action]];
        let undecided: Vec<usize> = (0..row.len())
            .filter(|&action| action != best_action)
            .filter(|&action| !exceeds_margin(get_pair(action), 0.0, design.level.alpha()))
            .collect();
        if undecided.is_empty() {
            return Step::Admit(vec![best_action]);
        }
        let is_tied = |&action: &usize| {
            let [best, other] = get_pair(action);
            design.tolerance.is_some_and(|tolerance| {
                let is_close = |pair| exceeds_margin(pair, -tolerance, design.power.alpha());
                is_close([best, other]) && is_close([other, best])
            })
        };
        if undecided.iter().all(is_tied) {
            return Step::Abstain(StopReason::OneActionSuffices(best_action));
        }
        let mut batches = Vec::new();
        let request_trials = |action, trials: u64| {
            let trials = trials.min(design.max_batch);
            batches.extend((trials > 0).then_some(Batch { context: 0, action, trials }));
        };
        allocate::allocate_trials(
            row,
            best_action,
            &undecided,
            design.batch.max(1),
            request_trials,
        );
        batches.sort_unstable_by_key(|batch| batch.action);
        self.request_batches(batches)
    }

    /// Requests as much of `batches` as the budget allows, or abstains if that is nothing.
    fn request_batches(&self, mut batches: Vec<Batch>) -> Step {
        let context = batches.first().map_or(0, |batch| batch.context);
        let remaining = self.design.budget.saturating_sub(self.compute_total().count);
        allocate::scale_to_budget(&mut batches, remaining);
        match batches.is_empty() {
            true => Step::Abstain(StopReason::BudgetExhausted(context)),
            false => Step::Continue(batches),
        }
    }
}
