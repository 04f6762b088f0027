//! The result of `extend`.

use rungs_harness::RunDirectory;
use rungs_packet::extend::{Abstention, Outcome};
use rungs_packet::extension::Feature;
use rungs_packet::{Estimate, Payload};
use serde::Serialize;

use super::policy_file::PolicyFile;
use crate::{Error, ErrorClass, Result};

/// Whether a policy with memory was admitted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    /// It beat the memoryless policy on fresh episodes.
    Admit,
    /// The memoryless policy stays.
    Abstain,
}

/// The result of one run.
#[derive(Debug, Clone, Serialize)]
pub struct ExtendResult {
    /// The name of the environment.
    pub environment: String,
    /// The decision.
    pub decision: Decision,
    /// The reason for an abstention.
    pub reason: Option<Abstention>,
    /// That reason as a sentence.
    pub message: Option<String>,
    /// The number of steps of discovery.
    pub learning_steps: u64,
    /// The number of steps that the gate used.
    pub gate_steps: u64,
    /// The discount factor of every return.
    pub discount: f64,
    /// The maximum number of steps of an episode.
    pub horizon: u32,
    /// The memoryless return, the extended return and the gain; empty if the gate did not run.
    pub returns: Vec<Estimate>,
    /// The features of the admitted extension.
    pub extension: Vec<Feature>,
    /// The run directory, if the run was saved.
    pub directory: Option<String>,
    /// Everything that a report shows.
    #[serde(skip)]
    pub outcome: Outcome,
    /// The admitted policy, or else the memoryless one.
    #[serde(skip)]
    pub policy: PolicyFile,
}

impl ExtendResult {
    /// Creates the result of a run in `environment` that is not saved yet.
    pub fn from_parts(environment: String, outcome: Outcome, policy: PolicyFile) -> Self {
        Self {
            environment,
            decision: outcome.abstention.as_ref().map_or(Decision::Admit, |_| Decision::Abstain),
            reason: outcome.abstention.clone(),
            message: outcome.abstention.as_ref().map(ToString::to_string),
            learning_steps: outcome.learning_steps,
            gate_steps: outcome.gate_steps,
            discount: outcome.discount,
            horizon: outcome.horizon,
            returns: outcome.returns.clone(),
            extension: policy.policy().extension.features.clone(),
            directory: None,
            outcome,
            policy,
        }
    }

    /// Reads the result of the finished run `directory`.
    pub(super) fn from_directory(environment: String, directory: &RunDirectory) -> Result<Self> {
        for rung in directory.rungs() {
            for packet in rung.read_packets()? {
                let packet = packet?;
                if packet.kind == Outcome::KIND {
                    let outcome = packet.open::<Outcome>().map_err(Error::input)?.body().clone();
                    let policy = PolicyFile::from_path(directory.path())?;
                    return Ok(Self::from_parts(environment, outcome, policy));
                }
            }
        }
        let message = format!("{} has no `{}`", directory.path().display(), Outcome::KIND);
        Err(Error::new(ErrorClass::Check, message))
    }
}
