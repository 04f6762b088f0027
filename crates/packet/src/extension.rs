//! The state extension: named features of the history that are appended to the observation.
//!
//! This module holds the data only; the `rungs-features` crate computes the values.

use crate::Payload;
use crate::role::{check_condition, validate_index};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A list of causal history features, with the columns that they read.
///
/// A feature at step `t` reads the observations up to `t`, and the actions, rewards and durations
/// before `t`. Columns are identified by name and values by label, so an extension applies to any
/// log or environment that has these columns.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StateExtension {
    /// The columns that the features read. Their names are distinct.
    pub inputs: Vec<InputColumn>,
    /// The features, one per added column. Their names are distinct.
    pub features: Vec<Feature>,
    /// The learned model whose belief the `belief` features read; missing if there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<BeliefModel>,
    /// The log that was diagnosed; missing if the extension has another origin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<LogDescription>,
}

/// The columns of a diagnosed log, and how it was read.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LogDescription {
    /// The names of all observation columns; empty if the log has none.
    pub observation: Vec<String>,
    /// The names of all action columns; empty if the log has none.
    pub action: Vec<String>,
    /// The options of the reader that differ from their defaults, by name.
    pub options: std::collections::BTreeMap<String, serde_json::Value>,
}

/// A column that a feature reads.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InputColumn {
    /// The column's name. The step duration is named `duration`.
    pub name: String,
    /// The part of a step that the column belongs to.
    pub role: ColumnRole,
    /// The known labels of a discrete column; empty for a continuous column.
    pub labels: Vec<String>,
}

/// The part of a step that a column belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ColumnRole {
    /// The observation, which is known before the step's action is chosen.
    Observation,
    /// The action.
    Action,
    /// The reward.
    Reward,
    /// The duration of the step.
    Duration,
}

/// One added column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Feature {
    /// The name of the added column, such as `cue_lag_3`.
    pub name: String,
    /// Whether the feature predicts the outcome. The other features complete the closure: they are
    /// needed to predict the next value of a predictive feature.
    pub predictive: bool,
    /// The function of the history.
    pub definition: Definition,
}

/// A function of the history that is updated in constant time per step.
///
/// `column` and `given` are names of inputs. The latest value of an observation column is the
/// current one; that of any other column belongs to the previous step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Definition {
    /// The value in an earlier step.
    Lag {
        /// The input.
        column: String,
        /// The number of steps before the current one; at least 1.
        lag: u32,
    },
    /// The latest value minus the value before it.
    Difference {
        /// The numeric input.
        column: String,
    },
    /// The first value in the episode.
    First {
        /// The input.
        column: String,
    },
    /// The latest value that is one of `values`.
    Latch {
        /// The discrete input.
        column: String,
        /// The labels that are retained.
        values: Vec<String>,
    },
    /// The number of completed steps in the episode.
    StepIndex,
    /// The number of steps since the value last changed.
    RunLength {
        /// The input.
        column: String,
    },
    /// The number of occurrences of `value` in the episode.
    Count {
        /// The discrete input.
        column: String,
        /// The label that is counted.
        value: String,
    },
    /// The sum of the values in the episode.
    Sum {
        /// The numeric input.
        column: String,
    },
    /// The mean of `column` over the completed steps in which `given` had `value`.
    ConditionalMean {
        /// The numeric input.
        column: String,
        /// The discrete input that selects the steps.
        given: String,
        /// The label that selects a step.
        value: String,
    },
    /// An exponential moving average that starts at the first value.
    MovingAverage {
        /// The numeric input.
        column: String,
        /// The weight of the previous average, in [0, 1).
        decay: f64,
    },
    /// The ridge regression slope `sum(x * y) / (prior_weight + sum(x * x))` over completed steps.
    RunningSlope {
        /// The terms that, with `intercept`, sum to `y`.
        response: Vec<Term>,
        /// The constant term of `y`.
        intercept: f64,
        /// The terms that sum to `x`.
        regressor: Vec<Term>,
        /// The ridge penalty; greater than 0.
        prior_weight: f64,
    },
    /// The probability of a hidden state of the current context, in the extension's `model`.
    Belief {
        /// The index of the hidden state. Its probability is 0 in a context that has fewer.
        state: u32,
    },
}

