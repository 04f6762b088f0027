//! Double Q-learning from replayed transitions, with Adam (Kingma and Ba, 2015).

use std::collections::VecDeque;
use std::rc::Rc;

use rand::RngExt;
use rungs_stats::{Seed, Stream};

use crate::features::EncodedTurn;
use crate::features::ROW_COUNT;
use crate::network::{HIDDEN_SIZE, Network, Row};
use crate::settings::Settings;

pub(crate) struct Transition {
    pub state: Rc<EncodedTurn>,
    pub command: usize,
    pub reward: f32,
    /// `None` after a win. An episode truncated by the step limit still bootstraps from it.
    pub next_state: Option<Rc<EncodedTurn>>,
}

pub(crate) struct Learner {
    pub online: Network,
    target: Network,
    settings: Settings,
    replay: VecDeque<Transition>,
    stream: Stream,
    adam: Adam,
    steps: u64,
}

impl Learner {
    pub(crate) fn new(settings: Settings, seed: Seed) -> Self {
        let online = Network::from_seed(seed.derive_child("weights"));
        Self {
            target: online.clone(),
            online,
            settings,
            replay: VecDeque::new(),
            stream: seed.derive_child("replay").to_stream(),
            adam: Adam::new(),
            steps: 0,
        }
    }

    /// Stores `transition`, and updates the online and target networks at their intervals.
    pub(crate) fn process_transition(&mut self, transition: Transition) {
        let Settings { replay, batch, update_every, target_every, .. } = self.settings;
        if self.replay.len() == replay as usize {
            self.replay.pop_front();
        }
        self.replay.push_back(transition);
        self.steps += 1;
        if self.steps.is_multiple_of(update_every.into()) && self.replay.len() >= batch as usize {
            self.update_weights();
        }
        if self.steps.is_multiple_of(u64::from(update_every) * u64::from(target_every)) {
            self.target.rows.copy_from_slice(&self.online.rows);
        }
    }

    /// Returns the TD target: the online network selects the command, the target network scores it.
    fn compute_td_target(&self, transition: &Transition) -> f32 {
        let next_state = transition.next_state.as_deref();
        let next = next_state.and_then(|encoded| {
            Some(self.target.score_command(encoded, self.online.find_best_command(encoded)?))
        });
        transition.reward + self.settings.discount * next.unwrap_or(0.0)
    }

    fn update_weights(&mut self) {
        for _ in 0..self.settings.batch {
            let index = self.stream.random_range(0..self.replay.len() as u32);
            let transition = &self.replay[index as usize];
            let target = self.compute_td_target(transition);
            self.online.backpropagate_loss(
                &transition.state,
                transition.command,
                target,
                |row, gradient| {
                    self.adam.accumulate_gradient(row, gradient);
                },
            );
        }
        self.adam.apply_gradients(&mut self.online.rows, self.settings.learning_rate);
    }
}

#[derive(Clone, Copy, Default)]
struct RowState {
    gradient: Row,
    first_moment: Row,
    second_moment: Row,
    /// The bias-correction terms `1 - beta^t` of the two moment estimates.
    bias_corrections: [f32; 2],
    touched: bool,
}

/// Adam for sparse gradients: a row's moments and step count change only when a batch uses it.
struct Adam {
    row_states: Vec<RowState>,
    touched: Vec<usize>,
}

impl Adam {
    const ONE_MINUS_BETAS: [f32; 2] = [0.1, 0.001];

    fn new() -> Self {
        Self { row_states: vec![RowState::default(); ROW_COUNT], touched: Vec::new() }
    }

    fn accumulate_gradient(&mut self, row: usize, gradient: &Row) {
        let row_state = &mut self.row_states[row];
        if !std::mem::replace(&mut row_state.touched, true) {
            self.touched.push(row);
        }
        row_state.gradient = std::array::from_fn(|unit| row_state.gradient[unit] + gradient[unit]);
    }

    fn apply_gradients(&mut self, rows: &mut [Row], learning_rate: f32) {
        let [first_rate, second_rate] = Self::ONE_MINUS_BETAS;
        for row in self.touched.drain(..) {
            let (row_state, weights) = (&mut self.row_states[row], &mut rows[row]);
            row_state.bias_corrections[0] += first_rate * (1.0 - row_state.bias_corrections[0]);
            row_state.bias_corrections[1] += second_rate * (1.0 - row_state.bias_corrections[1]);
            let step_size = learning_rate * row_state.bias_corrections[1].sqrt()
                / row_state.bias_corrections[0];
            for (unit, weight) in weights.iter_mut().enumerate() {
                let gradient = row_state.gradient[unit];
                row_state.first_moment[unit] +=
                    first_rate * (gradient - row_state.first_moment[unit]);
                row_state.second_moment[unit] +=
                    second_rate * (gradient * gradient - row_state.second_moment[unit]);
                *weight -= step_size * row_state.first_moment[unit]
                    / (row_state.second_moment[unit].sqrt() + 1e-6);
            }
            (row_state.gradient, row_state.touched) = ([0.0; HIDDEN_SIZE], false);
        }
    }
}

#[cfg(test)]
mod tests {
    use rungs_packet::text_game::Turn;

    use super::*;
    use crate::features::History;

    fn encode_observation(observation: &str) -> Rc<EncodedTurn> {
        let admissible = &["go to desk 1", "look"];
        Rc::new(History::default().encode_turn(Turn { task: "", observation, admissible }))
    }

    #[test]
    fn q_values_converge_on_known_chain() {
        let states = ["far", "near"].map(encode_observation);
        let settings = Settings { discount: 0.5, target_every: 50, ..Settings::default() };
        let mut learner = Learner::new(settings, Seed::new("chain"));
        // `go to` advances one state towards the win, and `look` is a self-transition.
        let transitions = [(0, 0, Some(1)), (0, 1, Some(0)), (1, 0, None), (1, 1, Some(1))];
        for (state, command, next_state) in transitions.into_iter().cycle().take(2000) {
            let (state, next_state) =
                (states[state].clone(), next_state.map(|index: usize| states[index].clone()));
            learner.process_transition(Transition {
                state,
                command,
                reward: next_state.is_none().into(),
                next_state,
            });
        }
        let values = transitions
            .map(|(index, command, _)| learner.online.score_command(&states[index], command));
        let mut pairs = values.into_iter().zip([0.5, 0.25, 1.0, 0.5]);
        assert!(pairs.all(|(value, exact)| (value - exact).abs() < 0.02), "{values:?}");
    }

    #[test]
    fn target_network_evaluates_online_argmax() {
        let next_state = encode_observation("near");
        let mut learner = Learner::new(Settings::default(), Seed::new("double"));
        // With the commands' rows negated, the target network ranks them the other way.
        for row in
            next_state.iter_command_features().flatten().map(|&row| usize::from(row)).chain([0])
        {
            learner.target.rows[row] = learner.online.rows[row].map(|weight| -weight);
        }
        let highest = learner
            .online
            .score_command(&next_state, 0)
            .max(learner.online.score_command(&next_state, 1));
        let transition = Transition {
            state: encode_observation("far"),
            command: 0,
            reward: 0.0,
            next_state: Some(next_state),
        };
        assert_eq!(learner.compute_td_target(&transition), -0.9 * highest);
    }
}
