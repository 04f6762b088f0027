//! The behaviour of discovery's episodes: OPTIC's routes, or the current plan, with random actions.

use crate::agent::{Agent, sample_index};
use rand::RngExt;
use rungs_packet::extend::{Exploration, Subgoal};
use rungs_stats::Stream;

/// The probability of a random action on a route.
const ROUTE_EPSILON: f64 = 0.15;
/// Each episode that follows the plan draws its probability of a random action from these.
const PLAN_EPSILONS: [f64; 4] = [0.0, 0.03, 0.1, 0.2];
/// The mean length of such an episode, in units of `1 / (1 - discount)`.
const LENGTH_FACTOR: f64 = 1.2;
/// The longest run of one random action. Long runs cross corridors that a random walk would not
/// (Dabney, Ostrovski and Barreto, 2021).
const MAX_REPEAT_COUNT: u32 = 32;
/// A subgoal is abandoned if its discounted probability of arrival is below this.
const MIN_REACH: f64 = 1e-5;
/// A subgoal is abandoned after this many steps.
const MAX_SUBGOAL_STEPS: u32 = 60;
/// The number of subgoals that one step tries before it takes a random action.
const MAX_DRAW_COUNT: usize = 8;

/// What an episode does when it takes no random action.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Explore,
    Exploit,
}

/// Selects the actions of one round's episodes.
pub(super) struct Explorer<'a> {
    /// Tracks the belief, and has the plan's action; `None` in the first round.
    agent: Option<Agent>,
    exploration: Option<&'a Exploration>,
    route_weights: Vec<f64>,
    action_count: u32,
    stream: Stream,
    mode: Mode,
    epsilon: f64,
    /// The random action, and the number of further steps for which it is repeated.
    repeat: (u32, u32),
    /// The remaining subgoals of the route, and the steps spent on the first of them.
    route: (&'a [u32], u32),
    /// The number of further steps in absorbing states after which the episode ends.
    absorbing_steps: u32,
}

impl<'a> Explorer<'a> {
    pub(super) fn new(
        agent: Option<Agent>,
        exploration: Option<&'a Exploration>,
        action_count: u32,
        stream: Stream,
    ) -> Self {
        let routes = exploration.iter().flat_map(|exploration| &exploration.routes);
        Self {
            agent,
            exploration,
            route_weights: routes.map(|route| route.weight).collect(),
            action_count,
            stream,
            mode: Mode::Explore,
            epsilon: 0.0,
            repeat: (0, 0),
            route: (&[], 0),
            absorbing_steps: 0,
        }
    }

    pub(super) fn start_episode(&mut self, mode: Mode) {
        self.mode = mode;
        self.epsilon = match mode {
            Mode::Explore => ROUTE_EPSILON,
            Mode::Exploit => PLAN_EPSILONS[self.stream.random_range(0..PLAN_EPSILONS.len())],
        };
        (self.repeat, self.route) = Default::default();
        // A heavy tail keeps testing whether the state is really absorbing.
        self.absorbing_steps = self.sample_duration(u32::MAX) - 1;
    }

    /// Draws the maximum length of the episode. Under the plan it is geometric, so that the steps are
    /// distributed about as the discounted return weighs them. Exploration needs long histories.
    pub(super) fn sample_episode_length(&mut self, discount: f64) -> u32 {
        match self.mode {
            Mode::Explore => u32::MAX,
            Mode::Exploit => {
                let steps = libm::log(self.stream.random()) / libm::log(discount);
                ((LENGTH_FACTOR * steps) as u32).saturating_add(1)
            }
        }
    }

    /// Draws a number from 1 to `max` that exceeds `n` with probability `1 / (n + 1)`.
    fn sample_duration(&mut self, max: u32) -> u32 {
        ((1.0 / self.stream.random::<f64>()) as u32).min(max)
    }

    /// Returns the next action, or `None` to end the episode. `reward` is `None` at the start.
    pub(super) fn select_action(
        &mut self,
        reward: Option<f64>,
        observation: &[u32],
    ) -> Option<u32> {
        let planned = self.agent.as_mut().map(|agent| match reward {
            Some(reward) => agent.step(reward, observation),
            None => agent.reset(observation),
        });
        if reward.is_some() && self.is_absorbed() {
            self.absorbing_steps = self.absorbing_steps.checked_sub(1)?;
        }
        let directed = match self.mode {
            _ if self.repeat.1 > 0 || self.stream.random_bool(self.epsilon) => None,
            Mode::Exploit => planned,
            Mode::Explore => self.follow_route(),
        };
        let action = directed.unwrap_or_else(|| self.select_random_action());
        if let Some(agent) = &mut self.agent {
            agent.override_action(action);
        }
        Some(action)
    }

    fn select_random_action(&mut self) -> u32 {
        if self.repeat.1 == 0 {
            let is_repeated = self.mode == Mode::Explore && self.stream.random_bool(0.25);
            let count = if is_repeated { self.sample_duration(MAX_REPEAT_COUNT) } else { 1 };
            self.repeat = (self.stream.random_range(0..self.action_count), count);
        }
        self.repeat.1 -= 1;
        self.repeat.0
    }

    fn is_absorbed(&self) -> bool {
        let (Some(agent), Some(exploration)) = (&self.agent, self.exploration) else {
            return false;
        };
        let filter = agent.filter();
        let states =
            exploration.absorbing.iter().filter(|entry| Some(entry[0]) == filter.context());
        states.map(|entry| filter.belief()[entry[1] as usize]).sum::<f64>() > 0.95
    }

    /// Returns the action of the current subgoal, or `None` if no subgoal can be reached.
    fn follow_route(&mut self) -> Option<u32> {
        let exploration = self.exploration.filter(|_| !self.route_weights.is_empty())?;
        let filter = self.agent.as_ref()?.filter();
        let context = filter.context()?;
        let action_count = self.action_count as usize;
        let first_row = filter.dynamics().get_states(context).start * action_count;
        for _ in 0..MAX_DRAW_COUNT {
            if self.route.0.is_empty() {
                let index = sample_index(&self.route_weights, &mut self.stream);
                self.route = (&exploration.routes[index].subgoals, 0);
            }
            let (subgoals, step_count) = self.route;
            let Subgoal { context: target, action_weights, values } =
                &exploration.subgoals[subgoals[0] as usize];
            self.route = (&subgoals[1..], 0);
            if *target == context {
                return Some(sample_index(action_weights, &mut self.stream) as u32);
            }
            let scored = (0..action_count).map(|action| {
                let column = values[first_row + action..].iter().step_by(action_count);
                let value: f64 = column.zip(filter.belief()).map(|(&v, p)| f64::from(v) * p).sum();
                // The noise breaks ties between actions, and loops that the model predicts wrongly.
                (action as u32, value * self.stream.random_range(0.97..1.0))
            });
            let (action, value) = scored.max_by(|a, b| a.1.total_cmp(&b.1))?;
            if value > MIN_REACH && step_count < MAX_SUBGOAL_STEPS {
                self.route = (subgoals, step_count + 1);
                return Some(action);
            }
        }
        None
    }
}
