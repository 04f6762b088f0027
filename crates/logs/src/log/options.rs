//! Options that assign roles to log columns whose names are not recognized.

use rungs_table::ReadOptions;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

/// The value of `observation`, `late` or `duration` that selects no column.
pub(super) const NO_COLUMN: &str = "none";

/// Options for reading a log. A role that is left empty is detected from standard column names.
///
/// A name is case-insensitive, may contain one `*`, and may select all components of a vector:
/// `obs` matches `obs[0]`, `obs.x` or `obs_0` and their siblings, unless a column is named `obs`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None, next_help_heading = "Columns (standard names are detected automatically)"))]
pub struct LogOptions {
    /// Observation columns; a name may contain a `*`, as in 'sensor_*'; `none` if there is no observation
    #[cfg_attr(
        feature = "clap",
        arg(
            long,
            visible_alias = "obs",
            alias = "state",
            value_name = "COLUMNS",
            value_delimiter = ','
        )
    )]
    pub observation: Vec<String>,
    /// Action columns
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS", value_delimiter = ','))]
    pub action: Vec<String>,
    /// Reward columns
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS", value_delimiter = ','))]
    pub reward: Vec<String>,
    /// Next-observation columns, in the same order as the observation columns
    #[cfg_attr(
        feature = "clap",
        arg(long, visible_alias = "next-obs", value_name = "COLUMNS", value_delimiter = ',')
    )]
    pub next_observation: Vec<String>,
    /// Columns that identify the episode
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS", value_delimiter = ','))]
    pub episode: Vec<String>,
    /// Flags that are true in the last step of an episode
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS", value_delimiter = ','))]
    pub done: Vec<String>,
    /// Flag that is true in the first row of an episode
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub start: Option<String>,
    /// Number of environments that take turns in the rows; 1 if the rows are not interleaved
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub interleaved: Option<NonZeroU32>,
    /// Column with the step index within the episode
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub step: Option<String>,
    /// Start time of the step, in any unit; date and time of day may be separate columns
    #[cfg_attr(
        feature = "clap",
        arg(long, alias = "timestamp", value_name = "COLUMNS", value_delimiter = ',')
    )]
    pub time: Vec<String>,
    /// Duration of the step, in any unit; `none` if times only order the rows
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub duration: Option<String>,
    /// Columns to ignore, even if their names are recognized
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS", value_delimiter = ','))]
    pub ignore: Vec<String>,
    /// Numeric columns to treat as discrete
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS", value_delimiter = ','))]
    pub discrete: Vec<String>,
    /// Numeric columns to treat as continuous
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS", value_delimiter = ','))]
    pub continuous: Vec<String>,
    /// Action, reward or duration columns logged one row late, with the resulting observation; or `none`
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS", value_delimiter = ','))]
    pub late: Vec<String>,
    /// Whether the reward column is a running total
    #[cfg_attr(feature = "clap", arg(long, value_name = "BOOL"))]
    pub cumulative_reward: Option<bool>,
    /// The reward column is the return-to-go with this discount; 1 if it is undiscounted
    #[cfg_attr(feature = "clap", arg(long, value_name = "DISCOUNT"))]
    pub return_to_go: Option<f64>,
    /// Whether the row after an end flag is a reset, as in Gymnasium vector environments (default: inferred)
    #[cfg_attr(feature = "clap", arg(long, value_name = "BOOL"))]
    pub reset_rows: Option<bool>,
    /// Identical episodes are independent runs, not copies
    #[cfg_attr(feature = "clap", arg(long))]
    pub allow_duplicates: bool,
    /// Each row is a complete episode, as lists, delimited text or one --observation column per step (default: inferred)
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")
    )]
    pub sequences: Option<bool>,
    /// Options for parsing the table.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub read: ReadOptions,
}

impl LogOptions {
    /// Whether the log is declared to have no observation, as a bandit's.
    pub fn is_unobserved(&self) -> bool {
        self.observation == [NO_COLUMN]
    }

    /// Whether the log is declared to have no durations.
    pub(super) fn is_untimed(&self) -> bool {
        self.duration.as_deref() == Some(NO_COLUMN)
    }
}
