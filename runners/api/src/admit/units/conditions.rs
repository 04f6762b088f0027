//! Rejects results that an unused column makes incomparable.

use rungs_logs::thresholds::{
    CONFOUNDER_P_VALUE, MAX_UNBINNED_VALUES, NAMED_GROUP_P_VALUE, UNNAMED_GROUP_P_VALUE,
};
use rungs_logs::{AgentResults, ColumnKind, ResultOptions, ResultSet};
use rungs_stats::{Anova, Moments};

use super::clusters::test_group_effect;
use super::keys::Keys;
use super::layout::UnitLayout;
use crate::admit::error::Error;

/// Fails for the first unused column that shows that the agents' means are not comparable.
pub(in crate::admit) fn check_conditions(
    results: &ResultSet,
    layout: &UnitLayout,
    options: &ResultOptions,
) -> Result<(), Error> {
    let is_clustered = !layout.cluster_columns.is_empty();
    let has_task = layout.id_columns.iter().any(|id| !layout.cluster_columns.contains(id));
    let repeated_keys = layout.keys.as_ref().filter(|keys| has_task && !keys.is_unique());
    let has_named_id = !options.id.is_empty() || results.columns.iter().any(|column| column.is_id);
    for (index, column) in results.columns.iter().enumerate() {
        if column.is_id
            || column.values.len() <= 2
            || layout.cluster_columns.contains(&index)
            || !results.is_complete(index)
        {
            continue;
        }
        let name = || column.name.clone();
        if column.is_total() && has_unequal_totals(results, index) {
            return Err(Error::UnequalTotals(name()));
        }
        // A learning curve logs means, so integer scores beside a step counter are episodes.
        if column.is_training_step()
            && has_fractional_score(results)
            && !(has_named_id || is_clustered || options.rows.is_some())
            && Keys::new(results, &[index]).is_unique()
        {
            return Err(Error::LearningCurve(name()));
        }
        // With one curve per run, the mean of a run would be the area under its curve.
        if column.is_training_step()
            && has_fractional_score(results)
            && !has_task
            && options.rows.is_none()
            && let Some(keys) = &layout.keys
            && test_group_effect(results, index, Some(keys)) < NAMED_GROUP_P_VALUE
        {
            return Err(Error::MixedConditions(name()));
        }
        if let Some(state) = find_unfinished_state(results, index) {
            return Err(Error::UnfinishedRun(name(), state.to_owned()));
        }
        if column.values.len() > MAX_UNBINNED_VALUES {
            continue;
        }
        if let Some(keys) = repeated_keys {
            // A consequence of the episode would have equal values in some repeats.
            let distinguishes_repeats = || {
                let codes = keys.codes.clone();
                Keys { codes, ..*keys }.append_keys(Keys::new(results, &[index])).is_unique()
            };
            let max_p_value = match () {
                () if column.is_condition() => Some(NAMED_GROUP_P_VALUE),
                () if options.id.is_empty()
                    && options.rows.is_none()
                    && column.may_be_condition() =>
                {
                    distinguishes_repeats().then_some(UNNAMED_GROUP_P_VALUE)
                }
                () => None,
            };
            if max_p_value.is_some_and(|max| test_group_effect(results, index, Some(keys)) < max) {
                return Err(Error::MixedConditions(name()));
            }
        } else if layout.keys.is_none()
            && (column.kind == ColumnKind::Category || column.is_condition())
            && test_group_effect(results, index, None) < CONFOUNDER_P_VALUE
            && test_equal_frequencies(results, index) < NAMED_GROUP_P_VALUE
        {
            return Err(Error::UnequalFrequencies(name()));
        }
    }
    Ok(())
}

/// Returns the state, in `column`, of a run that did not finish and whose score is not a failure's 0.
fn find_unfinished_state(results: &ResultSet, column: usize) -> Option<&str> {
    let codes = results.columns[column].list_unfinished_codes();
    let agents = results.agents.iter().take_while(|_| !codes.is_empty());
    let mut rows = agents.flat_map(|agent| agent.labels[column].iter().zip(&agent.scores));
    let (&code, _) = rows.find(|(code, score)| codes.contains(code) && score.abs() > 0.0)?;
    Some(&results.columns[column].values[code as usize])
}

fn has_fractional_score(results: &ResultSet) -> bool {
    results.agents.iter().flat_map(|agent| &agent.scores).any(|score| score.fract() != 0.0)
}

/// Whether the scores are counts out of `column`, whose mean differs between the agents.
fn has_unequal_totals(results: &ResultSet, column: usize) -> bool {
    let totals: Vec<f64> =
        results.columns[column].values.iter().map(|v| v.parse().unwrap_or(f64::NAN)).collect();
    let compute_mean_total = |agent: &AgentResults| {
        let rows = agent.labels[column].iter().zip(&agent.scores);
        let valid_totals = rows.map(|(&code, &score)| {
            Some(totals[code as usize]).filter(|&total| score.fract() == 0.0 && score <= total)
        });
        Some(valid_totals.sum::<Option<f64>>()? / agent.scores.len() as f64)
    };
    let means: Option<Vec<f64>> = results.agents.iter().map(compute_mean_total).collect();
    results.agents.iter().flat_map(|agent| &agent.scores).any(|&score| score > 1.0)
        && means.is_some_and(|means| means.windows(2).any(|pair| (pair[0] - pair[1]).abs() > 0.0))
}

/// Returns a Bonferroni-adjusted p-value for equal frequencies of `column`'s values in all agents.
fn test_equal_frequencies(results: &ResultSet, column: usize) -> f64 {
    let mut anovas = vec![Anova::default(); results.columns[column].values.len()];
    for (index, agent) in (0..).zip(&results.agents) {
        let mut counts = vec![0; anovas.len()];
        for (row, &code) in agent.labels[column].iter().enumerate() {
            counts[code as usize] += agent.get_count(row);
        }
        let total: u64 = counts.iter().sum();
        for (anova, count) in anovas.iter_mut().zip(counts) {
            anova.merge_sample(0, index, Moments::from_successes(count, total));
        }
    }
    anovas.iter().map(Anova::compute_p_value).fold(1.0, f64::min) * (anovas.len() - 1) as f64
}
