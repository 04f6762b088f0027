//! The causes for which a discrete log cannot decide memory.

use super::catalog::Catalog;
use super::factors::reduce_target;
use super::log::EncodedLog;
use super::search::search_history;
use super::summary::Results;
use super::target::{Target, Term};
use crate::analysis::MIN_DECISION_EPISODES;
use crate::settings::ValidatedSettings;
use rungs_packet::dial::{Abstention, AbstentionCause, Memory};
use rungs_packet::extension::ColumnRole;

/// History determines the action in a context if it leaves at most this fraction of its log loss.
const MAX_RESIDUAL_LOSS: f64 = 0.15;
/// The loss, in nats, below which a determined action may be a coincidence.
const MIN_DETERMINED_LOSS: f64 = 15.0;

/// Returns an abstention if the observation does not determine the action, but the history does.
///
/// The action then encodes the history, so conditioning on it conceals any memory.
pub(super) fn check_action_randomness(
    results: &Results,
    catalog: &Catalog,
    settings: ValidatedSettings,
) -> Option<Abstention> {
    let log = results.log;
    let actions =
        Some(log.list_variables(&[ColumnRole::Action])).filter(|list| !list.is_empty())?;
    let observation = Term::list_terms(log, &[ColumnRole::Observation], false);
    let target = if results.is_factored {
        reduce_target(log, actions, &observation)
    } else {
        Target::new(log, actions, observation)
    };
    let scores = search_history(log, &target, catalog, settings).test_scores;
    let determined =
        scores.iter().filter(|score| score.full >= MAX_RESIDUAL_LOSS * score.max_without_history);
    let loss: f64 = determined.map(|score| -score.max_without_history).sum();
    let (step_count, episode_count) = results.estimate_test_size();
    let min_loss =
        (settings.memory_threshold * step_count).min(settings.episode_threshold * episode_count);
    (loss > min_loss.max(MIN_DETERMINED_LOSS)).then(|| Abstention {
        cause: AbstentionCause::HistoryDeterminesAction,
        explanation: "the history determines the logged action, so the log does not show what other actions would have done".into(),
        next_step: "record episodes in which some actions are random".into(),
    })
}

/// Returns the abstention of a log in which no step has a predecessor.
pub(super) fn explain_short_episodes() -> Abstention {
    Abstention {
        cause: AbstentionCause::ShortEpisodes,
        explanation: "no episode has two steps, so there is no history to test".into(),
        next_step: "check the episode column, or record longer episodes".into(),
    }
}

/// Explains why the bounds of `memory` contain a threshold.
pub(super) fn explain_bounds(results: &Results, memory: &Memory) -> Abstention {
    let Results { log, targets, .. } = results;
    let is_step_bounded = memory.gain.high.is_some_and(|high| high < memory.threshold);
    let (cause, explanation, next_step) = if is_step_bounded && results.has_untestable_reward() {
        let explanation = format!(
            "a reward that occurs about once per episode could depend on the history, and testing it takes at least {MIN_DECISION_EPISODES} episodes; the log has {}",
            log.episodes.len()
        );
        (AbstentionCause::TooFewEpisodes, explanation, "record more episodes".into())
    } else if memory.gain.low > 0.0 || is_step_bounded {
        let explanation =
            "history predicts the outcome, but the interval of its gain contains the threshold";
        (AbstentionCause::NearThreshold, explanation.into(), "record more episodes".into())
    } else if let Some(target) =
        targets.iter().map(|evidence| &evidence.target).find(|target| target.is_sparse())
    {
        let explanation = format!(
            "{} steps are spread over {} contexts, which is too few in each to bound the gain",
            target.rows.len(),
            target.context.count_distinct()
        );
        (AbstentionCause::SparseContexts, explanation, suggest_denser_contexts(log))
    } else {
        let explanation = "the log is too small to bound the gain below the threshold";
        (AbstentionCause::TooFewEpisodes, explanation.into(), "record more episodes".into())
    };
    Abstention { cause, explanation, next_step }
}

fn suggest_denser_contexts(log: &EncodedLog) -> String {
    let columns = log.list_variables(&[ColumnRole::Observation, ColumnRole::Action]).into_iter();
    let largest =
        columns.map(|index| &log.variables[index]).max_by_key(|variable| variable.symbols.count);
    match largest
        .filter(|variable| variable.symbols.count > 20 && variable.collect_numbers(0).is_some())
    {
        Some(variable) => format!(
            "record more episodes or, if `{}` is a measurement, read it as continuous",
            variable.name
        ),
        None => "record more episodes".into(),
    }
}
