//! The thresholds by which a log's columns and rows are validated.
//!
//! None of them decides a verdict. They select a reading, or an alternative reading to try.

// Patterns in general.

/// The minimum fraction of cases in which a pattern must hold, allowing for a few corrupt rows.
pub(super) const MIN_PATTERN_FRACTION: f64 = 0.9;
/// The minimum number of occurrences that is needed to detect a pattern.
pub(super) const MIN_OCCURRENCES: usize = 4;
/// The minimum number of rows, or pairs of rows, that is needed to detect a pattern.
pub(super) const MIN_PATTERN_ROWS: usize = 16;
/// The number of rows from which a quantile or an association is estimated.
pub(super) const SAMPLE_SIZE: usize = 16_384;

// Discrete or continuous.

/// Non-integer columns with at most this many distinct values are discrete if the values repeat.
pub(super) const LOW_CARDINALITY: usize = 20;
/// Non-integer columns with at most this many distinct values are discrete if each value occurs at
/// least [`MIN_MEAN_FREQUENCY`] times on average and the values do not form a dense grid.
pub(super) const MAX_CARDINALITY: usize = 1024;
pub(super) const MIN_MEAN_FREQUENCY: usize = 10;
/// Gaps between values below this multiple of the smallest gap belong to a dense grid.
pub(super) const MAX_GRID_GAP_RATIO: f64 = 2.5;
/// Integer rewards are quantities, so they are continuous above this many distinct values.
pub(super) const MAX_DISCRETE_REWARDS: usize = 100;

// Order and boundaries.

/// Episode ids that recur in blocks of at least this mean length come from concatenated runs.
pub(super) const MIN_MEAN_BLOCK_LENGTH: usize = 4;
/// The quantile of a step column's increments that is its stride, even if many rows are missing.
pub(super) const STRIDE_QUANTILE: f64 = 0.1;
/// An increment above this multiple of the stride is a gap.
pub(super) const MAX_STRIDE_RATIO: f64 = 1.5;
/// A step column with at least this many gaps, in [`MIN_CLOCK_GAP_FRACTION`] of the rows, may be a
/// clock.
pub(super) const MIN_CLOCK_GAPS: u64 = 10;
pub(super) const MIN_CLOCK_GAP_FRACTION: f64 = 0.1;
/// The relative difference up to which two observations match: one may be rounded to `f32`.
pub(super) const MATCH_TOLERANCE: f64 = 1e-6;
/// The minimum number of mismatched next observations in a shuffled or interleaved buffer.
pub(super) const MIN_MISMATCHES: usize = 10;
/// A column may be the next observation if it equals the following row's in this fraction of the
/// rows, which allows for the ends of episodes.
pub(super) const MIN_SUCCESSOR_FRACTION: f64 = 0.75;
/// The minimum number of episode ends that is needed to detect reset rows.
pub(super) const MIN_EPISODE_ENDS: usize = 5;
/// Rows may be resets if their successors have less than this fraction of the two rows' total
/// distance from the first observation.
pub(super) const MAX_INITIAL_DISTANCE_FRACTION: f64 = 0.25;
/// The minimum number of trailing all-zero rows that counts as unwritten buffer space.
pub(super) const MIN_TRAILING_ZERO_ROWS: usize = 100;
/// A mask marks padding if more than this fraction of its zeros follow a zero, and more than
/// [`MIN_REPEATED_PADDING_FRACTION`] of those rows repeat the previous row.
pub(super) const MIN_PADDING_RUN_FRACTION: f64 = 0.25;
pub(super) const MIN_REPEATED_PADDING_FRACTION: f64 = 0.75;

// One episode per row.

/// The maximum length at which a list of rewards may be a multi-objective reward vector.
pub(super) const MAX_OBJECTIVES: usize = 8;
/// The minimum number of columns, or mean number of tokens in a cell, that may be a sequence.
pub(super) const MIN_SEQUENCE_LENGTH: usize = 3;
/// The association between values changes with their distance at least this many times as much along
/// the axis of time as along another.
pub(super) const MIN_AXIS_DECAY_RATIO: f64 = 2.0;

// Times.

