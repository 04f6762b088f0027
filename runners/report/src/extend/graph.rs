//! A model as a graph: its hidden states, grouped by observation, with their main transitions.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rungs_packet::extend::{Outcome, Policy};
use rungs_packet::extension::{BeliefModel, Transition};

use super::labels::LabelledModel;

/// The maximum number of next states that are shown for one action in one state.
const MAX_SUCCESSORS: usize = 2;
/// The probability below which a next state, other than the most likely one, is omitted.
const MIN_PROBABILITY: f64 = 0.1;
/// The expected number of visits below which a hidden state is omitted as unused.
const MIN_VISITS: f64 = 0.5;

/// The consequences of one action in one hidden state.
pub(super) struct Branch {
    pub action: u32,
    pub mean_reward: f64,
    /// The most likely next states with their probabilities. `None` is termination.
    pub successors: Vec<(Option<usize>, f64)>,
}

/// One hidden state of one context.
#[derive(Default)]
pub(super) struct Node {
    pub context: usize,
    /// The index among the hidden states of the context.
    pub state: usize,
    pub start_count: f64,
    pub visit_count: f64,
    /// The policy's actions with their probabilities, most likely first; empty without a policy.
    pub actions: Vec<(u32, f64)>,
    /// The branch of the policy's most likely action, or else of the most frequent action.
    pub main: Option<Branch>,
    /// The branch of the action that a probe ends with, if that is another action and it
    /// distinguishes the states of this observation.
    pub probe: Option<Branch>,
    /// The number in the diagram, from 1; 0 if the state is unused.
    pub number: usize,
}

/// The hidden states of one observation.
pub(super) struct Group {
    /// The indices of the nodes, in ascending order of their numbers.
    pub nodes: Vec<usize>,
    /// The index of the observation's explained decision point, if it is one.
    pub point: Option<usize>,
}

pub(super) struct Graph {
    pub nodes: Vec<Node>,
    /// The groups, in the order in which an episode reaches them.
    pub groups: Vec<Group>,
}

impl Graph {
    pub(super) fn new(
        outcome: &Outcome,
        labelled: &LabelledModel,
        policy: Option<&Policy>,
    ) -> Self {
        let model = labelled.model;
        let (mut nodes, mut offsets) = (Vec::new(), Vec::new());
        for (context, entry) in model.contexts.iter().enumerate() {
            offsets.push(nodes.len());
            nodes.extend(entry.start.iter().enumerate().map(|(state, &count)| Node {
                context,
                state,
                start_count: count,
                visit_count: count,
                ..Node::default()
            }));
        }
        for transition in &model.transitions {
            let Some(to) = transition.to else { continue };
            let states = (0..model.count_states(Some(to))).cycle();
            for (state, count) in states.zip(&transition.counts) {
                nodes[offsets[to as usize] + state].visit_count += count;
            }
        }
        let policy = policy.and_then(|policy| PolicyIndex::new(outcome, model, policy));
        let probe_action = outcome.probes.iter().find_map(|probe| probe.actions.last().copied());
        for node in &mut nodes {
            node.actions = policy.as_ref().map_or_default(|p| p.list_actions(model, node));
            let mut branches = list_branches(model, &offsets, node);
            let main_action = node.actions.first().map(|entry| entry.0);
            let mut take_branch = |action| {
                let index = branches.iter().position(|branch| Some(branch.action) == action)?;
                Some(branches.remove(index))
            };
            node.main = take_branch(main_action);
            node.probe = take_branch(probe_action.filter(|_| main_action.is_some()));
            if main_action.is_none() {
                node.main = branches.into_iter().next();
            }
        }
        remove_uninformative_probes(labelled, &mut nodes, probe_action);
        let groups = group_nodes(outcome, labelled, &nodes);
        for (index, &node) in groups.iter().flat_map(|group| &group.nodes).enumerate() {
            nodes[node].number = index + 1;
        }
        Self { nodes, groups }
    }
}

/// Returns the branch of each action that was observed in the state of `node`, most frequent first.
fn list_branches(model: &BeliefModel, offsets: &[usize], node: &Node) -> Vec<Branch> {
    let [start, end] = [node.context, node.context + 1]
        .map(|bound| model.transitions.partition_point(|t| (t.from as usize) < bound));
    let build_branch = |transitions: &[Transition]| {
        let (mut counts, mut reward_sum) = (BTreeMap::<_, f64>::new(), 0.0);
        for Transition { to, reward, counts: all_counts, .. } in transitions {
            let width = model.count_states(*to);
            for (state, count) in all_counts[node.state * width..][..width].iter().enumerate() {
                *counts.entry(to.map(|to| offsets[to as usize] + state)).or_default() += count;
                reward_sum += count * reward;
            }
        }
        let total: f64 = counts.values().sum();
        let mut successors: Vec<_> = counts.into_iter().map(|(to, n)| (to, n / total)).collect();
        successors.sort_by(|left, right| right.1.total_cmp(&left.1));
        let likely_count = successors.partition_point(|entry| entry.1 >= MIN_PROBABILITY);
        successors.truncate(likely_count.clamp(1, MAX_SUCCESSORS));
        let (action, mean_reward) = (transitions[0].action, reward_sum / total);
        (total >= MIN_VISITS).then_some((total, Branch { action, mean_reward, successors }))
    };
    let by_action = model.transitions[start..end].chunk_by(|a, b| a.action == b.action);
    let mut branches: Vec<_> = by_action.filter_map(build_branch).collect();
    branches.sort_by(|left, right| right.0.total_cmp(&left.0));
    branches.into_iter().map(|entry| entry.1).collect()
}

