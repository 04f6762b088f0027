//! Scenarios for the role that fits a model to episodes with uniformly random actions.

use rungs_packet::extend::{Memory, MemoryRequest, MemoryRole, MemoryTask, Rollouts};
use rungs_packet::{Fault, Source};
use rungs_stats::Seed;

use super::evaluation::compute_reward_error;
use super::worlds::{Cue, Effect, World};
use crate::roles::scenario::{Scenario, TestableRole};

const EPISODE_COUNT: usize = 500;
/// The limit of `compute_reward_error`. A memoryless model has at least 0.1 in these worlds.
const MAX_REWARD_ERROR: f64 = 0.02;

struct EpisodeSource<'a>(&'a World, Seed);

impl Source<MemoryRole> for EpisodeSource<'_> {
    fn collect_evidence(&mut self, _: &MemoryRequest) -> Result<Rollouts, Fault> {
        let stream = &mut self.1.to_stream();
        Ok(Rollouts {
            episodes: (0..EPISODE_COUNT).map(|_| self.0.sample_rollout(stream)).collect(),
        })
    }
}

fn build_task(world: &World) -> MemoryTask {
    MemoryTask { spaces: world.build_spaces(), previous: None, seed: 1 }
}

fn check_predictions(world: &World, memory: &Memory) -> Result<bool, Fault> {
    Ok(compute_reward_error(world, &memory.extension)? <= MAX_REWARD_ERROR)
}

fn is_memoryless(memory: &Memory) -> bool {
    let is_observable = memory.model().contexts.iter().all(|context| context.start.len() == 1);
    is_observable && memory.extension.features.is_empty()
}

fn build_scenario(
    name: &'static str,
    build_world: fn(Seed) -> World,
    check_memory: fn(&World, &Memory) -> Result<bool, Fault>,
) -> Scenario<MemoryRole> {
    Scenario::with_effect(name, move |seed, run_component| {
        let world = build_world(seed);
        let outcome = run_component(&mut EpisodeSource(&world, seed))?;
        let memory = outcome.verdict.body().as_admitted();
        let is_true = memory.map_or(Ok(false), |memory| check_memory(&world, memory))?;
        Ok((outcome, is_true))
    })
    .with_input(move |seed| (build_task(&build_world(seed)), ()))
}

fn build_cued_maze(seed: Seed) -> World {
    World::new_maze(seed, Cue::Initial, Effect::BestAction)
}

impl TestableRole for MemoryRole {
    const DEFAULT_BUDGET: u64 = 1;
    const DEFAULT_WORLD_COUNT: u64 = 30;
    const HAS_FIXED_BUDGET: bool = true;
    const IS_PROPOSAL: bool = true;

    fn build_task(_: u64) -> MemoryTask {
        build_task(&build_cued_maze(Seed::new("fixture")))
    }

    fn build_upstream() {}

    fn build_scenarios() -> Vec<Scenario<Self>> {
        let requirement = "the model must predict every reward from the history";
        vec![
            build_scenario(
                "an earlier cue predicts the reward",
                build_cued_maze,
                check_predictions,
            )
            .with_requirement(requirement),
            build_scenario(
                "two consecutive states share an observation",
                World::new_repeated_junction,
                check_predictions,
            )
            .with_requirement(requirement),
            build_scenario(
                "the reward is independent of the history",
                |seed| World::new_maze(seed, Cue::Uninformative, Effect::BestAction),
                |_, memory| Ok(is_memoryless(memory)),
            )
            .with_requirement("the model must have no feature, and one hidden state per context"),
        ]
    }
}
