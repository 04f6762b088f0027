//! Aggregation of tallies into estimates, gate results and outcomes.

use std::collections::{BTreeMap, BTreeSet};

use rungs_packet::Digest;
use rungs_packet::run::{Plan, Sums, Tally};
use rungs_stats::{Interval, Level, Moments};
use serde::{Deserialize, Serialize};

use crate::measures::get_support;
use crate::registration::format_difference_name;
use crate::{Endpoint, Measure, Outcome, Registration};

/// The results of a run. Rungs are never pooled.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Summary {
    /// The results of each rung, in execution order.
    pub rungs: Vec<RungSummary>,
}

/// The results of one rung.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RungSummary {
    /// The rung's id.
    pub id: String,
    /// The id of the rung's ladder.
    pub ladder: String,
    /// The digest of the registration as it was run.
    pub registration: Digest,
    /// The research question.
    pub question: String,
    /// The limitations of the result.
    pub limits: String,
    /// The observed outcome.
    pub outcome: Outcome,
    /// The expected outcome.
    pub expected: Outcome,
    /// Whether the run deviates from the lock.
    pub exploratory: bool,
    /// The deviations from the lock.
    pub departures: Vec<String>,
    /// Additional notes on the run.
    pub notes: Vec<String>,
    /// The registered endpoints, each once for every split that it applies to.
    pub endpoints: Vec<EndpointResult>,
    /// Every estimate, by `split.arm.measure`. A measure with no eligible case is absent.
    pub metrics: BTreeMap<String, f64>,
    /// The same estimates with their intervals.
    pub rows: Vec<Row>,
    /// The definitions of the measures.
    pub measures: Vec<Measure>,
}

/// A mean over cases with its 95% interval. The intervals of a rung's paired differences have
/// simultaneous coverage, by the Bonferroni correction.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MetricEstimate {
    /// The mean.
    pub estimate: f64,
    /// The lower and upper bounds; `null` if a single case gives an unbounded interval.
    pub interval: Option<[f64; 2]>,
    /// The number of cases in the sample.
    pub cases: u64,
}

/// One measure of one arm in one split.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Row {
    /// The split.
    pub split: String,
    /// The arm.
    pub arm: String,
    /// The measure.
    pub measure: String,
    /// The estimate of the measure.
    pub figure: MetricEstimate,
}

/// An endpoint in one split.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EndpointResult {
    /// The split.
    pub split: String,
    /// The endpoint as registered.
    pub endpoint: Endpoint,
    /// The estimate; `null` if no case is eligible.
    pub figure: Option<MetricEstimate>,
    /// The outcome of the gate; `null` if the endpoint is not a gate.
    pub outcome: Option<Outcome>,
}

type MomentsTable = BTreeMap<String, BTreeMap<String, Moments>>;

/// The sum of one split's tallies.
#[derive(Debug, Clone, Default)]
pub(crate) struct Totals {
    arms: MomentsTable,
    differences: MomentsTable,
}

impl Totals {
    pub(crate) fn add_tally(&mut self, tally: &Tally) {
        for (target, source) in
            [(&mut self.arms, &tally.arms), (&mut self.differences, &tally.differences)]
        {
            for (subject, measures) in source {
                let row = target.entry(subject.clone()).or_default();
                for (measure, &Sums(count, sum, squares)) in measures {
                    row.entry(measure.clone()).or_default().merge_sample(Moments {
                        count,
                        sum,
                        squares,
                    });
                }
            }
        }
    }

    /// Returns the sums of `measure` in `arm`, or `None` if no case is eligible.
    pub(crate) fn get_moments(&self, arm: &str, measure: &str) -> Option<Moments> {
        self.arms.get(arm)?.get(measure).copied()
    }

    /// Returns whether `arm` and `minus` have equal totals and zero per-case paired differences.
    fn are_arms_identical(&self, arm: &str, minus: &str) -> bool {
        let differences = self.differences.get(&format_difference_name(arm, minus));
        self.arms.get(arm).is_some_and(|totals| self.arms.get(minus) == Some(totals))
            && differences.into_iter().flatten().all(|(_, sums)| sums.squares == 0.0)
    }

    fn estimate_metric(
        &self,
        subject: &str,
        measure: &Measure,
        paired: Option<Level>,
    ) -> Option<(Interval, MetricEstimate)> {
        let table = if paired.is_some() { &self.differences } else { &self.arms };
        let sums = *table.get(subject)?.get(&*measure.name)?;
        let interval = get_support(measure.scale, paired.is_some())
            .compute_interval(sums, paired.unwrap_or_default());
        let bounds =
            Some([interval.low, interval.high]).filter(|b| b.iter().all(|b| b.is_finite()));
        Some((
            interval,
            MetricEstimate { estimate: interval.estimate, interval: bounds, cases: sums.count },
        ))
    }
}

