//! Rejects a decision on trials that an unused column could explain.

use std::collections::BTreeMap;

use rungs_logs::thresholds::CONFOUNDER_P_VALUE;
use rungs_logs::{Covariate, Stratum, TrialLog};
use rungs_stats::{Anova, Moments};

use super::error::Error;
use super::options::{Layout, Options};
use super::table::{Admission, evaluate_cells};
use super::{Decision, Reason, to_moments};

/// Fails if a covariate of `log` predicts both the action and the reward, and the decision in
/// `admission` changes when the actions are compared within its strata.
pub(super) fn check_confounders(
    log: &TrialLog,
    admission: &Admission,
    (layout, options): (&Layout, &Options),
) -> Result<(), Error> {
    let is_claim = admission.decision == Decision::Admit
        || matches!(admission.reason, Some(Reason::OneActionSuffices { .. }));
    for covariate in log.covariates.iter().filter(|_| is_claim) {
        if !predicts_reward(covariate) || !predicts_action(covariate) {
            continue;
        }
        let balanced =
            evaluate_cells(&balance_strata(log, covariate), log.trials.range(), layout, options)?;
        if (&balanced.policy, &balanced.reason) != (&admission.policy, &admission.reason) {
            return Err(Error::Confounded(covariate.name.clone()));
        }
    }
    Ok(())
}

/// Whether the mean reward of a cell depends on `covariate`.
fn predicts_reward(covariate: &Covariate) -> bool {
    let (mut anova, mut cells) = (Anova::default(), BTreeMap::new());
    for &Stratum { context, level, action, rewards } in &covariate.strata {
        let next_index = cells.len() as u32;
        let cell = *cells.entry((context, action)).or_insert(next_index);
        anova.merge_sample(cell, level, to_moments(rewards));
    }
    anova.compute_p_value() < CONFOUNDER_P_VALUE
}

/// Whether the frequency of some action in a context depends on `covariate`, among successes or
/// among failures. A consequence of the reward predicts the action only if those are pooled.
fn predicts_action(covariate: &Covariate) -> bool {
    let mut anovas: BTreeMap<u32, Anova> = BTreeMap::new();
    for context in covariate.strata.chunk_by(|a, b| a.context == b.context) {
        for is_success in [false, true] {
            let block = 2 * context[0].context + u32::from(is_success);
            let count_trials = |stratum: &Stratum| {
                let successes = stratum.rewards.sum().round() as u64;
                if is_success { successes } else { stratum.rewards.count() - successes }
            };
            // An action's indicator is tested on each level where it occurs, and on the rest together.
            let block_count: u64 = context.iter().map(count_trials).sum();
            let mut remaining_counts = BTreeMap::new();
            for level in context.chunk_by(|a, b| a.level == b.level) {
                let level_count = level.iter().map(count_trials).sum();
                for stratum in level {
                    *remaining_counts.entry(stratum.action).or_insert(block_count) -= level_count;
                    let indicator = Moments::from_successes(count_trials(stratum), level_count);
                    anovas.entry(stratum.action).or_default().merge_sample(
                        block,
                        stratum.level,
                        indicator,
                    );
                }
            }
            for (action, count) in remaining_counts {
                anovas.entry(action).or_default().add_value(block, u32::MAX, 0.0, count);
            }
        }
    }
    anovas
        .values()
        .any(|anova| anova.compute_p_value() * (anovas.len() as f64) < CONFOUNDER_P_VALUE)
}

/// Returns the cells of a subsample in which all actions of a context have the same number of
/// trials at each level of `covariate`. Each stratum keeps its mean and variance.
fn balance_strata<'a>(
    log: &'a TrialLog,
    covariate: &Covariate,
) -> Vec<(&'a str, &'a str, Moments)> {
    let mut cells = Vec::new();
    for context in covariate.strata.chunk_by(|a, b| a.context == b.context) {
        let mut actions: Vec<u32> = context.iter().map(|stratum| stratum.action).collect();
        actions.sort_unstable();
        actions.dedup();
        for level in context.chunk_by(|a, b| a.level == b.level) {
            let min_count = level.iter().map(|stratum| stratum.rewards.count()).min();
            let count = min_count.filter(|_| level.len() == actions.len()).unwrap_or(0);
            cells.extend(level.iter().map(|stratum| {
                let context = log.contexts[stratum.context as usize].as_str();
                let action = log.actions[stratum.action as usize].as_str();
                (context, action, to_moments(stratum.rewards).scale_to_count(count))
            }));
        }
    }
    cells
}
