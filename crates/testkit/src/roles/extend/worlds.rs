//! Small acyclic POMDPs, whose exact models and optimal returns are known.

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use rungs_packet::extend::{ACTION_COLUMN, Memory, REWARD_COLUMN, Rollout, SpaceColumn, Spaces};
use rungs_packet::extension::{
    BeliefModel, Context, Definition, Feature, StateExtension, Transition,
};
use rungs_packet::{Origin, Packet, Verdict};
use rungs_stats::{Seed, Stream};

pub(super) const ACTION_COUNT: u32 = 3;
pub(super) const DISCOUNT: f64 = 0.95;
/// The count of each transition in an exact model, which makes its sampling error negligible.
const TRANSITION_COUNT: f64 = 1000.0;

/// The source of the information about the maze's hidden variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cue {
    /// The first observation shows the variable.
    Initial,
    /// Only a sequence of two actions shows it.
    Probed,
    /// The first observation is random, and independent of the variable.
    Uninformative,
}

/// The effect of the maze's hidden variable on the reward at the junction.
#[derive(Clone, Copy)]
pub(super) enum Effect {
    /// It selects which of two actions is rewarded.
    BestAction,
    /// It scales the reward of the only rewarded action.
    RewardSize,
}

/// The reward and the next state of each action. `None` is termination.
type Outcomes = [(f64, Option<usize>); ACTION_COUNT as usize];

/// A hidden state, whose transitions are deterministic.
pub(super) struct State {
    pub observation: u32,
    pub outcomes: Outcomes,
}

/// A POMDP in which each observation occurs, and every episode terminates.
pub(super) struct World {
    pub states: Vec<State>,
    /// The initial states, which are equally likely.
    pub initial_states: Vec<usize>,
    /// A random permutation of the actions, so that no fixed verdict is correct in every world.
    /// The first two are the actions of the aliased decision, and the last two the maze's probe.
    pub actions: [u32; ACTION_COUNT as usize],
    /// The observation of the aliased decision.
    pub junction: u32,
}

impl World {
    /// Creates a world from the observation and the outcomes of each state, and permutes its
    /// observations and actions. Observation 0 is the junction.
    fn from_table(seed: Seed, table: Vec<(usize, Outcomes)>, initial_states: Vec<usize>) -> Self {
        let stream = &mut seed.derive_child("labels").to_stream();
        let last_observation = table.iter().map(|row| row.0).max().unwrap_or(0);
        let mut observations: Vec<_> = (0..=last_observation as u32).collect();
        let mut actions = [0, 1, 2];
        observations.shuffle(stream);
        actions.shuffle(stream);
        let build_state = |(observation, ordered): (usize, Outcomes)| {
            let mut outcomes = ordered;
            actions.iter().zip(ordered).for_each(|(&a, outcome)| outcomes[a as usize] = outcome);
            State { observation: observations[observation], outcomes }
        };
        let states = table.into_iter().map(build_state).collect();
        Self { states, initial_states, actions, junction: observations[0] }
    }

    /// Creates a maze with a binary hidden variable: a cue, a corridor and then the junction.
    pub(super) fn new_maze(seed: Seed, cue: Cue, effect: Effect) -> Self {
        let (mut table, mut initial_states) = (Vec::new(), Vec::new());
        for hidden in 0..2 {
            let mut add_state = |observation, outcomes| {
                table.push((observation, outcomes));
                table.len() - 1
            };
            let build_moves = |states: [usize; 3]| states.map(|state| (0.0, Some(state)));
            let mut rewards = [0.0; 3];
            match effect {
                Effect::BestAction => rewards[hidden] = 1.0,
                Effect::RewardSize => rewards[0] = [0.5, 1.0][hidden],
            }
            let junction = add_state(0, rewards.map(|reward| (reward, None)));
            let corridor = add_state(1, build_moves([junction; 3]));
            let shown = add_state(2 + hidden, build_moves([corridor; 3]));
            match cue {
                Cue::Initial => initial_states.push(shown),
                Cue::Uninformative => {
                    initial_states
                        .extend([shown, add_state(3 - hidden, build_moves([corridor; 3]))]);
                }
                Cue::Probed => {
                    let sign = add_state(4, build_moves([corridor, corridor, shown]));
                    initial_states.push(add_state(5, build_moves([corridor, sign, corridor])));
                }
            }
        }
        Self::from_table(seed, table, initial_states)
    }

