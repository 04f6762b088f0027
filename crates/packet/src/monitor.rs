//! The monitor's packets. It deploys an admitted policy and revokes it if other actions earn more.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::role::check_condition;
use crate::{Extension, Packet, Payload, Role, relic};

/// The role that monitors a deployed policy. Its budget is in deployment episodes.
#[derive(Debug, Clone, Copy)]
pub enum Monitor {}

/// The monitor's verdict. Its extension is a revocation.
pub type Verdict = crate::Verdict<Revocation>;

/// The task of deploying the policy that RELIC admitted until it is revoked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Task {
    /// The number of contexts, indexed from 0.
    pub contexts: u32,
    /// The number of actions, indexed from 0.
    pub actions: u32,
    /// The minimum and maximum reward.
    pub reward_range: [f64; 2],
    /// The length of the deployment, in episodes.
    pub budget: u64,
}

/// A request for the next episodes of the deployment.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// The action for each context: the admitted policy, or an alternative during an audit.
    pub actions: Vec<u32>,
    /// The number of episodes. The world samples their contexts.
    pub episodes: u32,
}

/// The rewards of the requested episodes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    /// Each episode's reward, in order.
    pub rewards: Vec<f64>,
}

/// The revocation of an admitted policy, because other actions have a higher mean reward.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Revocation {
    /// The revoked policy.
    pub policy: relic::Policy,
    /// The number of episodes deployed before the revocation, including audits.
    pub episodes: u64,
}

/// The reason why the policy was not revoked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Reason {
    /// The deployment ended without a revocation.
    #[error("the policy stood to the end of the deployment, through {audits} audits")]
    Stood {
        /// The number of alarms that triggered an audit.
        audits: u32,
    },
}

impl Role for Monitor {
    const NAME: &'static str = "monitor";
    type Upstream = Packet<relic::Verdict>;
    type Task = Task;
    type Request = Request;
    type Evidence = Evidence;
    type Extension = Revocation;

    fn get_budget(task: &Task) -> u64 {
        task.budget
    }

    fn compute_cost(request: &Request) -> u64 {
        request.episodes.into()
    }

    fn check_request(task: &Task, request: &Request) -> Result<(), String> {
        validate_policy(task, &request.actions)
    }

    fn check_evidence(task: &Task, request: &Request, evidence: &Evidence) -> Result<(), String> {
        let ([min, max], rewards) = (task.reward_range, &evidence.rewards);
        check_condition(rewards.len() == request.episodes as usize, || {
            format!("{} entries in `rewards` do not match the requested count", rewards.len())
        })?;
        check_condition(rewards.iter().all(|reward| (min..=max).contains(reward)), || {
            format!("rewards must lie between {min} and {max}")
        })
    }

    fn check_extension(task: &Task, revocation: &Revocation) -> Result<(), String> {
        validate_policy(task, &revocation.policy.actions)
    }

    fn count_values(evidence: &Evidence) -> usize {
        evidence.rewards.len()
    }

    fn merge_evidence(pooled: &mut Evidence, batch: Evidence) {
        pooled.rewards.extend(batch.rewards);
    }
}

fn validate_policy(task: &Task, actions: &[u32]) -> Result<(), String> {
    relic::validate_policy(actions, task.contexts, task.actions)
}

impl Payload for Task {
    const KIND: &'static str = "monitor.task";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { contexts: 2, actions: 2, reward_range: [0.0, 1.0], budget: 10_000 }
    }
}

impl Payload for Request {
    const KIND: &'static str = "monitor.request";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { actions: vec![1, 0], episodes: 3 }
    }
}

impl Payload for Evidence {
    const KIND: &'static str = "monitor.evidence";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { rewards: vec![1.0, 0.0, 1.0] }
    }
}

impl Extension for Revocation {
    const VERDICT: &'static str = "monitor.verdict";
    const VERSION: u32 = 1;
    type Reason = Reason;

    fn build_example() -> Self {
        Self { policy: relic::Policy { actions: vec![1, 0] }, episodes: 1280 }
    }
}
