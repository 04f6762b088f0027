//! The ways in which a log of episodes can be invalid or ambiguous.

use rungs_table::{Cause, SourceLocation};

/// The cause of an error. User-supplied text in a variant is already quoted and truncated.
#[derive(Debug, thiserror::Error)]
pub(crate) enum LogErrorKind {
    #[error(
        "the next-observation columns ({next}) do not match the observation columns ({observation}); specify both in the same order with --observation and --next-observation, or exclude the next observation with --ignore"
    )]
    Unpaired { observation: String, next: String },
    #[error(
        "the observation that precedes the action may be {previous} or {current}; specify it with --observation, and its successor with --next-observation"
    )]
    PreviousObservation { previous: String, current: String },
    #[error(
        "{0} is not a finite number, but the column is continuous; correct it, pass it to --missing if it denotes a missing value, or pass the column to --discrete"
    )]
    NotMeasurement(String),
    #[error(
        "{0} is not a number, a date or a time such as 2024-01-31 12:00:05.25; correct it, pass it to --missing, or exclude the column with --ignore"
    )]
    NotTime(String),
    #[error("{0} is not a boolean; correct it, or exclude the column with --ignore")]
    NotFlag(String),
    #[error(
        "{0} is not a step number; if the rows are in order, exclude the column with --ignore, otherwise number the steps"
    )]
    NotStep(String),
    #[error(
        "the list is shorter than in other rows; pass --sequences if each row is a complete episode, or pass the column to --discrete"
    )]
    ShortVector,
    #[error(
        "step {step} of this episode also occurs at {other}; specify every column that identifies an episode with --episode A,B, pass --interleaved N if N environments take turns, or exclude the step column with --ignore"
    )]
    RepeatedStep { step: f64, other: SourceLocation },
    #[error(
        "the time decreases after {0} within one episode; specify the episode column with --episode, or exclude the time column with --ignore"
    )]
    DecreasingTime(SourceLocation),
    #[error(
        "times of day without a date do not determine the order of these rows, which may cross midnight; add the date, specify the order with --step or --episode, or exclude the time column with --ignore"
    )]
    AmbiguousTimeOfDay,
    #[error(
        "this row, like the others after a done flag, appears to be the autoreset of a Gymnasium vector environment, not a step; pass --reset-rows true to skip these rows, or --reset-rows false if they are steps"
    )]
    AmbiguousResetRows,
    #[error(
        "the sequence has {0} gaps in {1} rows. If the column contains times, pass it to --time; if rows are missing, to --step"
    )]
    AmbiguousClock(u64, u64),
    #[error(
        "episodes end inside the lists, so the lists may be indexed by environment, as in a buffer of shape (time, environments). Store each environment's steps contiguously, or pass --sequences if the lists are indexed by time"
    )]
    AmbiguousListAxis,
    #[error(
        "each row has several values of this end flag, as in a buffer of shape (time, environments). Save one row per step and environment, with an `env` column; or pass the column to --done if any of its values ends the episode"
    )]
    VectorEndFlag,
    #[error(
        "each row has {0} rewards and {1} observation values, as in arrays of shape (episodes, time, parts). Save one row per step, with an `episode` column; or pass --sequences=false if each row is one step"
    )]
    FlattenedEpisodes(usize, usize),
    #[error(
        "the JSON arrays have no column names. If they are steps, such as [obs, action, reward], save them as objects; if {0}, pass --sequences"
    )]
    UnnamedTuples(&'static str),
    #[error("--return-to-go takes a discount that is greater than 0 and at most 1; got {0}")]
    InvalidDiscount(f64),
    #[error("--return-to-go cannot be used with --cumulative-reward true")]
    ConflictingTotals,
    #[error(
        "the arrays of the files have different numbers of environments; read files with the same number"
    )]
    UnequalEnvironmentCounts,
    #[error("a duration must be non-negative, got {0}; correct it, or pass it to --missing")]
    NegativeDuration(f64),
    #[error(
        "--sequences requires list-valued cells, or --observation with delimited text or one column per step"
    )]
    NoSequences,
    #[error("there are no rows below the header")]
    NoRows,
    #[error("the log contains no complete step. Parse report:\n{0}")]
    NoSteps(String),
    #[error(transparent)]
    Table(#[from] rungs_table::ErrorKind),
}

impl Cause for LogErrorKind {}
