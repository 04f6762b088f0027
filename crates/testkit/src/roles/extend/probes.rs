//! Scenarios for the role that finds the probe of the maze's junction in an exact model.

use rungs_packet::extend::{DecisionPoint, Exploration, ProbesRole, ProbesTask, Subgoal};

use super::model_scenario::{build_fixture_world, build_model_scenario, build_probed_maze};
use super::worlds::{ACTION_COUNT, Cue, DISCOUNT, Effect, World};
use crate::roles::scenario::{Scenario, TestableRole};

/// The tolerance for a probe's `information`, in nats.
const INFORMATION_TOLERANCE: f64 = 0.1;

fn build_task(world: &World) -> ProbesTask {
    let (contexts, actions) = (vec![world.junction], world.actions[..2].to_vec());
    let points = vec![DecisionPoint { contexts, actions, regret: 0.5, explained: true }];
    ProbesTask {
        discount: DISCOUNT,
        state_counts: world.count_states(),
        action_count: ACTION_COUNT,
        points,
    }
}

/// Whether the only probe is `actions`, which reveal one bit, and a route leads to the junction.
fn is_exploration_correct(world: &World, exploration: &Exploration, actions: &[u32]) -> bool {
    let [probe] = &exploration.probes[..] else { return false };
    let indices = exploration.routes.iter().flat_map(|route| &route.subgoals);
    let subgoals: Vec<_> = indices.map(|&index| &exploration.subgoals[index as usize]).collect();
    probe.actions == actions
        && (probe.information - std::f64::consts::LN_2).abs() <= INFORMATION_TOLERANCE
        && subgoals.iter().any(|subgoal| subgoal.context == world.junction)
        && subgoals.iter().all(|subgoal| is_reached(world, subgoal))
}

/// Whether following the largest `values` of `subgoal` reaches its context from an initial state.
fn is_reached(world: &World, subgoal: &Subgoal) -> bool {
    let state_counts = world.count_states();
    let select_next = |&index: &usize| {
        let (context, state) = world.locate_state(index);
        let row = state_counts[..context as usize].iter().sum::<u32>() as usize + state;
        let values = &subgoal.values[row * ACTION_COUNT as usize..];
        let options = values.iter().zip(world.states[index].outcomes);
        options.max_by(|left, right| left.0.total_cmp(right.0)).and_then(|(_, outcome)| outcome.1)
    };
    let mut visited = (world.initial_states.iter())
        .flat_map(|&initial| std::iter::successors(Some(initial), select_next));
    visited.any(|index| world.states[index].observation == subgoal.context)
}

impl TestableRole for ProbesRole {
    const DEFAULT_BUDGET: u64 = 0;
    const DEFAULT_WORLD_COUNT: u64 = 20;
    const HAS_FIXED_BUDGET: bool = true;

    fn build_task(_: u64) -> ProbesTask {
        build_task(&build_fixture_world())
    }

    fn build_upstream() -> Self::Upstream {
        build_fixture_world().build_memory_verdict()
    }

    fn build_scenarios() -> Vec<Scenario<Self>> {
        let requirement = "the probe must be the shortest one that reveals the cue (0.69 nats), a \
                           route must include the junction, and each subgoal's `values` must lead to it";
        vec![
            build_model_scenario::<Self>(
                "a sequence of two actions reveals the cue",
                build_probed_maze,
                build_task,
                |world, found| Ok(is_exploration_correct(world, found, &world.actions[1..])),
            )
            .with_requirement(requirement),
            build_model_scenario::<Self>(
                "the first observation is the cue",
                |seed| World::new_maze(seed, Cue::Initial, Effect::BestAction),
                build_task,
                |world, found| Ok(is_exploration_correct(world, found, &[])),
            )
            .with_requirement(requirement),
            build_model_scenario::<Self>(
                "no action reveals the cue",
                |seed| World::new_maze(seed, Cue::Uninformative, Effect::BestAction),
                build_task,
                |_, found| Ok(found.probes.iter().all(|p| p.information <= INFORMATION_TOLERANCE)),
            )
            .allow_abstention()
            .with_requirement("no probe may claim `information`"),
        ]
    }
}
