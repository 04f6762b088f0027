//! The network. As in He and others' DRRN (2016), a score is the inner product of a vector for the
//! state and one for the command.

use rand::RngExt;
use rungs_packet::text_game::{Player, Turn};
use rungs_stats::Seed;

use crate::features::{EncodedTurn, Feature, History, ROW_COUNT};

/// The number of hidden units.
pub(crate) const HIDDEN_SIZE: usize = 32;
const COMMAND_BIAS: usize = 0;
const STATE_BIAS: usize = 1;
/// The slope of a hidden unit. It is below one because a state sums many features.
const SLOPE: f32 = 0.25;
/// The fraction of `SLOPE` that applies to negative inputs.
const LEAK: f32 = 0.1;

pub(crate) type Row = [f32; HIDDEN_SIZE];

/// A Q-function over turns and commands.
#[derive(Clone, PartialEq)]
pub struct Network {
    pub(crate) rows: Vec<Row>,
}

impl std::fmt::Debug for Network {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Network({ROW_COUNT} x {HIDDEN_SIZE})")
    }
}

impl Network {
    pub(crate) fn from_seed(seed: Seed) -> Self {
        let mut stream = seed.to_stream();
        let initialize_row = |index| {
            // Small initial embeddings limit the effect of out-of-vocabulary words on a score.
            let scale = if index == STATE_BIAS { 1.0 } else { 0.01 };
            std::array::from_fn(|_| scale * (2.0 * stream.random::<f32>() - 1.0))
        };
        Self { rows: (0..ROW_COUNT).map(initialize_row).collect() }
    }

    /// Creates a player for one game, which always sends the command with the highest score.
    pub fn create_player(&self) -> GreedyPlayer<'_> {
        GreedyPlayer { network: self, history: History::default(), cached_choice: None }
    }

    fn sum_embeddings(&self, bias: usize, features: &[Feature]) -> Row {
        features.iter().fold(self.rows[bias], |sum, &feature| {
            let row = &self.rows[usize::from(feature)];
            std::array::from_fn(|unit| sum[unit] + row[unit])
        })
    }

    fn embed_state(&self, encoded: &EncodedTurn) -> Row {
        self.sum_embeddings(STATE_BIAS, &encoded.state)
            .map(|input| input * compute_activation_slope(input))
    }

    pub(crate) fn score_command(&self, encoded: &EncodedTurn, command: usize) -> f32 {
        compute_dot_product(
            &self.embed_state(encoded),
            &self.sum_embeddings(COMMAND_BIAS, encoded.get_command_features(command)),
        )
    }

    /// Returns the index of the highest-scoring command; the first on a tie.
    pub(crate) fn find_best_command(&self, encoded: &EncodedTurn) -> Option<usize> {
        let state = self.embed_state(encoded);
        let scores = encoded.iter_command_features().map(|command| {
            compute_dot_product(&state, &self.sum_embeddings(COMMAND_BIAS, command))
        });
        let best =
            scores.enumerate().reduce(|best, next| if next.1 > best.1 { next } else { best });
        best.map(|(index, _)| index)
    }

    /// Calls `add_gradient` with each row's gradient of the Huber loss of a score against `target`.
    pub(crate) fn backpropagate_loss(
        &self,
        encoded: &EncodedTurn,
        command: usize,
        target: f32,
        mut add_gradient: impl FnMut(usize, &Row),
    ) {
        let features = encoded.get_command_features(command);
        let (state, command) =
            (self.embed_state(encoded), self.sum_embeddings(COMMAND_BIAS, features));
        let error = (compute_dot_product(&state, &command) - target).clamp(-1.0, 1.0);
        let mut propagate_gradient = |bias, features: &[Feature], row_gradient: Row| {
            add_gradient(bias, &row_gradient);
            features.iter().for_each(|&feature| add_gradient(feature.into(), &row_gradient));
        };
        propagate_gradient(COMMAND_BIAS, features, state.map(|unit| error * unit));
        let hidden = std::array::from_fn(|unit| {
            error * command[unit] * compute_activation_slope(state[unit])
        });
        propagate_gradient(STATE_BIAS, &encoded.state, hidden);
    }
}

