//! Points and lines on two axes.

use maud::{Html, html};

use super::{Axis, PointEstimate};

/// A pair of axes with their labels.
pub(crate) struct Plane<'a> {
    pub x: (Axis, &'a str),
    pub y: (Axis, &'a str),
}

impl Plane<'_> {
    /// Maps a point to its offsets in percent from the left and from the top.
    pub(crate) fn compute_percent(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        [self.x.0.compute_percent(x), (1000.0 - self.y.0.compute_percent(y) * 10.0).round() / 10.0]
    }

    /// Renders the axes and grid around `marks`.
    pub(crate) fn render_axes(&self, marks: &Html) -> Html {
        html! {
            div.plane {
                small { (self.y.1) }
                svg role="img" aria-label={ (self.y.1) ", against " (self.x.1) } {
                    @for (position, label) in self.y.0.iter_ticks() {
                        @let y = format!("{:.1}%", 100.0 - position);
                        line.grid x2="100%" y1=(y) y2=(y) {}
                        text x="-7" y=(y) dy="4" text-anchor="end" { (label) }
                    }
                    @for (position, label) in self.x.0.iter_ticks() {
                        text x={ (position) "%" } y="100%" dy="17" text-anchor="middle" { (label) }
                    }
                    (marks)
                }
                small { (self.x.1) }
            }
        }
    }

    /// Renders a point with the interval of `y`. The interval is omitted if `faint` is true.
    pub(crate) fn render_point(&self, x: f64, y: PointEstimate, faint: bool) -> Html {
        let format_coordinates =
            |y| self.compute_percent([x, y]).map(|position| format!("{position}%"));
        let [left, top] = format_coordinates(y.estimate);
        html! {
            @if let Some([low, high]) = y.interval.filter(|_| !faint) {
                line.whisker x1=(left) x2=(left) y1=(format_coordinates(low)[1]) y2=(format_coordinates(high)[1]) {}
            }
            circle.faint[faint] cx=(left) cy=(top) r=(if faint { 2 } else { 5 }) {}
        }
    }

    /// Renders `text` to the right of a position, or above it near the right edge.
    pub(crate) fn render_label([left, top]: [f64; 2], text: &str) -> Html {
        let (dx, dy, anchor) = if left > 85.0 { (4, -9, "end") } else { (8, -4, "start") };
        html! {
            text.name x={ (left) "%" } y={ (top) "%" } dx=(dx) dy=(dy) text-anchor=(anchor) { (text) }
        }
    }

    /// Renders `points` as a polyline in the style of the legend entry at `index`.
    pub(crate) fn render_series(&self, index: usize, points: &[[f64; 2]]) -> Html {
        let format_point =
            |&point| self.compute_percent(point).map(|percent| percent.to_string()).join(",");
        let coordinates: Vec<_> = points.iter().map(format_point).collect();
        html! {
            svg viewBox="0 0 100 100" preserveAspectRatio="none" {
                polyline.series.{ "s" (index) } points=(coordinates.join(" ")) {}
            }
            @if let &[[x, estimate]] = points {
                (self.render_point(x, PointEstimate { estimate, interval: None }, false))
            }
        }
    }
}

/// Renders the legend entry for the series at `index`.
pub(crate) fn render_series_legend(index: usize, name: &str) -> Html {
    html! {
        span.key { svg width="28" height="10" { path.series.{ "s" (index) } d="M0 5h28" {} } (name) } " "
    }
}
