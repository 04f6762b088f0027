//! The encoding of an input's labels as numbers.

use crate::Error;
use rungs_packet::extension::InputColumn;
use rustc_hash::FxHashMap;

/// The label of a text feature that has no value yet.
pub const MISSING_LABEL: &str = "(none)";

/// The relative error up to which a value equals a fractional label. It covers single precision.
const LABEL_TOLERANCE: f64 = 1e-6;

/// The set of values of a feature.
#[derive(Debug, Clone, PartialEq)]
pub enum Domain {
    /// The known values of a discrete input, after the value that represents a missing one.
    Categorical {
        /// The encoded values, in ascending order.
        values: Vec<f64>,
        /// The label of each value.
        labels: Vec<String>,
    },
    /// The non-negative integers.
    Count,
    /// The real numbers.
    Real,
}

/// The mapping from the labels of one input to numbers.
#[derive(Debug, Clone)]
pub(crate) enum Encoding {
    Continuous,
    /// Each label is encoded as the number that it represents.
    Numeric {
        sorted_values: Vec<f64>,
    },
    /// Each label is encoded as its index.
    Text {
        labels: Vec<String>,
        indices: FxHashMap<String, usize>,
    },
}

fn parse_number(label: &str) -> Option<f64> {
    // Adding 0 maps -0 to 0, so that equal numbers have equal bits.
    label.parse::<f64>().ok().filter(|number| number.is_finite()).map(|number| number + 0.0)
}

impl Encoding {
    pub(crate) fn from_input(InputColumn { labels, .. }: &InputColumn) -> Self {
        if labels.is_empty() {
            return Self::Continuous;
        }
        let mut sorted_values: Vec<f64> =
            labels.iter().filter_map(|label| parse_number(label)).collect();
        sorted_values.sort_by(f64::total_cmp);
        sorted_values.dedup();
        if sorted_values.len() == labels.len() {
            return Self::Numeric { sorted_values };
        }
        Self::Text { labels: labels.clone(), indices: labels.iter().cloned().zip(0..).collect() }
    }

    /// Encodes `label`. An unknown text label gets the next index.
    pub(crate) fn encode_label(&mut self, column: &str, label: &str) -> Result<f64, Error> {
        let Self::Text { labels, indices } = self else {
            return parse_number(label).map(|number| self.snap_value(number)).ok_or_else(|| {
                Error::NonNumericLabel { column: column.into(), label: label.into() }
            });
        };
        let index = indices.get(label).copied().unwrap_or_else(|| {
            indices.insert(label.into(), labels.len());
            labels.push(label.into());
            labels.len() - 1
        });
        Ok(index as f64)
    }

    /// Returns the fractional label that differs from `value` only by rounding, or else `value`.
    /// A log in single precision and an environment in double precision then have equal features.
    pub(crate) fn snap_value(&self, value: f64) -> f64 {
        match self {
            Self::Numeric { sorted_values } if value != value as i64 as f64 => {
                let index = sorted_values.partition_point(|&label| label < value);
                let neighbors = sorted_values[index.saturating_sub(1)..].iter().take(2).copied();
                neighbors
                    .min_by(|left, right| (left - value).abs().total_cmp(&(right - value).abs()))
                    .filter(|label| (label - value).abs() <= LABEL_TOLERANCE * value.abs())
                    .unwrap_or(value)
            }
            _ => value,
        }
    }

    /// Returns the value of a feature that copies this input, before the input has a value.
    pub(crate) fn get_missing_value(&self) -> f64 {
        match self {
            Self::Continuous => 0.0,
            Self::Numeric { sorted_values } => sorted_values[0].min(0.0).floor() - 1.0,
            Self::Text { .. } => -1.0,
        }
    }

    /// Returns the label of an encoded `value`.
    pub(crate) fn format_value(&self, value: f64) -> String {
        match self {
            Self::Text { .. } if value < 0.0 => MISSING_LABEL.into(),
            Self::Text { labels, .. } => labels[value as usize].clone(),
            _ => value.to_string(),
        }
    }

    /// Returns the domain of a feature that copies this input.
    pub(crate) fn get_domain(&self) -> Domain {
        let mut values = vec![self.get_missing_value()];
        match self {
            Self::Continuous => return Domain::Real,
            Self::Numeric { sorted_values } => values.extend(sorted_values),
            Self::Text { labels, .. } => values.extend((0..labels.len()).map(|index| index as f64)),
        }
        let labels = values.iter().map(|&value| self.format_value(value)).collect();
        Domain::Categorical { values, labels }
    }
}
