//! The memory as an arc diagram: one table row per hidden state, with arcs for its transitions.
//!
//! Rows have a fixed height, so each row draws its own arcs relative to itself. Labels stay HTML
//! text, and hovering over a row highlights its arcs without a script.

use std::collections::BTreeMap;

use maud::{Html, html};
use rungs_packet::extend::Spaces;

use super::graph::{Branch, Graph, Group, Node};
use super::labels::{LabelledModel, format_action};
use crate::formatting::{format_count, format_number, format_percent};

/// The maximum number of rows that are initially visible.
const MAX_VISIBLE_ROWS: usize = 32;
/// The maximum number of rows of the collapsed, larger diagram.
const MAX_ROWS: usize = 400;
/// The number of rows that an observation gets before another observation is omitted.
const MIN_GROUP_ROWS: usize = 4;
/// The maximum number of rows of an observation in the initial view of a large model.
const MAX_GROUP_ROWS: usize = 8;
/// A state is marked as initial if episodes start in at least this fraction of its visits.
const MIN_START_FRACTION: f64 = 0.05;
/// The height of a row in pixels, as in `page.css`.
const ROW_HEIGHT: f64 = 34.0;
const NODE_RADIUS: f64 = 12.0;
/// The width that the longest arcs approach, in pixels.
const MAX_ARC_WIDTH: f64 = 130.0;

pub(super) struct Diagram<'a> {
    pub spaces: &'a Spaces,
    pub model: &'a LabelledModel<'a>,
    pub graph: &'a Graph,
}

/// The displayed nodes of each displayed group.
type Selection<'a> = Vec<(&'a Group, Vec<usize>)>;

impl Diagram<'_> {
    /// Renders the diagram. A large one shows its main states, and has the others collapsed.
    pub(super) fn render_html(&self) -> Html {
        let state_count: usize = self.graph.groups.iter().map(|group| group.nodes.len()).sum();
        let is_large = state_count > MAX_VISIBLE_ROWS;
        let max_group_rows = if is_large { MAX_GROUP_ROWS } else { MAX_VISIBLE_ROWS };
        html! {
            (self.render_table(&self.select_nodes(MAX_VISIBLE_ROWS, max_group_rows)))
            @if is_large {
                p.soft.finding {
                    "The model has " (format_count(state_count, "state")) " in "
                    (format_count(self.graph.groups.len(), "observation"))
                    ". These are the most visited ones, with priority for aliased decisions."
                }
                details.more {
                    summary { @if state_count > MAX_ROWS { "Show up to " (MAX_ROWS) " states" } @else { "Show all states" } }
                    (self.render_table(&self.select_nodes(MAX_ROWS, MAX_ROWS)))
                }
            }
        }
    }

    /// Selects at most `max_rows` nodes: the most visited ones of the most important groups.
    fn select_nodes(&self, max_rows: usize, max_group_rows: usize) -> Selection<'_> {
        let Graph { nodes, groups } = self.graph;
        let count_visits = |g: &Group| g.nodes.iter().map(|&n| nodes[n].visit_count).sum::<f64>();
        let count_rows = |limit| groups.iter().map(|g| g.nodes.len().min(limit)).sum::<usize>();
        let group_limit =
            (MIN_GROUP_ROWS..=max_group_rows).rfind(|&limit| count_rows(limit) <= max_rows);
        let mut ranked: Vec<_> = groups.iter().map(|g| (g, count_visits(g))).collect();
        let get_rank = |group: &Group| group.point.unwrap_or(usize::MAX);
        ranked.sort_by(|a, b| get_rank(a.0).cmp(&get_rank(b.0)).then(b.1.total_cmp(&a.1)));
        let (mut selection, mut free_rows) = (Selection::new(), max_rows);
        for (group, _) in ranked {
            let mut selected = group.nodes.clone();
            selected.sort_by(|&a, &b| nodes[b].visit_count.total_cmp(&nodes[a].visit_count));
            selected.truncate(group_limit.unwrap_or(MIN_GROUP_ROWS));
            let Some(remainder) = free_rows.checked_sub(selected.len()) else { break };
            free_rows = remainder;
            selected.sort_by_key(|&node| nodes[node].number);
            selection.push((group, selected));
        }
        selection.sort_by_key(|(_, selected)| nodes[selected[0]].number);
        selection
    }

    fn render_table(&self, selection: &Selection) -> Html {
        let nodes = &self.graph.nodes;
        let rows: BTreeMap<usize, i32> =
            selection.iter().flat_map(|entry| &entry.1).copied().zip(0..).collect();
        let has_features = self.model.iter_features().next().is_some();
        let has_probe = rows.keys().any(|&node| nodes[node].probe.is_some());
        let has_policy = nodes.iter().any(|node| !node.actions.is_empty());
        let total_visits: f64 = nodes.iter().map(|node| node.visit_count).sum();
        let render_row = |index: usize| {
            let node = &nodes[index];
            html! {
                @if has_features { (render_cell(&self.model.format_feature_values(node.context))) }
                td.node { (render_node(index, node, &rows)) }
                (render_cell(&self.format_actions(node)))
                td.number { @if let Some(branch) = &node.main { (format_number(branch.mean_reward)) } }
                (render_cell(&self.format_successors(node.main.as_ref())))
                @if has_probe { (render_cell(&self.format_successors(node.probe.as_ref()))) }
                td.number { (format_percent(node.visit_count / total_visits)) }
            }
        };
        html! {
            div.scroll { table.states {
                thead { tr {
                    th.observation { "observation" }
                    @if has_features { th { "history" } }
                    th.node { "state" }
                    th { @if has_policy { "action" } @else { "most frequent action" } }
                    th.number { "reward" }
                    th { "next state" }
                    @if has_probe { th { "after the probe" } }
                    th.number { "visits" }
                } }
                @for (group, selected) in selection {
                    @let observation = self.model.format_observation(nodes[selected[0]].context);
                    tbody.aliased[group.point.is_some()] {
                        @for (row, &node) in selected.iter().enumerate() {
                            tr {
                                @if row == 0 {
                                    th title=(observation) { (observation) }
                                } @else if row == 1 && selected.len() < group.nodes.len() {
                                    td { small { (selected.len()) " of " (format_count(group.nodes.len(), "state")) } }
                                } @else { td {} }
                                (render_row(node))
                            }
                        }
                    }
                }
            } }
        }
    }

    fn format_actions(&self, node: &Node) -> String {
        let format_entry = |&(action, probability): &(u32, f64)| {
            format!("{} ({})", format_action(self.spaces, action), format_percent(probability))
        };
        match (&node.actions[..], &node.main) {
            ([], None) => String::new(),
            (&[(action, _)], _) | ([], &Some(Branch { action, .. })) => {
                format_action(self.spaces, action)
            }
            (actions, _) => actions.iter().take(3).map(format_entry).collect::<Vec<_>>().join(", "),
        }
    }

    fn format_successors(&self, branch: Option<&Branch>) -> String {
        let format_successor = |&(to, probability): &(Option<usize>, f64)| {
            let name = match to.map(|node| self.graph.nodes[node].number) {
                None => "end".into(),
                Some(0) => "a rare state".into(),
                Some(number) => number.to_string(),
            };
            if probability >= 0.995 {
                name
            } else {
                format!("{name} ({})", format_percent(probability))
            }
        };
        let successors = branch.into_iter().flat_map(|branch| &branch.successors);
        successors.map(format_successor).collect::<Vec<_>>().join(", ")
    }
}