impl Definition {
    /// Returns the names of the inputs that the feature reads directly, the main one first.
    pub fn list_columns(&self) -> Vec<&str> {
        match self {
            Self::StepIndex | Self::Belief { .. } => Vec::new(),
            Self::Lag { column, .. }
            | Self::Difference { column }
            | Self::First { column }
            | Self::Latch { column, .. }
            | Self::RunLength { column }
            | Self::Count { column, .. }
            | Self::Sum { column }
            | Self::MovingAverage { column, .. } => vec![column],
            Self::ConditionalMean { column, given, .. } => vec![column, given],
            Self::RunningSlope { response, regressor, .. } => {
                response.iter().chain(regressor).map(|term| term.column.as_str()).collect()
            }
        }
    }
}

/// A weighted value from one completed step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Term {
    /// The numeric input.
    pub column: String,
    /// Whether the value is the observation after the step. It has no effect on other roles.
    pub next: bool,
    /// The coefficient.
    pub weight: f64,
}

/// A finite-state model of an environment, in which each hidden state belongs to one context.
///
/// A context is a combination of observed values. The model stores expected counts, which give both
/// its probabilities and the amount of evidence for them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BeliefModel {
    /// The names of the observation inputs, and then of the features, that form a context.
    pub columns: Vec<String>,
    /// The name of the discrete action input.
    pub action: String,
    /// The name of the reward input.
    pub reward: String,
    /// The ascending values that separate reward levels. A reward on one is in the upper level.
    pub reward_boundaries: Vec<f64>,
    /// The distinct contexts.
    pub contexts: Vec<Context>,
    /// The transitions that occurred, in ascending order of `from` and then `action`.
    pub transitions: Vec<Transition>,
}

/// One combination of observed values, with its hidden states.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Context {
    /// The value of each column: the label's number if all labels are numbers, or else its index.
    pub values: Vec<f64>,
    /// The expected number of episodes that started in each hidden state; at least one entry.
    pub start: Vec<f64>,
}

/// The steps that share a context, an action, a reward level and a next context.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Transition {
    /// The index of the context.
    pub from: u32,
    /// The index of the action's label.
    pub action: u32,
    /// The mean reward, which also identifies the level.
    pub reward: f64,
    /// The index of the next context; missing if the episode terminated.
    pub to: Option<u32>,
    /// The expected number of steps for each hidden state of `from`, and then each one of `to`. A
    /// termination has one entry per hidden state of `from`.
    pub counts: Vec<f64>,
}

impl BeliefModel {
    /// Returns the number of hidden states of `context`, which is 1 after a termination.
    pub fn count_states(&self, context: Option<u32>) -> usize {
        context.map_or(1, |index| self.contexts[index as usize].start.len())
    }

    /// Checks every index, dimension and count, for an environment with `action_count` actions.
    ///
    /// # Errors
    /// With the violated condition.
    pub fn check_dimensions(&self, action_count: usize) -> Result<(), String> {
        let are_counts = |counts: &[f64]| counts.iter().all(|count| (0.0..=1e15).contains(count));
        let Self { columns, reward_boundaries, contexts, transitions, .. } = self;
        let is_sorted = reward_boundaries.is_sorted()
            && transitions.is_sorted_by_key(|transition| (transition.from, transition.action));
        check_condition(is_sorted, || {
            "`reward_boundaries` and `transitions` must be in ascending order".into()
        })?;
        for Context { values, start } in contexts {
            let is_valid = values.len() == columns.len() && !start.is_empty() && are_counts(start);
            check_condition(is_valid, || {
                "a context must have one value per column, and counts of 0 or more in `start`"
                    .into()
            })?;
        }
        transitions.iter().try_for_each(|&Transition { from, action, reward, to, ref counts }| {
            validate_index("context", from.max(to.unwrap_or(0)), contexts.len() as u32)?;
            validate_index("action", action, action_count as u32)?;
            let size = self.count_states(Some(from)) * self.count_states(to);
            check_condition(
                counts.len() == size && are_counts(counts) && reward.is_finite(),
                || {
                    format!(
                        "a transition must have a finite `reward`, and {size} `counts` of 0 or more"
                    )
                },
            )
        })
    }
}

impl Payload for StateExtension {
    const KIND: &'static str = "state.extension";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        let labels = vec!["left".into(), "right".into()];
        let definition = Definition::First { column: "cue".into() };
        Self {
            inputs: vec![InputColumn { name: "cue".into(), role: ColumnRole::Observation, labels }],
            features: vec![Feature { name: "cue_first".into(), predictive: true, definition }],
            model: None,
            log: None,
        }
    }
}
