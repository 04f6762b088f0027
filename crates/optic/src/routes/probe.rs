//! Ranks actions by the information in their outcomes.

use super::reach::Reachability;
use rungs_features::{Dynamics, StateGraph};
use std::collections::BTreeMap;

/// An action in a context; `None` stands for the reset, whose outcome is the first observation.
pub(super) type Trigger = Option<(u32, u32)>;

/// A model, with the observation of each context.
pub(super) struct ProbeSearch<'a> {
    pub dynamics: &'a Dynamics,
    pub graph: &'a StateGraph,
    pub observations: Vec<usize>,
}

/// Returns the entropy of the distribution that is proportional to `weights`, in nats.
fn compute_entropy(weights: impl Iterator<Item = f64> + Clone) -> f64 {
    let total: f64 = weights.clone().sum();
    weights.filter(|&weight| weight > 0.0).map(|w| -w / total * libm::log(w / total)).sum()
}

impl ProbeSearch<'_> {
    fn iter_triggers(&self) -> impl Iterator<Item = Trigger> {
        let actions = 0..self.dynamics.action_count() as u32;
        let pairs = (0..self.dynamics.context_count())
            .flat_map(move |context| actions.clone().map(move |action| (context, action)))
            .filter(|&(context, action)| !self.dynamics.get_blocks(context, action).is_empty());
        std::iter::once(None).chain(pairs.map(Some))
    }

    /// Returns, for each observable outcome of `trigger`, its probability times the expectation of
    /// each of `labels` in the next state.
    fn tabulate_outcomes(&self, trigger: Trigger, labels: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let mut table = BTreeMap::new();
        let mut add_outcome = |context: u32, level: u32, weights: &[f64]| {
            let key = (self.observations[context as usize], level);
            let row = table.entry(key).or_insert_with(|| vec![0.0; labels.len()]);
            for (sum, labels) in row.iter_mut().zip(labels) {
                let states = self.dynamics.get_states(context);
                *sum += labels[states].iter().zip(weights).map(|(l, w)| l * w).sum::<f64>();
            }
        };
        if let Some((context, action)) = trigger {
            let visit_counts = &self.dynamics.visit_counts()[self.dynamics.get_states(context)];
            let mut weights = Vec::new();
            for block in self.dynamics.get_blocks(context, action) {
                block.propagate_belief(visit_counts, &mut weights);
                block.to.inspect(|&to| add_outcome(to, block.level, &weights));
            }
        } else {
            for context in 0..self.dynamics.context_count() {
                add_outcome(context, 0, &self.graph.start[self.dynamics.get_states(context)]);
            }
        }
        table.into_values().collect()
    }

    /// Returns each trigger with the entropy of its observable outcome.
    pub(super) fn measure_randomness(&self) -> Vec<(Trigger, f64)> {
        let ones = [vec![1.0; self.dynamics.state_count()]];
        let measure = |trigger| {
            (trigger, compute_entropy(self.tabulate_outcomes(trigger, &ones).iter().map(|r| r[0])))
        };
        self.iter_triggers().map(measure).collect()
    }

    /// Returns each trigger with the mutual information between its outcome and which of `actions`
    /// is best on the next arrival in `contexts`. `best_actions` has one entry per state.
    pub(super) fn measure_information(
        &self,
        contexts: &[u32],
        actions: &[u32],
        best_actions: &[Option<u32>],
    ) -> Vec<(Trigger, f64)> {
        let reach = Reachability::new(self.graph, contexts);
        let propagate_action = |&action: &u32| {
            let labels = best_actions.iter().map(|&best| f64::from(best == Some(action)));
            reach.propagate_labels(&labels.collect::<Vec<_>>())
        };
        let labels: Vec<_> = actions.iter().map(propagate_action).collect();
        let measure = |trigger: Trigger| {
            let table = self.tabulate_outcomes(trigger, &labels);
            let outcomes = table.iter().map(|row| row.iter().sum());
            let actions = (0..labels.len()).map(|index| table.iter().map(|row| row[index]).sum());
            let joint = table.iter().flatten().copied();
            let visit_count = trigger.map_or(1.0, |(context, _)| {
                self.dynamics.visit_counts()[self.dynamics.get_states(context)].iter().sum()
            });
            // An outcome informs the decision only in the episodes that go on to reach it.
            let arrival_probability = joint.clone().sum::<f64>() / visit_count;
            let information =
                compute_entropy(outcomes) + compute_entropy(actions) - compute_entropy(joint);
            (trigger, information * arrival_probability)
        };
        self.iter_triggers().map(measure).collect()
    }
}
