//! The gate over training seeds, and the request that follows from it.
//!
//! Every trial has its own training and evaluation seeds, so the scores are exchangeable if the
//! extension changes nothing. The unpaired test that this allows needs fewer seeds than a paired one.

use rand::RngExt;
use rungs_relic::agents::{CandidateGate, ComparisonResult, PairSample, Procedure, Schedule};
use rungs_relic::sequential::Design;
use rungs_stats::{FrequencyTable, Interval, Seed};
use serde::Serialize;

use super::record::{Arm, Record, Settings, Trial};

/// The gate spends most of its error rate at multiples of this number of seeds.
const SEED_BATCH_SIZE: u64 = 4;

/// The work that a run needs next.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Request {
    /// Run a random policy for the `steps` of the settings.
    Rollouts {
        /// The seed of the episodes and of the actions.
        seed: u32,
    },
    /// Train a policy, and evaluate it.
    Trial {
        /// The observation to train on.
        arm: Arm,
        /// The number of earlier trials of that arm.
        index: usize,
        /// The learner's seed.
        seed: u32,
        /// The seed of each evaluation episode.
        evaluation_seeds: Vec<u32>,
    },
}

/// The reason why the extension was not admitted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Reason {
    /// The rollouts show that the observation is a state.
    NoMemory,
    /// The rollouts are undecided, or show memory that no feature captures.
    NoExtension,
    /// The return is significantly lower with the extension.
    Worse,
    /// The gain is not significant after the last seed.
    Inconclusive,
}

/// A named mean over training seeds. An infinite bound is serialized as `null`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct MeanEstimate {
    /// The name, from `RETURN_NAMES`.
    pub name: &'static str,
    /// The point estimate.
    pub estimate: f64,
    /// The lower bound.
    pub low: f64,
    /// The upper bound.
    pub high: f64,
}

/// The result of a finished run.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Comparison {
    /// Why the extension was not admitted; missing if it was.
    pub reason: Option<Reason>,
    /// The number of training seeds of each arm.
    pub seed_count: usize,
    /// The return of each arm, and the gain; empty if nothing was trained.
    pub returns: Vec<MeanEstimate>,
}

impl Settings {
    pub(super) fn build_procedure(&self) -> Procedure {
        let design = Design { level: self.level, batch: SEED_BATCH_SIZE, ..Design::default() };
        Procedure::new(design, Schedule::Horizon(self.max_seeds.into()), false, 2)
    }

    /// Draws seeds below 2^31, which every library accepts.
    fn iter_seeds(&self, name: &str, index: usize) -> impl Iterator<Item = u32> + use<> {
        let seed = Seed::new(&self.seed).derive_child("learner").derive_child(name);
        let mut stream = seed.derive_index(index as u64).to_stream();
        std::iter::repeat_with(move || stream.random::<u32>() >> 1)
    }
}

fn build_sample(scores: &[Vec<f64>; 2], count: usize) -> PairSample {
    PairSample::Unpaired(scores.each_ref().map(|arm| arm[..count].iter().copied().collect()))
}

impl Record {
    /// Starts a run.
    ///
    /// # Errors
    /// With the cause, if a setting is out of range, or no scores could pass the gate.
    pub fn new(settings: Settings) -> Result<Self, String> {
        settings.check_ranges()?;
        let count = settings.max_seeds;
        let separated = [0, 10].map(|arm| (0..count).map(|i| f64::from(arm * count + i)).collect());
        let gate = CandidateGate { procedure: &settings.build_procedure(), margin: 0.0 };
        if gate.decide_comparison(&PairSample::Unpaired(separated).into())
            != ComparisonResult::Better
        {
            let level = settings.level.get();
            return Err(format!("`max_seeds` is too small to admit at level {level}; got {count}"));
        }
        Ok(Self { settings, proposal: None, trials: Vec::new() })
    }

    /// Checks a record that was read from a file, by adding its trials again.
    ///
    /// # Errors
    /// As [`Record::new`] and [`Record::add_trial`].
    pub fn check_consistency(&self) -> Result<(), String> {
        let mut copy =
            Self { proposal: self.proposal.clone(), ..Self::new(self.settings.clone())? };
        self.trials.iter().try_for_each(|trial| copy.add_trial(trial.clone()))
    }

    /// Adds the result of the requested trial.
    ///
    /// # Errors
    /// If no trial is requested, or `trial` lacks a finite return for each episode.
    pub fn add_trial(&mut self, trial: Trial) -> Result<(), String> {
        if !matches!(self.plan_request(), Some(Request::Trial { .. })) {
            return Err(format!("no trial is expected after the first {}", self.trials.len()));
        }
        let count = self.settings.episodes as usize;
        if trial.returns.len() != count || !trial.compute_score().is_finite() {
            return Err(format!("a trial must have {count} finite returns"));
        }
        self.trials.push(trial);
        Ok(())
    }

    /// Returns the next request, or `None` if the run is finished.
    pub fn plan_request(&self) -> Option<Request> {
        let settings = &self.settings;
        if self.proposal.is_none() {
            return Some(Request::Rollouts { seed: settings.iter_seeds("rollouts", 0).next()? });
        }
        if self.decide_comparison().is_some() {
            return None;
        }
        let (arm, index) = (Arm::ALL[self.trials.len() % 2], self.trials.len() / 2);
        let mut seeds = settings.iter_seeds(arm.name(), index);
        let seed = seeds.next()?;
        let evaluation_seeds = seeds.take(settings.episodes as usize).collect();
        Some(Request::Trial { arm, index, seed, evaluation_seeds })
    }

    /// Returns the result, or `None` if the run is unfinished. The gate looks after every seed.
    pub fn decide_comparison(&self) -> Option<Comparison> {
        self.apply_procedure(&self.settings.build_procedure())
    }

    /// Decides with `procedure`, which is that of the settings and caches its boundaries.
    pub(super) fn apply_procedure(&self, procedure: &Procedure) -> Option<Comparison> {
        let proposal = self.proposal.as_ref()?;
        if proposal.encoding.outputs.is_empty() {
            let is_markov = proposal.process.is_some_and(|process| !process.has_memory());
            let reason = Some(if is_markov { Reason::NoMemory } else { Reason::NoExtension });
            return Some(Comparison { reason, seed_count: 0, returns: Vec::new() });
        }
        let (gate, seed_count) = (CandidateGate { procedure, margin: 0.0 }, self.trials.len() / 2);
        let scores = Arm::ALL.map(|arm| self.list_scores(arm));
        let evidence = build_sample(&scores, seed_count).into();
        let result = gate.decide_comparison(&evidence);
        let reason = match result {
            ComparisonResult::Undecided(_) => return None,
            ComparisonResult::Better => None,
            ComparisonResult::Worse => Some(Reason::Worse),
            _ => Some(Reason::Inconclusive),
        };
        let [baseline, extended] =
            scores.map(|arm| procedure.compute_mean_interval(&FrequencyTable::from_iter(arm)));
        let intervals = [baseline, extended, gate.estimate_gain(&evidence, result).0.interval];
        let returns = (rungs_packet::extend::RETURN_NAMES.into_iter().zip(intervals))
            .map(|(name, Interval { estimate, low, high })| MeanEstimate {
                name,
                estimate,
                low,
                high,
            })
            .collect();
        Some(Comparison { reason, seed_count, returns })
    }
}
