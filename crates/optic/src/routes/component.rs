//! The component: selects the subgoals and routes.

use super::absorbing::find_absorbing_states;
use super::probe::{ProbeSearch, Trigger};
use super::reach::Reachability;
use rungs_features::{Dynamics, StateGraph, group_contexts};
use rungs_packet::extend::{
    DecisionPoint, Exploration, NoRequest, Probe, ProbesReason, ProbesRole, ProbesTask, Route,
    Subgoal,
};
use rungs_packet::{Component, Fault, Input, Step, Uncertainty, Verdict};
use serde::{Deserialize, Serialize};

/// The maximum number of contexts that are visited because they were tried least.
const MAX_NOVEL_COUNT: usize = 24;
/// The maximum number of candidate probes for the unexplained decisions.
const MAX_CANDIDATE_COUNT: usize = 12;
/// An outcome with less entropy or information, in nats, is not a probe.
const MIN_INFORMATION: f64 = 0.02;

/// The rule that directs the episodes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Variant {
    /// Routes to rarely tried actions, and through probes to decisions.
    #[default]
    Routes,
}

/// The table `optic` of an `extend` rung.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The rule.
    pub variant: Variant,
}

/// The built-in implementation of [`ProbesRole`].
#[derive(Debug, Clone, Copy, Default)]
pub struct RouteFinder;

impl Component<ProbesRole> for RouteFinder {
    fn start(&mut self, input: &Input<ProbesRole>) -> Result<Step<ProbesRole>, Fault> {
        let task = input.task();
        let memory = input.upstream().body().as_admitted().expect("the interface checks this");
        let dynamics = Dynamics::from_extension(&memory.extension, task.action_count as usize)
            .map_err(|cause| Fault::new("optic", cause))?;
        let graph = StateGraph::new(&dynamics);
        let observations = group_contexts(&memory.extension);
        let search = ProbeSearch { dynamics: &dynamics, graph: &graph, observations };
        let mut builder = Builder { search, task, exploration: Exploration::default() };
        builder.add_novelty_routes();
        builder.add_decision_routes();
        let verdict = if builder.exploration.routes.is_empty() {
            Verdict::Abstained { reason: ProbesReason::NoSubgoal }
        } else {
            Verdict::Admitted { extension: builder.exploration }
        };
        Ok(Step::Conclude(verdict, Uncertainty::Exact))
    }

    fn observe(&mut self, _: &NoRequest) -> Result<Step<ProbesRole>, Fault> {
        Err(Fault::new("optic", "evidence without a request"))
    }
}

struct Builder<'a> {
    search: ProbeSearch<'a>,
    task: &'a ProbesTask,
    exploration: Exploration,
}

/// Keeps the `count` items with the largest weights, and scales those weights to sum to 1.
fn select_top_weights<T>(mut items: Vec<(T, f64)>, count: usize) -> Vec<(T, f64)> {
    items.retain(|item| item.1 > 0.0);
    items.sort_by(|a, b| b.1.total_cmp(&a.1));
    items.truncate(count);
    let total: f64 = items.iter().map(|item| item.1).sum();
    items.iter_mut().for_each(|item| item.1 /= total);
    items
}

