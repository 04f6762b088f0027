//! A finite model, and sampling from it.

use super::behaviour::{Behaviour, LoggingPolicy};
use rand::RngExt;
use rungs_packet::dial::{Column, Durations, Episodes, LastRow, Values};
use rungs_stats::Stream;
use rustc_hash::FxHashMap;

/// The initial observation of a `.pomdp` file, which defines none. It is not a valid item name.
pub(super) const FIRST_OBSERVATION: &str = "(start)";

/// A decision process with finitely many hidden states, actions and observations.
#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    pub(super) names: Names,
    /// The distribution of the initial state and observation.
    pub(super) start: Categorical<ObservedState>,
    /// The step distribution of each (state, action) pair, in state-major order.
    pub(super) steps: Vec<Categorical<Step>>,
    /// The distinct rewards.
    pub(super) rewards: Vec<f64>,
    /// Whether logs have durations. Always `false` for a `.pomdp` file.
    pub(super) has_durations: bool,
    /// The discount factor that the model declares, which may be any number.
    pub(super) discount: Option<f64>,
    /// The absorbing state in which a live episode terminates. A `.pomdp` file has none.
    pub(super) terminal_state: Option<u32>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Names {
    pub states: Vec<String>,
    pub actions: Vec<String>,
    pub observations: Vec<String>,
}

/// A state and the observation emitted on entering it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct ObservedState {
    pub state: u32,
    pub observation: u32,
}

/// One outcome of a step. In a [`Model`], `reward` is an index into `rewards`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Step<Reward = u32> {
    pub to: ObservedState,
    pub reward: Reward,
    pub ticks: u8,
}

/// A categorical distribution: items with cumulative probabilities, the last of which is 1.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Categorical<T>(Vec<(T, f64)>);

impl<T: Copy> Categorical<T> {
    /// Normalises the weights in `weighted`. At least one weight must be positive.
    pub(super) fn new(weighted: impl IntoIterator<Item = (T, f64)>) -> Self {
        let mut total = 0.0;
        let support = weighted.into_iter().filter(|&(_, weight)| weight > 0.0);
        let mut items: Vec<_> = support
            .map(|(item, weight)| {
                total += weight;
                (item, total)
            })
            .collect();
        items.iter_mut().for_each(|(_, cumulative)| *cumulative /= total);
        Self(items)
    }

    /// Iterates over (item, probability) pairs.
    pub(super) fn iter_probabilities(&self) -> impl Iterator<Item = (T, f64)> {
        let mut previous = 0.0;
        self.0.iter().map(move |&(item, cumulative)| {
            (item, cumulative - std::mem::replace(&mut previous, cumulative))
        })
    }

    pub(super) fn sample_item(&self, stream: &mut Stream) -> T {
        let uniform: f64 = stream.random();
        self.0[self.0.partition_point(|&(_, cumulative)| cumulative <= uniform)].0
    }

    fn items_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().map(|(item, _)| item)
    }
}

impl Model {
    /// Builds a model from the weighted steps that `dynamics(state, action)` returns.
    pub(super) fn new(
        names: Names,
        start: Categorical<ObservedState>,
        has_durations: bool,
        mut dynamics: impl FnMut(u32, u32) -> Vec<(Step<f64>, f64)>,
    ) -> Self {
        let (mut rewards, mut codes, mut steps) = (Vec::new(), FxHashMap::default(), Vec::new());
        let mut encode_step = |(Step { to, reward, ticks }, weight): (Step<f64>, f64)| {
            // Adding 0.0 normalises -0.0 to 0.0.
            let reward = *codes.entry((reward + 0.0).to_bits()).or_insert_with(|| {
                rewards.push(reward + 0.0);
                rewards.len() as u32 - 1
            });
            (Step { to, reward, ticks }, weight)
        };
        for state in 0..names.states.len() as u32 {
            for action in 0..names.actions.len() as u32 {
                steps.push(Categorical::new(
                    dynamics(state, action).into_iter().map(&mut encode_step),
                ));
            }
        }
        Self { names, start, steps, rewards, has_durations, discount: None, terminal_state: None }
    }

    /// The discount factor that the model declares, if it is in (0, 1).
    pub fn discount(&self) -> Option<f64> {
        self.discount.filter(|&discount| discount > 0.0 && discount < 1.0)
    }

    /// Returns the model with its state as the observation, which makes it Markov.
    pub fn into_fully_observable(mut self) -> Self {
        let steps = self.steps.iter_mut().flat_map(Categorical::items_mut).map(|step| &mut step.to);
        steps.chain(self.start.items_mut()).for_each(|to| to.observation = to.state);
        self.names.observations.clone_from(&self.names.states);
        self
    }

    pub(super) fn get_step_distribution(&self, state: u32, action: u32) -> &Categorical<Step> {
        &self.steps[state as usize * self.names.actions.len() + action as usize]
    }

    /// Samples `episodes` episodes of `steps` steps each.
    pub fn sample_episodes(
        &self,
        episodes: u32,
        steps: u32,
        behaviour: Behaviour,
        stream: &mut Stream,
    ) -> Episodes {
        let row_count = episodes as usize * (steps as usize + 1);
        let [mut observations, mut actions, mut rewards] = [(); 3].map(|()| vec![0; row_count]);
        let mut durations = vec![1.0; if self.has_durations { row_count } else { 0 }];
        let ends: Vec<u32> = (1..=episodes).map(|episode| episode * (steps + 1)).collect();
        for &end in &ends {
            let last = end as usize - 1;
            let mut policy = LoggingPolicy::new(behaviour, self.names.actions.len() as u32, stream);
            let mut current = self.start.sample_item(stream);
            for row in last - steps as usize..last {
                let action = policy.select_action(stream);
                let step = self.get_step_distribution(current.state, action).sample_item(stream);
                policy.update_preference(action, self.rewards[step.reward as usize]);
                (observations[row], actions[row], rewards[row]) =
                    (current.observation, action, step.reward);
                if self.has_durations {
                    durations[row] = f64::from(step.ticks);
                }
                current = step.to;
            }
            observations[last] = current.observation;
        }
        let make_column = |name: &str, codes, labels| {
            vec![Column { name: name.into(), values: Values::Discrete { codes, labels } }]
        };
        Episodes {
            ends,
            observation: make_column("obs", observations, self.names.observations.clone()),
            action: make_column("action", actions, self.names.actions.clone()),
            reward: make_column(
                "reward",
                rewards,
                self.rewards.iter().map(f64::to_string).collect(),
            ),
            durations: self.has_durations.then_some(Durations {
                values: durations,
                resolution: 0.0,
                last_step_unknown: false,
            }),
            last_row: LastRow::Observation,
        }
    }
}

/// Returns the `count` labels `0`, `1` and so on.
pub(super) fn make_index_labels(count: u32) -> Vec<String> {
    (0..count).map(|index| index.to_string()).collect()
}
