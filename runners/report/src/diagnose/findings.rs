//! The labels of findings.

use rungs_packet::dial::{Bounds, Finding, Memory};

/// Returns the label of `finding`. A quantity whose lower bound is above 0 is never `absent`.
pub(super) fn describe_finding(finding: Finding, bounds: Bounds) -> &'static str {
    match finding {
        Finding::Present => "present",
        Finding::Undecided => "undecided",
        Finding::Absent if bounds.low <= 0.0 => "absent",
        Finding::Absent | Finding::Negligible => "negligible",
    }
}

/// Formats the basis of each bound on the gain, as a sentence.
pub(super) fn describe_guarantees(memory: &Memory) -> String {
    match (memory.lower_bound, memory.upper_bound) {
        (lower, upper) if lower == upper => {
            format!("The coverage of the bounds on memory is {lower}.")
        }
        (lower, upper) => format!(
            "The coverage of the lower bounds on memory is {lower}, and that of the upper bounds is {upper}."
        ),
    }
}
