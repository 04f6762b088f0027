//! The reward distribution of each action in each regime.

use rand::{Rng, RngExt, seq::SliceRandom};
use rungs_stats::{Moments, Seed, Stream};

use super::{Null, Rewards, Settings};

#[derive(Debug, Clone)]
pub(super) struct Payoff {
    pub regime_count: u32,
    pub action_count: u32,
    /// The mean reward of every action under the `tied` control.
    pub tied: f64,
    /// Mean rewards in regime-major order, as fractions of the reward range.
    means: Vec<f64>,
    rewards: Rewards,
    range: [f64; 2],
}

impl Payoff {
    pub(super) fn new(settings: &Settings, [good, poor]: [f64; 2], seed: Seed) -> Self {
        let (regime_count, action_count) = (settings.responses, settings.actions);
        let mut best: Vec<u32> = (0..regime_count).map(|regime| regime % action_count).collect();
        best.shuffle(&mut seed.to_stream());
        let select_mean = |is_good| if is_good { good } else { poor };
        let compute_action_mean = |regime: u32, action| {
            let best = best[regime as usize];
            let Some([min_gap, max_gap]) = settings.runner_up.filter(|_| action != best) else {
                return select_mean(action == best);
            };
            let gap = seed.derive_index(regime.into()).to_stream().random_range(min_gap..=max_gap);
            let runner_up_mean = (good - gap).max(poor);
            let interpolation_weight = f64::from(compute_rank(action, best, action_count) - 1)
                / f64::from((action_count - 2).max(1));
            runner_up_mean + interpolation_weight * (poor - runner_up_mean)
        };
        let compute_cell_mean = |regime: u32, action| match settings.null {
            Some(Null::NoRegime) => f64::midpoint(good, poor),
            Some(Null::CommonLift) => select_mean(regime.is_multiple_of(2)),
            Some(Null::SameBest) => compute_action_mean(0, action),
            _ => compute_action_mean(regime, action),
        };
        let means = (0..regime_count * action_count)
            .map(|cell| compute_cell_mean(cell / action_count, cell % action_count))
            .collect();
        let (tied, rewards, range) = (settings.tied, settings.rewards, settings.reward_range);
        Self { regime_count, action_count, tied, means, rewards, range }
    }

    /// Replaces the means with `rewards`, which are unnormalised and in regime-major order.
    pub(super) fn set_rewards(&mut self, rewards: impl Iterator<Item = f64>) {
        let [min, max] = self.range;
        self.means = rewards.map(|reward| (reward - min) / (max - min)).collect();
    }

    /// Returns a copy in which each regime has the mean rewards of the next regime.
    pub(super) fn rotate_regimes(&self) -> Self {
        let mut rotated = self.clone();
        rotated.means.rotate_left(self.action_count as usize);
        rotated
    }

    /// Maps `fraction` from [0, 1] to the reward range.
    #[inline]
    pub(super) fn scale_reward(&self, fraction: f64) -> f64 {
        self.range[0] + fraction * (self.range[1] - self.range[0])
    }

    /// Converts the moments of `normalised` rewards in [0, 1] to moments on the reward range.
    #[inline]
    pub(super) fn scale_moments(&self, normalised: Moments) -> Moments {
        let (min, width) = (self.range[0], self.range[1] - self.range[0]);
        let (offset_sum, scaled_sum) = (normalised.count as f64 * min, width * normalised.sum);
        let squares = width * width * normalised.squares + min * (offset_sum + 2.0 * scaled_sum);
        Moments { count: normalised.count, sum: offset_sum + scaled_sum, squares }
    }

    #[inline]
    pub(super) fn get_mean(&self, regime: u32, action: u32) -> f64 {
        self.means[(regime * self.action_count + action) as usize]
    }

    /// Returns the mean of `action` over the regimes, which are equally likely.
    pub(super) fn compute_marginal_mean(&self, action: u32) -> f64 {
        (0..self.regime_count).map(|regime| self.get_mean(regime, action)).sum::<f64>()
            / f64::from(self.regime_count)
    }

    /// Samples `count` rewards with `mean` one at a time, so that batch size does not affect them.
    #[inline]
    pub(super) fn sample_rewards(&self, mean: f64, count: u32, stream: &mut Stream) -> Moments {
        if self.rewards == Rewards::Uniform {
            let half_width = mean.min(1.0 - mean);
            return (0..count)
                .map(|_| mean + half_width * (2.0 * stream.random::<f64>() - 1.0))
                .collect();
        }
        let threshold = (mean * 2f64.powi(32)) as u64;
        let success_count =
            (0..count).map(|_| u32::from(stream.next_u64() >> 32 < threshold)).sum::<u32>();
        Moments { count: count.into(), sum: success_count.into(), squares: success_count.into() }
    }
}

/// Returns the 0-based rank of `action`. Actions are arranged on a ring, and rewards decrease with
/// distance from `best`. Actions 0 and 1 are opposite, so a regime change swaps their ranks.
fn compute_rank(action: u32, best: u32, action_count: u32) -> u32 {
    let compute_ring_index = |action: u32| action / 2 + action % 2 * action_count.div_ceil(2);
    let forward_distance =
        (compute_ring_index(action) + action_count - compute_ring_index(best)) % action_count;
    (2 * forward_distance).saturating_sub(1).min(2 * (action_count - forward_distance))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn means_decrease_linearly_from_runner_up() {
        let runner_up = Some([0.1, 0.1]);
        let settings = Settings { responses: 5, actions: 5, runner_up, ..Settings::default() };
        for row in Payoff::new(&settings, [0.8, 0.1], Seed::new("gaps")).means.chunks(5) {
            let mut percent: Vec<u32> =
                row.iter().map(|mean| (100.0 * mean + 0.5) as u32).collect();
            percent.sort_unstable();
            assert_eq!(percent, [10, 30, 50, 70, 80]);
        }
    }

    #[test]
    fn scales_moments_to_reward_range() {
        let settings = Settings { reward_range: [-2.0, 6.0], ..Settings::default() };
        let payoff = Payoff::new(&settings, [0.7, 0.3], Seed::new("range"));
        let normalised = Moments::from_iter([0.0, 0.25, 0.5, 1.0]);
        assert_eq!(payoff.scale_moments(normalised), Moments::from_iter([-2.0, 0.0, 2.0, 6.0]));
    }
}
