//! The source of the gate's evidence: fresh pairs of episodes, within the gate's own budget.

use super::episode::run_episode;
use super::session::{Limits, Progress, Workflow, WorkflowError};
use crate::Agent;
use rand::RngExt;
use rungs_packet::extend::{Controller, GateEvidence, GateRequest, GateRole, Policy, Rollouts};
use rungs_packet::{Fault, Source};
use rungs_stats::Stream;

/// The number of pairs of episodes in one comparison of a [`Pilot`].
const PILOT_PAIR_COUNT: u32 = 24;

/// Returns the smallest and largest discounted return that the rewards of `log` allow.
pub(super) fn compute_return_range(log: &Rollouts, limits: Limits) -> [f64; 2] {
    let rewards = log.episodes.iter().flat_map(|episode| &episode.rewards);
    let empty = [f64::INFINITY, f64::NEG_INFINITY];
    let [min, max] = rewards.fold(empty, |[min, max], &r| [min.min(r), max.max(r)]);
    let max_length = log.episodes.iter().map(|episode| episode.actions.len()).max().unwrap_or(0);
    let sum_weights =
        |length: f64| (1.0 - libm::pow(limits.discount, length)) / (1.0 - limits.discount);
    let mut terminated = log.episodes.iter().filter(|episode| episode.terminated);
    if terminated.all(|episode| episode.actions.len() == max_length) {
        // With episodes of one length, a constant added to every reward does not widen the range.
        return [min, max].map(|reward| reward * sum_weights(max_length as f64));
    }
    // The reward after the end of an episode is 0.
    [min.min(0.0), max.max(0.0)].map(|reward| reward * sum_weights(limits.horizon.into()))
}

/// Returns `policy` with uniformly random actions.
pub(super) fn randomize_policy(policy: &Policy) -> Policy {
    let mut uniform = policy.clone();
    let Controller { rules, fallback } = &mut uniform.controller;
    rules.iter_mut().for_each(Vec::clear);
    fallback.fill(1.0 / uniform.spaces.actions.len() as f64);
    uniform
}

/// Comparisons of policies on a few real episodes, which the gate does not reuse.
#[derive(Default)]
pub(super) struct Pilot {
    /// The steps spent, which count against the gate's budget.
    pub step_count: u64,
}

impl Pilot {
    /// Returns whether `alternative` earns more than `current`. `stream_name` selects the seeds.
    pub(super) fn is_better(
        &mut self,
        workflow: &mut Workflow,
        [current, alternative]: [&Policy; 2],
        stream_name: &str,
    ) -> Result<bool, WorkflowError> {
        let max_steps = (workflow.limits.gate_steps - self.step_count) / 4;
        let mut source = PairSource::new(workflow, [current, alternative], stream_name, max_steps)?;
        let evidence = source.collect_evidence(&GateRequest { pairs: PILOT_PAIR_COUNT });
        if source.is_interrupted {
            return Err(WorkflowError::Interrupted);
        }
        self.step_count += source.step_count;
        Ok(evidence?.returns.iter().map(|[first, second]| second - first).sum::<f64>() > 0.0)
    }
}

pub(super) struct PairSource<'a, 'b> {
    workflow: &'a mut Workflow<'b>,
    /// The baseline and the candidate.
    agents: [Agent; 2],
    seeds: Stream,
    max_steps: u64,
    pair_count: u64,
    pub step_count: u64,
    pub is_interrupted: bool,
}

impl<'a, 'b> PairSource<'a, 'b> {
    /// Creates the source that runs `policies` on the seeds of `stream_name`, for up to `max_steps`.
    pub(super) fn new(
        workflow: &'a mut Workflow<'b>,
        policies: [&Policy; 2],
        stream_name: &str,
        max_steps: u64,
    ) -> Result<Self, Fault> {
        let seed = workflow.seed.derive_child(stream_name);
        let create_agent = |policy, name| {
            Agent::new(policy, seed.derive_child(name))
                .map_err(|cause| Fault::new("planner", cause))
        };
        let agents =
            [create_agent(policies[0], "baseline")?, create_agent(policies[1], "candidate")?];
        let seeds = seed.derive_child("episodes").to_stream();
        Ok(Self {
            workflow,
            agents,
            seeds,
            max_steps,
            pair_count: 0,
            step_count: 0,
            is_interrupted: false,
        })
    }
}

