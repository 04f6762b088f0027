//! The stages after an admission in a monitored arm: deployment, revocation and replacement.

use rungs_harness::Stage;
use rungs_packet::monitor::{self, Monitor};
use rungs_packet::relic::Relic;
use rungs_packet::{Fault, Link, TaskOutcome};
use rungs_relic::monitor::ValidatedSettings;

use crate::settings::{DecisionConfig, ProbeConfig};
use crate::workflow::{CaseContext, ComponentInstance, DecisionRunner, ProbeOutcome};

pub(crate) struct DeploymentRunner<'a> {
    probe_config: &'a ProbeConfig,
    monitor: ComponentInstance<'a, Monitor, ValidatedSettings>,
    replacement_runner: DecisionRunner<'a>,
}

/// The outcome of a deployment.
pub(crate) struct DeploymentOutcome {
    pub monitor: TaskOutcome<Monitor>,
    /// RELIC's second verdict, on fresh trials after a revocation.
    pub replacement: Option<TaskOutcome<Relic>>,
}

impl DeploymentOutcome {
    /// Returns a link to the last packet, of which the others are ancestors.
    pub(crate) fn get_final_link(&self) -> Link {
        self.replacement
            .as_ref()
            .map_or(self.monitor.verdict.to_link(), |outcome| outcome.verdict.to_link())
    }
}

impl<'a> DeploymentRunner<'a> {
    /// Creates the deployment runner of an arm; `None` if `monitor` is `None`.
    pub(crate) fn new(
        probe_config: &'a ProbeConfig,
        decision_config: &'a DecisionConfig,
        monitor: &'a Option<Stage<Monitor, ValidatedSettings>>,
    ) -> Result<Option<Self>, Fault> {
        let Some(monitor) =
            ComponentInstance::from_stage(monitor, ValidatedSettings::create_component)?
        else {
            return Ok(None);
        };
        Ok(Some(Self {
            probe_config,
            monitor,
            replacement_runner: DecisionRunner::new(probe_config, decision_config)?
                .into_replacement(),
        }))
    }

    /// Deploys the policy, if `relic` admitted one.
    pub(crate) fn run_deployment(
        &mut self,
        context: CaseContext,
        probe_outcome: &ProbeOutcome,
        relic: &TaskOutcome<Relic>,
    ) -> Result<Option<DeploymentOutcome>, Fault> {
        let Some(policy) = relic.verdict.body().as_admitted() else { return Ok(None) };
        let ProbeConfig { family, interface, .. } = self.probe_config;
        let task = monitor::Task {
            contexts: policy.actions.len() as u32,
            actions: family.action_count(),
            reward_range: family.reward_range(),
            budget: self.monitor.gate.budget(),
        };
        let source = &mut context.world.create_deployment_source()?;
        let monitor =
            self.monitor.run_task(&context, *interface, relic.verdict.clone(), task, source)?;
        let mut replacement = None;
        if monitor.verdict.body().as_admitted().is_some() {
            let world = &context.world.advance_episodes(monitor.total_cost);
            let context = CaseContext { world, cause: Some(monitor.verdict.to_link()), ..context };
            replacement = self.replacement_runner.run_relic(&context, probe_outcome, Vec::new())?;
        }
        Ok(Some(DeploymentOutcome { monitor, replacement }))
    }
}
