//! HTML and SVG plots. Marks are positioned in percent and text is never scaled, so one plot works
//! at any viewport width.

mod axis;
mod forest;
mod plane;
mod stack;

pub(crate) use axis::Axis;
pub(crate) use forest::{
    ForestRow, PointEstimate, Reference, render_forest_plot, render_forest_plot_with_limits,
};
pub(crate) use plane::{Plane, render_series_legend};
pub(crate) use stack::{Fill, render_stacked_bar};
