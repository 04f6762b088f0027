//! Scenarios for the monitor, on regime worlds in which the fixture's policy is initially optimal.

use rungs_packet::Payload;
use rungs_packet::monitor::{Monitor, Task};
use rungs_packet::relic::Policy;
use rungs_stats::Seed;
use rungs_worlds::regime::Settings;

use super::scenario::{ComponentRunner, Scenario, ScenarioResult, TestableRole, score_outcome};
use crate::fixtures::relic_verdict;

const REVERSAL_EPISODE: u64 = 200;

fn build_deployment_runner(
    drift: Option<[u64; 2]>,
) -> impl Fn(Seed, ComponentRunner<Monitor>) -> ScenarioResult<Monitor> {
    let family = Settings { drift, ..Settings::default() }
        .into_family()
        .expect("the `drift` setting is valid");
    let policy = <Policy as rungs_packet::Extension>::build_example();
    move |seed, run_component| {
        let mut worlds =
            (0..u64::MAX).map(|attempt| family.build_world(0, seed.derive_index(attempt)));
        let world = worlds
            .find(|world| world.is_optimal(&policy.actions))
            .expect("the policy is optimal in half of the worlds");
        let outcome = run_component(&mut world.start_deployment())?;
        let has_reversed = outcome.total_cost > REVERSAL_EPISODE;
        Ok(score_outcome(outcome, |_| has_reversed))
    }
}

impl TestableRole for Monitor {
    const DEFAULT_BUDGET: u64 = 1000;
    const DEFAULT_WORLD_COUNT: u64 = 300;

    fn build_task(budget: u64) -> Task {
        Task { budget, ..Payload::build_example() }
    }

    fn build_upstream() -> Self::Upstream {
        relic_verdict()
    }

    fn build_scenarios() -> Vec<Scenario<Self>> {
        vec![
            Scenario::with_effect(
                "the world reverses under the policy",
                build_deployment_runner(Some([REVERSAL_EPISODE; 2])),
            ),
            Scenario::with_null_effect("the policy stays the best", build_deployment_runner(None)),
        ]
    }
}
