//! The components that fill the workflow's roles.

use rungs_clic::aliasing::AliasFinder;
use rungs_dial_url::latent::MemoryLearner;
use rungs_optic::routes::RouteFinder;
use rungs_packet::extend::{DecisionsRole, GateRole, MemoryRole, PlannerRole, ProbesRole};
use rungs_packet::{Component, Role};
use rungs_relic::planner::Planner;
use rungs_relic::returns::ReturnGate;

/// A component, with the producer name of its packets.
pub struct Slot<R: Role> {
    /// The component.
    pub component: Box<dyn Component<R>>,
    /// The producer, such as `clic/regret`.
    pub producer: String,
}

impl<R: Role> Slot<R> {
    fn new(component: impl Component<R> + 'static) -> Self {
        Self { component: Box::new(component), producer: R::NAME.into() }
    }
}

/// One component per role. A missing one is bypassed.
pub struct Components {
    /// DIAL-URL. Its variant `markov` bypasses it.
    pub memory: Slot<MemoryRole>,
    /// CLIC. Without it, no episode is directed to a decision.
    pub decisions: Option<Slot<DecisionsRole>>,
    /// OPTIC. Without it, exploration is undirected.
    pub probes: Option<Slot<ProbesRole>>,
    /// The planner. Without it, the policy is uniform.
    pub planner: Option<Slot<PlannerRole>>,
    /// RELIC. Without it, nothing is admitted.
    pub gate: Option<Slot<GateRole>>,
}

impl Default for Components {
    fn default() -> Self {
        Self {
            memory: Slot::new(MemoryLearner::new(rungs_dial_url::latent::Settings::default())),
            decisions: Some(Slot::new(AliasFinder)),
            probes: Some(Slot::new(RouteFinder)),
            planner: Some(Slot::new(Planner)),
            gate: Some(Slot::new(ReturnGate::new(rungs_relic::returns::Settings::default()))),
        }
    }
}
