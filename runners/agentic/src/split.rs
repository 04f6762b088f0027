//! Runs every arm of a split. Stages with identical configurations run once per world.

use std::sync::Arc;

use rungs_harness::{Block, CaseRun, Error, Stage};
use rungs_packet::monitor::Monitor;
use rungs_packet::relic::{Relic, cell_name};
use rungs_packet::{EvidenceRetention, Fault, TaskOutcome};
use rungs_stats::Seed;

use crate::deployment::DeploymentRunner;
use crate::matched::MatchedAllocator;
use crate::measures::ArmOutcome;
use crate::settings::{ArmConfig, DecisionConfig, ProbeConfig};
use crate::workflow::{CaseContext, DecisionRunner, ProbeOutcome, ProbeRunner};
use crate::world_instance::WorldInstance;

pub(crate) struct Split {
    seed: Seed,
    /// The distinct probe configurations, each with the index of the first arm that uses it.
    probe_configs: Vec<(usize, ProbeConfig)>,
    /// The distinct decision stages. A donor precedes the stage that receives its extra trials.
    decisions: Vec<DecisionStage>,
    arms: Vec<Arm>,
}

struct DecisionStage {
    /// The first arm that uses this stage directly, not as a reference or a donor.
    arm: Option<usize>,
    probe_index: usize,
    config: DecisionConfig,
    /// For a matched-random stage, the index of its active donor stage and the allocator.
    donor: Option<(usize, MatchedAllocator)>,
}

struct Arm {
    decision: usize,
    fixed: Option<usize>,
    cell_names: Vec<String>,
    monitor: Option<Stage<Monitor, rungs_relic::monitor::ValidatedSettings>>,
}

impl Split {
    pub(crate) fn new(configs: Vec<ArmConfig>, seed: Seed, worlds: u64) -> Self {
        let mut split = Self { seed, probe_configs: vec![], decisions: vec![], arms: vec![] };
        for (
            arm,
            ArmConfig { probe_config: probing, decision_config: deciding, fixed, donor, monitor },
        ) in configs.into_iter().enumerate()
        {
            let (contexts, actions) =
                (probing.family.response_count(), probing.family.action_count());
            let existing =
                split.probe_configs.iter().position(|(_, existing)| *existing == probing);
            let probe_index = existing.unwrap_or_else(|| {
                split.probe_configs.push((arm, probing));
                split.probe_configs.len() - 1
            });
            let donor = donor.map(|active| {
                let initial_trials =
                    active.relic.as_ref().map_or(0, |stage| stage.settings.settings().trials);
                (
                    split.intern_decision_stage(probe_index, active),
                    MatchedAllocator::new(
                        worlds,
                        contexts,
                        initial_trials,
                        seed.derive_child("matched"),
                    ),
                )
            });
            let fixed = fixed.map(|fixed| split.intern_decision_stage(probe_index, fixed));
            let decision = split.intern_decision_stage(probe_index, deciding);
            split.decisions[decision].arm.get_or_insert(arm);
            split.decisions[decision].donor = donor;
            let cell_names =
                (0..contexts * actions).map(|i| cell_name(i / actions, i % actions)).collect();
            split.arms.push(Arm { decision, fixed, cell_names, monitor });
        }
        split
    }

    fn intern_decision_stage(
        &mut self,
        probe_index: usize,
        decision_config: DecisionConfig,
    ) -> usize {
        let is_same_stage = |existing: &DecisionStage| {
            existing.probe_index == probe_index && existing.config == decision_config
        };
        self.decisions.iter().position(is_same_stage).unwrap_or_else(|| {
            self.decisions.push(DecisionStage {
                arm: None,
                probe_index,
                config: decision_config,
                donor: None,
            });
            self.decisions.len() - 1
        })
    }

    pub(crate) fn run_block(&self, block: &mut Block) -> Result<(), Error> {
        let mut block_runner = BlockRunner::new(self)?;
        block.for_each_case(|case| block_runner.run_case(case))
    }
}

/// The component instances of one block.
struct BlockRunner<'a> {
    split: &'a Split,
    runner: Arc<str>,
    probe_runners: Vec<ProbeRunner<'a>>,
    decision_runners: Vec<DecisionRunner<'a>>,
    deployment_runners: Vec<Option<DeploymentRunner<'a>>>,
}

