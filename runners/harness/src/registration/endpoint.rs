//! Endpoints, and the gates that determine a rung's outcome.

use rungs_stats::{Interval, Level, Moments};
use serde::{Deserialize, Serialize};

use crate::{Scale, measures::get_support};

/// A metric that a rung reports. An endpoint with a bound is a gate.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Endpoint {
    /// The display name. Defaults to the measure's description.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// The split name. If `None`, the endpoint applies to each split separately.
    #[serde(default, skip_serializing_if = "is_default")]
    pub split: Option<String>,
    /// The arm.
    pub arm: String,
    /// A second arm, whose value is subtracted in each case.
    #[serde(default, skip_serializing_if = "is_default")]
    pub minus: Option<String>,
    /// The measure. The estimate is its mean over cases.
    pub measure: String,
    /// The minimum passing value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub at_least: Option<f64>,
    /// The maximum passing value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub at_most: Option<f64>,
    /// Whether the entire interval must satisfy the bounds, rather than only the estimate.
    #[serde(default, skip_serializing_if = "is_default")]
    pub whole_interval: bool,
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(crate) fn format_difference_name(arm: &str, minus: &str) -> String {
    format!("{arm} - {minus}")
}

impl Endpoint {
    /// Returns whether `at_least` or `at_most` is set.
    pub fn is_gate(&self) -> bool {
        self.at_least.is_some() || self.at_most.is_some()
    }

    /// Formats the subject as `arm` or `arm - minus`.
    pub fn format_subject(&self) -> String {
        self.minus
            .as_ref()
            .map_or(self.arm.clone(), |minus| format_difference_name(&self.arm, minus))
    }

    /// Formats the bounds, such as `at least 0.9`. Returns an empty string if there are none.
    pub fn format_bounds(&self) -> String {
        let bounds = match (self.at_least, self.at_most) {
            (Some(lower), Some(upper)) => format!("from {lower} to {upper}"),
            (Some(lower), None) => format!("at least {lower}"),
            (None, Some(upper)) => format!("at most {upper}"),
            (None, None) => return String::new(),
        };
        if self.whole_interval { format!("interval {bounds}") } else { bounds }
    }

    pub(crate) fn applies_to(&self, split: &str) -> bool {
        self.split.as_ref().is_none_or(|name| name == split)
    }

    pub(crate) fn is_met_by(&self, interval: Interval) -> bool {
        let interval =
            if self.whole_interval { interval } else { Interval::from_point(interval.estimate) };
        self.at_least.is_none_or(|lower| interval.low >= lower)
            && self.at_most.is_none_or(|upper| interval.high <= upper)
    }

    /// Returns the number of metrics that the endpoint produces: one per applicable split.
    pub(crate) fn count_metrics(&self, split_count: usize) -> usize {
        self.split.as_ref().map_or(split_count, |_| 1)
    }

    /// Intersects `bounds`, the tightest bounds so far on this metric, with the gate's. Returns the
    /// gate unchanged, or with the intersected bounds if they are contradictory.
    pub(crate) fn intersect_bounds(&self, bounds: &mut [Option<f64>; 2]) -> Self {
        let at_least = self.at_least.into_iter().chain(bounds[0]).reduce(f64::max);
        let at_most = self.at_most.into_iter().chain(bounds[1]).reduce(f64::min);
        *bounds = [at_least, at_most];
        let is_contradictory = at_least.zip(at_most).is_some_and(|(lower, upper)| lower > upper);
        if is_contradictory { Self { at_least, at_most, ..self.clone() } } else { self.clone() }
    }

    /// Returns why the gate always passes or always fails with `case_count` cases, if it does.
    pub(crate) fn find_degeneracy(
        &self,
        scale: Scale,
        case_count: u64,
        level: Level,
    ) -> Option<String> {
        let support = get_support(scale, self.minus.is_some());
        let (min, max) = support.range();
        let (lower, upper) = (self.at_least.unwrap_or(min), self.at_most.unwrap_or(max));
        if lower.max(min) > upper.min(max) {
            return Some(format!("it can never pass: no value from {min} to {max} meets it"));
        }
        if lower <= min && upper >= max {
            return Some(format!("it can never fail: every value from {min} to {max} meets it"));
        }
        if scale != Scale::Rate {
            let lacks_interval = self.whole_interval && case_count < 2;
            return lacks_interval.then(|| "it can never pass: one case gives no interval".into());
        }
        // A rate is a multiple of `1 / case_count`, so test the counts nearest the best value.
        let n = case_count as f64;
        let target = match (lower <= min, upper >= max) {
            (true, _) => min,
            (_, true) => max,
            _ => f64::midpoint(lower, upper),
        };
        let passes = [(target * n).floor(), (target * n).ceil()].into_iter().any(|sum| {
            let sums = Moments { count: case_count, sum, squares: sum.abs() };
            self.is_met_by(support.compute_interval(sums, level))
        });
        (!passes).then(|| format!("it can never pass: no result of {case_count} cases meets it"))
    }
}
