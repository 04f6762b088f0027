//! Lets one episode function be used both for sampling and for enumerating its exact distribution.

use rand::RngExt;
use rungs_packet::Fault;
use rungs_stats::Stream;

use super::payoff::Payoff;

const MAX_OUTCOMES: usize = 100_000;

/// The source of randomness for an episode.
pub(super) trait RandomSource {
    /// Returns an integer drawn uniformly from `0..count`.
    fn sample_index(&mut self, count: u32) -> u32;
    /// Returns `true` with the given `probability`.
    fn sample_bool(&mut self, probability: f64) -> bool;
    /// Returns the sample mean of `pulls` rewards whose expectation is `mean`.
    fn sample_mean_reward(&mut self, payoff: &Payoff, mean: f64, pulls: u32) -> f64;
}

impl RandomSource for Stream {
    #[inline]
    fn sample_index(&mut self, count: u32) -> u32 {
        self.random_range(0..count)
    }

    #[inline]
    fn sample_bool(&mut self, probability: f64) -> bool {
        self.random::<f64>() < probability
    }

    #[inline]
    fn sample_mean_reward(&mut self, payoff: &Payoff, mean: f64, pulls: u32) -> f64 {
        payoff.sample_rewards(mean, pulls, self).mean()
    }
}

/// One path through an episode's tree of random choices. Rewards take their expected values.
#[derive(Default)]
pub(super) struct ChoicePath {
    /// The selected branch index and the branch count at each depth.
    choices: Vec<(u32, u32)>,
    depth: usize,
    weight: f64,
}

impl ChoicePath {
    fn select_branch(&mut self, count: u32) -> u32 {
        if self.depth == self.choices.len() {
            self.choices.push((0, count));
        }
        self.depth += 1;
        self.choices[self.depth - 1].0
    }
}

impl RandomSource for ChoicePath {
    fn sample_index(&mut self, count: u32) -> u32 {
        self.weight /= f64::from(count);
        self.select_branch(count)
    }

    fn sample_bool(&mut self, probability: f64) -> bool {
        let outcome = self.select_branch(2) == 0;
        self.weight *= if outcome { probability } else { 1.0 - probability };
        outcome
    }

    fn sample_mean_reward(&mut self, _: &Payoff, mean: f64, _: u32) -> f64 {
        mean
    }
}

/// Runs `episode` once for every path, and returns the probability of each path.
pub(super) fn enumerate_paths(mut episode: impl FnMut(&mut ChoicePath)) -> Result<Vec<f64>, Fault> {
    let (mut path, mut weights) = (ChoicePath::default(), Vec::new());
    while weights.len() < MAX_OUTCOMES {
        (path.depth, path.weight) = (0, 1.0);
        episode(&mut path);
        weights.push(path.weight);
        while path.choices.pop_if(|(branch, count)| *branch + 1 == *count).is_some() {}
        match path.choices.last_mut() {
            Some((branch, _)) => *branch += 1,
            None => return Ok(weights),
        }
    }
    Err(Fault::new("world", format!("the exact law has over {MAX_OUTCOMES} outcomes")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn enumerates_all_paths_with_probabilities() {
        let weights = enumerate_paths(|path| {
            if path.sample_bool(0.25) {
                path.sample_index(2);
            }
        });
        assert_eq!(weights, Ok(vec![0.125, 0.125, 0.75]));
    }
}
