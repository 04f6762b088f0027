//! DIAL-URL's role in `extend`: which memory predicts the outcome?

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::environment::{ACTION_COLUMN, REWARD_COLUMN, Rollouts, Spaces, build_example_spaces};
use crate::extension::{BeliefModel, ColumnRole, Context, InputColumn, StateExtension, Transition};
use crate::role::check_condition;
use crate::{Extension, Payload, Role};

/// The role that fits a model of the episodes so far. Its budget is one read of them.
#[derive(Debug, Clone, Copy)]
pub enum MemoryRole {}

/// The task of fitting a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MemoryTask {
    /// The spaces of the environment.
    pub spaces: Spaces,
    /// The model of the previous round, as a starting point; missing in the first round.
    pub previous: Option<Memory>,
    /// The seed of the search.
    pub seed: u32,
}

/// The request for all episodes of discovery so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MemoryRequest {}

/// The smallest model that was found for the episodes. It is a proposal, and proves nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Memory {
    /// The extension, which has a `model`. Its inputs are the observation columns in order, then
    /// `action` and `reward`. It has no features if the observation alone is the best model.
    pub extension: StateExtension,
    /// The log-likelihood gained over the observation alone, in nats per step, on the same episodes.
    pub gain: f64,
}

/// The reason why no model was fitted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum MemoryReason {
    /// The episodes have no step.
    #[error("there are no steps to fit")]
    NoSteps,
}

impl Memory {
    /// The extension's model.
    ///
    /// # Panics
    /// If there is none, which the role's checks exclude.
    pub fn model(&self) -> &BeliefModel {
        self.extension.model.as_ref().expect("the role requires a model")
    }
}

impl Spaces {
    /// Returns the inputs of an extension of this environment.
    pub fn build_inputs(&self) -> Vec<InputColumn> {
        let build_input = |name: &str, role, labels: &[String]| InputColumn {
            name: name.into(),
            role,
            labels: labels.to_vec(),
        };
        (self.observation.iter())
            .map(|column| build_input(&column.name, ColumnRole::Observation, &column.labels))
            .chain([
                build_input(ACTION_COLUMN, ColumnRole::Action, &self.actions),
                build_input(REWARD_COLUMN, ColumnRole::Reward, &[]),
            ])
            .collect()
    }

    /// Returns the model of `extension`, after checking that it is a valid one for these spaces.
    ///
    /// # Errors
    /// With the violated condition.
    pub fn check_extension<'a>(
        &self,
        extension: &'a StateExtension,
    ) -> Result<&'a BeliefModel, String> {
        check_condition(extension.inputs == self.build_inputs(), || {
            "`inputs` must be the observation columns, `action` and `reward`".into()
        })?;
        let model = extension.model.as_ref().ok_or("the extension must have a `model`")?;
        model.check_dimensions(self.actions.len())?;
        Ok(model)
    }
}

impl Role for MemoryRole {
    const NAME: &'static str = "dial-url";
    type Upstream = ();
    type Task = MemoryTask;
    type Request = MemoryRequest;
    type Evidence = Rollouts;
    type Extension = Memory;

    fn get_budget(_: &MemoryTask) -> u64 {
        1
    }

    fn compute_cost(_: &MemoryRequest) -> u64 {
        1
    }

    fn check_request(_: &MemoryTask, _: &MemoryRequest) -> Result<(), String> {
        Ok(())
    }

    fn check_evidence(task: &MemoryTask, _: &MemoryRequest, log: &Rollouts) -> Result<(), String> {
        log.check_spaces(&task.spaces)
    }

    fn check_extension(task: &MemoryTask, memory: &Memory) -> Result<(), String> {
        task.spaces.check_extension(&memory.extension).map(drop)
    }

    fn merge_evidence(pooled: &mut Rollouts, batch: Rollouts) {
        pooled.episodes.extend(batch.episodes);
    }

    fn count_values(log: &Rollouts) -> usize {
        3 * log.count_steps()
    }
}

impl Payload for MemoryTask {
    const KIND: &'static str = "extend.memory-task";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { spaces: build_example_spaces(), previous: None, seed: 1 }
    }
}

impl Payload for MemoryRequest {
    const KIND: &'static str = "extend.memory-request";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self {}
    }
}

impl Extension for Memory {
    const VERDICT: &'static str = "extend.memory-verdict";
    const VERSION: u32 = 1;
    type Reason = MemoryReason;

    fn build_example() -> Self {
        Self { extension: build_example_extension(), gain: 0.1 }
    }
}

pub(super) fn build_example_extension() -> StateExtension {
    let counts = vec![9.0, 0.0, 0.0, 9.0];
    let model = BeliefModel {
        columns: vec!["obs".into()],
        action: ACTION_COLUMN.into(),
        reward: REWARD_COLUMN.into(),
        reward_boundaries: Vec::new(),
        contexts: vec![Context { values: vec![0.0], start: vec![1.0, 1.0] }],
        transitions: vec![Transition { from: 0, action: 0, reward: 1.0, to: Some(0), counts }],
    };
    let inputs = build_example_spaces().build_inputs();
    StateExtension { inputs, features: Vec::new(), model: Some(model), log: None }
}
