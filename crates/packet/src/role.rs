//! The definition of a role, and the checks that roles share.

use crate::{Extension, Payload, Upstream};

/// One stage of a workflow, defined by its payload types and their validation rules.
///
/// The `check_*` functions return an error message that describes the violation.
pub trait Role: Sized + 'static {
    /// The role's name, such as `relic`.
    const NAME: &'static str;
    /// The verdicts that must be admissions before this role is evaluated.
    type Upstream: Upstream;
    /// The specification of the decision that the component must make.
    type Task: Payload;
    /// A request for evidence.
    type Request: Payload;
    /// The response to a request.
    type Evidence: Payload;
    /// The type that the component can admit.
    type Extension: Extension;

    /// Returns the maximum total request cost for `task`, in the role's unit.
    fn get_budget(task: &Self::Task) -> u64;
    /// Returns the cost of `request`. Each request is charged at least 1 against the budget.
    fn compute_cost(request: &Self::Request) -> u64;
    /// Checks that `request` is valid for `task`.
    ///
    /// # Errors
    /// With the violated condition.
    fn check_request(task: &Self::Task, request: &Self::Request) -> Result<(), String>;
    /// Checks that `evidence` is a valid response to `request`.
    ///
    /// # Errors
    /// With the violated condition.
    fn check_evidence(
        task: &Self::Task,
        request: &Self::Request,
        evidence: &Self::Evidence,
    ) -> Result<(), String>;
    /// Checks that `extension` is valid for `task`.
    ///
    /// # Errors
    /// With the violated condition.
    fn check_extension(task: &Self::Task, extension: &Self::Extension) -> Result<(), String>;
    /// Appends `batch`, one round's evidence, to `pooled`, the evidence of the earlier rounds.
    fn merge_evidence(pooled: &mut Self::Evidence, batch: Self::Evidence);
    /// Returns the approximate number of values in the evidence, for roles where it is unbounded.
    fn count_values(_evidence: &Self::Evidence) -> usize {
        0
    }
}

/// Returns `Ok` if `condition` is true, and otherwise the message from `format_error`.
pub(crate) fn check_condition(
    condition: bool,
    format_error: impl FnOnce() -> String,
) -> Result<(), String> {
    if condition { Ok(()) } else { Err(format_error()) }
}

/// Checks that `index` is below `count`. `item_name` labels the index in the error message.
pub(crate) fn validate_index(item_name: &str, index: u32, count: u32) -> Result<(), String> {
    check_condition(index < count, || {
        format!("there is no {item_name} {index}: the task has {count}, from 0")
    })
}

/// Checks that `weights` is a distribution over `outcome_count` outcomes if `is_exact`, else empty.
pub(crate) fn validate_weights(
    is_exact: bool,
    weights: &[f64],
    outcome_count: usize,
) -> Result<(), String> {
    if !is_exact {
        return check_condition(weights.is_empty(), || {
            "`weights` must be empty for sampled evidence".into()
        });
    }
    let is_normalized = (weights.iter().sum::<f64>() - 1.0).abs() < 1e-6;
    check_condition(
        weights.len() == outcome_count && is_normalized && weights.iter().all(|&w| w >= 0.0),
        || "`weights` of exact evidence must have one probability per outcome and sum to 1".into(),
    )
}
