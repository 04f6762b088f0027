//! Learning curves.

use maud::{Html, html};
use rungs_packet::run::Curve;

use crate::page::render_figure;
use crate::plot::{Axis, Plane, render_series_legend};

const MAX_PLOTS: usize = 12;
/// The number of distinct colours and dash patterns.
const MAX_SERIES: usize = 6;
const MAX_POINTS: usize = 300;

/// Curves grouped by their axes and downsampled for plotting.
#[derive(Default)]
pub(super) struct Curves {
    plots: Vec<Vec<Curve>>,
    omitted_count: usize,
}

impl Curves {
    pub(super) fn add_curve(&mut self, curve: &Curve) {
        let has_same_axes = |plot: &Vec<Curve>| (&plot[0].x, &plot[0].y) == (&curve.x, &curve.y);
        match self.plots.iter().position(has_same_axes) {
            Some(plot) if self.plots[plot].len() < MAX_SERIES => {
                self.plots[plot].push(downsample_curve(curve));
            }
            None if self.plots.len() < MAX_PLOTS => self.plots.push(vec![downsample_curve(curve)]),
            _ => self.omitted_count += 1,
        }
    }
}

/// Downsamples `curve` to at most `MAX_POINTS` chunk means, so that every point contributes.
fn downsample_curve(curve: &Curve) -> Curve {
    let chunk_size = curve.points.len().div_ceil(MAX_POINTS).max(1);
    let compute_mean = |chunk: &[[f64; 2]]| {
        [0, 1].map(|axis| chunk.iter().map(|point| point[axis]).sum::<f64>() / chunk.len() as f64)
    };
    Curve { points: curve.points.chunks(chunk_size).map(compute_mean).collect(), ..curve.clone() }
}

pub(super) fn render_curves(curves: &Curves) -> Option<Html> {
    let plots = html! {
        div.panels { @for plot in &curves.plots { (render_panel(plot)) } }
        @if curves.omitted_count > 0 { p.soft { "Another " (curves.omitted_count) " are in packets.jsonl." } }
    };
    let caption = "Recorded in training, before any case was played.";
    (!curves.plots.is_empty()).then(|| render_figure("Learning curves", caption, &plots))
}

fn render_panel(curves: &[Curve]) -> Html {
    let iter_points = || curves.iter().flat_map(|curve| &curve.points);
    let build_axis = |index: usize| Axis::from_values(iter_points().map(|point| point[index]));
    let plane = Plane { x: (build_axis(0), &curves[0].x), y: (build_axis(1), &curves[0].y) };
    let iter_indexed = || curves.iter().enumerate();
    html! {
        div {
            (plane.render_axes(&html! { @for (index, curve) in iter_indexed() { (plane.render_series(index, &curve.points)) } }))
            p.keys { @for (index, curve) in iter_indexed() { (render_series_legend(index, &curve.name)) } }
        }
    }
}
