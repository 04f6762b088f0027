//! The five worlds of the first two rungs, and finite families that are difficult to diagnose.

use crate::finite::model::{Categorical, Model, Names, ObservedState, Step, make_index_labels};
use rand::RngExt;
use rungs_stats::Stream;

/// A tuple of next state, reward and unnormalised probability.
type WeightedTransition = (u32, f64, f64);

/// Builds a model with a uniform initial state, whose observation is `state % observations`.
fn build_model(
    [states, actions, observations]: [u32; 3],
    has_variable_durations: bool,
    mut list_transitions: impl FnMut(u32, u32) -> Vec<WeightedTransition>,
) -> Model {
    let make_observed_state = |state| ObservedState { state, observation: state % observations };
    let names = Names {
        states: make_index_labels(states),
        actions: make_index_labels(actions),
        observations: make_index_labels(observations),
    };
    let start = Categorical::new((0..states).map(|state| (make_observed_state(state), 1.0)));
    Model::new(names, start, true, |state, action| {
        let long_step_probability = if has_variable_durations && action == 1 { 0.3 } else { 0.0 };
        let expand_durations = |(next, reward, weight): WeightedTransition| {
            let make_step = |ticks| Step { to: make_observed_state(next), reward, ticks };
            [
                (make_step(1), weight * (1.0 - long_step_probability)),
                (make_step(2), weight * long_step_probability),
            ]
        };
        list_transitions(state, action).into_iter().flat_map(expand_durations).collect()
    })
}

/// Builds a ring of three observable states. Action 0 tends to stay, and action 1 to advance.
pub(super) fn build_ring(has_variable_durations: bool) -> Model {
    build_model([3, 2, 3], has_variable_durations, |state, action| {
        let make_transition =
            |offset, weight| ((state + offset) % 3, f64::from((state + offset) % 3 == 2), weight);
        vec![
            make_transition(action, 0.7),
            make_transition(1 - action, 0.2),
            make_transition(2, 0.1),
        ]
    })
}

/// Builds a model with two observations and a persistent hidden bit. The most probable next
/// observation is the action, `XORed` with the bit if `is_bit_relevant`.
pub(super) fn build_hidden_bit(is_bit_relevant: bool, has_variable_durations: bool) -> Model {
    build_model([4, 2, 2], has_variable_durations, |state, action| {
        let bit = state / 2;
        let likely_observation = if is_bit_relevant { action ^ bit } else { action };
        let expand_observations = |(bit, p): (u32, f64)| {
            [(likely_observation, 0.83), (1 - likely_observation, 0.17)]
                .map(|(observation, q)| (2 * bit + observation, f64::from(observation), p * q))
        };
        [(bit, 0.97), (1 - bit, 0.03)].into_iter().flat_map(expand_observations).collect()
    })
}

/// Samples a model with 60 states and 4 actions. Each pair has a self-loop and 2 random successors.
pub(super) fn sample_sparse_model(observations: u32, stream: &mut Stream) -> Model {
    build_model([60, 4, observations], false, |state, _| {
        let successors = [state, stream.random_range(0..60), stream.random_range(0..60)];
        successors
            .map(|next| (next, f64::from(next % 10 == 0), stream.random_range(0.1..1.0)))
            .into()
    })
}

/// Builds a random bit stream. An action equal to the bit at lag 6 has reward probability 0.8.
pub(super) fn build_long_memory() -> Model {
    build_model([128, 2, 2], false, |bits, action| {
        let reward_probability = if action == bits >> 6 { 0.8 } else { 0.2 };
        let shift_bits = |bit| (bits << 1 | bit) % 128;
        [0, 1]
            .into_iter()
            .flat_map(|bit| {
                [
                    (shift_bits(bit), 1.0, reward_probability),
                    (shift_bits(bit), 0.0, 1.0 - reward_probability),
                ]
            })
            .collect()
    })
}
