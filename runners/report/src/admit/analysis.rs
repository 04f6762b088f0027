//! Sentences about how agents' results were analysed.

use rungs_api::admit::{Analysis, TestDescription};

use super::text::{Precision, escape_label};

/// Returns a precision that resolves a tenth of the range, and the narrowest of `interval_widths`.
pub(super) fn select_precision(
    analysis: &Analysis,
    interval_widths: impl Iterator<Item = f64>,
) -> Precision {
    let range_gap = analysis.range.map(|range| range.width() / 10.0);
    let gaps = interval_widths.chain(range_gap).filter(|gap| gap.is_normal());
    Precision::from_gap(gaps.reduce(f64::min).unwrap_or(1.0))
}

/// Returns the plural noun for what the counts count.
pub(super) fn get_unit_name(analysis: &Analysis) -> &'static str {
    if analysis.cluster.is_empty() { "episodes" } else { "clusters" }
}

/// Describes the direction of the score, the pairing and the clusters.
pub(super) fn describe_units(analysis: &Analysis) -> Vec<String> {
    let mut sentences = Vec::new();
    if analysis.lower_is_better {
        sentences.push("Lower scores are better, so a gain is a decrease.".to_owned());
    }
    sentences.push(match (analysis.paired, analysis.cluster.is_empty()) {
        (true, true) => "Episodes are paired by id, and each id counts once.".into(),
        (true, false) => "Episodes are paired.".into(),
        (false, _) => "Episodes are not paired.".into(),
    });
    if !analysis.cluster.is_empty() {
        sentences.push(format!(
            "The episodes of one `{}` count once together; pass --cluster none if they are independent.",
            escape_label(&analysis.cluster.join(","))
        ));
    }
    sentences
}

pub(super) fn describe_test(test: &TestDescription) -> String {
    format!("This is {} of the null hypothesis that {}.", test.title, test.null_hypothesis)
}

/// Returns what the other designs are for, if the results are examined without a limit.
pub(super) fn suggest_designs(analysis: &Analysis) -> Option<&'static str> {
    (analysis.design == "anytime").then_some(
        "--final needs less evidence, for one look at a finished benchmark, and --horizon N for at \
         most N episodes. Either may be chosen only before looking at the results: switching now \
         would exceed the error rate.",
    )
}
