//! One replication: samples a log, runs the component, and scores its verdict against the truth.

use crate::cell::Cell;
use rayon::prelude::*;
use rungs_dial_url::{Diagnoser, Variant, diagnose_distribution};
use rungs_harness::{Block, CaseRun, Error, Experiment};
use rungs_packet::dial::{DialUrl, HISTORY_GAIN, ProcessClassification, ProcessType, Task, Truth};
use rungs_packet::{Component, EvidenceRetention, Fault, Interface, Packet, converse};
use rungs_worlds::finite::{Control, Recorder};
use std::sync::Arc;

/// The number of cases per split whose logs are saved. Logs are large and reproducible by seed.
const SAVED_LOG_COUNT: u64 = 2;

rungs_harness::measures! {
    /// The measures recorded per replication.
    pub enum Measured {
        Correct = ("correct", Rate, "the true type was recovered"),
        Abstained = ("abstained", Rate, "no type was named"),
        Wrong = ("wrong", Rate, "a wrong type was named"),
        Over = ("over_accommodated", Rate, "memory or holding times were named that the world lacks"),
        Under = ("under_accommodated", Rate, "the type named lacks the world's memory or holding times"),
        Memory = ("memory", Rate, "a type with memory was named"),
        Gain = ("gain", Signed, "estimated history gain, in nats a step"),
        ExactGain = ("exact_gain", Amount, "exact gain of the previous step under uniform actions, in nats"),
        Episodes = ("episodes", Amount, "episodes spent"),
    }
}

/// A cell, with ground truth that is visible only to the evaluator.
struct EvaluatedCell {
    cell: Cell,
    exact_gain: Option<f64>,
}

pub(crate) struct Replications(Vec<Vec<EvaluatedCell>>);

