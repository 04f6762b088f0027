//! Terminal text for the conformance suite.

use rungs_api::components::Report;

/// Formats the findings for a conforming component of `role`.
pub fn format_conformance(role: &str, report: &Report) -> String {
    format!("{report}\nThe {role} conforms.")
}
