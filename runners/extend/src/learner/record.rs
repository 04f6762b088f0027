//! The settings and the results of a run with a learner. Run directories store this format.

use rungs_packet::extension::InputColumn;
use rungs_stats::Level;
use serde::{Deserialize, Serialize};

use super::encoder::Encoding;
use super::proposal::Proposal;

/// Everything that is fixed before the first rollout.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The name of the environment.
    pub environment: String,
    /// The observation columns, the action columns and the reward. The labels of a discrete column
    /// are consecutive integers.
    pub columns: Vec<InputColumn>,
    /// The root of every seed.
    pub seed: String,
    /// The number of steps of the random rollouts.
    pub steps: u64,
    /// The maximum number of steps of a rollout or of an evaluation episode.
    pub horizon: u32,
    /// The discount factor of the returns.
    pub discount: f64,
    /// The number of evaluation episodes of each trained policy.
    pub episodes: u32,
    /// The maximum number of training seeds of each arm.
    pub max_seeds: u32,
    /// One minus the probability of a false admission.
    pub level: Level,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            environment: String::new(),
            columns: Vec::new(),
            seed: "0".into(),
            steps: 20_000,
            horizon: 1000,
            discount: 1.0,
            episodes: 20,
            max_seeds: 8,
            level: Level::default(),
        }
    }
}

impl Settings {
    pub(super) fn check_ranges(&self) -> Result<(), String> {
        let counts = [
            ("steps", self.steps, 10_000_000),
            ("horizon", self.horizon.into(), 10_000_000),
            ("episodes", self.episodes.into(), 10_000),
            ("max_seeds", self.max_seeds.into(), 100),
        ];
        for (name, count, max) in counts {
            if !(1..=max).contains(&count) {
                return Err(format!("`{name}` must be from 1 to {max}; got {count}"));
            }
        }
        if !(self.discount > 0.0 && self.discount <= 1.0) {
            return Err(format!("`discount` must be in (0, 1]; got {}", self.discount));
        }
        Ok(())
    }
}

/// The observation on which a policy is trained.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Arm {
    /// The environment's own.
    Baseline,
    /// That observation with the extension.
    Extended,
}

impl Arm {
    /// Both arms, in the order in which they are trained.
    pub const ALL: [Self; 2] = [Self::Baseline, Self::Extended];

    /// The arm's name in registrations and seed paths.
    pub fn name(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Extended => "extended",
        }
    }
}

/// One training, with the evaluation of its policy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trial {
    /// The number of steps that the learner took.
    pub training_steps: u64,
    /// The number of steps of the evaluation.
    pub evaluation_steps: u64,
    /// The return of each evaluation episode.
    pub returns: Vec<f64>,
}

impl Trial {
    /// Returns the mean of `returns`, which is the trial's score in the gate.
    pub fn compute_score(&self) -> f64 {
        self.returns.iter().sum::<f64>() / self.returns.len() as f64
    }
}

/// A run's settings, and its results so far.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    /// The settings.
    pub settings: Settings,
    /// The result of the rollouts; missing before they are diagnosed.
    pub proposal: Option<Proposal>,
    /// The trials, which alternate between the arms in the order of [`Arm::ALL`].
    pub trials: Vec<Trial>,
}

impl Record {
    /// Returns the score of each trial of `arm`.
    pub fn list_scores(&self, arm: Arm) -> Vec<f64> {
        self.trials.iter().skip(arm as usize).step_by(2).map(Trial::compute_score).collect()
    }

    /// Returns the values that are appended to the observation of the extended arm.
    pub fn get_encoding(&self) -> Encoding {
        self.proposal.as_ref().map_or_default(|proposal| proposal.encoding.clone())
    }
}