impl Source<GateRole> for PairSource<'_, '_> {
    fn collect_evidence(&mut self, request: &GateRequest) -> Result<GateEvidence, Fault> {
        let Limits { discount, horizon, .. } = self.workflow.limits;
        let mut returns = Vec::new();
        // A pair starts only if it can finish, so that the budget never selects among outcomes.
        while returns.len() < request.pairs as usize
            && self.step_count + 2 * u64::from(horizon) <= self.max_steps
        {
            self.pair_count += 1;
            let (seed, number) = (self.seeds.random::<u32>() >> 1, self.pair_count);
            let mut pair = [0.0; 2];
            for (agent, value) in self.agents.iter_mut().zip(&mut pair) {
                let (episode, _) = run_episode(
                    self.workflow.environment,
                    (seed, &|| format!("the gate's pair {number}")),
                    horizon.into(),
                    |reward, observation| match reward {
                        Some(reward) => Some(agent.step(reward, observation)),
                        None => Some(agent.reset(observation)),
                    },
                )?;
                self.step_count += episode.actions.len() as u64;
                *value = episode.compute_return(discount);
            }
            returns.push(pair);
            if self.workflow.report_progress(Progress::Gate(self.step_count)).is_err() {
                self.is_interrupted = true;
                return Err(Fault::new("runner", WorkflowError::Interrupted));
            }
        }
        Ok(GateEvidence { returns })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workflow::discovery::build_uniform_policy;
    use crate::workflow::run::build_empty_memory;
    use rungs_packet::extend::{Environment, Rollout, Spaces, StepResult};
    use rungs_packet::{EvidenceRetention, Origin};
    use rungs_stats::Seed;
    use std::ops::ControlFlow;

    const LIMITS: Limits = Limits { steps: 1, gate_steps: 10_000, discount: 0.5, horizon: 3 };

    /// An environment whose reward is the index of the action.
    struct Bandit(Spaces);

    impl Environment for Bandit {
        fn spaces(&self) -> &Spaces {
            &self.0
        }

        fn reset(&mut self, _: u32) -> Result<Vec<u32>, Fault> {
            Ok(vec![0])
        }

        fn step(&mut self, action: u32) -> Result<StepResult, Fault> {
            let (observation, reward) = (vec![0], action.into());
            Ok(StepResult { observation, reward, terminated: false, truncated: false })
        }
    }

    #[test]
    fn pilot_prefers_random_actions_only_if_they_earn_more() {
        let observation = serde_json::json!([{ "name": "obs", "labels": ["0"] }]);
        let spaces = Spaces {
            observation: serde_json::from_value(observation).unwrap(),
            actions: vec!["0".into(), "1".into()],
            placeholder: None,
        };
        for (planned, expected) in [([1.0, 0.0], true), ([0.0, 1.0], false)] {
            let mut baseline = build_uniform_policy(&spaces, &build_empty_memory(&spaces));
            baseline.controller.fallback = planned.into();
            let mut workflow = Workflow {
                environment: &mut Bandit(spaces.clone()),
                limits: LIMITS,
                seed: Seed::new("baseline"),
                origin: Origin::new_unregistered("test"),
                retention: EvidenceRetention::Discard,
                on_progress: &mut |_| ControlFlow::Continue(()),
            };
            let (mut pilot, policies) =
                (Pilot::default(), [&baseline, &randomize_policy(&baseline)]);
            assert_eq!(pilot.is_better(&mut workflow, policies, "pilot"), Ok(expected));
            assert_eq!(pilot.step_count, 24 * 2 * 3);
        }
    }

    #[test]
    fn return_range_includes_zero_rewards_only_if_episodes_terminate_early() {
        let compute_range = |episodes: [&[f64]; 2]| {
            let episodes = episodes.map(|rewards| Rollout {
                actions: vec![0; rewards.len()],
                rewards: rewards.into(),
                terminated: true,
                ..Rollout::default()
            });
            compute_return_range(&Rollouts { episodes: episodes.into() }, LIMITS)
        };
        assert_eq!(compute_range([&[100.0, 102.0], &[100.0, 100.0]]), [150.0, 153.0]);
        assert_eq!(compute_range([&[100.0, 102.0], &[100.0]]), [0.0, 178.5]);
    }
}
