//! The workflow on one world: CLIC, then OPTIC, then RELIC, with an interface before each.

use std::{rc::Rc, sync::Arc};

use rungs_harness::Stage;
use rungs_packet::clic::Clic;
use rungs_packet::optic::Optic;
use rungs_packet::regime::Simulator;
use rungs_packet::relic::Relic;
use rungs_packet::{
    Component, EvidenceRetention, Fault, Interface, Link, Origin, Packet, Role, Source,
    TaskOutcome, Upstream, Verdict, clic, converse, optic, relic,
};
use rungs_stats::Seed;

use crate::settings::{DecisionConfig, ProbeConfig};
use crate::world_instance::WorldInstance;

/// An instantiated component, with the producer name of its packets.
pub(crate) struct ComponentInstance<'a, R: Role, G> {
    pub gate: &'a G,
    component: Box<dyn Component<R>>,
    producer: Arc<str>,
}

/// The state shared by all stages of one world under one arm.
pub(crate) struct CaseContext<'a> {
    pub world: &'a WorldInstance,
    /// The origin of the runner's own packets.
    pub origin: Origin,
    pub record: EvidenceRetention,
    /// The revocation that triggered this evaluation, if any.
    pub cause: Option<Link>,
}

impl<'a, R: Role, G> ComponentInstance<'a, R, G> {
    pub(crate) fn from_stage(
        stage: &'a Option<Stage<R, G>>,
        create_built_in: fn(&G) -> Box<dyn Component<R>>,
    ) -> Result<Option<Self>, Fault> {
        let instantiate_stage = |stage: &'a Stage<R, G>| {
            let (component, producer) =
                (stage.create_component(create_built_in)?, stage.format_producer().into());
            Ok(Self { gate: &stage.settings, component, producer })
        };
        stage.as_ref().map(instantiate_stage).transpose()
    }

    pub(crate) fn run_task(
        &mut self,
        context: &CaseContext,
        interface: Interface,
        upstream: R::Upstream,
        task: R::Task,
        source: &mut impl Source<R>,
    ) -> Result<TaskOutcome<R>, Fault> {
        let _span = tracing::trace_span!("component", producer = &*self.producer).entered();
        let mut parents = upstream.collect_links();
        parents.extend(context.cause.clone());
        let task = Packet::new_exact(context.origin.clone(), parents, task);
        let input = interface.open::<R>(task, upstream);
        let input =
            input.map_err(|error| Fault::new(format!("the interface to {}", R::NAME), error))?;
        let origin = context.origin.with_producer(self.producer.clone());
        let outcome = converse(&mut *self.component, &input, source, origin, context.record)?;
        tracing::trace!(verdict = %outcome.verdict.body(), spent = outcome.total_cost);
        Ok(outcome)
    }
}

fn build_unevaluated_outcome<R: Role>(
    context: &CaseContext,
    upstream: &'static str,
    parents: Vec<Link>,
) -> TaskOutcome<R> {
    let verdict = Verdict::NotEvaluated { upstream: upstream.into() };
    TaskOutcome {
        verdict: Packet::new_exact(context.origin.clone(), parents, verdict),
        total_cost: 0,
        measures: Vec::new(),
    }
}

type Admission<'a, E> = (&'a Packet<Verdict<E>>, &'a E);

/// Returns the verdict packet and its extension, if `stage` exists and admitted one.
fn get_admission<R: Role>(stage: &Option<TaskOutcome<R>>) -> Option<Admission<'_, R::Extension>> {
    let packet = &stage.as_ref()?.verdict;
    Some((packet, packet.body().as_admitted()?))
}

/// The outcomes of CLIC and OPTIC; `None` for a removed stage.
pub(crate) struct ProbeOutcome {
    pub clic: Option<TaskOutcome<Clic>>,
    pub optic: Option<TaskOutcome<Optic>>,
}

impl ProbeOutcome {
    pub(crate) fn collect_links(&self) -> Vec<Link> {
        let clic = self.clic.as_ref().map(|outcome| outcome.verdict.to_link());
        clic.into_iter()
            .chain(self.optic.as_ref().map(|outcome| outcome.verdict.to_link()))
            .collect()
    }

    /// Returns the name of the first role that did not admit.
    pub(crate) fn find_stopping_role(&self) -> Option<&'static str> {
        match (get_admission(&self.clic), get_admission(&self.optic)) {
            (None, _) => Some(Clic::NAME),
            (_, None) => Some(Optic::NAME),
            _ => None,
        }
    }
}

pub(crate) struct ProbeRunner<'a> {
    probe_config: &'a ProbeConfig,
    simulator: Option<Rc<dyn Simulator>>,
    clic: Option<ComponentInstance<'a, Clic, rungs_clic::ValidatedSettings>>,
    optic: Option<ComponentInstance<'a, Optic, rungs_optic::ValidatedSettings>>,
}

