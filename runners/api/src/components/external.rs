//! Components and worlds that the caller supplies: child processes, or objects of a host language.

use rungs_agentic::Worlds;
use rungs_harness::{Catalog, ComponentId, Design, Part, Plugins, Settings};
use rungs_packet::extend::{DecisionsRole, GateRole, MemoryRole, PlannerRole, ProbesRole};
use rungs_packet::{
    Component, Digest, Role, clic::Clic, dial::DialUrl, monitor::Monitor, optic::Optic,
    regime::Simulator, relic::Relic, text_game::Composer,
};
use rungs_process::Program;

use crate::catalog::DataPaths;
use crate::error::ensure_input;
use crate::{Error, Result};

/// The role of an external simulator.
pub const WORLD: &str = Worlds::TABLE;
/// The roles that an external component can fill.
pub const ROLES: [&str; 7] =
    [Clic::NAME, Optic::NAME, Relic::NAME, Monitor::NAME, DialUrl::NAME, PlannerRole::NAME, WORLD];

/// Parses `text` as `ROLE` or `ROLE:NAME`.
///
/// # Errors
/// If the role is not in [`ROLES`], or the name is invalid.
pub fn parse_component_id(text: &str) -> Result<ComponentId> {
    let id: ComponentId = text.parse().map_err(Error::input)?;
    ensure_input!(
        ROLES.contains(&&*id.role),
        "expected a role ({}); got `{}`",
        ROLES.join(", "),
        id.role
    );
    Ok(id)
}

/// An implementation of an external component.
pub trait ComponentFactory: Clone + Send + Sync + 'static {
    /// Creates an instance for role `R`, whose settings table is `settings`.
    fn create_component<R: Role>(&self, settings: &Settings) -> Box<dyn Component<R>>;
    /// Creates an instance for the role [`WORLD`].
    fn create_simulator(&self, settings: &Settings) -> Box<dyn Simulator>;
    /// Computes a digest that changes with the implementation, but not with its location.
    fn compute_fingerprint(&self) -> Digest;
}

impl ComponentFactory for Program {
    fn create_component<R: Role>(&self, settings: &Settings) -> Box<dyn Component<R>> {
        self.create_component(settings)
    }

    fn create_simulator(&self, settings: &Settings) -> Box<dyn Simulator> {
        self.create_simulator(settings)
    }

    fn compute_fingerprint(&self) -> Digest {
        self.compute_fingerprint()
    }
}

/// The external components of a job, with their fingerprints.
#[derive(Clone, Default)]
pub struct ExternalComponents {
    plugins: Plugins,
    fingerprints: Vec<(ComponentId, Digest)>,
}

impl ExternalComponents {
    /// Adds `factory` as the component `id`, which is a result of [`parse_component_id`].
    ///
    /// # Errors
    /// If `id` was already added.
    pub fn add_component(&mut self, id: ComponentId, factory: impl ComponentFactory) -> Result<()> {
        ensure_input!(
            self.iter_ids().all(|other| *other != id),
            "2 components are given for `{id}`, which takes one; name them, as in {}:NAME",
            id.role
        );
        match &*id.role {
            Clic::NAME => {
                self.register_role::<Clic>(&id, &factory);
                self.register_role::<DecisionsRole>(&id, &factory);
            }
            Optic::NAME => {
                self.register_role::<Optic>(&id, &factory);
                self.register_role::<ProbesRole>(&id, &factory);
            }
            Relic::NAME => {
                self.register_role::<Relic>(&id, &factory);
                self.register_role::<Composer>(&id, &factory);
                self.register_role::<GateRole>(&id, &factory);
            }
            Monitor::NAME => self.register_role::<Monitor>(&id, &factory),
            DialUrl::NAME => {
                self.register_role::<DialUrl>(&id, &factory);
                self.register_role::<MemoryRole>(&id, &factory);
            }
            PlannerRole::NAME => self.register_role::<PlannerRole>(&id, &factory),
            _ => {
                let factory = factory.clone();
                self.plugins = std::mem::take(&mut self.plugins)
                    .with_external::<Worlds>(id.name.as_deref(), move |settings| {
                        factory.create_simulator(settings)
                    });
            }
        }
        self.fingerprints.push((id, factory.compute_fingerprint()));
        Ok(())
    }

    fn register_role<R: Role>(&mut self, id: &ComponentId, factory: &impl ComponentFactory) {
        let factory = factory.clone();
        self.plugins = std::mem::take(&mut self.plugins)
            .with_external::<R>(id.name.as_deref(), move |settings| {
                factory.create_component::<R>(settings)
            });
    }

    pub(crate) fn plugins(&self) -> &Plugins {
        &self.plugins
    }

    pub(crate) fn iter_ids(&self) -> impl Iterator<Item = &ComponentId> {
        self.fingerprints.iter().map(|(id, _)| id)
    }

    /// Builds the catalog of built-in ladders on `data`, with these components.
    pub(crate) fn build_catalog(&self, data: &DataPaths) -> Catalog {
        let add_fingerprint =
            |catalog: Catalog, (id, digest): &(_, Digest)| catalog.with_fingerprint(id, *digest);
        self.fingerprints.iter().fold(data.build_catalog(&self.plugins), add_fingerprint)
    }

    /// Fails if none of `designs` uses one of the components.
    pub(crate) fn check_used(&self, designs: &[Design]) -> Result<()> {
        for id in self.iter_ids() {
            let uses_component =
                |design: &Design| design.registration().list_external_components().contains(id);
            ensure_input!(
                designs.iter().any(uses_component),
                "no arm uses the component `{id}`: set `{}.external = {}` in one, or omit it",
                id.role,
                id.name.as_ref().map_or("true".into(), |name| format!("{name:?}"))
            );
        }
        Ok(())
    }
}