/// Renders a cell whose `text` is also its tooltip, because a long one is clipped.
fn render_cell(text: &str) -> Html {
    html! { td title=[(text.len() > 12).then_some(text)] { (text) } }
}

/// Renders the node at `index`, with an arc to each of its successors that is in `rows`.
fn render_node(index: usize, node: &Node, rows: &BTreeMap<usize, i32>) -> Html {
    let render_branch = |branch: &Branch, is_probe: bool| {
        html! {
            @for &(to, probability) in &branch.successors {
                @if let Some(row) = to.and_then(|to| rows.get(&to)) {
                    g.arc.probe[is_probe].{ "s" (branch.action % 6) } { (render_arc(row - rows[&index], probability)) }
                }
            }
        }
    };
    let action = node.actions.first().map(|entry| entry.0);
    let color = action.or(node.main.as_ref().map(|main| main.action)).map_or(5, |a| a % 6);
    html! {
        svg aria-hidden="true" {
            @if let Some(branch) = &node.probe { (render_branch(branch, true)) }
            @if let Some(branch) = &node.main { (render_branch(branch, false)) }
        }
        b class={ "s" (color) @if node.start_count >= MIN_START_FRACTION * node.visit_count { " start" } } { (node.number) }
    }
}

/// Renders an arrow from the origin to the node `row_offset` rows below. A downward one is on the
/// left, and any other on the right.
fn render_arc(row_offset: i32, probability: f64) -> Html {
    let side = if row_offset > 0 { -1.0 } else { 1.0 };
    let distance = f64::from(row_offset.abs());
    // Arcs leave and arrive at different heights, so that an arrowhead hides no other arc.
    let (start_y, end_y) = (-4.0 * side, f64::from(row_offset) * ROW_HEIGHT + 4.0 * side);
    let (start_x, tip_x) = (side * (NODE_RADIUS - 1.0), side * NODE_RADIUS);
    let end_x = tip_x + side * 7.0;
    let control_x = end_x + side * (16.0 + MAX_ARC_WIDTH * distance / (distance + 7.0));
    let spread = if row_offset == 0 { 8.0 } else { 0.0 };
    let (first_y, second_y) = (start_y - spread, end_y + spread);
    html! {
        path d=(format!("M{start_x} {start_y}C{control_x:.0} {first_y} {control_x:.0} {second_y} {end_x} {end_y}"))
            stroke-width=(format!("{:.1}", 0.8 + 1.4 * probability)) {}
        polygon points=(format!("{tip_x},{end_y} {end_x},{} {end_x},{}", end_y - 3.5, end_y + 3.5)) {}
    }
}
