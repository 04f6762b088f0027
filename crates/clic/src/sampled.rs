//! CLIC on sampled episodes, with a fixed or an active budget.
//!
//! The intervals are normal approximations over episodes, so their coverage is empirical and not
//! proved, and the active variant tests them repeatedly.

use rungs_packet::clic::{Clic, Evidence, Verdict};
use rungs_packet::{Component, Estimate, Fault, Input, Step, Uncertainty};
use rungs_stats::{Interval, Level, Moments};

use crate::ValidatedSettings;
use crate::witness::{
    Episode, WITNESS_NAMES, compute_covariance_terms, compute_mean_episode, compute_verdict,
};

pub(crate) struct Sampled {
    validated: ValidatedSettings,
    interval_level: Level,
    max_episodes: u32,
    episodes: Vec<Episode>,
}

impl Sampled {
    pub(crate) fn new(validated: &ValidatedSettings, max_episodes: u32) -> Self {
        Self {
            validated: validated.clone(),
            interval_level: validated.0.level.jointly(2),
            max_episodes,
            episodes: Vec::new(),
        }
    }

    fn compute_intervals(&self) -> [Interval; 2] {
        let count = self.episodes.len() as f64;
        let mean_episode =
            compute_mean_episode(self.episodes.iter().map(|episode| (episode, count.recip())));
        let mut moments = [Moments::default(); 2];
        for episode in &self.episodes {
            moments
                .iter_mut()
                .zip(compute_covariance_terms(episode, &mean_episode))
                .for_each(|(sums, term)| sums.add_value(term));
        }
        let bessel_factor = count / (count - 1.0);
        moments.map(|sums| {
            Interval::from_radius(
                bessel_factor * sums.mean(),
                bessel_factor * self.interval_level.z() * sums.compute_standard_error(),
            )
        })
    }
}

impl Component<Clic> for Sampled {
    fn start(&mut self, _: &Input<Clic>) -> Result<Step<Clic>, Fault> {
        self.episodes.clear();
        Ok(Step::Request(self.validated.build_request(Some(self.validated.0.episodes))))
    }

    fn observe(&mut self, evidence: &Evidence) -> Result<Step<Clic>, Fault> {
        self.episodes.extend(&evidence.episodes);
        let (settings, intervals) = (&self.validated.0, self.compute_intervals());
        let verdict = compute_verdict(intervals, settings.threshold);
        let batch_size =
            settings.batch.min(self.max_episodes.saturating_sub(self.episodes.len() as u32));
        if matches!(verdict, Verdict::Abstained { .. }) && batch_size > 0 {
            return Ok(Step::Request(self.validated.build_request(Some(batch_size))));
        }
        let (samples, threshold) = (self.episodes.len() as u64, Some(settings.threshold));
        let estimate = |(name, Interval { estimate, low, high }): (&'static str, _)| Estimate {
            name: name.into(),
            estimate,
            low,
            high,
            samples,
            threshold,
        };
        let intervals = WITNESS_NAMES.into_iter().zip(intervals).map(estimate).collect();
        let level = settings.level.get();
        Ok(Step::Conclude(
            verdict,
            Uncertainty::Estimated { method: "normal".into(), level, intervals },
        ))
    }
}
