//! Renders the results of `rungs-api` as terminal text, self-contained HTML pages and CSV.
//!
//! [`report`] is a [`Reporter`](rungs_harness::Reporter), and [`render_diagnosis_page`] renders the
//! diagnosis of a log. Pages have no external resources or scripts, and the output is byte-for-byte
//! deterministic.
//!
//! This crate must never compute a statistic or evaluate a gate: it only renders results. It names
//! no ladder: each one supplies a [`Presentation`](rungs_harness::Presentation).

pub mod admit;
pub mod alfworld;
pub mod augment;
pub mod components;
mod csv_export;
pub mod diagnose;
pub mod extend;
mod formatting;
pub mod learner;
pub mod packets;
mod page;
mod plot;
pub mod power;
pub mod runs;
pub mod simulate;
pub mod terminal;

pub use csv_export::format_escaped_csv;
pub use diagnose::render_diagnosis_page;
pub use runs::report;
