//! Selects the gate for a two-agent comparison.

use rungs_relic::candidate::{Settings, Variant};
use rungs_stats::Level;
use serde::Deserialize;

use super::{Error, Options};

/// The gate that a candidate must pass.
#[derive(Debug, Clone, PartialEq)]
pub enum Rule {
    /// The mean score must exceed the baseline's by more than `margin`.
    Sequential {
        /// In score units. A negative margin makes this a non-inferiority test.
        margin: f64,
        /// The error rates and the tolerance.
        options: Options,
    },
    /// RELIC-ALFWorld B3's clauses, evaluated once on a sample of predetermined size.
    Fixed(Settings),
}

/// User options that select and configure the gate for two agents.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None, next_help_heading = "Two agents"))]
pub struct AgentGate {
    /// The gate that the candidate must pass (default: sequential)
    #[cfg_attr(feature = "clap", arg(long))]
    pub gate: Option<GateName>,
    /// The required gain; if negative, the allowed loss (default: 0, and 0.5 for B3)
    #[cfg_attr(feature = "clap", arg(long, value_name = "GAIN", allow_hyphen_values = true))]
    pub margin: Option<f64>,
    /// For B3, the minimum success rate (default: 0.75)
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE", requires = "gate"))]
    pub min_success: Option<f64>,
    /// For B3, the minimum fraction of episodes in which the trigger fires (default: 0.75)
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE", requires = "gate"))]
    pub min_trigger: Option<f64>,
    /// For B3, the maximum number of invalid actions (default: 0)
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", requires = "gate"))]
    pub max_invalid: Option<u64>,
}

/// The values of `--gate`.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum GateName {
    /// A test for a better mean score, with any number of looks unless --horizon or --final limits them
    Sequential,
    /// B3's thresholds on the estimates: success, gain, trigger and invalid actions
    B3,
    /// The same thresholds on the intervals, evaluated once on a fixed-size sample
    B3Interval,
}

impl AgentGate {
    /// Builds the rule for the selected gate from `options`.
    ///
    /// # Errors
    /// If an option of another gate is set, since it would be silently ignored.
    pub fn build_rule(&self, options: Options) -> Result<Rule, Error> {
        let variant = match self.gate.unwrap_or(GateName::Sequential) {
            GateName::B3 => Variant::Estimate,
            GateName::B3Interval => Variant::Interval,
            GateName::Sequential => {
                if (self.min_success, self.min_trigger, self.max_invalid) != (None, None, None) {
                    return Err(Error::OnlyForB3);
                }
                return Ok(Rule::Sequential { margin: self.margin.unwrap_or(0.0), options });
            }
        };
        let Options { level, is_final, lower_is_better, higher_is_better, .. } = options;
        let allowed =
            Options { level, is_final, lower_is_better, higher_is_better, ..Options::default() };
        if options != allowed {
            return Err(Error::OnlyForSequential);
        }
        let defaults = Settings::default();
        Ok(Rule::Fixed(Settings {
            variant,
            level: Level::new(options.level).map_err(|_| Error::Level("level", options.level))?,
            success: self.min_success.unwrap_or(defaults.success),
            gain: self.margin.unwrap_or(defaults.gain),
            trigger: self.min_trigger.unwrap_or(defaults.trigger),
            invalid: self.max_invalid.unwrap_or(defaults.invalid),
        }))
    }
}
