//! A finite model as a live environment.

use rand::RngExt;
use rungs_packet::Fault;
use rungs_packet::extend::{Environment, SpaceColumn, Spaces, StepResult};
use rungs_stats::{Seed, Stream};

use super::model::{FIRST_OBSERVATION, Model};

/// An environment that samples a [`Model`], and exposes neither its tables nor its state.
#[derive(Debug, Clone)]
pub struct ModelEnvironment<'a> {
    spaces: Spaces,
    seed: Seed,
    observed: Trajectory<'a>,
    /// Under shuffled rewards, the independent trajectory that supplies rewards and terminations.
    independent: Option<Trajectory<'a>>,
}

#[derive(Debug, Clone)]
struct Trajectory<'a> {
    model: &'a Model,
    state: u32,
    stream: Stream,
}

impl Trajectory<'_> {
    /// Draws a start state, and returns its observation.
    fn restart_episode(&mut self) -> u32 {
        let start = self.model.start.sample_item(&mut self.stream);
        self.state = start.state;
        start.observation
    }

    /// Executes `action`. Returns the observation, the reward and whether the state is terminal.
    fn execute_action(&mut self, action: u32) -> (u32, f64, bool) {
        let model = self.model;
        let step = model.get_step_distribution(self.state, action).sample_item(&mut self.stream);
        self.state = step.to.state;
        let is_terminal = model.terminal_state == Some(self.state);
        (step.to.observation, model.rewards[step.reward as usize], is_terminal)
    }
}

impl Model {
    /// Returns the spaces of this model as an environment. Its observation column is `obs`.
    pub fn build_spaces(&self) -> Spaces {
        let labels = self.names.observations.clone();
        let placeholder = labels.iter().position(|label| label == FIRST_OBSERVATION);
        Spaces {
            observation: vec![SpaceColumn { name: "obs".into(), labels }],
            actions: self.names.actions.clone(),
            placeholder: placeholder.map(|index| vec![index as u32]),
        }
    }
}

impl<'a> ModelEnvironment<'a> {
    /// Creates an environment that samples `model`.
    pub fn new(model: &'a Model) -> Self {
        let seed = Seed::new("environment");
        let observed = Trajectory { model, state: 0, stream: seed.to_stream() };
        Self { spaces: model.build_spaces(), seed, observed, independent: None }
    }

    /// Takes rewards and terminations from an independent episode with uniformly random actions, so
    /// that every policy has the same distribution of returns.
    pub fn with_shuffled_rewards(self) -> Self {
        Self { independent: Some(self.observed.clone()), ..self }
    }
}

impl Environment for ModelEnvironment<'_> {
    fn spaces(&self) -> &Spaces {
        &self.spaces
    }

    fn reset(&mut self, seed: u32) -> Result<Vec<u32>, Fault> {
        let seed = self.seed.derive_index(seed.into());
        if let Some(independent) = &mut self.independent {
            independent.stream = seed.derive_child("shuffled").to_stream();
            independent.restart_episode();
        }
        self.observed.stream = seed.to_stream();
        Ok(vec![self.observed.restart_episode()])
    }

    fn step(&mut self, action: u32) -> Result<StepResult, Fault> {
        let (mut observation, mut reward, mut terminated) = self.observed.execute_action(action);
        if let Some(independent) = &mut self.independent {
            if terminated {
                observation = self.observed.restart_episode();
            }
            // The sum is uniform whatever `action` is, yet two policies get different samples.
            let count = self.spaces.actions.len() as u32;
            let shuffled = (action + independent.stream.random_range(0..count)) % count;
            (_, reward, terminated) = independent.execute_action(shuffled);
        }
        Ok(StepResult { observation: vec![observation], reward, terminated, truncated: false })
    }
}
