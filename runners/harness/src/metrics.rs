//! Metrics: measures that a registration defines as expressions over other measures.

use std::collections::BTreeSet;

use rungs_packet::Fault;
use serde::{Deserialize, Serialize};

use crate::expression::{Expression, is_valid_name};
use crate::measures::get_support;
use crate::{InvalidSetting, Measure, Scale};

const MAX_METRIC_COUNT: usize = 100;
pub(crate) const MAX_REPORTED_COUNT: usize = 100;

/// A measure that is computed in each case from other measures of the same arm.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Metric {
    /// The name by which endpoints and later metrics refer to it.
    pub name: String,
    /// An expression over the ladder's measures, earlier metrics, and components' `ROLE.NAME`.
    pub expression: String,
    /// The range of its values. Defaults to any number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scale: Option<Scale>,
    /// Its description. Defaults to `expression`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub meaning: Option<String>,
}

impl Metric {
    /// Creates a metric with the default scale and description.
    pub fn new(name: impl Into<String>, expression: impl Into<String>) -> Self {
        Self { name: name.into(), expression: expression.into(), scale: None, meaning: None }
    }
}

/// Formats the prefix of the measures of `role` in an expression, where `-` is an operator.
pub(crate) fn format_prefix(role: &str) -> String {
    format!("{}.", role.replace('-', "_"))
}

/// The parsed metrics of a design. An arm's values in one case are stored in one row: the ladder's
/// measures, the metrics, and then the values that components report.
#[derive(Default)]
pub(crate) struct MetricSet {
    expressions: Vec<Expression>,
    /// The total number of measures, including the metrics.
    measure_count: usize,
    /// The role and the name of each reported value that an expression uses.
    reported: Vec<(&'static str, String)>,
}

impl MetricSet {
    /// Parses `metrics`, and appends them to the ladder's `measures`. The components of `roles`
    /// can report values.
    pub(crate) fn from_metrics(
        metrics: &[Metric],
        measures: &mut Vec<Measure>,
        roles: &[&'static str],
    ) -> Result<Self, InvalidSetting> {
        if metrics.len() > MAX_METRIC_COUNT {
            let message = format!("must have at most {MAX_METRIC_COUNT} entries");
            return Err(InvalidSetting::new("metrics", message));
        }
        let mut set = Self { measure_count: measures.len() + metrics.len(), ..Self::default() };
        for (index, Metric { name, expression, scale, meaning }) in metrics.iter().enumerate() {
            let make_error =
                |field, message| InvalidSetting::new(format!("metrics.{index}.{field}"), message);
            if name.len() > 200 || !is_valid_name(name) {
                let rule =
                    "must be at most 200 letters, digits, `_` or `.`, and start with a letter";
                return Err(make_error("name", format!("{rule}; got `{name:.200}`")));
            } else if measures.iter().any(|measure| measure.name == *name) {
                return Err(make_error("name", format!("`{name}` is already a measure")));
            }
            let parsed = Expression::parse_text(expression, &mut |name| {
                set.resolve_name(name, measures, roles)
            });
            set.expressions.push(parsed.map_err(|message| make_error("expression", message))?);
            measures.push(Measure {
                name: name.clone().into(),
                meaning: meaning.as_ref().unwrap_or(expression).clone().into(),
                scale: scale.unwrap_or(Scale::Signed),
            });
        }
        Ok(set)
    }

    fn resolve_name(
        &mut self,
        name: &str,
        measures: &[Measure],
        roles: &[&'static str],
    ) -> Result<usize, String> {
        if let Some(index) = measures.iter().position(|measure| measure.name == name) {
            return Ok(index);
        }
        let strip_role =
            |&role: &&'static str| Some((role, name.strip_prefix(&format_prefix(role))?));
        let Some((role, name)) = roles.iter().find_map(strip_role) else {
            let known = measures.iter().map(|measure| measure.name.to_string());
            let known: Vec<_> =
                known.chain(roles.iter().map(|r| format_prefix(r) + "NAME")).collect();
            return Err(format!("unknown measure `{name}`; expected one of: {}", known.join(", ")));
        };
        if let Some(index) = self.find_reported_index(role, name) {
            return Ok(index);
        } else if self.reported.len() == MAX_REPORTED_COUNT {
            return Err(format!("metrics can use at most {MAX_REPORTED_COUNT} reported measures"));
        }
        self.reported.push((role, name.into()));
        Ok(self.row_length() - 1)
    }

    /// The number of values per arm and case.
    pub(crate) fn row_length(&self) -> usize {
        self.measure_count + self.reported.len()
    }

    /// Returns the index in a row of the value `name` of `role`, if an expression uses it.
    pub(crate) fn find_reported_index(&self, role: &str, name: &str) -> Option<usize> {
        let index = self.reported.iter().position(|entry| (entry.0, &*entry.1) == (role, name));
        index.map(|index| self.measure_count + index)
    }

    /// Returns whether any expression uses a value that a component reports.
    pub(crate) fn uses_reported_values(&self) -> bool {
        !self.reported.is_empty()
    }

    /// Returns a warning if an expression uses a `ROLE.NAME` that is not in `observed_names`.
    pub(crate) fn describe_unreported(&self, observed_names: &BTreeSet<String>) -> Option<String> {
        let used_names = self.reported.iter().map(|(role, name)| format_prefix(role) + name);
        let missing: Vec<_> = used_names.filter(|name| !observed_names.contains(name)).collect();
        let observed: Vec<_> = observed_names.iter().map(|name| format!("{name:.200}")).collect();
        let observed = if observed.is_empty() { "none".into() } else { observed.join(", ") };
        (!missing.is_empty()).then(|| {
            format!("no component reported `{}`; reported: {observed}", missing.join("`, `"))
        })
    }

    /// Computes the metrics in `row`. `measures` includes them.
    pub(crate) fn fill_row(
        &self,
        row: &mut [Option<f64>],
        measures: &[Measure],
    ) -> Result<(), Fault> {
        let first_index = self.measure_count - self.expressions.len();
        for (index, expression) in (first_index..).zip(&self.expressions) {
            row[index] = expression.compute_value(&|operand| row[operand]);
            let Measure { name, scale, .. } = &measures[index];
            let cause = match row[index] {
                Some(value) if value.is_nan() => {
                    "its value is undefined, as after a division by 0; `if(condition, x)` excludes a case".into()
                }
                Some(value) if !get_support(*scale, false).contains(value) => {
                    format!("its value {value} is outside its `scale`")
                }
                _ => continue,
            };
            return Err(Fault::new(format!("the metric `{name}`"), cause));
        }
        Ok(())
    }
}
