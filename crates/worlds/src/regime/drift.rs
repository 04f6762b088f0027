//! A deployed world, in which the best action for each response may change without notification.

use rand::RngExt;
use rungs_packet::monitor::{Evidence, Monitor, Request};
use rungs_packet::{Fault, Source};
use rungs_stats::Stream;

use super::World;

/// A source of episodes under a deployed policy, each conditioned on a valid probe response.
pub struct DeploymentSource {
    /// The world before and after the drift.
    worlds: [World; 2],
    episode_count: u64,
    stream: Stream,
}

impl World {
    /// Creates a deployment that starts at its first episode.
    pub fn start_deployment(&self) -> DeploymentSource {
        let stream = self.seed.derive_child("deployed").to_stream();
        DeploymentSource { worlds: [self.clone(), self.apply_drift()], episode_count: 0, stream }
    }

    /// Returns the number of deployed episodes before the drift, if any. For evaluators only.
    pub fn drift(&self) -> Option<u64> {
        self.drift
    }

    /// Returns the world after `episodes` deployed episodes, with new random streams.
    pub fn advance_episodes(&self, episodes: u64) -> World {
        let world = if self.has_drifted(episodes) { self.apply_drift() } else { self.clone() };
        World { seed: self.seed.derive_child("afterwards"), ..world }
    }

    fn has_drifted(&self, episodes: u64) -> bool {
        self.drift.is_some_and(|drift| episodes >= drift)
    }

    /// Gives each regime the next regime's mean rewards. With two regimes, every policy reverses.
    fn apply_drift(&self) -> World {
        World { payoff: self.payoff.rotate_regimes(), drift: None, ..self.clone() }
    }
}

impl Source<Monitor> for DeploymentSource {
    fn collect_evidence(&mut self, request: &Request) -> Result<Evidence, Fault> {
        let run_episode = |_| {
            let world = &self.worlds[usize::from(self.worlds[0].has_drifted(self.episode_count))];
            self.episode_count += 1;
            let context = self.stream.random_range(0..world.payoff.regime_count);
            let mean = world.compute_normalised_mean(context, request.actions[context as usize]);
            world.payoff.scale_reward(world.payoff.sample_rewards(mean, 1, &mut self.stream).sum)
        };
        Ok(Evidence { rewards: (0..request.episodes).map(run_episode).collect() })
    }
}
