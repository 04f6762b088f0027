//! Scenarios for DIAL-URL, with a world of each type. An incorrect type is a false admission.

use rungs_packet::dial::{DialUrl, Task};
use rungs_worlds::finite::{Behaviour, Control, Recorder, World};

use super::scenario::{Scenario, TestableRole, score_outcome};

const STEPS_PER_EPISODE: u32 = 25;

impl TestableRole for DialUrl {
    const DEFAULT_BUDGET: u64 = 120;
    const DEFAULT_WORLD_COUNT: u64 = 100;

    fn build_task(budget: u64) -> Task {
        Task { episodes: budget.try_into().unwrap_or(u32::MAX) }
    }

    fn build_upstream() {}

    fn build_scenarios() -> Vec<Scenario<Self>> {
        let worlds = [
            ("the process is a POMDP", "pomdp"),
            ("the process is an MDP", "direct"),
            ("an MDP has hidden state that changes nothing", "quotient"),
            ("the process is an SMDP", "smdp"),
            ("the process has memory and holding times", "composite"),
        ];
        let build_scenario = |(name, world_name)| {
            let (world, truth) = World::from_name(world_name).expect("these worlds are built in");
            Scenario::<Self>::with_effect(name, move |seed, run_component| {
                let (behaviour, control, stream) =
                    (Behaviour::Uniform, Control::None, seed.to_stream());
                let mut recorder = Recorder {
                    world: &world,
                    steps: STEPS_PER_EPISODE,
                    behaviour,
                    control,
                    stream,
                };
                Ok(score_outcome(run_component(&mut recorder)?, |classification| {
                    classification.process == truth
                }))
            })
        };
        worlds.map(build_scenario).into()
    }
}