impl<'a> ProbeRunner<'a> {
    pub(crate) fn new(probe_config: &'a ProbeConfig) -> Result<Self, Fault> {
        let clic = ComponentInstance::from_stage(
            &probe_config.clic,
            rungs_clic::ValidatedSettings::create_component,
        )?;
        let optic = ComponentInstance::from_stage(
            &probe_config.optic,
            rungs_optic::ValidatedSettings::create_component,
        )?;
        Ok(Self {
            probe_config,
            simulator: probe_config.worlds.create_plugin()?.map(Rc::from),
            clic,
            optic,
        })
    }

    pub(crate) fn create_world(&self, index: u64, seed: Seed) -> Result<WorldInstance, Fault> {
        WorldInstance::new(&self.probe_config.family, self.simulator.clone(), index, seed)
    }

    pub(crate) fn run_stages(&mut self, context: &CaseContext) -> Result<ProbeOutcome, Fault> {
        let probe_outcome = ProbeOutcome { clic: self.run_clic(context)?, optic: None };
        Ok(ProbeOutcome { optic: self.run_optic(context, &probe_outcome)?, ..probe_outcome })
    }

    pub(crate) fn run_clic(
        &mut self,
        context: &CaseContext,
    ) -> Result<Option<TaskOutcome<Clic>>, Fault> {
        let ProbeConfig { family, interface, .. } = self.probe_config;
        let Some(instance) = &mut self.clic else { return Ok(None) };
        let task = clic::Task { actions: family.action_count(), budget: instance.gate.budget() };
        instance
            .run_task(
                context,
                *interface,
                (),
                task,
                &mut context.world.create_episode_source(Clic::NAME),
            )
            .map(Some)
    }

    pub(crate) fn run_optic(
        &mut self,
        context: &CaseContext,
        probe_outcome: &ProbeOutcome,
    ) -> Result<Option<TaskOutcome<Optic>>, Fault> {
        let ProbeConfig { family, interface, .. } = self.probe_config;
        let Some(instance) = &mut self.optic else { return Ok(None) };
        Ok(Some(match get_admission(&probe_outcome.clic) {
            None => build_unevaluated_outcome(context, Clic::NAME, probe_outcome.collect_links()),
            Some((packet, distinction)) => {
                let probe = family.registered_probe();
                let task = optic::Task {
                    primitives: family.primitive_count(),
                    probe: probe.map(<[u32]>::to_vec),
                    responses: family.response_count(),
                    actions: distinction.actions,
                    budget: instance.gate.compute_budget(probe.map(<[u32]>::len)),
                };
                let source = &mut context.world.create_episode_source(Optic::NAME);
                instance.run_task(context, *interface, packet.clone(), task, source)?
            }
        }))
    }
}

pub(crate) struct DecisionRunner<'a> {
    probe_config: &'a ProbeConfig,
    decision_config: &'a DecisionConfig,
    relic: Option<ComponentInstance<'a, Relic, rungs_relic::ValidatedSettings>>,
}

impl<'a> DecisionRunner<'a> {
    pub(crate) fn new(
        probe_config: &'a ProbeConfig,
        decision_config: &'a DecisionConfig,
    ) -> Result<Self, Fault> {
        Ok(Self {
            probe_config,
            decision_config,
            relic: ComponentInstance::from_stage(
                &decision_config.relic,
                rungs_relic::ValidatedSettings::create_component,
            )?,
        })
    }

    /// Prefixes the producer with `replacement/`, to distinguish its verdicts from initial ones.
    pub(crate) fn into_replacement(mut self) -> Self {
        if let Some(instance) = &mut self.relic {
            instance.producer = format!("replacement/{}", instance.producer).into();
        }
        self
    }

    /// Runs RELIC; `None` if it was removed. `granted` holds a matched-random arm's extra trials.
    pub(crate) fn run_relic(
        &mut self,
        context: &CaseContext,
        probe_outcome: &ProbeOutcome,
        granted: Vec<u32>,
    ) -> Result<Option<TaskOutcome<Relic>>, Fault> {
        let Some(instance) = &mut self.relic else { return Ok(None) };
        let (Some((clic, _)), Some((optic, probe))) =
            (get_admission(&probe_outcome.clic), get_admission(&probe_outcome.optic))
        else {
            return Ok(probe_outcome.find_stopping_role().map(|role| {
                build_unevaluated_outcome(context, role, probe_outcome.collect_links())
            }));
        };
        let ProbeConfig { family, interface, .. } = self.probe_config;
        let (contexts, actions) = (probe.responses, family.action_count());
        let budget = instance.gate.compute_budget(u64::from(contexts * actions));
        let task =
            relic::Task { contexts, actions, reward_range: family.reward_range(), budget, granted };
        let source = &mut context.world.create_trial_source(self.decision_config.control);
        instance
            .run_task(context, *interface, (clic.clone(), optic.clone()), task, source)
            .map(Some)
    }
}
