//! The configuration of one run, and the calls that all of its stages make.

use super::components::Slot;
use rungs_packet::extend::{Environment, Plan, Round};
use rungs_packet::{
    EvidenceRetention, Fault, Interface, Origin, Packet, Role, Source, Upstream, Verdict, converse,
};
use rungs_stats::Seed;
use std::ops::ControlFlow;

/// The budgets and the objective of one run.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Limits {
    /// The number of steps of discovery; at least 1.
    pub steps: u64,
    /// The maximum number of steps of the gate.
    pub gate_steps: u64,
    /// The discount factor, in (0, 1).
    pub discount: f64,
    /// The maximum number of steps of an episode; at least 1.
    pub horizon: u32,
}

/// An event of a run.
#[derive(Debug, Clone, Copy)]
pub enum Progress<'a> {
    /// An episode of discovery ended, with this many steps in total.
    Learning(u64),
    /// A round of discovery ended, with its plan.
    Round(&'a Round, &'a Plan),
    /// A pair of the gate's episodes ended, with this many steps in total.
    Gate(u64),
}

/// The reason why a run ended without an outcome.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum WorkflowError {
    /// The environment or a component failed.
    #[error(transparent)]
    Fault(#[from] Fault),
    /// `on_progress` stopped the run.
    #[error("interrupted")]
    Interrupted,
}

/// One run. Its result depends only on these fields and on the responses of the environment.
pub struct Workflow<'a> {
    /// The environment.
    pub environment: &'a mut dyn Environment,
    /// The budgets and the objective.
    pub limits: Limits,
    /// The root of every random stream, and of the seed of every episode.
    pub seed: Seed,
    /// The origin of the runner's packets.
    pub origin: Origin,
    /// Whether verdicts retain their evidence.
    pub retention: EvidenceRetention,
    /// Receives each event, and may stop the run.
    pub on_progress: &'a mut dyn FnMut(Progress) -> ControlFlow<()>,
}

/// The named values that the components report, with their role's name.
pub(super) type Measures = Vec<(&'static str, Vec<(String, f64)>)>;

impl Workflow<'_> {
    pub(super) fn report_progress(&mut self, event: Progress) -> Result<(), WorkflowError> {
        (self.on_progress)(event).continue_value().ok_or(WorkflowError::Interrupted)
    }
}

/// Runs the components' tasks, and collects their measures.
pub(super) struct Dispatcher {
    pub origin: Origin,
    pub retention: EvidenceRetention,
    pub measures: Measures,
}

impl Dispatcher {
    /// Runs `task` on the component in `slot`. `task_packet` already has its parents.
    pub(super) fn run_packet<R: Role>(
        &mut self,
        slot: &mut Slot<R>,
        (task, upstream): (Packet<R::Task>, R::Upstream),
        source: &mut impl Source<R>,
    ) -> Result<Packet<Verdict<R::Extension>>, Fault> {
        let _span = tracing::debug_span!("component", name = slot.producer).entered();
        let input = Interface::default()
            .open::<R>(task, upstream)
            .map_err(|error| Fault::new("runner", error))?;
        let origin = self.origin.with_producer(&*slot.producer);
        let outcome = converse(&mut *slot.component, &input, source, origin, self.retention)?;
        self.measures.retain(|(role, _)| *role != R::NAME);
        self.measures.push((R::NAME, outcome.measures));
        Ok(outcome.verdict)
    }

    /// Runs `task`, which depends on `upstream`, on the component in `slot`.
    pub(super) fn run_task<R: Role>(
        &mut self,
        slot: &mut Slot<R>,
        task: R::Task,
        upstream: R::Upstream,
        source: &mut impl Source<R>,
    ) -> Result<Packet<Verdict<R::Extension>>, Fault> {
        let task = Packet::new_exact(self.origin.clone(), upstream.collect_links(), task);
        self.run_packet(slot, (task, upstream), source)
    }
}
