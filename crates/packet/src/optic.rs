//! OPTIC's packets. OPTIC certifies that a compound probe satisfies its contract.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::clic::{self, validate_pull_count, validate_scaled_rewards};
use crate::role::{check_condition, validate_index, validate_weights};
use crate::{Extension, Packet, Payload, Role};

/// The role that certifies a probe. Its budget is in episodes.
#[derive(Debug, Clone, Copy)]
pub enum Optic {}

/// OPTIC's verdict.
pub type Verdict = crate::Verdict<Probe>;

/// The maximum number of operations in a script, and of primitives in a sequence.
pub const MAX_LENGTH: usize = 16;

/// The task of deciding whether a probe identifies the regime that CLIC admitted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Task {
    /// The number of primitives, indexed from 0.
    pub primitives: u32,
    /// The registered probe, as primitives in order; `null` when OPTIC must find one.
    pub probe: Option<Vec<u32>>,
    /// The size of the registered alphabet: a valid response is an integer below this value.
    pub responses: u32,
    /// The two actions of CLIC's distinction.
    pub actions: [u32; 2],
    /// The maximum number of episodes that may be requested.
    pub budget: u64,
}

/// A request to run scripts, each in separate new episodes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// The scripts.
    pub scripts: Vec<Script>,
}

/// The sequence of operations to run in each episode.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Script {
    /// The operations, in order.
    pub operations: Vec<Operation>,
    /// The number of episodes; `null` requests the exact distribution instead of a sample.
    pub episodes: Option<u32>,
}

/// One operation of a script.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Operation {
    /// Run these primitives in order, and read the response.
    Run(Vec<u32>),
    /// Pull an action several times, and read its mean reward.
    Pull {
        /// The action: one of the task's two.
        action: u32,
        /// The number of pulls.
        times: u32,
    },
}

impl Script {
    /// Returns the number of `Run` operations, which is the number of responses per episode.
    pub fn count_runs(&self) -> usize {
        self.operations.iter().filter(|operation| matches!(operation, Operation::Run(_))).count()
    }

    /// Returns the number of `Pull` operations, which is the number of mean rewards per episode.
    pub fn count_pulls(&self) -> usize {
        self.operations.len() - self.count_runs()
    }
}

/// The results of the requested scripts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    /// One entry for each script, in the order requested.
    pub readings: Vec<ScriptResults>,
}

/// The results of one script, concatenated in episode order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Readings")]
#[serde(deny_unknown_fields)]
pub struct ScriptResults {
    /// The script that was run.
    pub script: Script,
    /// The response to each `run`; `null` where it did not complete.
    pub responses: Vec<Option<u32>>,
    /// The mean reward of each `pull`, scaled to the unit interval.
    pub rewards: Vec<f64>,
    /// Empty for a sample. For the exact distribution, the probability of each episode; `rewards`
    /// are then expected values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub weights: Vec<f64>,
}

impl ScriptResults {
    /// Returns each episode's responses, mean rewards and weight, which is 1 in a sample.
    pub fn iter_episodes(&self) -> impl Iterator<Item = (&[Option<u32>], &[f64], f64)> {
        let (runs, pulls) = (self.script.count_runs(), self.script.count_pulls());
        (0..self.episode_count()).map(move |i| {
            let weight = self.weights.get(i).copied().unwrap_or(1.0);
            (&self.responses[i * runs..][..runs], &self.rewards[i * pulls..][..pulls], weight)
        })
    }

    fn episode_count(&self) -> usize {
        self.script.episodes.map_or(self.weights.len(), |episodes| episodes as usize)
    }
}

/// A certified probe.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    /// The probe's primitives, in order.
    pub sequence: Vec<u32>,
    /// The size of the probe's response alphabet.
    pub responses: u32,
}

/// A clause of the probe's contract.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error,
)]
#[serde(rename_all = "kebab-case")]
pub enum Clause {
    /// The probe runs to completion and returns a response.
    #[error("the probe completes")]
    Completes,
    /// The response is in the registered alphabet.
    #[error("the probe answers within the alphabet")]
    Alphabet,
    /// The response is the same when the probe is repeated in one episode.
    #[error("the probe answers the same when repeated")]
    Repeatable,
    /// The action with the higher mean reward is the same before and after the probe.
    #[error("the probe leaves the regime alone")]
    Undisturbed,
    /// The response predicts which action has the higher mean reward.
    #[error("the probe reveals the regime")]
    Reveals,
    /// Neither a single primitive nor the reversed sequence identifies the regime.
    #[error("the probe's parts do not do its job")]
    Compound,
}

