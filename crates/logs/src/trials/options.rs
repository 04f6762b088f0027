//! Options for reading a table of trials or results.

use rungs_table::ReadOptions;
use serde::Deserialize;

/// Column names for trials. An unspecified role is detected by its default aliases.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None, next_help_heading = "Columns of trials"))]
pub struct TrialOptions {
    /// The context columns; several are joined, and `none` pools all rows
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS", value_delimiter = ','))]
    pub context: Vec<String>,
    /// The action columns
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS", value_delimiter = ','))]
    pub action: Vec<String>,
    /// The reward column
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub reward: Option<String>,
}

/// Column names for episode results. An unspecified role is detected by its default aliases.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None, next_help_heading = "Columns of episode results"))]
pub struct ResultOptions {
    /// The game, task or seed to pair episodes by; `none` leaves them unpaired
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS", value_delimiter = ','))]
    pub id: Vec<String>,
    /// The episode's success or score
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub score: Option<String>,
    /// The training seed, user or scene whose episodes count once together; `none` if there is none
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS", value_delimiter = ','))]
    pub cluster: Vec<String>,
    /// The agent of each row, in a table with several agents
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub agent: Option<String>,
    /// The number of tasks in the benchmark, for SWE-bench results that list only the solved ones
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub task_count: Option<usize>,
    /// The agents to keep, in this order; empty for all.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub agents: Vec<String>,
    /// The column of categories to report gains by; `none` for no categories.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub category: Option<String>,
    /// Whether, or how often, the candidate's trigger fired
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub triggered: Option<String>,
    /// The number of invalid actions
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub invalid: Option<String>,
    /// What each row represents (default: episodes, unless the rows appear to be steps)
    #[cfg_attr(feature = "clap", arg(long, value_name = "KIND"))]
    pub rows: Option<RowKind>,
}

/// What a row of an agent's results represents.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum RowKind {
    /// Each row is a complete episode
    Episodes,
    /// The rows of an id are the steps of one episode, whose score is the sum of their rewards
    Steps,
}

/// Row-level options for trials and results.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
pub struct RowOptions {
    /// Options for parsing the table.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub read: ReadOptions,
    /// Skip rows with a missing value, and results that an agent lacks. This biases the result if
    /// missingness depends on the outcome
    #[cfg_attr(feature = "clap", arg(long))]
    pub skip_missing: bool,
    /// The agents' scores have one scale, although some appear to be fractions and others percentages
    #[cfg_attr(feature = "clap", arg(long))]
    pub same_scale: bool,
    /// The number of trials or episodes, all with the same reward, per row; `none` for one each
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub count: Option<String>,
    /// Columns that have no role, and that neither confound trials nor group episodes
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS", value_delimiter = ','))]
    pub ignore: Vec<String>,
}
