//! The witness, the counter-witness and the gate on them.

use rungs_packet::clic::{Distinction, Reason, Verdict};
use rungs_stats::Interval;

use crate::settings::ACTION_PAIR;

/// Two actions' mean rewards, early and late.
pub(crate) type Episode = [[f64; 2]; 2];

pub(crate) const WITNESS_NAMES: [&str; 2] = ["witness", "counter-witness"];

/// Returns the weighted mean of `episodes`. The weights must sum to 1.
pub(crate) fn compute_mean_episode<'a>(
    episodes: impl Iterator<Item = (&'a Episode, f64)>,
) -> Episode {
    let mut mean_episode = Episode::default();
    for (episode, weight) in episodes {
        let pairs = mean_episode.as_flattened_mut().iter_mut().zip(episode.as_flattened());
        pairs.for_each(|(mean, reward)| *mean += weight * reward);
    }
    mean_episode
}

/// Returns the terms of `episode` in the two covariances: of each action's early and late rewards,
/// and, negated, of each action's early reward and the other's late reward.
pub(crate) fn compute_covariance_terms(episode: &Episode, mean_episode: &Episode) -> [f64; 2] {
    let [early, late] = [0, 1].map(|half| [0, 1].map(|i| episode[half][i] - mean_episode[half][i]));
    [
        (early[0] * late[0] + early[1] * late[1]) / 2.0,
        -(early[0] * late[1] + early[1] * late[0]) / 2.0,
    ]
}

/// Admits if both intervals are above `threshold`, rejects if either is at most it, else abstains.
pub(crate) fn compute_verdict(intervals: [Interval; 2], threshold: f64) -> Verdict {
    let find_first_failure = |predicate: fn(Interval, f64) -> bool| {
        let reasons = intervals.into_iter().zip([Reason::Witness, Reason::CounterWitness]);
        reasons
            .into_iter()
            .find_map(|(interval, reason)| predicate(interval, threshold).then_some(reason))
    };
    if let Some(reason) = find_first_failure(|interval, threshold| interval.high <= threshold) {
        Verdict::Rejected { reason }
    } else if let Some(reason) = find_first_failure(|interval, threshold| interval.low <= threshold)
    {
        Verdict::Abstained { reason }
    } else {
        Verdict::Admitted { extension: Distinction { actions: ACTION_PAIR } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compute_covariances(regimes: [[f64; 2]; 2]) -> [f64; 2] {
        let episodes = regimes.map(|means| [means, means]);
        let mean_episode = compute_mean_episode(episodes.iter().map(|episode| (episode, 0.5)));
        [0, 1].map(|i| {
            episodes
                .iter()
                .map(|episode| 0.5 * compute_covariance_terms(episode, &mean_episode)[i])
                .sum()
        })
    }

    #[test]
    fn swap_satisfies_both_witnesses_and_common_offset_only_one() {
        // Each mean is 0.5 plus or minus 0.25, so each covariance is 0.25 squared.
        assert_eq!(compute_covariances([[0.75, 0.25], [0.25, 0.75]]), [0.0625, 0.0625]);
        let common_offset = compute_covariances([[0.75, 0.75], [0.25, 0.25]]);
        assert_eq!(common_offset, [0.0625, -0.0625]);
        let reason = Reason::CounterWitness;
        assert_eq!(
            compute_verdict(common_offset.map(Interval::from_point), 0.005),
            Verdict::Rejected { reason }
        );
    }
}
