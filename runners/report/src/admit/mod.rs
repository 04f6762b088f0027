//! Human-readable formatting of gate results.

mod analysis;
mod candidate;
mod policy;
mod ranking;
mod ranking_page;
mod text;

pub use candidate::format_comparison;
pub use policy::format_admission;
pub use ranking::format_ranking;
pub use ranking_page::render_ranking_page;
