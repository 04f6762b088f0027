//! Validation errors for gate inputs.

use rungs_logs::thresholds::MAX_CATEGORIES;
use rungs_stats::trials::{MAX_CELLS, RangeError};

pub(super) const MAX_NAME_MEGABYTES: usize = 100;
pub(super) const MAX_AGENTS: usize = 500;
/// The maximum number of distinct score differences, summed over all pairs of agents.
pub(super) const MAX_PAIRED_VALUES: usize = 20_000_000;

/// An invalid gate input.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// A reward or score is outside the declared range.
    #[error(transparent)]
    Range(#[from] RangeError),
    /// `level` or `power` is outside [0.5, 1).
    #[error("`{0}` must be at least 0.5 and below 1, such as 0.95; got {1}")]
    Level(&'static str, f64),
    /// `tolerance` is not strictly between 0 and the width of the reward range.
    #[error(
        "`tolerance` must be greater than 0 and less than the width of the reward range, {1}; got {0}"
    )]
    Tolerance(f64, f64),
    /// `margin` is NaN, or its magnitude is at least the width of the reward range.
    #[error(
        "`margin` must be smaller in magnitude than the width of the reward range, {1}; got {0}"
    )]
    Margin(f64, f64),
    /// `batch` or `max_batch` is out of range.
    #[error("`{0}` must be from 1 to 1000000000 trials; got {1}")]
    Batch(&'static str, u64),
    /// There are no trials, and no contexts and actions are declared.
    #[error("there are no trials; specify the contexts and the actions to get an initial batch")]
    Empty,
    /// The table has more than `MAX_CELLS` cells.
    #[error(
        "{0} contexts by {1} actions is more than the limit of {MAX_CELLS} cells; \
         is one of the columns an identifier or a measurement?"
    )]
    TooLarge(usize, usize),
    /// The cell names in the output would exceed `MAX_NAME_MEGABYTES`.
    #[error(
        "the cell names total {0} MB, which exceeds the limit of {MAX_NAME_MEGABYTES} MB; use shorter context and action names"
    )]
    NamesTooLong(usize),
    /// `weights` is not empty and has no finite positive weight for this context.
    #[error(
        "`weights` must have a positive weight for every context, and {0:?} has none; check the context names"
    )]
    Weight(String),
    /// A fixed gate counts wins, and this score is neither a win nor a loss.
    #[error(
        "this gate counts wins, so each score must be an end of the reward range; got {0}. \
         The sequential gate takes any score"
    )]
    NotWinOrLoss(f64),
    /// Both agents' episodes have ids, but too few are shared to infer that pairing is intended.
    #[error(
        "only {matched_count} of {row_count} episodes have an id that the other agent has too ({}); name the \
         columns that should match with --id, or pass --unpaired if the episodes were drawn \
         independently",
        examples.join(", ")
    )]
    InsufficientOverlap {
        /// The number of paired episodes of the agent with fewer episodes.
        matched_count: usize,
        /// That agent's total episode count.
        row_count: usize,
        /// For each agent, a message that names one of its unmatched ids.
        examples: Vec<String>,
    },
    /// The decision depends on excluding episodes for which an agent has no result.
    #[error(
        "{}, and the missing results could reverse the decision. Add them, with a crash as a loss, \
         or pass --skip-missing if they are missing independently of their outcomes",
        .0.join("; ")
    )]
    MissingResults(Vec<String>),
    /// An unused column groups the episodes, and the scores depend on it.
    #[error(
        "the episodes repeat the values of `{0}`, and the scores depend on it, so the episodes may \
         not be independent. Pass it to --id if it identifies the task, to --cluster if it is a \
         training run, a user or a scene, or to --ignore if every episode is an independent sample"
    )]
    AmbiguousGrouping(String),
    /// The scores depend on which of an agent's files they are in.
    #[error(
        "the episodes repeat the values of `file`, and the scores depend on it, so the episodes may \
         not be independent. Pass --cluster file if each file is a training run, or --cluster none \
         if every episode is an independent sample"
    )]
    AmbiguousFiles,
    /// An unused column distinguishes the rows of an id, and the scores depend on it.
    #[error(
        "the rows of an id differ in `{0}`, and the scores depend on it, so they are not repeats. \
         Keep the rows with one of its values, add it to --id to pair on it too, or pass it to \
         --ignore to average over it"
    )]
    MixedConditions(String),
    /// Unpaired agents have different distributions of a column on which the scores depend.
    #[error(
        "the agents have different frequencies of the values of `{0}`, and the scores depend on it. \
         Compare them on the rows with one of its values, or pass it to --ignore if the agent \
         determines it"
    )]
    UnequalFrequencies(String),
    /// The scores are counts whose denominators differ between the agents.
    #[error(
        "the scores appear to be counts out of `{0}`, which differs between the agents. Divide them \
         by it, or pass it to --ignore to compare the counts"
    )]
    UnequalTotals(String),
    /// The rows are the points of one learning curve.
    #[error(
        "each row has its own `{0}`, as in a learning curve, whose points are not independent. Supply \
         one score per training run, or pass --rows episodes if each row is an independent episode"
    )]
    LearningCurve(String),
    /// An experiment tracker's export has the score of a run that did not finish.
    #[error(
        "a run's `{0}` is {1:?}, so its score is only the last one that was logged. Finish it, \
         remove its row so that it is a missing result, or pass `{0}` to --ignore if the score counts"
    )]
    UnfinishedRun(String, String),
    /// The column of `--cluster` has missing values.
    #[error("--cluster specifies `{0}`, which has no value in some rows")]
    IncompleteCluster(String),
    /// Episodes are clustered, and the gate assumes independent episodes.
    #[error(
        "the episodes are nested in `{0}`, and this gate's intervals need independent episodes. Use \
         the sequential gate, which counts each cluster once, or pass --cluster none"
    )]
    ClusteredEpisodes(String),
    /// An unused column of trials could explain the decision.
    #[error(
        "`{0}` predicts both the action and the reward, and the decision does not hold when actions \
         are compared at equal values of it. Add it to --context, collect trials in which the action \
         is independent of it, or pass it to --ignore if it was determined after the action"
    )]
    Confounded(String),
    /// The score is named like a cost, and its direction is not specified.
    #[error("lower values of `{0}` may be better; pass --lower-is-better or --higher-is-better")]
    AmbiguousDirection(String),
    /// Two options exclude each other.
    #[error("{0} cannot be used with {1}")]
    Conflict(&'static str, &'static str),
    /// A design for agents was selected for a table of trials.
    #[error(
        "--horizon and --final apply only to agents; to compare actions as agents, pass their column \
         to `rungs compare --agent`"
    )]
    OnlyForAgents,
    /// There are more units than the design allows.
    #[error(
        "the agents have {0} episodes each, which exceeds the --horizon of {1}. The error rate holds \
         only up to the horizon that was chosen in advance"
    )]
    HorizonExceeded(u64, u64),
    /// There are too few or too many agents to rank.
    #[error(
        "expected from 2 to {MAX_AGENTS} agents; got {0}. Specify their column with --agent, or pass \
         each agent's file or directory separately, as in results/* or NAME=FILE"
    )]
    AgentCount(usize),
    /// The pairs of agents have more than `MAX_PAIRED_VALUES` differences.
    #[error(
        "all pairs of agents have up to {0} distinct score differences, which exceeds the limit of \
         {MAX_PAIRED_VALUES}; select fewer agents with --agents"
    )]
    TooManyDifferences(usize),
    /// The column of `--category` has too many values.
    #[error("--category has {0} values, which exceeds the limit of {MAX_CATEGORIES}")]
    CategoryCount(usize),
    /// An id is repeated, and the gate assumes independent episodes.
    #[error(
        "an agent played {0:?} more than once, and this gate's intervals need independent episodes. \
         Name the columns that distinguish the repeats with --id, pass --unpaired if every row is \
         independent, or use the sequential gate, which averages them"
    )]
    RepeatedId(String),
    /// A fixed gate's threshold was given to the sequential gate.
    #[error("--min-success, --min-trigger and --max-invalid belong to --gate b3")]
    OnlyForB3,
    /// An option of the sequential gate was given to a fixed one.
    #[error(
        "--power, --tolerance, --batch, --max-batch, --budget and --horizon belong to the sequential gate"
    )]
    OnlyForSequential,
    /// A fixed gate's threshold is out of range.
    #[error(transparent)]
    Gate(#[from] rungs_relic::candidate::Error),
}

impl From<Error> for crate::Error {
    fn from(error: Error) -> Self {
        Self::input(error)
    }
}
