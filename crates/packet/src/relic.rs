//! RELIC's packets. RELIC admits a policy conditioned on the probe's response.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::role::{check_condition, validate_index};
use crate::{Extension, Packet, Payload, Role, clic, optic};

/// The role that admits a response-conditioned policy. Its budget is in decision trials.
#[derive(Debug, Clone, Copy)]
pub enum Relic {}

/// RELIC's verdict.
pub type Verdict = crate::Verdict<Policy>;

/// The task of selecting an action for each response.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Task {
    /// The number of contexts (the responses of OPTIC's probe), indexed from 0.
    pub contexts: u32,
    /// The number of actions, indexed from 0.
    pub actions: u32,
    /// The minimum and maximum reward.
    pub reward_range: [f64; 2],
    /// The maximum number of trials that may be requested.
    pub budget: u64,
    /// For a matched control, the number of extra trials per action allocated to each context.
    /// Empty if there is no such allocation.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub granted: Vec<u32>,
}

/// RELIC's request for evidence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Request {
    /// Run new trials.
    Trials {
        /// The cells to sample, with their trial counts.
        orders: Vec<Order>,
    },
    /// Return every cell's exact mean reward.
    Exact,
}

/// A request for trials of one action in one context.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Order {
    /// The context index.
    pub context: u32,
    /// The action index.
    pub action: u32,
    /// The number of trials.
    pub trials: u32,
}

/// The rewards of the requested trials.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    /// One entry for each order, in the order requested.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub batches: Vec<Batch>,
    /// For an exact request, each cell's mean reward in context-major order. Otherwise empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub means: Vec<f64>,
}

/// The sufficient statistics of one order's rewards.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    /// The context index.
    pub context: u32,
    /// The action index.
    pub action: u32,
    /// The number of trials run.
    pub trials: u32,
    /// The sum of the rewards.
    pub sum: f64,
    /// The sum of the squared rewards.
    pub squares: f64,
}

impl Batch {
    /// Whether rewards from `min` to `max` can have this `sum` and `squares`. Gates adapt to the
    /// variance, so an understated `squares` would cause false admissions.
    fn is_feasible(&self, [min, max]: [f64; 2]) -> bool {
        let trials = f64::from(self.trials);
        // Equal rewards minimize `squares`; rewards at the bounds of the range maximize it.
        let min_squares = self.sum * self.sum / trials.max(1.0);
        let max_squares = (min + max) * self.sum - trials * min * max;
        // Allows for the rounding error of a world that sums in single precision.
        let tolerance = 1e-4 * trials * (min * min).max(max * max);
        (min_squares - tolerance..=max_squares + tolerance).contains(&self.squares)
            && (trials > 0.0 || self.sum == 0.0)
    }
}

/// A response-conditioned policy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    /// The action for each context.
    pub actions: Vec<u32>,
}

impl Policy {
    /// Whether the action depends on the response, which the baseline language cannot express.
    pub fn is_differentiated(&self) -> bool {
        self.actions.windows(2).any(|pair| pair[0] != pair[1])
    }
}

/// Returns the name of a cell's interval in a verdict. Intervals with these names, in
/// context-major order, are scored for coverage.
pub fn cell_name(context: u32, action: u32) -> String {
    format!("context {context}, action {action}")
}

/// The reason why no policy was admitted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Reason {
    /// The gap between the best actions of an undecided context is too small for more trials.
    #[error("the margin in context {context} is {margin:.3}, too small to justify more trials")]
    SmallMargin {
        /// The context index.
        context: u32,
        /// The difference in mean reward between the best and the second-best action.
        margin: f64,
    },
    /// The same action is estimated to be best in every context, so the policy is no extension.
    #[error("one action looks best after every response")]
    NotDifferentiated,
    /// A context was still undecided when its trial budget was exhausted.
    #[error("the budget is spent, and context {context} is still open")]
    BudgetSpent {
        /// The first such context.
        context: u32,
    },
}