impl Replications {
    pub(crate) fn new(
        cells: Vec<Vec<Cell>>,
        should_stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<Self, Error> {
        let build_split = |cells: Vec<Cell>| {
            let mut evaluated: Vec<EvaluatedCell> = Vec::new();
            for cell in cells {
                if should_stop() {
                    return Err(Error::Interrupted);
                }
                let has_same_world = |other: &&EvaluatedCell| {
                    Arc::ptr_eq(&other.cell.world, &cell.world) && other.cell.steps == cell.steps
                };
                let exact_gain = evaluated
                    .iter()
                    .find(has_same_world)
                    .map_or_else(|| compute_exact_gain(&cell), |other| other.exact_gain);
                evaluated.push(EvaluatedCell { cell, exact_gain });
            }
            Ok(evaluated)
        };
        cells.into_par_iter().map(build_split).collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn collect_notes(&self) -> Vec<String> {
        let has_any_cell =
            |predicate: fn(&EvaluatedCell) -> bool| self.0.iter().flatten().any(predicate);
        let notes = [
            (
                has_any_cell(EvaluatedCell::is_unsupported),
                "The held-out rule reads discrete logs only, so it is not run on continuous worlds.",
            ),
            (
                has_any_cell(|evaluated| evaluated.infer_true_type().is_none()),
                "Verdicts are not scored where the true type is unknown: with rewards shuffled in a world with memory, or in a model too large for an exact gain.",
            ),
        ];
        notes.into_iter().filter(|note| note.0).map(|note| note.1.into()).collect()
    }
}

fn compute_exact_gain(cell: &Cell) -> Option<f64> {
    if cell.revealed {
        return Some(0.0);
    }
    let distribution = cell.world.model()?.compute_distribution(cell.steps).ok()?;
    Some(
        diagnose_distribution(&distribution, &rungs_dial_url::Settings::default())
            .ok()?
            .memory
            .gain
            .estimate,
    )
}

impl Experiment for Replications {
    fn run_block(&self, block: &mut Block) -> Result<(), Error> {
        let arms = &self.0[block.split_index()];
        let create_built_in =
            |settings: &_| Box::new(Diagnoser::new(*settings)) as Box<dyn Component<DialUrl>>;
        let create_component = |evaluated: &EvaluatedCell| {
            evaluated
                .cell
                .stage
                .as_ref()
                .map(|stage| stage.create_component(create_built_in))
                .transpose()
        };
        let mut components = arms.iter().map(create_component).collect::<Result<Vec<_>, _>>()?;
        block.for_each_case(|case| {
            let supported = arms
                .iter()
                .zip(&mut components)
                .enumerate()
                .filter(|(_, (evaluated, _))| !evaluated.is_unsupported());
            for (arm, (evaluated, component)) in supported {
                let typing = if let Some(component) = component {
                    evaluated.run_component(&mut **component, case, arm)?
                } else {
                    // Without the component, the model keeps its default type, MDP.
                    case.record_value(arm, Measured::Episodes, 0.0);
                    Some(ProcessClassification { process: ProcessType::Mdp, memory: None })
                };
                evaluated.score_verdict(typing, case, arm);
            }
            Ok(())
        })
    }
}

impl EvaluatedCell {
    fn is_unsupported(&self) -> bool {
        self.cell.get_built_in_variant() == Some(Variant::HeldOut)
            && self.cell.world.is_continuous()
    }

    /// Returns the true process type. A built-in world has its declared type. A model from a file
    /// has memory if its exact gain exceeds the threshold.
    fn infer_true_type(&self) -> Option<ProcessType> {
        let Cell { declared_type: built_as, revealed, control, stage, .. } = &self.cell;
        let threshold = stage
            .as_ref()
            .map_or(rungs_dial_url::Settings::default(), |stage| *stage.settings)
            .memory_threshold;
        let memory = !revealed
            && built_as
                .map(ProcessType::has_memory)
                .or(self.exact_gain.map(|gain| gain > threshold))?;
        let has_holding_times =
            *control != Control::ForcedNull && built_as.is_some_and(ProcessType::has_holding_times);
        (!memory || *control != Control::ShuffledRewards)
            .then_some(ProcessType::from_constructors(memory, has_holding_times))
    }

    fn run_component(
        &self,
        component: &mut dyn Component<DialUrl>,
        case: &mut CaseRun,
        arm: usize,
    ) -> Result<Option<ProcessClassification>, Fault> {
        let Cell { ref world, steps, behaviour, control, episodes, ref stage, .. } = self.cell;
        let producer = stage.as_ref().map_or_default(rungs_harness::Stage::format_producer);
        let _span = tracing::debug_span!("component", name = producer).entered();
        let task =
            Packet::new_exact(case.make_origin(arm, "runner"), Vec::new(), Task { episodes });
        let input = Interface::default()
            .open::<DialUrl>(task, ())
            .map_err(|error| Fault::new("runner", error))?;
        let mut recorder = Recorder {
            world,
            steps,
            behaviour,
            control,
            stream: case.derive_seed().derive_child("episodes").to_stream(),
        };
        let record = if case.index() < SAVED_LOG_COUNT {
            case.get_retention()
        } else {
            EvidenceRetention::Discard
        };
        let outcome =
            converse(component, &input, &mut recorder, case.make_origin(arm, producer), record)?;

        case.keep_packet(&outcome.verdict.to_link());
        case.record_component_measures(arm, &outcome);
        case.record_value(arm, Measured::Episodes, outcome.total_cost as f64);
        if let Some(gain) = outcome
            .verdict
            .uncertainty()
            .intervals()
            .iter()
            .find(|interval| interval.name == HISTORY_GAIN)
        {
            case.record_value(arm, Measured::Gain, gain.estimate);
        }
        Ok(outcome.verdict.body().as_admitted().copied())
    }

    fn score_verdict(&self, typing: Option<ProcessClassification>, case: &mut CaseRun, arm: usize) {
        let inferred = typing.map(|typing| typing.process);
        case.record_value(arm, Measured::Abstained, inferred.is_none());
        case.record_value(arm, Measured::Memory, inferred.is_some_and(ProcessType::has_memory));
        if let Some(gain) =
            self.exact_gain.filter(|_| self.cell.control != Control::ShuffledRewards)
        {
            case.record_value(arm, Measured::ExactGain, gain);
        }
        let Some(truth) = self.infer_true_type() else { return };
        case.keep_packet(
            &Packet::new_exact(
                case.make_origin(arm, "world"),
                Vec::new(),
                Truth { process: truth },
            )
            .to_link(),
        );

        // A file's exact gain is the mean for the previous step. It cannot refute memory of earlier
        // steps or, if it is positive, memory that decides a few steps of each episode.
        let may_be_concentrated = self.cell.get_built_in_variant() == Some(Variant::Scan)
            && self.exact_gain.is_some_and(|gain| gain > 1e-9);
        let memory = typing.and_then(|typing| typing.memory);
        if memory.is_some_and(|gain| gain.lag > 1 || may_be_concentrated)
            && !truth.has_memory()
            && self.cell.declared_type.is_none()
            && !self.cell.revealed
        {
            return;
        }
        let has_extra_constructor = |a: ProcessType, b: ProcessType| {
            a.has_memory() && !b.has_memory() || a.has_holding_times() && !b.has_holding_times()
        };
        case.record_value(arm, Measured::Correct, inferred == Some(truth));
        case.record_value(arm, Measured::Wrong, inferred.is_some_and(|inferred| inferred != truth));
        case.record_value(
            arm,
            Measured::Over,
            inferred.is_some_and(|inferred| has_extra_constructor(inferred, truth)),
        );
        case.record_value(
            arm,
            Measured::Under,
            inferred.is_some_and(|inferred| has_extra_constructor(truth, inferred)),
        );
    }
}
