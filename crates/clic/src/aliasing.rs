//! CLIC's role in `extend`: finds the observations at which the best action depends on the history.
//!
//! An observation is *explained* aliasing if the model's hidden states there have different best
//! actions. It is *unexplained* if the value of an action's outcome varies within one hidden state:
//! memory that the model still lacks would show there first.

use rungs_features::{Dynamics, StateGraph, group_contexts};
use rungs_packet::extend::{DecisionPoint, Decisions, DecisionsReason, DecisionsRole, NoRequest};
use rungs_packet::extension::StateExtension;
use rungs_packet::{Component, Fault, Input, Step, Uncertainty, Verdict};
use serde::{Deserialize, Serialize};

/// The maximum number of decision points of each of the two types.
const MAX_POINT_COUNT: usize = 8;
/// A regret below this fraction of the largest action value is rounding error.
const MIN_RELATIVE_REGRET: f64 = 1e-3;
/// An action is listed if it is best in at least this fraction of the visits.
const MIN_ACTION_FRACTION: f64 = 0.05;

/// The rule that locates the decisions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Variant {
    /// The return lost by ignoring the hidden state.
    #[default]
    Regret,
}

/// The table `clic` of an `extend` rung.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The rule.
    pub variant: Variant,
}

/// The built-in implementation of [`DecisionsRole`].
#[derive(Debug, Clone, Copy, Default)]
pub struct AliasFinder;

impl Component<DecisionsRole> for AliasFinder {
    fn start(&mut self, input: &Input<DecisionsRole>) -> Result<Step<DecisionsRole>, Fault> {
        let task = input.task();
        let memory = input.upstream().body().as_admitted().expect("the interface checks this");
        let dynamics = Dynamics::from_extension(&memory.extension, task.action_count as usize)
            .map_err(|cause| Fault::new("clic", cause))?;
        let points = find_points(&memory.extension, &dynamics, task.discount);
        let verdict = if points.is_empty() {
            Verdict::Abstained { reason: DecisionsReason::NoAliasing }
        } else {
            Verdict::Admitted { extension: Decisions { points } }
        };
        Ok(Step::Conclude(verdict, Uncertainty::Exact))
    }

    fn observe(&mut self, _: &NoRequest) -> Result<Step<DecisionsRole>, Fault> {
        Err(Fault::new("clic", "evidence without a request"))
    }
}

/// The visit-weighted sums over the hidden states of one observation.
#[derive(Clone)]
struct ObservationTotals {
    contexts: Vec<u32>,
    visit_count: f64,
    /// The sum of the optimal value minus the value of each action.
    losses: Vec<f64>,
    /// The visits in which each action is best.
    best_counts: Vec<f64>,
    /// The sum of the amount by which each action's outcome exceeds its expected value.
    excess_values: Vec<f64>,
}

fn find_points(
    extension: &StateExtension,
    dynamics: &Dynamics,
    discount: f64,
) -> Vec<DecisionPoint> {
    let graph = StateGraph::new(dynamics);
    let values = graph.compute_optimal_values(discount);
    let best_actions = graph.find_best_actions(&values, discount);
    let observations = group_contexts(extension);
    let zeros = vec![0.0; dynamics.action_count()];
    let empty = ObservationTotals {
        contexts: Vec::new(),
        visit_count: f64::MIN_POSITIVE,
        losses: zeros.clone(),
        best_counts: zeros.clone(),
        excess_values: zeros,
    };
    let mut observation_totals = vec![empty; observations.iter().max().map_or(0, |last| last + 1)];
    let mut max_value = 0.0f64;
    for (context, &observation) in (0..).zip(&observations) {
        let totals = &mut observation_totals[observation];
        totals.contexts.push(context);
        for (row, state) in dynamics.get_states(context).enumerate() {
            let visit_count = dynamics.visit_counts()[state];
            totals.visit_count += visit_count;
            for choice in &graph.choices[state] {
                let action = choice.action as usize;
                let value = choice.reward + discount * choice.compute_expectation(&values);
                max_value = max_value.max(value.abs());
                totals.losses[action] += visit_count * (values[state] - value);
                for block in dynamics.get_blocks(context, choice.action) {
                    let next_values =
                        block.to.map_or(&[0.0][..], |to| &values[dynamics.get_states(to)]);
                    let terms = block.probabilities[row * block.width..].iter().zip(next_values);
                    let excess: f64 =
                        terms.map(|(p, next)| p * (block.reward + discount * next - value)).sum();
                    totals.excess_values[action] += visit_count * excess.max(0.0);
                }
            }
            best_actions[state].inspect(|&a| totals.best_counts[a as usize] += visit_count);
        }
    }
    let mut points = Vec::new();
    for explained in [true, false] {
        let mut found: Vec<_> =
            observation_totals.iter().map(|totals| totals.to_point(explained)).collect();
        found.retain(|point| {
            point.regret > MIN_RELATIVE_REGRET * max_value
                && point.actions.len() > usize::from(explained)
        });
        found.sort_by(|a, b| b.regret.total_cmp(&a.regret));
        points.extend(found.into_iter().take(MAX_POINT_COUNT));
    }
    points
}

impl ObservationTotals {
    fn to_point(&self, explained: bool) -> DecisionPoint {
        let select_actions = |weights: &[f64], min_weight: f64| -> Vec<u32> {
            (0..).zip(weights).filter(|(_, weight)| **weight > min_weight).map(|a| a.0).collect()
        };
        let (actions, total) = if explained {
            let actions = select_actions(&self.best_counts, MIN_ACTION_FRACTION * self.visit_count);
            let losses = actions.iter().map(|&action| self.losses[action as usize]);
            let min_loss = losses.reduce(f64::min).unwrap_or(0.0);
            (actions, min_loss)
        } else {
            let max_excess = self.excess_values.iter().copied().fold(0.0, f64::max);
            (select_actions(&self.excess_values, max_excess / 2.0), max_excess)
        };
        let (contexts, regret) = (self.contexts.clone(), total / self.visit_count);
        DecisionPoint { contexts, actions, regret, explained }
    }
}
