//! Adapts a [`World`] to an evidence source for DIAL-URL.

use super::{Behaviour, World};
use rand::seq::SliceRandom;
use rungs_packet::dial::{DialUrl, Episodes, Evidence, Request, Values};
use rungs_packet::{Fault, Source};
use rungs_stats::Stream;
use serde::Deserialize;

/// An experimental control: a modification of a world that tests what a finding depends on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Control {
    /// No modification.
    #[default]
    None,
    /// Rewards are randomly permuted, so that only observations can depend on the history.
    ShuffledRewards,
    /// Every step takes one tick. On a fully observable world, the result is an MDP.
    ForcedNull,
}

/// Responds to requests with episodes sampled from one world.
#[derive(Debug)]
pub struct Recorder<'a> {
    /// The world to sample from.
    pub world: &'a World,
    /// The number of steps per episode.
    pub steps: u32,
    /// The logging policy.
    pub behaviour: Behaviour,
    /// The control applied to the evidence.
    pub control: Control,
    /// The random number stream.
    pub stream: Stream,
}

impl Source<DialUrl> for Recorder<'_> {
    fn collect_evidence(&mut self, request: &Request) -> Result<Evidence, Fault> {
        let Request::Episodes { count } = *request else {
            let model = self.world.model().filter(|_| self.control != Control::ShuffledRewards);
            let model = model.ok_or_else(|| Fault::new("world", "it has no exact law"))?;
            let mut distribution = model
                .compute_distribution(self.steps)
                .map_err(|error| Fault::new("world", error))?;
            if self.control == Control::ForcedNull {
                distribution.unusual_durations = distribution.unusual_durations.and(Some(0.0));
            }
            return Ok(Evidence { logs: Vec::new(), law: Some(distribution) });
        };
        let mut log =
            self.world.sample_episodes(count, self.steps, self.behaviour, &mut self.stream);
        match self.control {
            Control::None => {}
            Control::ShuffledRewards => shuffle_rewards(&mut log, &mut self.stream),
            Control::ForcedNull => {
                log.durations.iter_mut().for_each(|durations| durations.values.fill(1.0));
            }
        }
        Ok(Evidence { logs: vec![log], law: None })
    }
}

fn shuffle_rewards(log: &mut Episodes, stream: &mut Stream) {
    fn shuffle_rows<T: Copy>(values: &mut [T], steps: &[usize], stream: &mut Stream) {
        let mut shuffled: Vec<T> = steps.iter().map(|&row| values[row]).collect();
        shuffled.shuffle(stream);
        steps.iter().zip(shuffled).for_each(|(&row, value)| values[row] = value);
    }
    let steps: Vec<usize> =
        log.iter_row_ranges().flat_map(|span| span.start..span.end - 1).collect();
    for column in &mut log.reward {
        match &mut column.values {
            Values::Discrete { codes, .. } => shuffle_rows(codes, &steps, stream),
            Values::Continuous(values) => shuffle_rows(values, &steps, stream),
        }
    }
}
