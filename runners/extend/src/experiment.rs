//! One replication: runs the workflow, and scores its policies on the true model.

use std::ops::ControlFlow;
use std::sync::Arc;

use rayon::prelude::*;
use rungs_harness::{Block, CaseRun, Error, Experiment};
use rungs_packet::{EvidenceRetention, Fault};
use rungs_worlds::finite::Model;

use crate::evaluator::{GapEstimator, Reference};
use crate::settings::Configuration;
use crate::workflow::{Progress, Workflow, WorkflowError, WorkflowResult};

/// The number of cases per split whose packets are saved. They are large and reproducible by seed.
const SAVED_CASE_COUNT: u64 = 2;
/// The fraction of the gap whose learning steps are measured.
const TARGET_FRACTION: f64 = 0.9;

rungs_harness::measures! {
    /// The measures recorded per replication.
    pub enum Measured {
        Admitted = ("admitted", Rate, "a policy with memory was admitted"),
        FalseAdmission = ("false_admission", Rate, "a policy was admitted where memory does not help"),
        GapClosed = ("gap_closed", Signed, "fraction of the gap between the memoryless and the planner's return that the resulting policy closes"),
        StepsToClose = ("steps_to_close", Amount, "learning steps until a candidate closes 90% of the gap, or else the budget"),
        LearningSteps = ("learning_steps", Amount, "steps of discovery"),
        GateSteps = ("gate_steps", Amount, "steps that the gate used"),
    }
}

/// The settings of one split and arm, with their model.
pub(crate) struct Cell {
    pub model: Arc<Model>,
    pub configuration: Configuration,
}

/// The cells by split and then by arm, each with the truth that only the evaluator sees.
pub(crate) struct Replications(Vec<Vec<(Cell, Arc<Reference>)>>);

impl Cell {
    fn get_discount(&self) -> f64 {
        self.configuration.resolve_limits(self.model.discount()).discount
    }

    fn has_null_control(&self) -> bool {
        self.configuration.is_revealed || self.configuration.has_shuffled_rewards
    }

    fn run_case(&self, reference: &Reference, case: &mut CaseRun, arm: usize) -> Result<(), Fault> {
        let Self { model, configuration } = self;
        let (seed, limits) = (case.derive_seed(), configuration.resolve_limits(model.discount()));
        let episode_count = configuration.evaluation_episodes;
        let estimator =
            GapEstimator::new(model, reference, episode_count, seed.derive_child("evaluator"))?;
        let (mut steps_to_close, mut fault) = (None, None);
        let mut evaluate_round = |progress: Progress| {
            if let (Some(estimator), Progress::Round(round, plan), None) =
                (&estimator, progress, steps_to_close)
            {
                match estimator.estimate_gap_closed(&plan.candidate.policy) {
                    Ok(closed) => {
                        steps_to_close = (closed >= TARGET_FRACTION).then_some(round.steps);
                    }
                    Err(error) => fault = Some(error),
                }
            }
            if case.should_stop() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let is_saved = case.index() < SAVED_CASE_COUNT;
        let workflow = Workflow {
            environment: &mut configuration.create_environment(model),
            limits,
            seed,
            origin: case.make_origin(arm, "runner"),
            retention: if is_saved { case.get_retention() } else { EvidenceRetention::Discard },
            on_progress: &mut evaluate_round,
        };
        let result = workflow.run(&mut configuration.stages.create_components()?);
        let WorkflowResult { outcome, policy, measures, .. } =
            result.map_err(|error| match error {
                WorkflowError::Fault(fault) => fault,
                WorkflowError::Interrupted => Fault::new("runner", error),
            })?;
        fault.map_or(Ok(()), Err)?;
        if is_saved {
            case.keep_packet(&policy.to_link());
        }
        for (role, values) in &measures {
            case.record_reported_values(arm, role, values);
        }
        let (outcome, is_admitted) = (outcome.body(), outcome.body().abstention.is_none());
        case.record_value(arm, Measured::Admitted, is_admitted);
        case.record_value(arm, Measured::LearningSteps, outcome.learning_steps as f64);
        case.record_value(arm, Measured::GateSteps, outcome.gate_steps as f64);
        if matches!(reference, Reference::NoGap) {
            case.record_value(arm, Measured::FalseAdmission, is_admitted);
        }
        if let Some(estimator) = estimator {
            let steps = steps_to_close.unwrap_or(limits.steps);
            case.record_value(arm, Measured::StepsToClose, steps as f64);
            case.record_value(
                arm,
                Measured::GapClosed,
                estimator.estimate_gap_closed(policy.body())?,
            );
        }
        Ok(())
    }
}

impl Replications {
    pub(crate) fn new(
        cells: Vec<Vec<Cell>>,
        should_stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<Self, Error> {
        let build_split = |cells: Vec<Cell>| {
            let mut evaluated: Vec<(Cell, Arc<Reference>)> = Vec::new();
            for cell in cells {
                if should_stop() {
                    return Err(Error::Interrupted);
                }
                let is_same_problem = |(other, _): &&(Cell, _)| {
                    Arc::ptr_eq(&other.model, &cell.model)
                        && other.get_discount() == cell.get_discount()
                        && !other.has_null_control()
                };
                let reference = match evaluated.iter().find(is_same_problem) {
                    _ if cell.has_null_control() => Arc::new(Reference::NoGap),
                    Some((_, reference)) => reference.clone(),
                    None => Arc::new(Reference::from_model(&cell.model, cell.get_discount())?),
                };
                evaluated.push((cell, reference));
            }
            Ok(evaluated)
        };
        cells.into_par_iter().map(build_split).collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn collect_notes(&self) -> Vec<String> {
        let mut references = self.0.iter().flatten().map(|(_, reference)| &**reference);
        let note =
            "The gap is not measured in a model that is too large for the evaluator to plan in.";
        let has_unknown = references.any(|reference| matches!(reference, Reference::Unknown));
        has_unknown.then(|| note.into()).into_iter().collect()
    }
}

impl Experiment for Replications {
    fn run_block(&self, block: &mut Block) -> Result<(), Error> {
        let arms = &self.0[block.split_index()];
        block.for_each_case(|case| {
            let mut arms = arms.iter().enumerate();
            arms.try_for_each(|(arm, (cell, reference))| cell.run_case(reference, case, arm))
        })
    }
}
