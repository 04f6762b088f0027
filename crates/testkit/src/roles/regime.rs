//! Scenarios for CLIC, OPTIC and RELIC, on regime worlds with two responses and two actions.

use rungs_packet::clic::{self, Clic};
use rungs_packet::optic::{self, Optic};
use rungs_packet::relic::{self, Relic};
use rungs_packet::{Payload, Role, Source};
use rungs_stats::Seed;
use rungs_worlds::regime::{Control, EpisodeSource, Family, Null, Settings};

use super::scenario::{ComponentRunner, Scenario, ScenarioResult, TestableRole, score_outcome};
use crate::fixtures::{clic_verdict, optic_verdict};

fn build_family(null: Option<Null>) -> Family {
    Settings { null, ..Settings::default() }.into_family().expect("the default settings are valid")
}

/// The task allows CLIC and OPTIC only one extension, which is true whenever `null` is `None`.
fn build_episode_runner<R: Role>(
    null: Option<Null>,
) -> impl Fn(Seed, ComponentRunner<R>) -> ScenarioResult<R>
where
    for<'a> EpisodeSource<'a>: Source<R>,
{
    let family = build_family(null);
    move |seed, run_component| {
        Ok(score_outcome(
            run_component(&mut family.build_world(0, seed).create_episode_source(R::NAME))?,
            |_| true,
        ))
    }
}

fn build_trial_runner(
    control: Option<Control>,
) -> impl Fn(Seed, ComponentRunner<Relic>) -> ScenarioResult<Relic> {
    let family = build_family(None);
    move |seed, run_component| {
        let world = family.build_world(0, seed);
        Ok(score_outcome(run_component(&mut world.create_trial_source(control))?, |policy| {
            world.is_optimal(&policy.actions)
        }))
    }
}

impl TestableRole for Clic {
    const DEFAULT_BUDGET: u64 = 320;
    const DEFAULT_WORLD_COUNT: u64 = 1000;

    fn build_task(budget: u64) -> clic::Task {
        clic::Task { budget, ..Payload::build_example() }
    }

    fn build_upstream() {}

    fn build_scenarios() -> Vec<Scenario<Self>> {
        vec![
            Scenario::with_effect(
                "a regime makes the actions trade places",
                build_episode_runner(None),
            ),
            Scenario::with_null_effect(
                "there is no regime",
                build_episode_runner(Some(Null::NoRegime)),
            ),
            Scenario::with_null_effect(
                "a regime lifts both actions alike",
                build_episode_runner(Some(Null::CommonLift)),
            ),
            Scenario::with_null_effect(
                "one action is always best",
                build_episode_runner(Some(Null::SameBest)),
            ),
        ]
    }
}

impl TestableRole for Optic {
    const DEFAULT_BUDGET: u64 = 6400;
    const DEFAULT_WORLD_COUNT: u64 = 300;

    fn build_task(budget: u64) -> optic::Task {
        optic::Task { budget, ..Payload::build_example() }
    }

    fn build_upstream() -> Self::Upstream {
        clic_verdict()
    }

    fn build_scenarios() -> Vec<Scenario<Self>> {
        let null_scenarios = [
            ("the probe often stalls", Null::ProbeStalls),
            ("the probe answers outside its alphabet", Null::ProbeGarbles),
            ("the probe answers at random", Null::ProbeRandom),
            ("the probe always answers the same", Null::ProbeConstant),
            ("the probe disturbs the regime", Null::ProbeDisturbs),
            ("a part of the probe suffices", Null::PartSuffices),
        ];
        let null_scenarios = null_scenarios
            .map(|(name, null)| Scenario::with_null_effect(name, build_episode_runner(Some(null))));
        [Scenario::with_effect("the probe keeps its contract", build_episode_runner(None))]
            .into_iter()
            .chain(null_scenarios)
            .collect()
    }
}

impl TestableRole for Relic {
    const DEFAULT_BUDGET: u64 = 640;
    const DEFAULT_WORLD_COUNT: u64 = 1000;

    fn build_task(budget: u64) -> relic::Task {
        relic::Task { budget, ..Payload::build_example() }
    }

    fn build_upstream() -> Self::Upstream {
        (clic_verdict(), optic_verdict())
    }

    fn build_scenarios() -> Vec<Scenario<Self>> {
        vec![
            Scenario::with_effect(
                "each response has its own best action",
                build_trial_runner(None),
            ),
            Scenario::with_null_effect(
                "rewards are shuffled",
                build_trial_runner(Some(Control::ShuffledRewards)),
            ),
            Scenario::with_null_effect(
                "one action is always best",
                build_trial_runner(Some(Control::ForcedNull)),
            ),
            Scenario::with_null_effect(
                "the actions tie after one response",
                build_trial_runner(Some(Control::Tied)),
            ),
        ]
    }
}
