//! What a column's name suggests. The data decide whether the column is used in that way.

use rungs_table::names::{ColumnAliases, split_words};

use super::roles::{ID, REWARD, SCORE};

const COUNTER_ALIASES: ColumnAliases = ColumnAliases("episode episodeid");
const ROW_INDEX_ALIASES: ColumnAliases = ColumnAliases("index idx unnamed0 indexlevel0");
const CLUSTER_ALIASES: ColumnAliases = ColumnAliases(
    "trainseed trainingseed runseed modelseed run runid user userid participant participantid \
     patient patientid subjectid scene sceneid cluster clusterid",
);
const CATEGORY_ALIASES: ColumnAliases =
    ColumnAliases("category tasktype subject domain difficulty topic repo");
/// Aliases of a coarse time, which is read in every row because a trend may begin late.
const PERIOD_ALIASES: ColumnAliases =
    ColumnAliases("day date week month batch session period phase wave");
const SUCCESS_ALIASES: ColumnAliases =
    ColumnAliases("success issuccess won win solved passed correct resolved");
/// Aliases of a setting or a measured quantity, whose values are not interchangeable repeats.
pub(super) const CONDITION_ALIASES: ColumnAliases =
    ColumnAliases("metric metricname measure split subset temperature filter condition");
pub(super) const METRIC_NAME_ALIASES: ColumnAliases = ColumnAliases("metric metricname measure");
pub(super) const RUN_STATE_ALIASES: ColumnAliases = ColumnAliases("state status");
/// The states of an incomplete run in an experiment tracker.
pub(super) const UNFINISHED_STATES: ColumnAliases =
    ColumnAliases("running crashed killed failed preempted");
pub(super) const TOTAL_ALIASES: ColumnAliases =
    ColumnAliases("total ntotal numtotal totaltests ntests numtests outof");
pub(super) const TRAINING_STEP_ALIASES: ColumnAliases =
    ColumnAliases("step globalstep trainstep trainingstep");
/// Words in the name of a column that numbers the repeats of a task.
pub(super) const REPEAT_WORDS: ColumnAliases = ColumnAliases(
    "epoch seed sample trial repeat repetition rep replicate attempt run rollout episode \
     iteration file",
);

/// Final words of names. The first are short keys; the second may hold long text.
const KEY_SUFFIXES: ColumnAliases = ColumnAliases("id uid uuid idx index");
const TASK_SUFFIXES: ColumnAliases =
    ColumnAliases("key name level question prompt item map scenario scene puzzle case instance");
const DESCRIPTOR_SUFFIXES: ColumnAliases = ColumnAliases(
    "type kind category class family split difficulty domain subject topic language time order \
     position",
);
const OUTCOME_SUFFIXES: ColumnAliases = ColumnAliases(
    "steps length len l turns moves duration latency tokens cost status reason result outcome \
     rank revenue loss error f1 precision recall auc bleu norm",
);
/// Words in the name of a quantity that is usually minimized.
const COST_WORDS: ColumnAliases = ColumnAliases(
    "cost costs price usd loss latency time duration runtime seconds steps tokens error errors \
     regret penalty perplexity wer cer mae mse rmse failed failure failures collisions violations \
     rank hallucinated hallucination hallucinations toxic toxicity wrong incorrect crashed ppl nll \
     bpb bpc brier crps ece mape smape mase rmsle msle logloss fid lpips ttft distance err eer fpr \
     fnr losses crashes timeouts",
);

/// The meaning that a column's name suggests.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnKind {
    /// A game, task or problem.
    Task,
    /// `id`, which may identify a task or only a row.
    GenericId,
    /// A random seed, either of an episode or of a training run.
    Seed,
    /// An episode index.
    Counter,
    /// A unit that contains episodes, such as a training run, a user or a scene.
    Cluster,
    /// A name that ends like an id, such as `doc_id` or `level`.
    IdLike,
    /// A category of tasks, by which gains are reported.
    Category,
    /// Another attribute of a task, such as `language`.
    Descriptor,
    /// A consequence of the episode or the trial, such as `steps`.
    Outcome,
    /// Any other name.
    Other,
}

impl ColumnKind {
    pub(super) fn from_name(name: &str) -> Self {
        let member = name.rsplit('.').next().unwrap_or(name);
        let is_score = SCORE.2.contains_name(name) || REWARD.2.contains_name(name);
        match () {
            () if COUNTER_ALIASES.contains_name(name) => Self::Counter,
            () if ColumnAliases("seed").contains_name(name) => Self::Seed,
            () if ColumnAliases("id").contains_name(name) => Self::GenericId,
            () if ID.2.contains_name(name) => Self::Task,
            () if CLUSTER_ALIASES.contains_name(name) => Self::Cluster,
            () if CATEGORY_ALIASES.contains_name(member) => Self::Category,
            () if ROW_INDEX_ALIASES.contains_name(name) => Self::Other,
            () if is_score || has_suffix(name, OUTCOME_SUFFIXES) => Self::Outcome,
            () if has_suffix(name, DESCRIPTOR_SUFFIXES) => Self::Descriptor,
            () if has_suffix(name, KEY_SUFFIXES) || has_suffix(name, TASK_SUFFIXES) => Self::IdLike,
            () => Self::Other,
        }
    }
}

fn has_suffix(name: &str, suffixes: ColumnAliases) -> bool {
    split_words(name).last().is_some_and(|word| suffixes.contains_name(word))
}

/// Whether an unused column of results named `name` is read in every row instead of a sample.
pub(super) fn is_unit_name(name: &str) -> bool {
    match ColumnKind::from_name(name) {
        _ if CONDITION_ALIASES.contains_name(name) => true,
        ColumnKind::IdLike => has_suffix(name, KEY_SUFFIXES),
        ColumnKind::Descriptor | ColumnKind::Outcome | ColumnKind::Other => false,
        _ => true,
    }
}

/// Whether an unused column of trials named `name` is read in every row instead of a sample.
pub(super) fn is_period_name(name: &str) -> bool {
    PERIOD_ALIASES.contains_name(name)
}

/// Whether a score named `name` can only be from 0 to 1.
pub(super) fn is_success_name(name: &str) -> bool {
    SUCCESS_ALIASES.contains_name(name)
}

/// Whether lower values of a score or reward named `name` are usually better.
pub fn is_cost_name(name: &str) -> bool {
    name.contains(['↓', '⬇'])
        || name.to_lowercase().replace(['_', '-'], " ").contains("lower is better")
        || (!name.contains(['↑', '⬆'])
            && split_words(name).iter().any(|word| COST_WORDS.contains_name(word)))
}

/// Whether `name` is that of a metric or of a task's attribute, and not of an agent.
pub(super) fn is_measurement_name(name: &str) -> bool {
    matches!(ColumnKind::from_name(name), ColumnKind::Outcome | ColumnKind::Descriptor)
        || is_cost_name(name)
}
