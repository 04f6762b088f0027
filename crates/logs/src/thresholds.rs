//! The thresholds by which summary rows, trials and results are validated against their data.

/// Up to this many distinct non-integer labels are accepted as a grid, even with one trial each.
pub(crate) const MAX_GRID_SIZE: usize = 50;

/// The minimum number of episodes for which rewards on last rows only are unlikely to be random.
pub(crate) const MIN_REWARDED_EPISODES: usize = 10;

/// The minimum fraction of rows in which a step counter increments.
pub(crate) const MIN_STEP_INCREMENT_FRACTION: f64 = 0.25;

/// The minimum fraction of rows in which a step counter increments or restarts.
pub(crate) const MIN_STEP_SEQUENCE_FRACTION: f64 = 0.9;

/// The minimum fraction of the smaller agent's episodes whose id the other agent must have too.
pub const MIN_SHARED_FRACTION: f64 = 0.5;

/// The minimum number of rows at which unique, shared integers are unlikely to be random.
pub const MIN_UNNAMED_ID_ROWS: usize = 10;

/// The p-value below which a seed or another cluster that is crossed with tasks affects the scores.
pub const CROSSED_CLUSTER_P_VALUE: f64 = 0.01;

/// The p-value below which an unused column with an id's name, such as `level`, affects the scores.
pub const NAMED_GROUP_P_VALUE: f64 = 0.005;

/// The same for any other unused column. It is lower because a table can have many.
pub const UNNAMED_GROUP_P_VALUE: f64 = 1e-4;

/// The minimum number of groups in an unused column. Two usually indicate a boolean flag.
pub const MIN_GROUP_COUNT: usize = 3;

/// The minimum fraction of rows that share their group with another row.
pub const MIN_GROUPED_FRACTION: f64 = 0.4;

/// The minimum fraction of rows in equally sized groups, for the groups to be part of the design.
pub const MIN_BALANCED_FRACTION: f64 = 0.9;

/// The minimum number of rows at which equal group sizes are unlikely to be random.
pub const MIN_BALANCED_ROWS: usize = 30;

/// The p-value below which an unused column of trials predicts the action, and likewise the reward.
pub const CONFOUNDER_P_VALUE: f64 = 0.01;

/// A column with more distinct values is binned into strata, unless the values are labels.
pub const MAX_UNBINNED_VALUES: usize = 50;

/// The number of equally large strata into which a column is binned.
pub(crate) const STRATUM_COUNT: usize = 10;

/// Labels that have fewer rows each on average, such as timestamps, are binned in sorted order.
pub(crate) const MIN_ROWS_PER_LABEL: usize = 5;

/// The maximum number of categories for which gains are reported.
pub const MAX_CATEGORIES: usize = 200;

/// The number of final rows in which a summary is expected.
pub(crate) const MAX_SUMMARY_ROWS: usize = 8;

/// The relative error of a mean that was rounded for display, or weighted.
pub(crate) const MEAN_TOLERANCE: f64 = 0.1;

/// The error of a column of row means or sums that was rounded for display: relative, or absolute
/// below 1.
pub(crate) const ROW_MEAN_TOLERANCE: f64 = 0.0051;

/// The fraction of a leaderboard's columns that must be from 0 to 100 for a column of larger integers
/// to be an attribute of the agents.
pub(crate) const MIN_PERCENT_COLUMN_FRACTION: f64 = 0.75;

/// The minimum number of scores from which their scale is inferred.
pub(crate) const MIN_SCALE_ROWS: usize = 3;

/// The minimum fraction of nonzero percentages that exceed 1.
pub(crate) const MIN_PERCENT_FRACTION: f64 = 0.8;

/// The minimum number of members in a JSON object that maps ids to scores. One with fewer, or with
/// one name of a metric in this many, may hold the metrics of one evaluation.
pub(crate) const MIN_MAP_ENTRIES: usize = 10;