impl Builder<'_> {
    fn add_subgoal(&mut self, context: u32, action_weights: Vec<f64>) -> u32 {
        let subgoals = &mut self.exploration.subgoals;
        let values = match subgoals.iter().find(|subgoal| subgoal.context == context) {
            Some(subgoal) => subgoal.values.clone(),
            None => Reachability::new(self.search.graph, &[context])
                .compute_action_values(action_weights.len()),
        };
        subgoals.push(Subgoal { context, action_weights, values });
        subgoals.len() as u32 - 1
    }

    fn add_action_subgoal(&mut self, context: u32, actions: &[u32]) -> u32 {
        let weights = (0..self.task.action_count).map(|a| f64::from(actions.contains(&a)));
        self.add_subgoal(context, weights.collect())
    }

    /// Lists the absorbing states, and adds a route to each context that has rarely tried actions.
    fn add_novelty_routes(&mut self) {
        let ProbeSearch { dynamics, graph, .. } = self.search;
        let is_absorbing = find_absorbing_states(dynamics, graph);
        let mut contexts = Vec::new();
        for context in 0..dynamics.context_count() {
            let mut weights = vec![0.0; dynamics.action_count()];
            for (row, state) in (0..).zip(dynamics.get_states(context)) {
                if is_absorbing[state] {
                    self.exploration.absorbing.push([context, row]);
                    continue;
                }
                let counts = dynamics.get_action_counts(state);
                weights.iter_mut().zip(counts).for_each(|(sum, count)| *sum += 1.0 / (count + 0.5));
            }
            let total = weights.iter().sum();
            contexts.push(((context, weights), total));
        }
        for ((context, action_weights), weight) in select_top_weights(contexts, MAX_NOVEL_COUNT) {
            let subgoals = vec![self.add_subgoal(context, action_weights)];
            self.exploration.routes.push(Route { weight, subgoals });
        }
    }

    fn add_decision_routes(&mut self) {
        let ProbeSearch { dynamics, graph, .. } = self.search;
        let points = &self.task.points;
        if points.is_empty() {
            return;
        }
        let candidates = self.add_candidate_probes();
        let discount = self.task.discount;
        let best_actions =
            graph.find_best_actions(&graph.compute_optimal_values(discount), discount);
        let total_regret: f64 = points.iter().map(|point| point.regret).sum();
        for (index, point) in (0..).zip(points).filter(|(_, point)| point.regret > 0.0) {
            let probes = match point.explained {
                true => vec![(self.add_probe(index, point, &best_actions), 1.0)],
                false if candidates.is_empty() => vec![(None, 1.0)],
                false => candidates.clone(),
            };
            let count_visits = |&context: &u32| {
                (context, dynamics.visit_counts()[dynamics.get_states(context)].iter().sum())
            };
            let contexts = select_top_weights(point.contexts.iter().map(count_visits).collect(), 4);
            for (context, context_weight) in contexts {
                let decision = self.add_action_subgoal(context, &point.actions);
                self.exploration.routes.extend(probes.iter().map(|&(probe, weight)| Route {
                    weight: weight * context_weight * point.regret / total_regret,
                    subgoals: probe.into_iter().chain([decision]).collect(),
                }));
            }
        }
    }

    /// Adds a subgoal for each context that has actions with random outcomes. Returns the subgoals
    /// with their weights; `None` stands for the reset.
    fn add_candidate_probes(&mut self) -> Vec<(Option<u32>, f64)> {
        let mut triggers = self.search.measure_randomness();
        triggers.retain(|trigger| trigger.1 > MIN_INFORMATION);
        let get_context = |trigger: &(Trigger, f64)| trigger.0.map(|(context, _)| context);
        let groups = triggers.chunk_by(|a, b| get_context(a) == get_context(b));
        let points = self.task.points.iter().filter(|point| !point.explained);
        let max_regret = points.clone().map(|point| point.regret).fold(f64::MIN_POSITIVE, f64::max);
        let groups = groups.map(|group| {
            let entropy = group.iter().map(|trigger| trigger.1).fold(0.0, f64::max);
            // An outcome that matters in itself is the decision, and less likely to be its probe.
            let context = get_context(&group[0]);
            let point = points.clone().find(|p| context.is_some_and(|c| p.contexts.contains(&c)));
            (group, entropy * (1.0 - 0.9 * point.map_or(0.0, |point| point.regret / max_regret)))
        });
        let groups = select_top_weights(groups.collect(), MAX_CANDIDATE_COUNT);
        let add_group = |(group, weight): (&[(Trigger, f64)], f64)| {
            let actions: Vec<u32> = group.iter().filter_map(|trigger| Some(trigger.0?.1)).collect();
            (
                get_context(&group[0]).map(|context| self.add_action_subgoal(context, &actions)),
                weight,
            )
        };
        groups.into_iter().map(add_group).collect()
    }

    /// Records the probe of the explained `point`, if it has one, and returns its subgoal.
    fn add_probe(
        &mut self,
        index: u32,
        point: &DecisionPoint,
        best: &[Option<u32>],
    ) -> Option<u32> {
        let graph = self.search.graph;
        // The same choice at another observation is the same decision. Otherwise an outcome would seem
        // informative only because it decides at which observation the choice is made.
        let equivalent =
            self.task.points.iter().filter(|p| p.explained && p.actions == point.actions);
        let contexts: Vec<u32> = equivalent.flat_map(|p| &p.contexts).copied().collect();
        let mut triggers = self.search.measure_information(&contexts, &point.actions, best);
        triggers.retain(|trigger| trigger.1 > MIN_INFORMATION);
        triggers.sort_by(|a, b| b.1.total_cmp(&a.1));
        // Among the most informative triggers, the one with the shortest path is the probe.
        let min_information = 0.9 * triggers.first()?.1;
        let triggers = triggers.iter().take(4).filter(|trigger| trigger.1 >= min_information);
        let paths = triggers.map(|&(trigger, information)| {
            let actions = trigger.map_or_default(|(context, action)| {
                [Reachability::new(graph, &[context]).find_path(), vec![action]].concat()
            });
            (trigger, Probe { point: index, actions, information })
        });
        let (trigger, probe) = paths.min_by_key(|(_, probe)| probe.actions.len())?;
        self.exploration.probes.push(probe);
        trigger.map(|(context, action)| self.add_action_subgoal(context, &[action]))
    }
}
