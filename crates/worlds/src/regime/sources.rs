//! Adapts a regime world to an evidence source for each role.

use rungs_packet::optic::{Operation, Script, ScriptResults};
use rungs_packet::relic::{Batch, Order};
use rungs_packet::{Fault, Source, clic, optic, relic};
use rungs_stats::Stream;
use serde::Deserialize;

use super::World;
use super::probe::HiddenState;
use super::random::{RandomSource, enumerate_paths};

/// A source of independent episodes for CLIC or OPTIC.
pub struct EpisodeSource<'a> {
    world: &'a World,
    stream: Stream,
}

/// A source of decision trials for RELIC. A trial is an episode in which the probe returned the
/// context's response and the action was then taken.
///
/// Each cell has a separate random stream, so arms with different allocations get the same rewards.
pub struct TrialSource<'a> {
    world: &'a World,
    control: Option<Control>,
    streams: Vec<Stream>,
}

/// An experimental control that removes the effect from RELIC's evidence, not CLIC's or OPTIC's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Control {
    /// Each trial gets the reward of a trial from a random cell.
    ShuffledRewards,
    /// Every response has the first response's mean rewards, so one action is best for all.
    ForcedNull,
    /// For every response except the first, all actions have mean `tied`: the worst-case null.
    Tied,
}

impl World {
    /// Creates an episode source. `purpose` names its stream, so each role's is independent.
    pub fn create_episode_source(&self, purpose: &str) -> EpisodeSource<'_> {
        EpisodeSource { world: self, stream: self.seed.derive_child(purpose).to_stream() }
    }

    /// Creates a trial source under `control`, with every stream at its initial position.
    pub fn create_trial_source(&self, control: Option<Control>) -> TrialSource<'_> {
        let (seed, cell_count) =
            (self.seed.derive_child("trials"), self.payoff.regime_count * self.payoff.action_count);
        let streams =
            (0..cell_count).map(|cell| seed.derive_index(cell.into()).to_stream()).collect();
        TrialSource { world: self, control, streams }
    }

    /// Returns the mean reward of `action` in `context` under `control`. For evaluators only.
    pub fn compute_trial_mean(&self, control: Option<Control>, context: u32, action: u32) -> f64 {
        self.payoff.scale_reward(self.compute_normalised_trial_mean(control, context, action))
    }

    /// Returns whether `policy` outperforms every constant action in trials, and is within
    /// `tolerance` (a fraction of the range) of the best action in each context. For evaluators
    /// only.
    pub fn is_valid_policy(
        &self,
        control: Option<Control>,
        policy: &[u32],
        tolerance: f64,
    ) -> bool {
        (0..self.payoff.action_count).all(|alternative| {
            let compute_difference = |(context, &action)| {
                self.compute_normalised_trial_mean(control, context, action)
                    - self.compute_normalised_trial_mean(control, context, alternative)
            };
            let mut differences = (0..).zip(policy).map(compute_difference);
            differences.clone().sum::<f64>() > 0.0
                && differences.all(|difference| difference >= -tolerance)
        })
    }

    fn compute_normalised_trial_mean(
        &self,
        control: Option<Control>,
        context: u32,
        action: u32,
    ) -> f64 {
        let action_count = self.payoff.action_count;
        match control {
            Some(Control::Tied) if context > 0 => self.payoff.tied,
            None | Some(Control::Tied) => self.compute_normalised_mean(context, action),
            Some(Control::ForcedNull) => self.compute_normalised_mean(0, action),
            Some(Control::ShuffledRewards) => {
                (0..action_count)
                    .map(|action| self.payoff.compute_marginal_mean(action))
                    .sum::<f64>()
                    / f64::from(action_count)
            }
        }
    }

    #[inline]
    fn pull_action(
        &self,
        hidden: &HiddenState,
        action: u32,
        pull_count: u32,
        random: &mut impl RandomSource,
    ) -> f64 {
        random.sample_mean_reward(
            &self.payoff,
            self.payoff.get_mean(hidden.regime, action),
            pull_count,
        )
    }

    fn pull_actions_twice(
        &self,
        request: &clic::Request,
        random: &mut impl RandomSource,
    ) -> [[f64; 2]; 2] {
        let hidden = HiddenState::sample_initial(self.payoff.regime_count, random);
        [(); 2].map(|()| {
            request.actions.map(|action| self.pull_action(&hidden, action, request.pulls, random))
        })
    }

    fn run_script(
        &self,
        script: &Script,
        readings: &mut ScriptResults,
        random: &mut impl RandomSource,
    ) {
        let mut hidden = HiddenState::sample_initial(self.payoff.regime_count, random);
        for operation in &script.operations {
            match *operation {
                Operation::Run(ref sequence) => {
                    readings.responses.push(self.probe.run_sequence(sequence, &mut hidden, random));
                }
                Operation::Pull { action, times } => {
                    readings.rewards.push(self.pull_action(&hidden, action, times, random));
                }
            }
        }
    }
}

impl Source<clic::Clic> for EpisodeSource<'_> {
    fn collect_evidence(&mut self, request: &clic::Request) -> Result<clic::Evidence, Fault> {
        let (mut episodes, mut weights) = (Vec::new(), Vec::new());
        match request.episodes {
            Some(count) => episodes.extend(
                (0..count).map(|_| self.world.pull_actions_twice(request, &mut self.stream)),
            ),
            None => {
                weights = enumerate_paths(|path| {
                    episodes.push(self.world.pull_actions_twice(request, path));
                })?;
            }
        }
        Ok(clic::Evidence { episodes, weights })
    }
}

impl Source<optic::Optic> for EpisodeSource<'_> {
    fn collect_evidence(&mut self, request: &optic::Request) -> Result<optic::Evidence, Fault> {
        let collect_readings = |script: &Script| {
            let count = script.episodes.unwrap_or(0) as usize;
            let mut readings = ScriptResults {
                script: script.clone(),
                responses: Vec::with_capacity(count * script.count_runs()),
                rewards: Vec::with_capacity(count * script.count_pulls()),
                weights: Vec::new(),
            };
            (0..count).for_each(|_| self.world.run_script(script, &mut readings, &mut self.stream));
            if script.episodes.is_none() {
                readings.weights =
                    enumerate_paths(|path| self.world.run_script(script, &mut readings, path))?;
            }
            Ok(readings)
        };
        Ok(optic::Evidence {
            readings: request.scripts.iter().map(collect_readings).collect::<Result<_, _>>()?,
        })
    }
}

impl Source<relic::Relic> for TrialSource<'_> {
    fn collect_evidence(&mut self, request: &relic::Request) -> Result<relic::Evidence, Fault> {
        let (world, control, payoff) = (self.world, self.control, &self.world.payoff);
        let run_order = |&Order { context, action, trials }| {
            let stream = &mut self.streams[(context * payoff.action_count + action) as usize];
            let mean = world.compute_normalised_trial_mean(control, context, action);
            let rewards = payoff.scale_moments(payoff.sample_rewards(mean, trials, stream));
            Batch { context, action, trials, sum: rewards.sum, squares: rewards.squares }
        };
        let exact_cell_count = if *request == relic::Request::Exact {
            payoff.regime_count * payoff.action_count
        } else {
            0
        };
        let compute_cell_mean = |cell| {
            world.compute_trial_mean(
                control,
                cell / payoff.action_count,
                cell % payoff.action_count,
            )
        };
        Ok(relic::Evidence {
            batches: request.orders().iter().map(run_order).collect(),
            means: (0..exact_cell_count).map(compute_cell_mean).collect(),
        })
    }
}
