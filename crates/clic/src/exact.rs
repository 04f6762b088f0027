//! CLIC on the exact distribution of the rewards.

use rungs_packet::clic::{Clic, Evidence};
use rungs_packet::{Component, Fault, Input, Step, Uncertainty};
use rungs_stats::Interval;

use crate::ValidatedSettings;
use crate::witness::{compute_covariance_terms, compute_mean_episode, compute_verdict};

pub(crate) struct Exact(pub ValidatedSettings);

impl Component<Clic> for Exact {
    fn start(&mut self, _: &Input<Clic>) -> Result<Step<Clic>, Fault> {
        Ok(Step::Request(self.0.build_request(None)))
    }

    fn observe(&mut self, evidence: &Evidence) -> Result<Step<Clic>, Fault> {
        let iter_distribution = || evidence.episodes.iter().zip(evidence.weights.iter().copied());
        let mean_episode = compute_mean_episode(iter_distribution());
        let compute_covariance = |i: usize| {
            iter_distribution()
                .map(|(episode, probability)| {
                    probability * compute_covariance_terms(episode, &mean_episode)[i]
                })
                .sum()
        };
        let intervals = [0, 1].map(|i| Interval::from_point(compute_covariance(i)));
        Ok(Step::Conclude(compute_verdict(intervals, self.0.0.threshold), Uncertainty::Exact))
    }
}
