//! Replays one component on the upstream packets that a run recorded.

use rungs_harness::{Error, RecordedVerdict};
use rungs_packet::{
    EvidenceRetention, Packet, Role, Sealed, TaskOutcome, Verdict, clic, monitor, optic, relic,
};
use rungs_stats::Seed;

use crate::deployment::DeploymentRunner;
use crate::settings::ArmConfig;
use crate::workflow::{CaseContext, DecisionRunner, ProbeOutcome, ProbeRunner};

/// Recomputes the `recorded` verdict with the component in `config`; `None` if it is removed.
pub(crate) fn replay_verdict(
    config: &ArmConfig,
    index: u64,
    seed: Seed,
    recorded: &RecordedVerdict,
) -> Result<Option<Sealed>, Error> {
    let mut probe_runner = ProbeRunner::new(&config.probe_config)?;
    let mut world = probe_runner.create_world(index, seed)?;
    // A replacement policy is evaluated in the world's state at the time of the revocation.
    let revoked = recorded.open_parent::<monitor::Verdict>()?;
    if let Some(revocation) = revoked.as_ref().and_then(|packet| packet.body().as_admitted()) {
        world = world.advance_episodes(revocation.episodes);
    }
    let (world, cause) = (&world, revoked.map(|packet| packet.to_link()));
    let context = CaseContext {
        world,
        origin: recorded.make_origin("agentic"),
        record: EvidenceRetention::Discard,
        cause,
    };
    let upstream = ProbeOutcome {
        clic: load_recorded_outcome(recorded)?,
        optic: load_recorded_outcome(recorded)?,
    };
    Ok(match recorded.role() {
        clic::Clic::NAME => seal_verdict(probe_runner.run_clic(&context)?),
        optic::Optic::NAME => seal_verdict(probe_runner.run_optic(&context, &upstream)?),
        monitor::Monitor::NAME => {
            let deployment_runner = DeploymentRunner::new(
                &config.probe_config,
                &config.decision_config,
                &config.monitor,
            )?;
            let Some((mut deployment_runner, relic)) =
                deployment_runner.zip(load_recorded_outcome::<relic::Relic>(recorded)?)
            else {
                return Ok(None);
            };
            seal_verdict(
                deployment_runner
                    .run_deployment(context, &upstream, &relic)?
                    .map(|outcome| outcome.monitor),
            )
        }
        _ => {
            let task = recorded.open_parent::<relic::Task>()?;
            let granted = task.map_or_default(|task| task.body().granted.clone());
            if config.donor.is_some() && granted.is_empty() {
                let message = "`matched-random` needs grants, and this arm recorded none";
                return Err(Error::Input(message.into()));
            }
            seal_verdict(
                DecisionRunner::new(&config.probe_config, &config.decision_config)?
                    .run_relic(&context, &upstream, granted)?,
            )
        }
    })
}

fn load_recorded_outcome<R: Role>(
    recorded: &RecordedVerdict,
) -> Result<Option<TaskOutcome<R>>, Error> {
    let verdict: Option<Packet<Verdict<R::Extension>>> = recorded.open_parent()?;
    Ok(verdict.map(|verdict| TaskOutcome { verdict, total_cost: 0, measures: Vec::new() }))
}

fn seal_verdict<R: Role>(outcome: Option<TaskOutcome<R>>) -> Option<Sealed> {
    outcome.map(|outcome| outcome.verdict.seal())
}