/// The reason why no probe was certified.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Reason {
    /// A clause is false (in a rejection) or undecided (in an abstention).
    #[error("not shown that {clause}")]
    Clause {
        /// The first such clause.
        clause: Clause,
    },
    /// No probe was registered, and none was found.
    #[error("no sequence of primitives was found to reveal the regime")]
    NoProbe,
}

impl Role for Optic {
    const NAME: &'static str = "optic";
    type Upstream = Packet<clic::Verdict>;
    type Task = Task;
    type Request = Request;
    type Evidence = Evidence;
    type Extension = Probe;

    fn get_budget(task: &Task) -> u64 {
        task.budget
    }

    fn compute_cost(request: &Request) -> u64 {
        request.scripts.iter().filter_map(|script| script.episodes).map(u64::from).sum()
    }

    fn check_request(task: &Task, request: &Request) -> Result<(), String> {
        request.scripts.iter().try_for_each(|script| {
            check_condition((1..=MAX_LENGTH).contains(&script.operations.len()), || {
                format!("a script must have from 1 to {MAX_LENGTH} operations")
            })?;
            script.operations.iter().try_for_each(|operation| match operation {
                Operation::Run(sequence) => validate_sequence(task, sequence),
                Operation::Pull { action, times } => validate_pull_count(*times).and_then(|()| {
                    check_condition(task.actions.contains(action), || {
                        format!("action {action} is not in the task's `actions`")
                    })
                }),
            })
        })
    }

    fn check_evidence(_: &Task, request: &Request, evidence: &Evidence) -> Result<(), String> {
        check_condition(
            evidence.readings.iter().map(|results| &results.script).eq(&request.scripts),
            || "`readings` must match the requested `scripts`, in order".into(),
        )?;
        evidence.readings.iter().try_for_each(|readings| {
            let (script, count) = (&readings.script, readings.episode_count());
            validate_weights(script.episodes.is_none(), &readings.weights, count)?;
            let is_complete = readings.responses.len() == count * script.count_runs()
                && readings.rewards.len() == count * script.count_pulls();
            check_condition(is_complete, || {
                "`responses` and `rewards` must have one entry per operation and episode".into()
            })?;
            validate_scaled_rewards(&readings.rewards)
        })
    }

    fn check_extension(task: &Task, probe: &Probe) -> Result<(), String> {
        validate_sequence(task, &probe.sequence)?;
        let is_registered = task.probe.as_ref().is_none_or(|sequence| *sequence == probe.sequence);
        check_condition(is_registered && probe.responses == task.responses, || {
            "`sequence` and `responses` must match the task's `probe` and `responses`".into()
        })
    }

    fn count_values(evidence: &Evidence) -> usize {
        let count_values = |results: &ScriptResults| {
            8 * results.script.operations.len() + results.responses.len() + results.rewards.len()
        };
        evidence.readings.iter().map(count_values).sum()
    }

    fn merge_evidence(pooled: &mut Evidence, batch: Evidence) {
        pooled.readings.extend(batch.readings);
    }
}

fn validate_sequence(task: &Task, sequence: &[u32]) -> Result<(), String> {
    check_condition((1..=MAX_LENGTH).contains(&sequence.len()), || {
        format!("a sequence must have from 1 to {MAX_LENGTH} primitives")
    })?;
    sequence
        .iter()
        .try_for_each(|&primitive| validate_index("primitive", primitive, task.primitives))
}

impl Payload for Task {
    const KIND: &'static str = "optic.task";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { primitives: 2, probe: Some(vec![0, 1]), responses: 2, actions: [0, 1], budget: 6400 }
    }
}

fn build_example_script() -> Script {
    let operations = vec![Operation::Run(vec![0, 1]), Operation::Pull { action: 0, times: 16 }];
    Script { operations, episodes: Some(2) }
}

impl Payload for Request {
    const KIND: &'static str = "optic.request";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self { scripts: vec![build_example_script()] }
    }
}

impl Payload for Evidence {
    const KIND: &'static str = "optic.evidence";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        let (responses, rewards) = (vec![Some(1), None], vec![0.75, 0.25]);
        let readings =
            ScriptResults { script: build_example_script(), responses, rewards, weights: vec![] };
        Self { readings: vec![readings] }
    }
}

impl Extension for Probe {
    const VERDICT: &'static str = "optic.verdict";
    const VERSION: u32 = 1;
    type Reason = Reason;

    fn build_example() -> Self {
        Self { sequence: vec![0, 1], responses: 2 }
    }
}