    /// Creates two junctions with the same observation, in which only continuing at the first and
    /// leaving at the second is rewarded. A deterministic memoryless policy never does that.
    pub(super) fn new_repeated_junction(seed: Seed) -> Self {
        let (exit, rewarded_exit) = ((0.0, None), (1.0, None));
        let table = vec![(0, [(0.0, Some(1)), exit, exit]), (0, [exit, rewarded_exit, exit])];
        Self::from_table(seed, table, vec![0])
    }

    /// Returns the number of states of each observation.
    pub(super) fn count_states(&self) -> Vec<u32> {
        let last_observation = self.states.iter().map(|state| state.observation).max().unwrap_or(0);
        let count = |o| self.states.iter().filter(|state| state.observation == o).count() as u32;
        (0..=last_observation).map(count).collect()
    }

    pub(super) fn build_spaces(&self) -> Spaces {
        let build_labels = |prefix, count| (0..count).map(|i| format!("{prefix}{i}")).collect();
        let labels = build_labels("o", self.count_states().len());
        Spaces {
            observation: vec![SpaceColumn { name: "obs".into(), labels }],
            actions: build_labels("a", ACTION_COUNT as usize),
            placeholder: None,
        }
    }

    /// Returns a verdict that admits the exact model, which has one context per observation.
    pub(super) fn build_memory_verdict(&self) -> Packet<Verdict<Memory>> {
        let state_counts = self.count_states();
        let build_context = |(observation, &count): (u32, _)| Context {
            values: vec![observation.into()],
            start: vec![0.0; count as usize],
        };
        let mut model = BeliefModel {
            columns: vec!["obs".into()],
            action: ACTION_COLUMN.into(),
            reward: REWARD_COLUMN.into(),
            reward_boundaries: vec![0.25, 0.75],
            contexts: (0..).zip(&state_counts).map(build_context).collect(),
            transitions: self.list_transitions(&state_counts),
        };
        for (context, state) in self.initial_states.iter().map(|&index| self.locate_state(index)) {
            model.contexts[context as usize].start[state] += TRANSITION_COUNT;
        }
        let build_feature = |state| Feature {
            name: format!("belief_{state}"),
            predictive: true,
            definition: Definition::Belief { state },
        };
        let features =
            (0..state_counts.into_iter().max().unwrap_or(0)).map(build_feature).collect();
        let inputs = self.build_spaces().build_inputs();
        let extension = StateExtension { inputs, features, model: Some(model), log: None };
        let verdict = Verdict::Admitted { extension: Memory { extension, gain: 0.1 } };
        Packet::new_exact(Origin::new_unregistered("dial-url/fixture"), Vec::new(), verdict)
    }

    /// Returns the observation of the state at `index`, and its index among that one's states.
    pub(super) fn locate_state(&self, index: usize) -> (u32, usize) {
        let observation = self.states[index].observation;
        (observation, self.states[..index].iter().filter(|s| s.observation == observation).count())
    }

    fn list_transitions(&self, state_counts: &[u32]) -> Vec<Transition> {
        let mut transitions: Vec<Transition> = Vec::new();
        for (index, state) in self.states.iter().enumerate() {
            let (from, row) = self.locate_state(index);
            for (action, (reward, next)) in (0..).zip(state.outcomes) {
                let (to, column) = next.map(|next| self.locate_state(next)).unzip();
                let width = to.map_or(1, |to| state_counts[to as usize] as usize);
                let is_same = |t: &Transition| {
                    (t.from, t.action, t.reward, t.to) == (from, action, reward, to)
                };
                let position = transitions.iter().position(is_same).unwrap_or_else(|| {
                    let counts = vec![0.0; state_counts[from as usize] as usize * width];
                    transitions.push(Transition { from, action, reward, to, counts });
                    transitions.len() - 1
                });
                transitions[position].counts[row * width + column.unwrap_or(0)] = TRANSITION_COUNT;
            }
        }
        transitions.sort_by_key(|transition| (transition.from, transition.action));
        transitions
    }

    /// Runs one episode with uniformly random actions.
    pub(super) fn sample_rollout(&self, stream: &mut Stream) -> Rollout {
        let mut rollout = Rollout { terminated: true, ..Rollout::default() };
        let mut next = self.initial_states.choose(stream).copied();
        while let Some(state) = next.map(|index| &self.states[index]) {
            let action = stream.random_range(0..ACTION_COUNT);
            let reward;
            (reward, next) = state.outcomes[action as usize];
            rollout.observations.push(state.observation);
            rollout.actions.push(action);
            rollout.rewards.push(reward);
        }
        // The observation of the terminal state carries no information.
        rollout.observations.push(self.junction);
        rollout
    }
}
