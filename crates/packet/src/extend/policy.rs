//! A policy on an extended state. It is data only: running one executes nothing from its file.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::environment::{Spaces, build_example_spaces};
use super::memory::build_example_extension;
use crate::Payload;
use crate::extension::{BeliefModel, StateExtension};
use crate::role::check_condition;

/// A complete, runnable policy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    /// The spaces of the environment.
    pub spaces: Spaces,
    /// The extension whose `model` gives the context and the belief at each step.
    pub extension: StateExtension,
    /// The choice of action.
    pub controller: Controller,
}

/// A mapping from a context and a belief to action probabilities.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Controller {
    /// The rules of each context of the model. The rule whose `values` have the largest expectation
    /// under the belief applies, and the first of equal ones.
    pub rules: Vec<Vec<Rule>>,
    /// The probability of each action in a context that has no rule or is not in the model.
    pub fallback: Vec<f64>,
}

/// One linear piece of a value function, with its action distribution.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// The expected return from each hidden state of the context.
    pub values: Vec<f64>,
    /// The probability of each action.
    pub probabilities: Vec<f64>,
}

impl Controller {
    /// Returns the action probabilities at `belief` in `context`, which is `None` if it is unknown.
    pub fn select_probabilities(&self, context: Option<u32>, belief: &[f64]) -> &[f64] {
        let mut best = (f64::NEG_INFINITY, &self.fallback);
        for rule in context.and_then(|index| self.rules.get(index as usize)).into_iter().flatten() {
            let value: f64 = rule.values.iter().zip(belief).map(|(v, p)| v * p).sum();
            if value > best.0 {
                best = (value, &rule.probabilities);
            }
        }
        best.1
    }

    /// Checks that the dimensions are those of `model`, and that each distribution sums to 1.
    ///
    /// # Errors
    /// With the violated condition.
    pub fn check_dimensions(&self, model: &BeliefModel, action_count: usize) -> Result<(), String> {
        let check_distribution = |probabilities: &[f64]| {
            let is_valid = probabilities.len() == action_count
                && probabilities.iter().all(|&probability| probability >= 0.0)
                && (probabilities.iter().sum::<f64>() - 1.0).abs() < 1e-6;
            check_condition(is_valid, || {
                format!("expected {action_count} action probabilities that sum to 1")
            })
        };
        check_distribution(&self.fallback)?;
        check_condition(self.rules.len() == model.contexts.len(), || {
            format!("`rules` must have one list for each of {} contexts", model.contexts.len())
        })?;
        self.rules.iter().zip(&model.contexts).try_for_each(|(rules, context)| {
            rules.iter().try_for_each(|Rule { values, probabilities }| {
                let is_valid = values.len() == context.start.len()
                    && values.iter().all(|value| value.is_finite());
                check_condition(is_valid, || {
                    "a rule's `values` must have one finite value per hidden state".into()
                })?;
                check_distribution(probabilities)
            })
        })
    }
}

impl Payload for Policy {
    const KIND: &'static str = "extend.policy";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        let rule = Rule { values: vec![1.0, 0.0], probabilities: vec![1.0, 0.0] };
        Self {
            spaces: build_example_spaces(),
            extension: build_example_extension(),
            controller: Controller { rules: vec![vec![rule]], fallback: vec![0.5, 0.5] },
        }
    }
}