/// The number of timestamps from which their resolution is estimated.
pub(super) const RESOLUTION_SAMPLE_SIZE: usize = 2000;
/// The resolution is estimated from the timestamps above this fraction of the largest, if they have
/// at least [`MIN_DISTINCT_TIMES`] distinct values.
pub(super) const LARGE_TIME_FRACTION: f64 = 0.9;
pub(super) const MIN_DISTINCT_TIMES: usize = 20;
/// A column that changes this often per episode, always in one direction, is no duration.
pub(super) const MIN_MONOTONE_CHANGES: usize = 3;
/// The Unix times, in seconds, of the years 1989 to 2103.
pub(super) const UNIX_TIME_RANGE: std::ops::Range<f64> = 0.6e9..4.2e9;
/// Calendar times whose typical step is shorter than this, in seconds, may time a program.
pub(super) const MAX_PROGRAM_STEP: f64 = 1.0;
/// The same limit if one episode runs at a time and no observation or action predicts a duration.
pub(super) const MAX_SERIAL_PROGRAM_STEP: f64 = 60.0;
/// [`MAX_SERIAL_PROGRAM_STEP`] for a timer that is no calendar time, whose unit is unknown.
pub(super) const MAX_TIMER_STEP: f64 = 0.05;
/// A program's timer resolves a typical step into at least this many ticks.
pub(super) const MIN_TIMER_TICKS: f64 = 100.0;

// Alternative readings.

/// The maximum number of observation columns over which associations are summed.
pub(super) const MAX_SCREENED_COLUMNS: usize = 8;
/// An association exceeds another if it is greater by this much, plus [`RELATIVE_MARGIN`] of the
/// other, plus [`SMALL_SAMPLE_MARGIN`] divided by the number of pairs.
pub(super) const ABSOLUTE_MARGIN: f64 = 0.01;
pub(super) const RELATIVE_MARGIN: f64 = 0.1;
pub(super) const SMALL_SAMPLE_MARGIN: f64 = 30.0;
/// Streams are independent if the row above adds at most this fraction of the association that is
/// gained by separating them.
pub(super) const MAX_CROSS_STREAM_FRACTION: f64 = 0.25;
/// The id of interleaved streams changes in at least this fraction of the rows.
pub(super) const MIN_ID_CHANGE_FRACTION: f64 = 0.05;
/// Every number of interleaved environments up to this is tried.
pub(super) const MAX_DENSE_STREAM_COUNT: usize = 128;
/// Larger numbers, up to [`MAX_STREAM_COUNT`], are tried if they are multiples of one of these.
pub(super) const STREAM_COUNT_FACTORS: [usize; 2] = [64, 50];
pub(super) const MAX_STREAM_COUNT: usize = 4096;
/// The number of pairs of rows on which each number of interleaved environments is scored.
pub(super) const STREAM_SEARCH_PAIRS: usize = 2048;
/// The ranks of a step index within an episode span at most this multiple of its row count.
pub(super) const MAX_INDEX_SPAN_RATIO: usize = 2;
/// The mean square of a running total grows by at least this factor from the first half of an
/// episode to the second.
pub(super) const MIN_TOTAL_GROWTH: f64 = 1.5;
/// The mean square of a total over the entire log exceeds that of its increments by this factor,
/// and the square of its first value does not.
pub(super) const MIN_LOG_TOTAL_RATIO: f64 = 16.0;
/// The number of rows in which the discount of a return-to-go is searched for.
pub(super) const DISCOUNT_SEARCH_ROWS: usize = 512;
/// A return-to-go has at least this many times as many distinct values as its discrete rewards.
pub(super) const MIN_RETURN_DISTINCT_RATIO: usize = 2;
/// Between sparse rewards, the discount explains all but this fraction of a return-to-go's change.
pub(super) const MAX_UNEXPLAINED_CHANGE: f64 = 0.1;
/// The minimum number of distinct episodes that must recur in order to be taken for copies.
pub(super) const MIN_COPIED_EPISODES: usize = 8;
/// A sum that starts at the boundary of an episode has, in each of the next [`SUM_GROWTH_ROWS`] rows,
/// a mean square of at least [`MIN_FIRST_SUM_GROWTH`] times the boundary's, and on average of
/// [`MIN_SUM_GROWTH`] times.
pub(super) const SUM_GROWTH_ROWS: usize = 4;
pub(super) const MIN_FIRST_SUM_GROWTH: f64 = 1.25;
pub(super) const MIN_SUM_GROWTH: f64 = 2.0;
/// The mean square of a sum's increments is at most this fraction of its variance.
pub(super) const MAX_INCREMENT_VARIANCE_FRACTION: f64 = 0.6;
