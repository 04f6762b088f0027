//! The component.

use super::dataset::find_reward_boundaries;
use super::round::Round;
use super::settings::Settings;
use rungs_packet::extend::{MemoryReason, MemoryRequest, MemoryRole, MemoryTask, Rollouts};
use rungs_packet::{Component, Fault, Input, Step, Uncertainty, Verdict};
use rungs_stats::Seed;

/// The built-in implementation of [`MemoryRole`].
#[derive(Debug, Clone)]
pub struct MemoryLearner {
    settings: Settings,
    task: Option<MemoryTask>,
}

impl MemoryLearner {
    /// Creates the component. `settings` is a result of [`Settings::into_validated`].
    pub fn new(settings: Settings) -> Self {
        Self { settings, task: None }
    }
}

impl Component<MemoryRole> for MemoryLearner {
    fn start(&mut self, input: &Input<MemoryRole>) -> Result<Step<MemoryRole>, Fault> {
        self.task = Some(input.task().clone());
        Ok(Step::Request(MemoryRequest {}))
    }

    fn observe(&mut self, log: &Rollouts) -> Result<Step<MemoryRole>, Fault> {
        let make_fault = |cause: String| Fault::new("dial-url", cause);
        let task = self.task.take().ok_or_else(|| make_fault("evidence without a task".into()))?;
        let verdict = if log.count_steps() == 0 {
            Verdict::Abstained { reason: MemoryReason::NoSteps }
        } else {
            if let Some(previous) = &task.previous {
                task.spaces.check_extension(&previous.extension).map_err(make_fault)?;
            }
            let stream = Seed::new("memory").derive_index(task.seed.into()).to_stream();
            let reward_boundaries = find_reward_boundaries(log);
            let mut round = Round { settings: self.settings, task, log, reward_boundaries, stream };
            let extension = round.fit_memory().map_err(|error| make_fault(error.to_string()))?;
            Verdict::Admitted { extension }
        };
        // The verdict is a proposal that only reports its fit; the gate makes the statistical claim.
        Ok(Step::Conclude(verdict, Uncertainty::Exact))
    }
}
