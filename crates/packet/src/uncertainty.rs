//! The statistical uncertainty that a packet declares.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A string that needs no allocation when it is a constant.
pub type Text = Cow<'static, str>;

/// The statistical uncertainty of a packet's contents.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Uncertainty {
    /// Nothing in the packet was estimated.
    Exact,
    /// The packet is estimated from a sample.
    Estimated {
        /// The interval method, such as `wilson`.
        method: Text,
        /// The simultaneous confidence level that the method declares, between 0 and 1.
        level: f64,
        /// The confidence intervals that support the packet; at least one.
        intervals: Vec<Estimate>,
    },
}

/// One estimated quantity.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Estimate {
    /// The name of the estimated quantity.
    pub name: Text,
    /// The point estimate, in the quantity's unit.
    pub estimate: f64,
    /// The lower bound.
    pub low: f64,
    /// The upper bound.
    pub high: f64,
    /// The number of independent samples in the estimate.
    pub samples: u64,
    /// The threshold that the gate compares the interval with; absent if it has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f64>,
}

impl Uncertainty {
    /// Returns the intervals, which are empty for an exact packet.
    pub fn intervals(&self) -> &[Estimate] {
        match self {
            Self::Exact => &[],
            Self::Estimated { intervals, .. } => intervals,
        }
    }

    /// Checks that `method`, `level` and `intervals` are valid.
    ///
    /// # Errors
    /// Returns a message that describes the first invalid field.
    pub fn validate_fields(&self) -> Result<(), String> {
        let Self::Estimated { method, level, intervals } = self else { return Ok(()) };
        if method.is_empty() {
            return Err("`method` must not be empty".into());
        }
        if !(0.0..1.0).contains(level) {
            return Err(format!("`level` must be in [0, 1); got {level}"));
        }
        if intervals.is_empty() {
            return Err("`intervals` must not be empty".into());
        }
        intervals.iter().try_for_each(|Estimate { name, estimate, low, high, .. }| {
            if low.is_finite() && high.is_finite() && low <= estimate && estimate <= high {
                return Ok(());
            }
            Err(format!(
                "`{name}` must have finite bounds that contain {estimate}; got [{low}, {high}]"
            ))
        })
    }
}
