//! The ways in which a table of trials or results can be invalid or ambiguous.

use rungs_stats::trials::RangeError;
use rungs_table::Cause;

/// The cause of an error. User-supplied text in a variant is already quoted and truncated.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TrialErrorKind {
    #[error(
        "this column may contain row counts. If each row represents that many rows with an identical value, pass --count {0}; if it represents one, pass --count none. A mean or a total must first be expanded to one row per value"
    )]
    AmbiguousCount(String),
    #[error(
        "episodes are identified by {0} but by {1}; specify the common columns with --id, or pass --unpaired"
    )]
    IdColumnMismatch(String, String),
    #[error(
        "the rows appear to be steps, not episodes: {0}; pass --rows steps to sum the rewards per id, or --rows episodes if each row is a complete episode"
    )]
    AmbiguousRowKind(String),
    #[error(
        "the step numbers of this id restart here; specify the columns that distinguish its episodes with --id"
    )]
    StepRestart,
    #[error(
        "the {0} distinct numbers appear to be continuous measurements, and each would require separate trials; discretize them into a few bins, or pass --labels exact if each is a label"
    )]
    Measurement(usize),
    #[error("the score column would be {0} but {1}; specify a common column with --score")]
    ScoreColumnMismatch(String, String),
    #[error("no agent is named {0}; the agents are {1}")]
    UnknownAgent(String, String),
    #[error(
        "no agent is named {0}; the only agent is {1}. Specify the column of agents with --agent"
    )]
    NoAgentColumn(String, String),
    #[error(
        "the scores of {0} are from 0 to 1, like fractions, and those of {1} are up to {2}, like percentages; convert one of them, or pass --same-scale if they are comparable"
    )]
    ScaleMismatch(String, String, f64),
    #[error(
        "no column found for the score; specify it with --score. If each agent has its own column, select those with --agents, or exclude {0} with --ignore: such a name suggests a measurement. The columns are {1}"
    )]
    WideMeasurement(String, String),
    #[error(
        "the table has one row per agent, and {0} appears not to be the score of a task; exclude it with --ignore, rename it if it is one, or specify the column of scores with --score"
    )]
    LeaderboardMeasurement(String),
    #[error(
        "the table has one row per agent, and {0} has large integers where the other tasks have scores from 0 to 100; exclude it with --ignore, or pass --same-scale if it is the score of a task"
    )]
    LeaderboardScale(String),
    #[error(
        "{0} are named like benchmarks, so each row appears to be an agent; specify the column of agents with --agent, or pass these columns to --agents if they are agents"
    )]
    BenchmarkColumns(String),
    #[error(
        "the file is the summary of an lm-evaluation-harness run, which has only means; run it with `--log_samples`, and pass the samples_*.jsonl file"
    )]
    HarnessSummary,
    #[error(
        "SWE-bench results omit the failed tasks, so the means depend on the size of the benchmark; pass --task-count 500 for Verified, 300 for Lite or 2294 for the full set"
    )]
    UnknownTaskCount,
    #[error("the score is a single mean; if {0} has one record per episode, pass it to --table")]
    SummaryObject(String),
    #[error(
        "an agent's only row has a fractional score, which appears to be a mean; --count needs one row per distinct score, such as one for 1 and one for 0"
    )]
    CountedMean,
    #[error(
        "{0} appears to contain the expected answers, so the other columns are predictions; convert them to scores, or select the columns of scores with --agents"
    )]
    ExpectedAnswers(String),
    #[error(
        "the first line, {0}, may be a score or a header; pass --header score if it is a score, or replace it with `score`"
    )]
    NumericHeader(String),
    #[error(
        "the directory contains {0} evaluation logs, in which one id may denote different tasks; pass the files of one task, or --unpaired"
    )]
    MultipleLogs(usize),
    #[error("the file is {0}, but it contains no samples; log them in the evaluation")]
    NoSamples(&'static str),
    #[error(
        "the results list only the solved tasks, so they must be paired by id; remove --unpaired and --id"
    )]
    OmittedFailures,
    #[error("--task-count is {0}, but the results list {1} tasks")]
    TaskCount(usize, usize),
    #[error("--task-count applies only to SWE-bench results that list the solved tasks")]
    UnusedTaskCount,
    #[error("the magnitude of a score must be at most 1e100; got {0:e}")]
    HugeScore(f64),
    #[error("{0} is not a count")]
    NotCount(String),
    #[error("the value is missing; supply it, or pass --skip-missing to skip such rows")]
    Missing,
    #[error(
        "{0} is parsed as a missing value; pass --missing '' if it is a label, or --skip-missing to skip such rows"
    )]
    MissingMarker(String),
    #[error("{0}; declare the range with --range")]
    Range(#[from] RangeError),
    #[error(transparent)]
    Table(#[from] rungs_table::ErrorKind),
}

impl Cause for TrialErrorKind {}