/// Removes the probe's branch from the states of each observation, unless its most likely next
/// observation differs between them.
fn remove_uninformative_probes(model: &LabelledModel, nodes: &mut [Node], action: Option<u32>) {
    let build_key = |node: &Node| model.build_observation_key(node.context);
    let mut next_observations = BTreeMap::<_, BTreeSet<_>>::new();
    for node in nodes.iter() {
        let branches = node.probe.iter().chain(&node.main).filter(|b| Some(b.action) == action);
        let keys = branches.map(|branch| branch.successors[0].0.map(|to| build_key(&nodes[to])));
        next_observations.entry(build_key(node)).or_default().extend(keys);
    }
    for node in nodes {
        node.probe = node.probe.take().filter(|_| next_observations[&build_key(node)].len() > 1);
    }
}

/// Returns the used nodes in breadth-first order along their branches, from the initial states.
fn sort_breadth_first(nodes: &[Node]) -> Vec<usize> {
    let mut is_pending: Vec<_> = nodes.iter().map(|node| node.visit_count >= MIN_VISITS).collect();
    let mut roots: Vec<_> = (0..nodes.len()).collect();
    roots.sort_by(|&left, &right| nodes[right].visit_count.total_cmp(&nodes[left].visit_count));
    let mut queue: VecDeque<_> =
        (0..nodes.len()).filter(|&index| nodes[index].start_count >= MIN_VISITS).collect();
    let (mut roots, mut order) = (roots.into_iter(), Vec::new());
    while let Some(index) = queue.pop_front().or_else(|| roots.next()) {
        if std::mem::take(&mut is_pending[index]) {
            order.push(index);
            let branches = nodes[index].probe.iter().chain(&nodes[index].main);
            queue.extend(branches.flat_map(|branch| &branch.successors).filter_map(|s| s.0));
        }
    }
    order
}

fn group_nodes(outcome: &Outcome, model: &LabelledModel, nodes: &[Node]) -> Vec<Group> {
    let mut points = BTreeMap::new();
    for (index, point) in outcome.points.iter().enumerate().filter(|entry| entry.1.explained) {
        let keys = point.contexts.first().map(|&c| model.build_observation_key(c as usize));
        points.extend(keys.map(|key| (key, index)));
    }
    let (mut groups, mut group_indices) = (Vec::new(), BTreeMap::new());
    for node in sort_breadth_first(nodes) {
        let key = model.build_observation_key(nodes[node].context);
        let index = *group_indices.entry(key).or_insert_with_key(|key| {
            groups.push(Group { nodes: Vec::new(), point: points.get(key).copied() });
            groups.len() - 1
        });
        groups[index].nodes.push(node);
    }
    groups
}

/// A policy whose contexts are found from those of a model. A memoryless policy has fewer columns.
struct PolicyIndex<'a> {
    policy: &'a Policy,
    /// The index in the model of each of the policy's columns.
    columns: Vec<usize>,
    contexts: BTreeMap<Vec<u64>, u32>,
    has_hidden_states: bool,
}

impl<'a> PolicyIndex<'a> {
    /// Returns `None` if `policy` is invalid, or reads a memory that is not that of `model`.
    fn new(outcome: &Outcome, model: &BeliefModel, policy: &'a Policy) -> Option<Self> {
        let own = outcome.spaces.check_extension(&policy.extension).ok()?;
        policy.controller.check_dimensions(own, outcome.spaces.actions.len()).ok()?;
        let has_hidden_states = own.contexts.iter().any(|context| context.start.len() > 1);
        if has_hidden_states && own != model {
            return None;
        }
        let find_column = |name| model.columns.iter().position(|column| column == name);
        let columns = own.columns.iter().map(find_column).collect::<Option<_>>()?;
        let keys = own.contexts.iter().map(|c| c.values.iter().map(|v| v.to_bits()).collect());
        Some(Self { policy, columns, contexts: keys.zip(0..).collect(), has_hidden_states })
    }

    /// Returns the action probabilities for a belief that is certain of the state of `node`.
    fn list_actions(&self, model: &BeliefModel, node: &Node) -> Vec<(u32, f64)> {
        let values = &model.contexts[node.context].values;
        let key: Vec<_> = self.columns.iter().map(|&column| values[column].to_bits()).collect();
        let mut belief = vec![0.0; if self.has_hidden_states { node.state } else { 0 }];
        belief.push(1.0);
        let context = self.contexts.get(&key).copied();
        let probabilities = self.policy.controller.select_probabilities(context, &belief);
        let mut actions: Vec<_> = (0..).zip(probabilities.iter().copied()).collect();
        actions.sort_by(|left, right| right.1.total_cmp(&left.1));
        actions.retain(|entry| entry.1 > 0.0);
        actions
    }
}
