//! The component of each role: built in, a plugin, external or removed.

use rungs_clic::aliasing::{self, AliasFinder};
use rungs_dial_url::latent::{self, MemoryLearner};
use rungs_harness::{InvalidSetting, Plugins, Settings, Stage};
use rungs_optic::routes::{self, RouteFinder};
use rungs_packet::extend::{DecisionsRole, GateRole, MemoryRole, PlannerRole, ProbesRole};
use rungs_packet::{Component, Fault, Role};
use rungs_relic::planner::{self, Planner};
use rungs_relic::returns::{self, ReturnGate};

use crate::workflow::{Components, Slot};

/// The validated stage of each role; `None` if it is removed.
pub(crate) struct Stages {
    memory: Option<Stage<MemoryRole, latent::Settings>>,
    decisions: Option<Stage<DecisionsRole, aliasing::Settings>>,
    probes: Option<Stage<ProbesRole, routes::Settings>>,
    planner: Option<Stage<PlannerRole, planner::Settings>>,
    gate: Option<Stage<GateRole, returns::Settings>>,
}

fn create_slot<R: Role, S: Copy, C: Component<R> + 'static>(
    stage: &Option<Stage<R, S>>,
    create_built_in: impl FnOnce(S) -> C,
) -> Result<Option<Slot<R>>, Fault> {
    let Some(stage) = stage else { return Ok(None) };
    let component = stage.create_component(|settings| Box::new(create_built_in(*settings)))?;
    Ok(Some(Slot { component, producer: stage.format_producer() }))
}

fn are_equivalent<R: Role, S: PartialEq>(
    left: &Option<Stage<R, S>>,
    right: &Option<Stage<R, S>>,
) -> bool {
    Stage::are_equivalent(left.as_ref(), right.as_ref(), PartialEq::eq)
}

impl Stages {
    /// Validates the tables `dial-url`, `clic`, `optic`, `planner` and `relic`.
    pub(crate) fn from_tables(
        [memory, decisions, probes, planner, gate]: [&Settings; 5],
        plugins: &Plugins,
    ) -> Result<Self, InvalidSetting> {
        let validate_memory = |settings: latent::Settings| {
            settings.into_validated().map_err(|(key, cause)| InvalidSetting::new(key, cause))
        };
        Ok(Self {
            memory: Stage::from_table(memory, plugins, validate_memory)?,
            decisions: Stage::from_table(decisions, plugins, Ok)?,
            probes: Stage::from_table(probes, plugins, Ok)?,
            planner: Stage::from_table(planner, plugins, Ok)?,
            gate: Stage::from_table(gate, plugins, Ok)?,
        })
    }

    pub(crate) fn create_components(&self) -> Result<Components, Fault> {
        // The later roles need a model, so a removed DIAL-URL gives that of the observation alone.
        let create_bypass = || {
            let variant = latent::Variant::Markov;
            let learner = MemoryLearner::new(latent::Settings { variant, ..Default::default() });
            Slot { component: Box::new(learner), producer: "dial-url/markov".into() }
        };
        Ok(Components {
            memory: create_slot(&self.memory, MemoryLearner::new)?.unwrap_or_else(create_bypass),
            decisions: create_slot(&self.decisions, |_| AliasFinder)?,
            probes: create_slot(&self.probes, |_| RouteFinder)?,
            planner: create_slot(&self.planner, |_| Planner)?,
            gate: create_slot(&self.gate, ReturnGate::new)?,
        })
    }
}

impl PartialEq for Stages {
    fn eq(&self, other: &Self) -> bool {
        are_equivalent(&self.memory, &other.memory)
            && are_equivalent(&self.decisions, &other.decisions)
            && are_equivalent(&self.probes, &other.probes)
            && are_equivalent(&self.planner, &other.planner)
            && are_equivalent(&self.gate, &other.gate)
    }
}
