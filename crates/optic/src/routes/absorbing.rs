//! Finds the absorbing hidden states.

use rungs_features::{Dynamics, StateGraph};

/// Each action must have been executed this often in a state before it counts as absorbing.
const MIN_ACTION_COUNT: f64 = 3.0;
/// An exit with a smaller expected count is an artefact of smoothing.
const MAX_EXIT_COUNT: f64 = 0.5;

/// Returns whether each state keeps its context, with a fixed reward per action, for ever.
pub(super) fn find_absorbing_states(dynamics: &Dynamics, graph: &StateGraph) -> Vec<bool> {
    let has_constant_outcome = |state: usize| {
        let (context, counts) = (graph.contexts[state], dynamics.get_action_counts(state));
        let row = state - dynamics.get_states(context).start;
        (0..).zip(counts).all(|(action, &count)| {
            let mut outcomes = dynamics.get_blocks(context, action).iter().filter(|block| {
                let probabilities = &block.probabilities[row * block.width..][..block.width];
                count * probabilities.iter().sum::<f64>() > MAX_EXIT_COUNT
            });
            count >= MIN_ACTION_COUNT
                && outcomes.next().is_some_and(|block| block.to == Some(context))
                && outcomes.next().is_none()
        })
    };
    // Until a second reward is observed, a long stay in one context may be required to reach it.
    let mut rewards = graph.choices.iter().flatten().map(|choice| choice.reward);
    let has_varying_reward = rewards.next().is_some_and(|r| rewards.any(|s| (r - s).abs() > 1e-9));
    let states = 0..dynamics.state_count();
    let mut is_absorbing: Vec<bool> =
        states.clone().map(|state| has_varying_reward && has_constant_outcome(state)).collect();
    loop {
        let can_exit = |&state: &usize| {
            graph.choices[state].iter().any(|choice| {
                let exits = choice.successors.iter().filter(|next| !is_absorbing[next.0]);
                let count = dynamics.get_action_counts(state)[choice.action as usize];
                count * exits.map(|next| next.1).sum::<f64>() > MAX_EXIT_COUNT
            })
        };
        match states.clone().filter(|&state| is_absorbing[state]).find(can_exit) {
            Some(state) => is_absorbing[state] = false,
            None => return is_absorbing,
        }
    }
}
