//! Forest plots: one interval per row on a common axis, with its gate or threshold.

use maud::{Html, html};
use rungs_harness::MetricEstimate;

use super::Axis;
use crate::formatting::Precision;
use crate::page::{ListLimits, StatusStyle};

const LIST_LIMITS: ListLimits =
    ListLimits { max_visible: 16, max_rendered: 160, file: "summary.csv" };

/// An estimate with its interval, whose upper bound may be infinite.
#[derive(Debug, Clone, Copy)]
pub(crate) struct PointEstimate {
    pub estimate: f64,
    pub interval: Option<[f64; 2]>,
}

impl From<MetricEstimate> for PointEstimate {
    fn from(MetricEstimate { estimate, interval, .. }: MetricEstimate) -> Self {
        Self { estimate, interval }
    }
}

/// The reference that an interval is compared with.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Reference {
    /// The range of passing values, which is shaded. Either bound may be infinite.
    PassingRange([f64; 2]),
    /// A threshold with no preferred side.
    Threshold(f64),
}

/// One row of a forest plot.
pub(crate) struct ForestRow {
    pub label: String,
    pub detail: String,
    /// `None` if no case was eligible.
    pub estimate: Option<PointEstimate>,
    pub reference: Option<Reference>,
    pub style: StatusStyle,
    /// The badge text. No badge is rendered if it is empty.
    pub status: &'static str,
    pub note: String,
}

impl ForestRow {
    /// Creates a row with a neutral style and no status.
    pub(crate) fn new(
        label: impl Into<String>,
        point: Option<PointEstimate>,
        reference: Option<Reference>,
    ) -> Self {
        let (label, detail, note) = (label.into(), String::new(), String::new());
        Self {
            label,
            detail,
            estimate: point,
            reference,
            style: StatusStyle::Neutral,
            status: "",
            note,
        }
    }

    fn iter_values(&self) -> impl Iterator<Item = f64> {
        let bounds = match self.reference {
            Some(Reference::PassingRange(bounds)) => Some(bounds),
            Some(Reference::Threshold(value)) => Some([value; 2]),
            None => None,
        };
        self.estimate
            .iter()
            .flat_map(PointEstimate::iter_values)
            .chain(bounds.into_iter().flatten())
    }
}

impl PointEstimate {
    fn iter_values(&self) -> impl Iterator<Item = f64> {
        self.interval.into_iter().flatten().chain([self.estimate])
    }
}

/// Renders `rows`, up to the list limit, on an axis that extends at least to `min_extent`.
pub(crate) fn render_forest_plot(rows: &[ForestRow], min_extent: f64) -> Html {
    render_forest_plot_with_limits(rows, min_extent, LIST_LIMITS)
}

/// Renders `rows` as [`render_forest_plot`] does, up to `limits`.
pub(crate) fn render_forest_plot_with_limits(
    rows: &[ForestRow],
    min_extent: f64,
    limits: ListLimits,
) -> Html {
    let axis = Axis::from_values(
        rows.iter().take(limits.max_rendered).flat_map(ForestRow::iter_values).chain([min_extent]),
    );
    limits.render_list(rows, |rows| {
        html! {
            ul.forest style={ "--steps:" (axis.steps) } {
                @for row in rows { (render_row(row, &axis)) }
                li.axis aria-hidden="true" {
                    div { @for (position, label) in axis.iter_ticks() { span style={ "left:" (position) "%" } { (label) } } }
                }
            }
        }
    })
}

fn render_row(row: &ForestRow, axis: &Axis) -> Html {
    let format_position = |value| format!("left:{}%", axis.compute_percent(value));
    let format_range = |[low, high]: [f64; 2]| {
        format!("{};right:{:.1}%", format_position(low), 100.0 - axis.compute_percent(high))
    };
    html! {
        li.(row.style.css_class()) {
            div.label { (row.label) " " small { (row.detail) } }
            div.track {
                @match row.reference {
                    Some(Reference::PassingRange(bounds)) => {
                        i.zone style=(format_range(bounds)) {}
                        @for bound in bounds.into_iter().filter(|bound| bound.is_finite()) {
                            i.bound style=(format_position(bound)) {}
                        }
                    }
                    Some(Reference::Threshold(value)) => i.threshold style=(format_position(value)) {},
                    None => {}
                }
                @if let Some(PointEstimate { estimate, interval }) = row.estimate {
                    @if let Some(bounds) = interval {
                        i.span.endless[bounds[1].is_infinite()] style=(format_range(bounds)) {}
                    }
                    i.dot style=(format_position(estimate)) {}
                }
            }
            div.value { (render_estimate(row.estimate)) }
            div.standing {
                @if !row.status.is_empty() { (row.style.render_badge(row.status)) " " }
                small { (row.note) }
            }
        }
    }
}

fn render_estimate(point: Option<PointEstimate>) -> Html {
    let Some(point) = point else { return html! { small { "no eligible case" } } };
    let largest = point.iter_values().filter(|v| v.is_finite()).map(f64::abs).fold(0.0, f64::max);
    let digits = Precision::from_magnitude(largest);
    html! {
        b { (digits.format_value(point.estimate)) } " "
        small {
            @match point.interval {
                Some([low, high]) => { (digits.format_value(low)) " to " (digits.format_value(high)) }
                None => "no interval",
            }
        }
    }
}
