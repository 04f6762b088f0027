//! The monitor component: CUSUM alarm, audits and verdict.

use rungs_packet::monitor::{Evidence, Monitor, Reason, Request, Revocation, Task, Verdict};
use rungs_packet::relic::{Policy, cell_name};
use rungs_packet::{Component, Fault, Input, Step, Uncertainty};
use rungs_stats::Moments;
use rungs_stats::sequential::{
    BetMixture, Contrast, Cusum, METHOD, MeanTest, allocate_alpha, compute_threshold,
};

use super::settings::{Settings, ValidatedSettings, Variant};
use crate::range::build_estimate;

pub(super) struct PolicyMonitor {
    settings: Settings,
    bet_mixture: BetMixture,
    deployment: Option<Deployment>,
}

struct Deployment {
    task: Task,
    policy: Policy,
    alarm: Cusum,
    episode_count: u64,
    audit_count: u32,
    /// The rewards of the current audit: the policy's, then those of the alternative actions.
    audit: Option<[Moments; 2]>,
    /// The policy's rewards outside audits.
    deployed_rewards: Moments,
}

impl ValidatedSettings {
    /// Creates a monitor component in its initial state.
    pub fn create_component(&self) -> Box<dyn Component<Monitor>> {
        Box::new(PolicyMonitor::new(self.0.clone()))
    }
}

impl PolicyMonitor {
    pub(super) fn new(settings: Settings) -> Self {
        let bet_mixture =
            settings.expected_gap.map_or_else(BetMixture::default, BetMixture::from_expected_gap);
        Self { settings, bet_mixture, deployment: None }
    }
}

impl Deployment {
    fn normalize_reward(&self, reward: f64) -> f64 {
        let [min, max] = self.task.reward_range;
        (reward - min) / (max - min)
    }

    /// Requests the next episodes, or concludes if the episode budget is exhausted.
    fn request_next_batch(&self, settings: &Settings) -> Step<Monitor> {
        let mut request =
            Request { actions: self.policy.actions.clone(), episodes: settings.batch };
        if let Some([policy_rewards, alternative_rewards]) = self.audit {
            request.episodes = settings.batch.div_ceil(2);
            if alternative_rewards.count < policy_rewards.count {
                // Each batch increments the action offset, so the alternatives run round-robin.
                let (alternative_count, batch_index) = (
                    self.task.actions - 1,
                    alternative_rewards.count / u64::from(request.episodes),
                );
                let offset = 1 + (batch_index % u64::from(alternative_count.max(1))) as u32;
                request
                    .actions
                    .iter_mut()
                    .for_each(|action| *action = (*action + offset) % self.task.actions);
            }
        }
        request.episodes =
            (self.task.budget - self.episode_count).min(request.episodes.into()) as u32;
        if request.episodes > 0 {
            return Step::Request(request);
        }
        self.build_conclusion(
            Verdict::Abstained { reason: Reason::Stood { audits: self.audit_count } },
            settings,
        )
    }

    fn revoke_policy(&self, settings: &Settings) -> Step<Monitor> {
        let extension = Revocation { policy: self.policy.clone(), episodes: self.episode_count };
        self.build_conclusion(Verdict::Admitted { extension }, settings)
    }

    fn build_conclusion(&self, verdict: Verdict, settings: &Settings) -> Step<Monitor> {
        let samples = match self.audit {
            Some([policy_rewards, alternative_rewards]) => {
                vec![
                    ("the policy, audited", policy_rewards),
                    ("its rivals, audited", alternative_rewards),
                ]
            }
            None => vec![("the policy, deployed", self.deployed_rewards)],
        };
        // The index of the last audit depends on the data, so each gets its own fraction of alpha.
        let tail_alpha = allocate_alpha(settings.level.alpha(), self.audit_count + 1) / 4.0;
        let test = MeanTest::new(tail_alpha, tail_alpha);
        let to_estimate = |(name, sample): (&'static str, Moments)| {
            build_estimate(
                name,
                test.compute_interval(&sample),
                sample.count,
                self.task.reward_range,
            )
        };
        let (method, level) = match settings.variant {
            Variant::Sequential => (METHOD.into(), settings.level.get()),
            Variant::AlarmOnly => ("alarm".into(), 0.0),
        };
        let intervals = samples.into_iter().map(to_estimate).collect();
        Step::Conclude(verdict, Uncertainty::Estimated { method, level, intervals })
    }
}

impl Component<Monitor> for PolicyMonitor {
    fn start(&mut self, input: &Input<Monitor>) -> Result<Step<Monitor>, Fault> {
        let admission = input.upstream();
        let policy =
            admission.body().as_admitted().ok_or_else(|| Fault::new("monitor", "no policy"))?;
        let deployment = self.deployment.insert(Deployment {
            task: input.task().clone(),
            policy: policy.clone(),
            alarm: Cusum::new(Moments::default()),
            episode_count: 0,
            audit_count: 0,
            audit: None,
            deployed_rewards: Moments::default(),
        });
        // The admission trials initialize the CUSUM baseline, so an immediate change is detected.
        let names: Vec<_> = (0..)
            .zip(&policy.actions)
            .map(|(context, &action)| cell_name(context, action))
            .collect();
        let mut baseline = Moments::default();
        for cell in admission.uncertainty().intervals() {
            if names.iter().any(|name| *name == cell.name) {
                let sum = deployment.normalize_reward(cell.estimate) * cell.samples as f64;
                baseline.merge_sample(Moments { count: cell.samples, sum, squares: sum });
            }
        }
        deployment.alarm = Cusum::new(baseline);
        Ok(deployment.request_next_batch(&self.settings))
    }

    fn observe(&mut self, evidence: &Evidence) -> Result<Step<Monitor>, Fault> {
        let Self { settings, bet_mixture: stakes, deployment } = self;
        let state =
            deployment.as_mut().ok_or_else(|| Fault::new("monitor", "nothing is deployed"))?;
        let rewards: Moments =
            evidence.rewards.iter().map(|&reward| state.normalize_reward(reward)).collect();
        state.episode_count += rewards.count;
        let Some([policy_rewards, alternative_rewards]) = &mut state.audit else {
            state.deployed_rewards.merge_sample(rewards);
            if state.alarm.add_values(rewards) >= settings.alarm {
                if settings.variant == Variant::AlarmOnly {
                    return Ok(state.revoke_policy(settings));
                }
                state.audit_count += 1;
                state.audit = Some(Default::default());
            }
            return Ok(state.request_next_batch(settings));
        };
        (if alternative_rewards.count < policy_rewards.count {
            &mut *alternative_rewards
        } else {
            &mut *policy_rewards
        })
        .merge_sample(rewards);
        let shortfall =
            Contrast { first: *alternative_rewards, second: *policy_rewards, mixture: stakes };
        if shortfall.exceeds_margin(
            0.0,
            compute_threshold(allocate_alpha(settings.level.alpha(), state.audit_count)),
        ) {
            return Ok(state.revoke_policy(settings));
        }
        if shortfall
            .swap_samples()
            .exceeds_margin(-settings.tolerance, compute_threshold(settings.power.alpha()))
        {
            state.audit = None;
            state.alarm.reset_statistic();
        }
        Ok(state.request_next_batch(settings))
    }
}
