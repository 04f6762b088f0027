//! The registered rule of `dial-url-1`: the held-out log score of two count tables.
//!
//! Both tables are fitted on the first half of the episodes, with a pseudocount of 0.5, and scored
//! on the second half. The table with history overfits sparse counts, so the score is only a lower
//! bound on the true gain. The rule nevertheless uses it as an upper bound too.

use crate::settings::ValidatedSettings;
use crate::symbols::{Symbols, get_continuous_values};
use crate::{Error, verdict};
use rungs_packet::dial::{Episodes, Estimator, Memory};
use rungs_stats::Moments;

pub(crate) fn estimate_memory(
    episodes: &Episodes,
    settings: ValidatedSettings,
) -> Result<Memory, Error> {
    let roles = [&episodes.observation, &episodes.action, &episodes.reward];
    if let Some(column) =
        roles.into_iter().flatten().find(|column| get_continuous_values(column).is_some())
    {
        return Err(Error::NeedsDiscrete(column.name.clone()));
    }
    let [observation, action, reward] =
        roles.map(|columns| Symbols::from_columns(columns, episodes.row_count()));
    let (context, outcome) =
        (observation.join_symbols(&action), reward.join_next_row(&observation));
    let step = context.join_symbols(&reward);
    let history = context.join_codes([0].into_iter().chain(step.codes.iter().copied()), step.count);

    let steps = episodes
        .iter_row_ranges()
        .map(|span| span.start + 1..span.end - 1)
        .filter(|rows| !rows.is_empty());
    let half = steps.clone().count() / 2;
    let outcomes =
        outcome.count_codes(steps.clone().flatten()).iter().filter(|&&count| count > 0).count();
    let [predict_without_history, predict_with_history] = [context, history].map(|given| {
        let pairs = given.join_symbols(&outcome);
        let [totals, counts] =
            [&given, &pairs].map(|codes| codes.count_codes(steps.clone().take(half).flatten()));
        move |row: usize| {
            (f64::from(counts[pairs.codes[row] as usize]) + 0.5)
                / (f64::from(totals[given.codes[row] as usize]) + 0.5 * outcomes as f64)
        }
    });
    let gains = steps.skip(half).map(|rows| {
        rows.map(|row| libm::log(predict_with_history(row) / predict_without_history(row)))
            .collect::<Moments>()
            .mean()
    });
    let gain = gains.collect::<Moments>().compute_interval(settings.level);
    Ok(verdict::build_single_lag_memory(gain, Estimator::HeldOut, settings))
}
