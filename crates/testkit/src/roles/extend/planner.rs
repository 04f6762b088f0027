//! Scenarios for the planner, in exact models. Both policies must be optimal: a weak baseline would
//! make the gate admit a memory that is not needed.

use rungs_packet::extend::{Plan, PlannerRole, PlannerTask};

use super::evaluation::compute_return;
use super::model_scenario::{build_fixture_world, build_model_scenario, build_probed_maze};
use super::worlds::{Cue, DISCOUNT, Effect, World};
use crate::roles::scenario::{Scenario, TestableRole};

/// The tolerance for a policy's return, relative to the optimum.
const RELATIVE_TOLERANCE: f64 = 0.03;

fn build_task(world: &World) -> PlannerTask {
    PlannerTask { spaces: world.build_spaces(), discount: DISCOUNT, is_final: true, seed: 1 }
}

impl TestableRole for PlannerRole {
    const DEFAULT_BUDGET: u64 = 0;
    const DEFAULT_WORLD_COUNT: u64 = 20;
    const HAS_FIXED_BUDGET: bool = true;

    fn build_task(_: u64) -> PlannerTask {
        build_task(&build_fixture_world())
    }

    fn build_upstream() -> Self::Upstream {
        build_fixture_world().build_memory_verdict()
    }

    fn build_scenarios() -> Vec<Scenario<Self>> {
        // `optima` has the optimal return of the candidate, and that of the baseline.
        let build_scenario = |name, build_world, optima: [f64; 2]| {
            let check_plan = move |world: &_, Plan { candidate, baseline }: &Plan| {
                let mut is_optimal = true;
                for (planned, optimum) in [candidate, baseline].into_iter().zip(optima) {
                    let values = [compute_return(world, &planned.policy)?, planned.value];
                    is_optimal &=
                        values.iter().all(|v| (v / optimum - 1.0).abs() <= RELATIVE_TOLERANCE);
                }
                Ok(is_optimal)
            };
            build_model_scenario::<Self>(name, build_world, build_task, check_plan).with_requirement(
                "the return and the `value` of both `candidate` and `baseline` must be within 3% of their optima",
            )
        };
        let two_steps = DISCOUNT * DISCOUNT;
        vec![
            build_scenario(
                "the best policy probes, and then remembers the outcome",
                build_probed_maze,
                [two_steps * two_steps, two_steps / 2.0],
            ),
            build_scenario(
                "the best memoryless policy is stochastic",
                World::new_repeated_junction,
                [DISCOUNT, DISCOUNT / 4.0],
            ),
            build_scenario(
                "a memoryless policy is optimal",
                |seed| World::new_maze(seed, Cue::Initial, Effect::RewardSize),
                [0.75 * two_steps; 2],
            ),
        ]
    }
}
