//! Scenarios for the role that locates the aliased decisions in an exact model.

use rungs_packet::extend::{Decisions, DecisionsRole, DecisionsTask};

use super::model_scenario::{build_fixture_world, build_model_scenario, build_probed_maze};
use super::worlds::{ACTION_COUNT, Cue, DISCOUNT, Effect, World};
use crate::roles::scenario::{Scenario, TestableRole};

fn build_task(world: &World) -> DecisionsTask {
    let context_count = world.count_states().len() as u32;
    DecisionsTask { discount: DISCOUNT, context_count, action_count: ACTION_COUNT }
}

/// Whether the only explained point is the junction, with its two actions.
fn is_junction(world: &World, decisions: &Decisions) -> bool {
    let explained: Vec<_> = decisions.points.iter().filter(|point| point.explained).collect();
    let [point] = explained[..] else { return false };
    let has_actions = world.actions[..2].iter().all(|action| point.actions.contains(action));
    point.contexts == [world.junction]
        && point.actions.len() == 2
        && has_actions
        && point.regret > 0.0
}

impl TestableRole for DecisionsRole {
    const DEFAULT_BUDGET: u64 = 0;
    const DEFAULT_WORLD_COUNT: u64 = 20;
    const HAS_FIXED_BUDGET: bool = true;

    fn build_task(_: u64) -> DecisionsTask {
        build_task(&build_fixture_world())
    }

    fn build_upstream() -> Self::Upstream {
        build_fixture_world().build_memory_verdict()
    }

    fn build_scenarios() -> Vec<Scenario<Self>> {
        let build_aliased = |name, build_world| {
            let check_points = |world: &_, decisions: &_| Ok(is_junction(world, decisions));
            build_model_scenario::<Self>(name, build_world, build_task, check_points)
                .with_requirement(
                    "the only explained point must be the junction, with its two best actions",
                )
        };
        vec![
            build_aliased("the first observation selects the best action", |seed| {
                World::new_maze(seed, Cue::Initial, Effect::BestAction)
            }),
            build_aliased("the outcome of a probe selects the best action", build_probed_maze),
            build_model_scenario::<Self>(
                "the history changes the reward but not the best action",
                |seed| World::new_maze(seed, Cue::Initial, Effect::RewardSize),
                build_task,
                |_, decisions| Ok(decisions.points.iter().all(|point| !point.explained)),
            )
            .allow_abstention()
            .with_requirement("no point may be `explained`"),
        ]
    }
}
