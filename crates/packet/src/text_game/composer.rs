//! The role that proposes a schema on discovery games and admits it on held-out games.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::task_kind::TaskKind;
use crate::candidate::{Clause, Comparison};
use crate::role::check_condition;
use crate::{Extension, Payload, Role};

/// The role that admits a composition of stages for one task type. Its budget is in compositions.
#[derive(Debug, Clone, Copy)]
pub enum Composer {}

/// The composer's verdict.
pub type Verdict = crate::Verdict<Plan>;

/// A predefined skill. The object and the target are the two entities in the task description.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// Search until an object can be taken.
    Find,
    /// Take the object.
    Take,
    /// Go to the target, or search for it.
    Reach,
    /// Apply a fridge to the held object.
    ApplyFridge,
    /// Apply a microwave to the held object.
    ApplyMicrowave,
    /// Apply a sink to the held object.
    ApplySinkbasin,
    /// Use the target.
    Use,
    /// Put the held object in the target.
    Place,
}

impl Stage {
    /// Every stage.
    pub const ALL: [Self; 8] = [
        Self::Find,
        Self::Take,
        Self::Reach,
        Self::ApplyFridge,
        Self::ApplyMicrowave,
        Self::ApplySinkbasin,
        Self::Use,
        Self::Place,
    ];
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The task of finding a schema for one task type.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Task {
    /// The task type.
    pub kind: TaskKind,
    /// The maximum number of compositions evaluated, including the one submitted for admission.
    pub budget: u64,
}

/// A request to evaluate compositions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Request {
    /// Run each composition on every discovery game, active from the first step.
    Discovery {
        /// The compositions.
        compositions: Vec<Vec<Stage>>,
    },
    /// Run the admission games with and without a schema. This request is allowed only once.
    Admission {
        /// The schema's stages.
        stages: Vec<Stage>,
        /// The number of consecutive identical actions that activates the schema.
        trigger: u32,
    },
}

/// The result of one composition on the discovery games.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Rehearsal")]
#[serde(deny_unknown_fields)]
pub struct CompositionResult {
    /// The composition.
    pub stages: Vec<Stage>,
    /// The number of games played.
    pub games: u32,
    /// The number of games won.
    pub won: u32,
    /// The number of games won or with every stage completed: it bounds any extension's wins.
    pub survived: u32,
    /// The total number of steps over all games.
    pub steps: u32,
}

/// The results of the requested games.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    /// One entry for each composition of a discovery request, in order. Otherwise empty.
    pub rehearsals: Vec<CompositionResult>,
    /// The response to an admission request. Otherwise absent.
    pub comparison: Option<Comparison>,
}

/// An admitted schema.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// The task type that the schema applies to.
    pub kind: TaskKind,
    /// The schema's stages, in order.
    pub stages: Vec<Stage>,
    /// The number of consecutive identical actions that activates the schema; 0 is always active.
    pub trigger: u32,
    /// The evidence on which the schema was admitted.
    pub comparison: Comparison,
}

/// The reason why no schema was admitted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Reason {
    /// No composition of the available stages won enough games to be submitted to the gate.
    #[error("the best of {tried} compositions won {won} of {games} discovery games")]
    NoComposition {
        /// The number of compositions evaluated.
        tried: u64,
        /// The maximum number of games that any composition won.
        won: u32,
        /// The number of discovery games.
        games: u32,
    },
    /// A clause of the gate failed or is undecided.
    #[error("{clause}")]
    Gate {
        /// The submitted composition.
        stages: Vec<Stage>,
        /// The first clause with the worst status.
        clause: Clause,
    },
}

impl Role for Composer {
    const NAME: &'static str = "relic";
    type Upstream = ();
    type Task = Task;
    type Request = Request;
    type Evidence = Evidence;
    type Extension = Plan;

    fn get_budget(task: &Task) -> u64 {
        task.budget
    }

    fn compute_cost(request: &Request) -> u64 {
        request.compositions().len().max(1) as u64
    }

    fn check_request(_: &Task, request: &Request) -> Result<(), String> {
        let is_empty = match request {
            Request::Discovery { compositions } => compositions.iter().any(Vec::is_empty),
            Request::Admission { stages, .. } => stages.is_empty(),
        };
        check_condition(!is_empty, || "a composition must have at least one stage".into())
    }

    fn check_evidence(_: &Task, request: &Request, evidence: &Evidence) -> Result<(), String> {
        let evaluated = evidence.rehearsals.iter().map(|result| &result.stages);
        check_condition(evaluated.eq(request.compositions()), || {
            "`rehearsals` must match the requested `compositions` one to one".into()
        })?;
        let is_admission = matches!(request, Request::Admission { .. });
        check_condition(evidence.comparison.is_some() == is_admission, || {
            "`comparison` must be set if and only if the request is an admission request".into()
        })
    }

    fn check_extension(task: &Task, plan: &Plan) -> Result<(), String> {
        check_condition(plan.kind == task.kind, || {
            format!("the schema must be for `{}`", task.kind)
        })
    }

    fn merge_evidence(pooled: &mut Evidence, batch: Evidence) {
        pooled.rehearsals.extend(batch.rehearsals);
        pooled.comparison = batch.comparison.or(pooled.comparison);
    }
}

impl Request {
    fn compositions(&self) -> &[Vec<Stage>] {
        match self {
            Self::Discovery { compositions } => compositions,
            Self::Admission { .. } => &[],
        }
    }
}

impl Payload for Task {
    const KIND: &'static str = "relic-schema.task";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { kind: TaskKind::Place, budget: 10_000 }
    }
}

impl Payload for Request {
    const KIND: &'static str = "relic-schema.request";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self::Discovery { compositions: vec![vec![Stage::Find, Stage::Take]] }
    }
}

impl Payload for Evidence {
    const KIND: &'static str = "relic-schema.evidence";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        let stages = vec![Stage::Find, Stage::Take];
        let result = CompositionResult { stages, games: 16, won: 0, survived: 16, steps: 56 };
        Self { rehearsals: vec![result], comparison: None }
    }
}

impl Extension for Plan {
    const VERDICT: &'static str = "relic-schema.verdict";
    const VERSION: u32 = 1;
    type Reason = Reason;

    fn build_example() -> Self {
        let stages = vec![Stage::Find, Stage::Take, Stage::Reach, Stage::Place];
        Self { kind: TaskKind::Place, stages, trigger: 3, comparison: Comparison::build_example() }
    }
}
