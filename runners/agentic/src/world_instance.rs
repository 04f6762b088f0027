//! A world instance, backed by a built-in model or a plugin simulator.

use std::{ops::Deref, rc::Rc};

use rungs_harness::Part;
use rungs_packet::regime::Simulator;
use rungs_packet::{Fault, Role, Source, relic::Relic};
use rungs_stats::Seed;
use rungs_worlds::regime::{
    Control, DeploymentSource, EpisodeSource, Family, SimulatorSource, TrialSource, World,
};

/// The ladder's world generator, as a part that a plugin can replace with a [`Simulator`].
#[derive(Debug, Clone, Copy)]
pub enum Worlds {}

impl Part for Worlds {
    const TABLE: &'static str = "world";
    type Instance = dyn Simulator;
}

/// One world and its optional simulator. Dereferences to the evaluator's ground truth.
pub(crate) struct WorldInstance {
    world: World,
    index: u64,
    simulator: Option<Rc<dyn Simulator>>,
}

pub(crate) enum EvidenceSource<'a, BuiltIn> {
    BuiltIn(BuiltIn),
    Plugin(SimulatorSource<'a>),
}

impl WorldInstance {
    pub(crate) fn new(
        family: &Family,
        simulator: Option<Rc<dyn Simulator>>,
        index: u64,
        seed: Seed,
    ) -> Result<Self, Fault> {
        let world = match &simulator {
            Some(simulator) => family.build_simulator_world(&**simulator, index, seed)?,
            None => family.build_world(index, seed),
        };
        Ok(Self { world, index, simulator })
    }

    fn create_plugin_source<S>(
        &self,
        purpose: &str,
        control: Option<Control>,
    ) -> Option<EvidenceSource<'_, S>> {
        let simulator = self.simulator.as_deref()?;
        Some(EvidenceSource::Plugin(SimulatorSource::new(
            simulator,
            &self.world,
            self.index,
            purpose,
            control,
        )))
    }

    pub(crate) fn create_episode_source(
        &self,
        purpose: &str,
    ) -> EvidenceSource<'_, EpisodeSource<'_>> {
        self.create_plugin_source(purpose, None)
            .unwrap_or_else(|| EvidenceSource::BuiltIn(self.world.create_episode_source(purpose)))
    }

    pub(crate) fn create_trial_source(
        &self,
        control: Option<Control>,
    ) -> EvidenceSource<'_, TrialSource<'_>> {
        let plugin_source = self.create_plugin_source(Relic::NAME, control);
        plugin_source
            .unwrap_or_else(|| EvidenceSource::BuiltIn(self.world.create_trial_source(control)))
    }

    pub(crate) fn create_deployment_source(&self) -> Result<DeploymentSource, Fault> {
        match self.simulator {
            None => Ok(self.world.start_deployment()),
            Some(_) => Err(Fault::new("world", "only the built-in worlds can be monitored")),
        }
    }

    /// Returns this world's state after `episodes` deployed episodes.
    pub(crate) fn advance_episodes(&self, episodes: u64) -> Self {
        Self { world: self.world.advance_episodes(episodes), index: self.index, simulator: None }
    }
}

impl Deref for WorldInstance {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl<'a, R: Role, BuiltIn: Source<R>> Source<R> for EvidenceSource<'a, BuiltIn>
where
    SimulatorSource<'a>: Source<R>,
{
    fn collect_evidence(&mut self, request: &R::Request) -> Result<R::Evidence, Fault> {
        match self {
            Self::BuiltIn(source) => source.collect_evidence(request),
            Self::Plugin(source) => source.collect_evidence(request),
        }
    }
}
