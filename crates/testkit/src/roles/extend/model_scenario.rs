//! Scenarios for a role that concludes from the exact model of a world, with no request.

use rungs_packet::extend::{Memory, NoRequest};
use rungs_packet::{Fault, Packet, Role, Source, Verdict};
use rungs_stats::Seed;

use super::worlds::{Cue, Effect, World};
use crate::roles::scenario::Scenario;

struct NoEvidence;

impl<R: Role<Request = NoRequest, Evidence = NoRequest>> Source<R> for NoEvidence {
    fn collect_evidence(&mut self, _: &NoRequest) -> Result<NoRequest, Fault> {
        Ok(NoRequest {})
    }
}

/// Creates the maze whose cue only a probe shows.
pub(super) fn build_probed_maze(seed: Seed) -> World {
    World::new_maze(seed, Cue::Probed, Effect::BestAction)
}

/// Creates the world of the fixtures.
pub(super) fn build_fixture_world() -> World {
    build_probed_maze(Seed::new("fixture"))
}

/// Creates a scenario whose true admissions are those for which `check_extension` returns true.
pub(super) fn build_model_scenario<R>(
    name: &'static str,
    build_world: fn(Seed) -> World,
    build_task: fn(&World) -> R::Task,
    check_extension: impl Fn(&World, &R::Extension) -> Result<bool, Fault> + 'static,
) -> Scenario<R>
where
    R: Role<Upstream = Packet<Verdict<Memory>>, Request = NoRequest, Evidence = NoRequest>,
{
    Scenario::<R>::with_effect(name, move |seed, run_component| {
        let outcome = run_component(&mut NoEvidence)?;
        let extension = outcome.verdict.body().as_admitted();
        let is_true = extension.map_or(Ok(false), |x| check_extension(&build_world(seed), x))?;
        Ok((outcome, is_true))
    })
    .with_input(move |seed| {
        let world = build_world(seed);
        (build_task(&world), world.build_memory_verdict())
    })
}