/// The slope of the leaky rectifier, at an input or at the output that it gives.
fn compute_activation_slope(value: f32) -> f32 {
    if value > 0.0 { SLOPE } else { SLOPE * LEAK }
}

/// Eight separate sums, added in a fixed order, vectorise without changing the result.
fn compute_dot_product(left: &Row, right: &Row) -> f32 {
    let mut lanes = [0.0; 8];
    for (left, right) in left.as_chunks::<8>().0.iter().zip(right.as_chunks::<8>().0) {
        lanes = std::array::from_fn(|lane| lanes[lane] + left[lane] * right[lane]);
    }
    lanes.iter().sum()
}

/// A greedy player of one game, with frozen weights.
#[derive(Debug)]
pub struct GreedyPlayer<'n> {
    network: &'n Network,
    history: History,
    /// After a read-only command: the admissible commands, and the index of the selected one.
    cached_choice: Option<(Vec<String>, usize)>,
}

impl Player for GreedyPlayer<'_> {
    fn choose_command<'a>(&mut self, turn: Turn<'a>) -> Option<&'a str> {
        // A read-only command does not change the history, so equal commands get equal scores.
        if let Some((cached_commands, index)) = &self.cached_choice
            && cached_commands == turn.admissible
        {
            return Some(turn.admissible[*index]);
        }
        let index = self.network.find_best_command(&self.history.encode_turn(turn))?;
        let is_read_only =
            self.history.record_command(turn.admissible[index], turn.task).is_read_only;
        let copy_commands = || turn.admissible.iter().map(|&text| text.to_owned()).collect();
        self.cached_choice = is_read_only.then(|| (copy_commands(), index));
        Some(turn.admissible[index])
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn cached_choice_is_invalidated_when_commands_change() {
        let network = Network::from_seed(Seed::new("stalled"));
        let mut player = network.create_player();
        let command_lists: [&[&str]; 4] = [&["look"], &["look"], &[], &["open safe 1"]];
        let chosen = command_lists.map(|admissible| {
            player.choose_command(Turn { task: "", observation: "", admissible })
        });
        assert_eq!(chosen, [Some("look"), Some("look"), None, Some("open safe 1")]);
    }

    #[test]
    fn gradient_matches_finite_differences() {
        let encoded = History::default().encode_turn(Turn {
            task: "put a spatula in drawer.",
            observation: "On the shelf 1, you see a spatula 2.",
            admissible: &["look", "take spatula 2 from shelf 1"],
        });
        let mut network = Network::from_seed(Seed::new("gradient"));
        // Keep every unit far from the non-differentiable point at 0, half of them on each side.
        network.rows[STATE_BIAS] = std::array::from_fn(|unit| [1.0, -1.0][unit % 2]);
        network.rows[COMMAND_BIAS] = [0.5; HIDDEN_SIZE];
        // One target in the quadratic part of the loss, and one in the linear part.
        for target in [0.5, -1.5].map(|residual| network.score_command(&encoded, 1) + residual) {
            let mut gradient = BTreeMap::new();
            network.backpropagate_loss(&encoded, 1, target, |feature, row| {
                let sum = gradient.entry(feature).or_insert([0.0; HIDDEN_SIZE]);
                *sum = std::array::from_fn(|unit| sum[unit] + row[unit]);
            });
            let used = encoded
                .state
                .iter()
                .chain(encoded.get_command_features(0))
                .chain(encoded.get_command_features(1));
            for row in used.map(|&feature| usize::from(feature)).chain([COMMAND_BIAS, STATE_BIAS]) {
                for unit in 0..HIDDEN_SIZE {
                    let weight = network.rows[row][unit];
                    let [up, down, _] = [0.01, -0.01, 0.0].map(|step| {
                        network.rows[row][unit] = weight + step;
                        let residual = (network.score_command(&encoded, 1) - target).abs();
                        if residual < 1.0 { residual * residual / 2.0 } else { residual - 0.5 }
                    });
                    let analytic =
                        gradient.get(&row).map_or(0.0, |row_gradient| row_gradient[unit]);
                    assert!(((up - down) / 0.02 - analytic).abs() < 5e-5, "{row} {unit}");
                }
            }
        }
    }
}
