//! The HTML page of an outcome.

use maud::{Html, html};
use rungs_packet::extend::{Outcome, Policy, Round};

use super::diagram::Diagram;
use super::graph::Graph;
use super::labels::{LabelledModel, join_items};
use super::summary::{
    describe_decision, describe_interval, describe_memory, describe_next_step,
    describe_point_actions, describe_probe, describe_steps, format_point_observation, label_model,
    list_returns, select_precision,
};
use crate::formatting::format_number;
use crate::page::{
    ListLimits, StatusStyle, render_figure, render_glossary, render_inline_code, render_page,
};
use crate::plot::{
    Axis, ForestRow, Plane, PointEstimate, Reference, render_forest_plot, render_series_legend,
};

const POINT_LIMITS: ListLimits =
    ListLimits { max_visible: 8, max_rendered: 100, file: "packets.jsonl" };

const TERMS: [(&str, &str); 6] = [
    ("Return", "The discounted sum of the rewards of an episode."),
    (
        "Memoryless",
        "A policy that reads only the last observation. The baseline is the best one that was learned from the same episodes, and may be stochastic.",
    ),
    (
        "Hidden state",
        "One of several situations that share an observation in the learned model. The policy tracks their probabilities: its belief.",
    ),
    ("Aliased decision", "An observation at which the best action depends on the history."),
    ("Probe", "An action sequence whose outcome reveals which action is best there."),
    (
        "Gate",
        "A sequential test of both policies on fresh episodes. It is the only evidence for an admission: everything else on this page describes the learned model.",
    ),
];

/// Renders `outcome`, for the environment `name`, as a self-contained HTML page. `policy` is the
/// admitted policy, or else the memoryless one. All strings are HTML-escaped.
pub fn render_outcome_page(name: &str, outcome: &Outcome, policy: Option<&Policy>) -> String {
    let body = html! {
        header {
            p.brand { "rungs extend" }
            h1 { (name) }
            p.lead { (describe_steps(outcome)) }
            (render_glossary(&TERMS, &html! {}))
        }
        section.card { (render_outcome_figures(outcome, policy)) }
    };
    render_page(name, &body)
}

/// Renders the decision and each figure of `outcome`, for the inside of a card.
pub(crate) fn render_outcome_figures(outcome: &Outcome, policy: Option<&Policy>) -> Html {
    let (decision, cause) = describe_decision(outcome);
    html! {
        style { (Html::from_already_escaped_const(include_str!("page.css"))) }
        h2.verdict.open[outcome.abstention.is_some()] { (decision) }
        p { (render_inline_code(&cause)) }
        @if let Some(step) = describe_next_step(outcome) { p.notice { b { "Next. " } (render_inline_code(step)) } }
        @if !outcome.returns.is_empty() { (render_returns(outcome)) }
        @if let Some(model) = label_model(outcome) {
            @if !outcome.points.is_empty() { (render_points(outcome, &model)) }
            (render_memory(outcome, &model, policy))
        }
        @if !outcome.rounds.is_empty() { (render_learning_curve(&outcome.rounds)) }
    }
}

fn render_returns(outcome: &Outcome) -> Html {
    let mut rows = Vec::new();
    for (label, interval) in list_returns(outcome) {
        let bounds = Some([interval.low, interval.high]);
        let point = PointEstimate { estimate: interval.estimate, interval: bounds };
        rows.push(ForestRow::new(label, Some(point), None));
    }
    if let [_, _, gain] = &mut rows[..] {
        gain.reference = Some(Reference::Threshold(0.0));
        (gain.style, gain.status) = match outcome.abstention {
            None => (StatusStyle::Success, "above 0"),
            Some(_) => (StatusStyle::Undecided, "not admitted"),
        };
        let bounds = gain.estimate.and_then(|point| point.interval);
        if let (None, Some([low, _])) = (&outcome.abstention, bounds) {
            gain.note = format!("at least {}", select_precision(outcome).format_value(low));
        }
    }
    let caption = format!(
        "The mean return at discount {}, over at most {} steps, with its {}. Both policies \
         were fixed before these episodes ran. Only the gain's interval decides; a sequential gate \
         widens it to stay valid at any stopping time.",
        outcome.discount,
        outcome.horizon,
        describe_interval(outcome)
    );
    render_figure("Returns on fresh episodes", &caption, &render_forest_plot(&rows, 0.0))
}