impl<'a> BlockRunner<'a> {
    fn new(split: &'a Split) -> Result<Self, Fault> {
        let probe_runners =
            split.probe_configs.iter().map(|(_, probe_config)| ProbeRunner::new(probe_config));
        let decision_runners = split.decisions.iter().map(|stage| {
            DecisionRunner::new(&split.probe_configs[stage.probe_index].1, &stage.config)
        });
        let (probe_runners, decision_runners) =
            (probe_runners.collect::<Result<_, _>>()?, decision_runners.collect::<Result<_, _>>()?);
        let build_deployment_runner = |arm: &'a Arm| {
            let decision = &split.decisions[arm.decision];
            DeploymentRunner::new(
                &split.probe_configs[decision.probe_index].1,
                &decision.config,
                &arm.monitor,
            )
        };
        let deployment_runners =
            split.arms.iter().map(build_deployment_runner).collect::<Result<_, _>>()?;
        Ok(Self {
            split,
            runner: "agentic".into(),
            probe_runners,
            decision_runners,
            deployment_runners,
        })
    }

    fn build_context<'w>(
        &self,
        case: &CaseRun,
        arm: usize,
        world: &'w WorldInstance,
    ) -> CaseContext<'w> {
        CaseContext {
            world,
            origin: case.make_origin(arm, self.runner.clone()),
            record: case.get_retention(),
            cause: None,
        }
    }

    fn run_case(&mut self, case: &mut CaseRun) -> Result<(), Fault> {
        let split = self.split;
        let mut upstream: Vec<(WorldInstance, ProbeOutcome)> =
            Vec::with_capacity(split.probe_configs.len());
        for (index, (arm, _)) in split.probe_configs.iter().enumerate() {
            let world = self.probe_runners[index].create_world(case.index(), case.derive_seed())?;
            let context = self.build_context(case, *arm, &world);
            let probe_outcome = self.probe_runners[index].run_stages(&context)?;
            upstream.push((world, probe_outcome));
        }
        let mut decision_outcomes: Vec<Option<TaskOutcome<Relic>>> =
            Vec::with_capacity(split.decisions.len());
        for (index, decision) in split.decisions.iter().enumerate() {
            let (world, probe_outcome) = &upstream[decision.probe_index];
            let mut granted = Vec::new();
            if let Some((donor, allocator)) = &decision.donor {
                decision_outcomes[*donor].iter().for_each(|donor_outcome| {
                    allocator
                        .record_extra_trials(case.index(), donor_outcome.verdict.uncertainty());
                });
                if probe_outcome.find_stopping_role().is_none() {
                    granted = allocator.allocate_trials(case.index(), |other| {
                        self.run_donor_world(case, *donor, allocator, other)
                    })?;
                }
            }
            let context = self.build_context(case, decision.arm.unwrap_or_default(), world);
            decision_outcomes.push(self.decision_runners[index].run_relic(
                &context,
                probe_outcome,
                granted,
            )?);
        }
        for (index, arm) in split.arms.iter().enumerate() {
            let decision = &split.decisions[arm.decision];
            let (world, probe_outcome) = &upstream[decision.probe_index];
            let arm_outcome = ArmOutcome {
                world,
                control: decision.config.control,
                tolerance: (decision.config.relic.as_ref())
                    .map_or(0.0, |stage| stage.settings.settings().tolerance),
                probe_outcome,
                relic: decision_outcomes[arm.decision].as_ref(),
                fixed: arm.fixed.and_then(|fixed| decision_outcomes[fixed].as_ref()),
                cell_names: &arm.cell_names,
                action_count: split.probe_configs[decision.probe_index].1.family.action_count(),
            };
            arm_outcome.record_measures(case, index);
            arm_outcome.record_component_measures(case, index);
            if case.get_retention() == EvidenceRetention::Retain {
                case.keep_packet(
                    &arm_outcome
                        .build_deployment_packet(case.make_origin(index, "evaluator"))
                        .to_link(),
                );
            }
            if let (Some(relic), Some(_)) = (arm_outcome.relic, &arm.monitor) {
                let context = self.build_context(case, index, world);
                if let Some(deployment_runner) = &mut self.deployment_runners[index]
                    && let Some(deployment_outcome) =
                        deployment_runner.run_deployment(context, probe_outcome, relic)?
                {
                    arm_outcome.record_deployment_measures(&deployment_outcome, case, index);
                    case.record_component_measures(index, &deployment_outcome.monitor);
                    case.keep_packet(&deployment_outcome.get_final_link());
                }
            }
        }
        Ok(())
    }

    fn run_donor_world(
        &mut self,
        case: &CaseRun,
        donor: usize,
        allocator: &MatchedAllocator,
        index: u64,
    ) -> Result<(), Fault> {
        let probe_index = self.split.decisions[donor].probe_index;
        let world = self.probe_runners[probe_index]
            .create_world(index, self.split.seed.derive_index(index))?;
        let context = CaseContext {
            record: EvidenceRetention::Discard,
            ..self.build_context(case, 0, &world)
        };
        let probe_outcome = self.probe_runners[probe_index].run_stages(&context)?;
        let active =
            self.decision_runners[donor].run_relic(&context, &probe_outcome, Vec::new())?;
        active
            .iter()
            .for_each(|active| allocator.record_extra_trials(index, active.verdict.uncertainty()));
        Ok(())
    }
}
