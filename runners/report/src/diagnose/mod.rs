//! A diagnosis as terminal text and as an HTML page.

mod extension;
mod findings;
mod page;
mod repair;
mod text;

pub use page::render_diagnosis_page;
pub use text::format_diagnosis;