fn render_points(outcome: &Outcome, model: &LabelledModel) -> Html {
    let points: Vec<_> = (0..).zip(&outcome.points).filter(|entry| entry.1.explained).collect();
    let table = POINT_LIMITS.render_list(&points, |points| {
        html! {
            div.scroll { table.decisions {
                tr { th { "observation" } th { "best actions" } th.number { "regret" } th { "probe" } th.number { "information" } }
                @for &(index, point) in points {
                    @let probe = outcome.probes.iter().find(|probe| probe.point == index);
                    tr {
                        td { b { (format_point_observation(model, point)) } }
                        td { (render_inline_code(&describe_point_actions(&outcome.spaces, point))) }
                        td.number { (format_number(point.regret)) }
                        td {
                            @match probe {
                                Some(probe) => (render_inline_code(&describe_probe(&outcome.spaces, probe))),
                                None => small { "none found" },
                            }
                        }
                        td.number { @if let Some(probe) = probe { (format_number(probe.information)) " nats" } }
                    }
                }
            } }
        }
    });
    let caption = "Regret is the return lost per visit by ignoring the history. A probe starts at \
                   the reset, and its last action reveals that much information about the best action.";
    let unexplained = outcome.points.iter().filter(|point| !point.explained);
    let names: Vec<_> =
        unexplained.map(|p| format!("`{}`", format_point_observation(model, p))).collect();
    let contents = html! {
        @if points.is_empty() { p.finding { "In the model, no best action depends on the history." } } @else { (table) }
        @if !names.is_empty() {
            p.soft.finding {
                "At " (render_inline_code(&join_items(names, "and"))) ", the outcome varies for no "
                "cause that the model knows: noise, or a memory that it still lacks."
            }
        }
    };
    render_figure("Aliased decisions and their probes", caption, &contents)
}

fn render_memory(outcome: &Outcome, model: &LabelledModel, policy: Option<&Policy>) -> Html {
    let graph = Graph::new(outcome, model, policy);
    let parts = describe_memory(model);
    let gain = outcome.memory.as_ref().map_or(0.0, |memory| memory.gain);
    let contents = html! {
        @if parts.is_empty() { p.finding { "The model keeps nothing of the history." } } @else {
            p.finding {
                "On the learning episodes, the model gains " (format_number(gain))
                " nats per step over the observation alone, by keeping:"
            }
            ul.reading.finding { @for part in &parts { li { (render_inline_code(part)) } } }
        }
        (Diagram { spaces: &outcome.spaces, model, graph: &graph }.render_html())
        p.keys {
            span.key { i.swatch.aliased {} "aliased decision" }
            span.key { i.swatch.start {} "initial state" }
            span { "Colour: the action." }
            @if outcome.abstention.is_some() && policy.is_some() { span { "The actions are those of the memoryless policy." } }
            @if model.iter_features().next().is_some() { span { "History: the values of the features above, in order." } }
            @if graph.nodes.iter().any(|node| node.probe.is_some()) { span { "Dashed: the last action of the probe." } }
        }
    };
    let caption = "Each row is a state of the learned model, with the policy's action when it is \
                   certain of that state. Arrows lead to the most likely next states.";
    render_figure("Memory", caption, &contents)
}

fn render_learning_curve(rounds: &[Round]) -> Html {
    let collect_points = |get_value: fn(&Round) -> f64| -> Vec<_> {
        rounds.iter().map(|round| [round.steps as f64, get_value(round)]).collect()
    };
    let render_panel = |name: &str, series: &[(&str, Vec<[f64; 2]>)]| {
        let iter_points = || series.iter().flat_map(|entry| &entry.1);
        let build_axis = |index: usize| Axis::from_values(iter_points().map(|point| point[index]));
        let plane = Plane { x: (build_axis(0), "learning steps"), y: (build_axis(1), name) };
        let marks = html! {
            @for (index, (_, points)) in series.iter().enumerate() { (plane.render_series(index, points)) }
            @for &[x, estimate] in iter_points() { (plane.render_point(x, PointEstimate { estimate, interval: None }, true)) }
        };
        html! {
            div {
                (plane.render_axes(&marks))
                @if series.len() > 1 {
                    p.keys { @for (index, (name, _)) in series.iter().enumerate() { (render_series_legend(index, name)) } }
                }
            }
        }
    };
    let returns = [
        ("with memory", collect_points(|round| round.candidate_value)),
        ("memoryless", collect_points(|round| round.baseline_value)),
    ];
    let sizes = [("states", collect_points(|round| round.state_count.into()))];
    let panels = html! {
        div.panels.wide { (render_panel("predicted return", &returns)) (render_panel("states of the model", &sizes)) }
    };
    let caption = "What the model of each round predicts for its own policies. An early model can \
                   be far too optimistic.";
    render_figure("Learning curve", caption, &panels)
}