impl Role for Relic {
    const NAME: &'static str = "relic";
    type Upstream = (Packet<clic::Verdict>, Packet<optic::Verdict>);
    type Task = Task;
    type Request = Request;
    type Evidence = Evidence;
    type Extension = Policy;

    fn get_budget(task: &Task) -> u64 {
        task.budget
    }

    fn compute_cost(request: &Request) -> u64 {
        request.orders().iter().map(|order| u64::from(order.trials)).sum()
    }

    fn check_request(task: &Task, request: &Request) -> Result<(), String> {
        request.orders().iter().try_for_each(|order| {
            validate_index("context", order.context, task.contexts)?;
            validate_index("action", order.action, task.actions)
        })
    }

    fn check_evidence(task: &Task, request: &Request, evidence: &Evidence) -> Result<(), String> {
        let [min, max] = task.reward_range;
        let tolerance = 1e-9 * (max - min);
        let is_in_range = |mean: f64| (min - tolerance..=max + tolerance).contains(&mean);
        let cell_count = match request {
            Request::Exact => task.contexts as usize * task.actions as usize,
            Request::Trials { .. } => 0,
        };
        let returned_orders = (evidence.batches.iter())
            .map(|&Batch { context, action, trials, .. }| Order { context, action, trials });
        check_condition(returned_orders.eq(request.orders().iter().copied()), || {
            "`batches` must match the requested `orders` one to one".into()
        })?;
        check_condition(evidence.means.len() == cell_count, || {
            format!("{cell_count} entries are required in `means`")
        })?;
        let sampled = evidence.batches.iter().filter(|batch| batch.trials > 0);
        let mut means = sampled.map(|batch| batch.sum / f64::from(batch.trials));
        check_condition(
            means.all(is_in_range) && evidence.means.iter().copied().all(is_in_range),
            || format!("rewards must lie between {min} and {max}"),
        )?;
        check_condition(evidence.batches.iter().all(|batch| batch.is_feasible([min, max])), || {
            "`sum` and `squares` (the sum of squares) are infeasible for `reward_range`".into()
        })
    }

    fn check_extension(task: &Task, policy: &Policy) -> Result<(), String> {
        validate_policy(&policy.actions, task.contexts, task.actions)?;
        check_condition(policy.is_differentiated(), || {
            "the policy's `actions` must differ between at least two contexts".into()
        })
    }

    fn count_values(evidence: &Evidence) -> usize {
        5 * evidence.batches.len()
    }

    fn merge_evidence(pooled: &mut Evidence, batch: Evidence) {
        pooled.batches.extend(batch.batches);
        pooled.means.extend(batch.means);
    }
}

/// Checks that `policy` has `context_count` entries, each below `action_count`.
pub(crate) fn validate_policy(
    policy: &[u32],
    context_count: u32,
    action_count: u32,
) -> Result<(), String> {
    check_condition(policy.len() == context_count as usize, || {
        format!("a policy must have one action for each of the {context_count} contexts")
    })?;
    policy.iter().try_for_each(|&action| validate_index("action", action, action_count))
}

impl Request {
    /// Returns the orders, which are empty for an exact request.
    pub fn orders(&self) -> &[Order] {
        match self {
            Self::Trials { orders } => orders,
            Self::Exact => &[],
        }
    }
}

impl Payload for Task {
    const KIND: &'static str = "relic.task";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { contexts: 2, actions: 2, reward_range: [0.0, 1.0], budget: 640, granted: vec![] }
    }
}

impl Payload for Request {
    const KIND: &'static str = "relic.request";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self::Trials { orders: vec![Order { context: 0, action: 1, trials: 20 }] }
    }
}

impl Payload for Evidence {
    const KIND: &'static str = "relic.evidence";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        let batch = Batch { context: 0, action: 1, trials: 20, sum: 13.0, squares: 13.0 };
        Self { batches: vec![batch], means: vec![] }
    }
}

impl Extension for Policy {
    const VERDICT: &'static str = "relic.verdict";
    const VERSION: u32 = 1;
    type Reason = Reason;

    fn build_example() -> Self {
        Self { actions: vec![1, 0] }
    }
}
