//! Plots of each arm's success against its cost.

use std::collections::BTreeSet;

use maud::{Html, html};
use rungs_harness::MetricEstimate;

use super::rung::{RungResults, SuccessCostMeasures, get_axis_extent};
use crate::formatting::{Precision, format_number};
use crate::page::{ListLimits, render_figure};
use crate::plot::{Axis, Plane};

const LIST_LIMITS: ListLimits = ListLimits { max_visible: 4, max_rendered: 8, file: "summary.csv" };
/// The maximum number of labelled arms in a plot.
const MAX_LABELS: usize = 12;

#[derive(Clone, Copy)]
struct Point<'a> {
    arm: &'a str,
    cost: f64,
    success: MetricEstimate,
}

impl Point<'_> {
    fn position(&self) -> [f64; 2] {
        [self.cost, self.success.estimate]
    }
}

pub(super) fn render_cost_plots(rung: &RungResults) -> Option<Html> {
    let measures @ SuccessCostMeasures { success, cost, .. } =
        rung.select_success_cost_measures()?;
    let collect_points = |split| {
        let build_point = |arm| {
            let cost = rung.get_estimate(split, arm, &cost.name)?.estimate;
            Some(Point { arm, cost, success: rung.get_estimate(split, arm, &success.name)? })
        };
        (split, rung.iter_arm_names().filter_map(build_point).collect::<Vec<_>>())
    };
    // Skip splits in which all points coincide.
    let has_distinct_points =
        |points: &[Point]| points.iter().any(|point| point.position() != points[0].position());
    let panels: Vec<_> = rung
        .iter_split_names()
        .map(collect_points)
        .filter(|(_, points)| has_distinct_points(points))
        .collect();
    if panels.is_empty() {
        return None;
    }
    let costs = panels.iter().flat_map(|(_, points)| points).map(|point| point.cost);
    let plane = Plane {
        x: (Axis::from_values(costs), &cost.meaning),
        y: (Axis::from_values([get_axis_extent(success)]), &success.meaning),
    };
    let plots = LIST_LIMITS.render_list(&panels, |panels| {
        html! { div.panels.wide { @for (split, points) in panels { (render_panel(&plane, measures, split, points)) } } }
    });
    let title = measures.title.unwrap_or("Success against spending");
    let caption = "Each dot is an arm, with its 95% interval. Further left is cheaper.";
    Some(render_figure(title, caption, &plots))
}

fn render_panel(
    plane: &Plane,
    measures: SuccessCostMeasures,
    split: &str,
    points: &[Point],
) -> Html {
    let labelled: Vec<_> = ('A'..).zip(select_labelled_points(points)).collect();
    let mut occupied = BTreeSet::new();
    let is_new = |point: &&Point| {
        occupied.insert(plane.compute_percent(point.position()).map(|percent| percent as u8))
    };
    let background: Vec<_> =
        points.iter().filter(|_| points.len() > MAX_LABELS).filter(is_new).collect();
    let marks = html! {
        @for point in background { (plane.render_point(point.cost, point.success.into(), true)) }
        @for (_, point) in &labelled { (plane.render_point(point.cost, point.success.into(), false)) }
        @for (position, letters) in merge_labels(plane, &labelled) { (Plane::render_label(position, &letters)) }
    };
    html! {
        div {
            h4 { (split) }
            (plane.render_axes(&marks))
            table.arms {
                tr { th colspan="2" { "arm" } th { (measures.success.name) } th { (measures.cost.name) } }
                @for (letter, point) in &labelled {
                    tr {
                        th { (letter) } td.words { (point.arm) }
                        td { (Precision(3).format_value(point.success.estimate)) } td { (format_number(point.cost)) }
                    }
                }
            }
            @if points.len() > MAX_LABELS {
                p.soft { "Of " (points.len()) " arms, the first is named, and some that no other beats on both counts." }
            }
        }
    }
}

/// Selects all `points` if few; otherwise the first and an even sample of the Pareto frontier.
fn select_labelled_points<'a>(points: &[Point<'a>]) -> Vec<Point<'a>> {
    if points.len() <= MAX_LABELS {
        return points.to_vec();
    }
    let mut frontier = points.to_vec();
    frontier.sort_by(|a, b| {
        a.cost.total_cmp(&b.cost).then(b.success.estimate.total_cmp(&a.success.estimate))
    });
    frontier.dedup_by(|costlier, kept| costlier.success.estimate <= kept.success.estimate);
    frontier.retain(|point| point.arm != points[0].arm);
    let stride = frontier.len().div_ceil(MAX_LABELS - 1).max(1);
    [points[0]].into_iter().chain(frontier.into_iter().rev().step_by(stride).rev()).collect()
}

/// Merges the labels of nearby points, from left to right, so that labels do not overlap.
fn merge_labels(plane: &Plane, labelled: &[(char, Point)]) -> Vec<([f64; 2], String)> {
    let locate_label =
        |(letter, point): &(char, Point)| (plane.compute_percent(point.position()), *letter);
    let mut dots: Vec<_> = labelled.iter().map(locate_label).collect();
    dots.sort_by(|a, b| a.0[0].total_cmp(&b.0[0]));
    let mut labels: Vec<([f64; 2], String)> = Vec::new();
    for (position, letter) in dots {
        let is_near = |anchor: &[f64; 2]| {
            position[0] - anchor[0] < 6.0 && (anchor[1] - position[1]).abs() < 7.0
        };
        match labels.iter_mut().find(|(anchor, _)| is_near(anchor)) {
            Some((anchor, letters)) => {
                *anchor = [position[0], anchor[1].min(position[1])];
                letters.extend([' ', letter]);
            }
            None => labels.push((position, letter.to_string())),
        }
    }
    labels
}