/// Returns notes on ablation arms with no effect, whose zero differences could be misread.
fn describe_no_op_arms(registration: &Registration, totals: &[Totals]) -> Vec<String> {
    if registration.endpoints.iter().any(Endpoint::is_gate) {
        return Vec::new();
    }
    let mut compared = BTreeMap::<&str, BTreeSet<&str>>::new();
    for Endpoint { arm, minus, .. } in &registration.endpoints {
        if let Some(minus) = minus {
            compared.entry(minus).or_default().insert(arm);
        }
    }
    let format_note = |(minus, arms): (&str, BTreeSet<&str>)| {
        let no_op_arms = arms
            .iter()
            .filter(|arm| totals.iter().all(|split| split.are_arms_identical(arm, minus)));
        let names = no_op_arms.map(|arm| format!("`{arm}`")).collect::<Vec<_>>().join(", ");
        (!names.is_empty()).then(|| {
            format!(
                "{names} changed nothing: no case differs from `{minus}` in a compared measure, \
                 and no other figure does. A setting may already have that value, or the variant \
                 may not read it."
            )
        })
    };
    compared.into_iter().filter_map(format_note).collect()
}

impl RungSummary {
    pub(crate) fn from_totals(registration: &Registration, plan: &Plan, totals: &[Totals]) -> Self {
        let iter_splits = || registration.splits.iter().map(|split| &split.name).zip(totals);
        let mut rows = Vec::new();
        for (split, totals) in iter_splits() {
            for arm in &registration.arms {
                rows.extend(plan.measures.iter().filter_map(|measure| {
                    let (_, figure) = totals.estimate_metric(&arm.name, measure, None)?;
                    let (split, arm) = (split.clone(), arm.name.clone());
                    Some(Row { split, arm, measure: measure.name.to_string(), figure })
                }));
            }
        }
        let level = registration.compute_difference_level();
        let mut endpoints = Vec::new();
        for endpoint in &registration.endpoints {
            let measure = plan.measures.iter().find(|measure| measure.name == endpoint.measure);
            for (split, totals) in iter_splits().filter(|(split, _)| endpoint.applies_to(split)) {
                let paired = endpoint.minus.as_ref().map(|_| level);
                let estimate = measure
                    .and_then(|m| totals.estimate_metric(&endpoint.format_subject(), m, paired));
                let outcome = endpoint.is_gate().then(|| match estimate {
                    None => Outcome::NotTested,
                    Some((interval, _)) if endpoint.is_met_by(interval) => Outcome::Passed,
                    Some(_) => Outcome::FellShort,
                });
                let (split, figure) = (split.clone(), estimate.map(|(_, figure)| figure));
                endpoints.push(EndpointResult {
                    split,
                    endpoint: endpoint.clone(),
                    figure,
                    outcome,
                });
            }
        }
        let has_gate_outcome =
            |outcome| endpoints.iter().any(|result| result.outcome == Some(outcome));
        let by_severity = [Outcome::FellShort, Outcome::NotTested, Outcome::Passed];
        let to_metric =
            |row: &Row| (format!("{}.{}.{}", row.split, row.arm, row.measure), row.figure.estimate);
        Self {
            id: registration.id.clone(),
            ladder: registration.ladder.clone(),
            registration: registration.compute_digest(&plan.inputs),
            question: registration.question.clone(),
            limits: registration.limits.clone(),
            outcome: by_severity
                .into_iter()
                .find(|&o| has_gate_outcome(o))
                .unwrap_or(Outcome::NotTested),
            expected: registration.expected,
            exploratory: !plan.departures.is_empty(),
            departures: plan.departures.clone(),
            notes: [plan.notes.clone(), describe_no_op_arms(registration, totals)].concat(),
            metrics: rows.iter().map(to_metric).collect(),
            measures: plan.measures.clone(),
            endpoints,
            rows,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_totals_with_per_case_differences_are_not_identical() {
        let make_row = |name: &str, sum, squares| {
            (name.into(), [("won".into(), Moments { count: 2, sum, squares })].into())
        };
        let make_totals = |squares| Totals {
            arms: [make_row("a", 1.0, 1.0), make_row("b", 1.0, 1.0)].into(),
            differences: [make_row("a - b", 0.0, squares)].into(),
        };
        assert!(
            make_totals(0.0).are_arms_identical("a", "b")
                && !make_totals(2.0).are_arms_identical("a", "b")
        );
    }
}
