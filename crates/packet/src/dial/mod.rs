//! DIAL-URL's packets. DIAL-URL admits the minimal type of a decision process.

mod advice;
mod diagnosis;
mod evidence;

pub use advice::*;
pub use diagnosis::*;
pub use evidence::*;

use crate::role::check_condition;
use crate::{Extension, Payload, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The role that identifies a process's type. Its budget is in episodes.
#[derive(Debug, Clone, Copy)]
pub enum DialUrl {}

/// The name of the history gain's confidence interval in a verdict's uncertainty.
pub const HISTORY_GAIN: &str = "history gain";

/// DIAL-URL's verdict.
pub type Verdict = crate::Verdict<ProcessClassification>;

/// The task of finding the minimal type of a process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Task {
    /// The maximum number of episodes that may be requested.
    pub episodes: u32,
}

/// DIAL-URL's request for evidence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Request {
    /// Record new episodes.
    Episodes {
        /// The number of episodes.
        count: u32,
    },
    /// Return the exact distribution of the observables.
    Exact,
}

/// The observed data of the process.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    /// One log per `episodes` request.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub logs: Vec<Episodes>,
    /// The exact distribution, if it was requested.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub law: Option<StepDistribution>,
}

/// A process's minimal type.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Typing")]
#[serde(deny_unknown_fields)]
pub struct ProcessClassification {
    /// The process type.
    pub process: ProcessType,
    /// The lag and carrier of the memory; missing for a type without memory.
    pub memory: Option<LagGain>,
}

/// The reason why no type was admitted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Reason {
    /// The confidence interval of the history gain contains its threshold.
    #[error("memory is undecided")]
    Memory,
    /// The confidence interval of the fraction of deviating durations contains its threshold.
    #[error("holding times are undecided")]
    HoldingTimes,
    /// Both intervals contain their thresholds.
    #[error("memory and holding times are undecided")]
    Both,
}

/// The ground truth of a world, for evaluators only: no role accepts it as input.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Truth {
    /// The world's type.
    pub process: ProcessType,
}

impl Role for DialUrl {
    const NAME: &'static str = "dial-url";
    type Upstream = ();
    type Task = Task;
    type Request = Request;
    type Evidence = Evidence;
    type Extension = ProcessClassification;

    fn get_budget(task: &Task) -> u64 {
        task.episodes.into()
    }

    fn compute_cost(request: &Request) -> u64 {
        match *request {
            Request::Episodes { count } => count.into(),
            Request::Exact => 0,
        }
    }

    fn check_request(_: &Task, request: &Request) -> Result<(), String> {
        check_condition(*request != Request::Episodes { count: 0 }, || {
            "`count` must be at least 1".into()
        })
    }

    fn check_evidence(_: &Task, request: &Request, evidence: &Evidence) -> Result<(), String> {
        match (request, &evidence.logs[..], &evidence.law) {
            (Request::Exact, [], Some(_)) => Ok(()),
            (Request::Exact, ..) => Err("an exact request requires `law` and no `logs`".into()),
            (&Request::Episodes { count }, [log], None) if log.ends.len() == count as usize => {
                Ok(())
            }
            (Request::Episodes { count }, ..) => {
                Err(format!("expected no `law` and exactly one log of {count} episodes"))
            }
        }
    }

    fn check_extension(_: &Task, classification: &ProcessClassification) -> Result<(), String> {
        check_condition(
            classification.process.has_memory() == classification.memory.is_some(),
            || "`memory` must be set if and only if `process` is a type with memory".into(),
        )
    }

    fn merge_evidence(pooled: &mut Evidence, batch: Evidence) {
        pooled.logs.extend(batch.logs);
        pooled.law = batch.law.or(pooled.law.take());
    }
}

impl Payload for Task {
    const KIND: &'static str = "dial-url.task";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { episodes: 120 }
    }
}

impl Payload for Request {
    const KIND: &'static str = "dial-url.request";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self::Episodes { count: 1 }
    }
}

impl Payload for Evidence {
    const KIND: &'static str = "dial-url.evidence";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        let values =
            Values::Discrete { codes: vec![0, 1, 1], labels: vec!["left".into(), "right".into()] };
        let observation = vec![Column { name: "obs".into(), values }];
        Self {
            logs: vec![Episodes { ends: vec![3], observation, ..Episodes::default() }],
            law: None,
        }
    }
}

impl Extension for ProcessClassification {
    const VERDICT: &'static str = "dial-url.verdict";
    const VERSION: u32 = 1;
    type Reason = Reason;

    fn build_example() -> Self {
        let gain = Bounds { estimate: 0.085, low: 0.063, high: Some(0.109) };
        Self {
            process: ProcessType::Pomdp,
            memory: Some(LagGain { lag: 1, carrier: Carrier::Action, gain }),
        }
    }
}

impl Payload for Truth {
    const KIND: &'static str = "evaluator.process";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { process: ProcessType::Pomdp }
    }
}
