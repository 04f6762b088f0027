//! The scores of two agents, on independent units. Higher scores are better.

use rungs_stats::spending::Pairing;
use rungs_stats::{FrequencyTable, Interval};

/// The scores of a baseline and a candidate.
#[derive(Debug, Clone, PartialEq)]
pub enum PairSample {
    /// The candidate's score minus the baseline's, on each unit.
    Paired(FrequencyTable),
    /// The baseline's scores and the candidate's, on separate units.
    Unpaired([FrequencyTable; 2]),
}

impl PairSample {
    /// Returns the number of units of the baseline and of the candidate.
    pub fn count_units(&self) -> [u64; 2] {
        match self {
            Self::Paired(differences) => [differences.count(); 2],
            Self::Unpaired(samples) => samples.each_ref().map(FrequencyTable::count),
        }
    }

    /// Returns the smaller number of units, which is the experiment's progress.
    pub(super) fn count_min_units(&self) -> u64 {
        let [baseline, candidate] = self.count_units();
        baseline.min(candidate)
    }

    /// Returns the candidate's mean minus the baseline's, or 0 if either has no unit.
    pub fn compute_gain(&self) -> f64 {
        match self {
            Self::Paired(differences) => differences.mean(),
            Self::Unpaired(_) if self.count_min_units() == 0 => 0.0,
            Self::Unpaired([baseline, candidate]) => candidate.mean() - baseline.mean(),
        }
    }

    pub(super) fn swap_agents(&self) -> Self {
        match self {
            Self::Paired(differences) => Self::Paired(differences.map_values(|value| -value)),
            Self::Unpaired([first, second]) => Self::Unpaired([second.clone(), first.clone()]),
        }
    }

    /// Returns the wins of the candidate and of the baseline, or `None` unless scores are binary.
    pub(super) fn count_wins(&self) -> Option<(Pairing, [u64; 2])> {
        match self {
            Self::Paired(differences) => {
                let [wins, losses, ties] = [1.0, -1.0, 0.0].map(|v| differences.count_value(v));
                (wins + losses + ties == differences.count())
                    .then_some((Pairing::Paired, [wins, losses]))
            }
            Self::Unpaired([baseline, candidate]) => (baseline.is_binary()
                && candidate.is_binary())
            .then(|| (Pairing::Unpaired, [candidate, baseline].map(|s| s.count_value(1.0)))),
        }
    }

    /// Returns the independent samples whose means are added or subtracted to give the gain.
    pub(super) fn get_samples(&self) -> &[FrequencyTable] {
        match self {
            Self::Paired(differences) => std::slice::from_ref(differences),
            Self::Unpaired(samples) => samples,
        }
    }
}

/// The scores of two agents, and the range of values that their missing results could have.
#[derive(Debug, Clone, PartialEq)]
pub struct PairEvidence {
    /// The results that are not missing.
    pub observed: PairSample,
    /// All results, with the missing ones least and then most favourable to the candidate; `None`
    /// if no result is missing.
    pub extremes: Option<[PairSample; 2]>,
}

impl PairEvidence {
    /// Returns the sample on which the candidate must win, and the one, with the agents swapped, on
    /// which the baseline must win.
    pub(super) fn build_adverse_samples(&self) -> [PairSample; 2] {
        let [worst, best] = self.extremes.as_ref().map_or([&self.observed; 2], |e| e.each_ref());
        [worst.clone(), best.swap_agents()]
    }

    /// Returns the smaller number of units of the two agents, including the missing ones.
    pub fn count_min_units(&self) -> u64 {
        self.extremes.as_ref().map_or(&self.observed, |extremes| &extremes[0]).count_min_units()
    }
}

impl From<PairSample> for PairEvidence {
    fn from(observed: PairSample) -> Self {
        Self { observed, extremes: None }
    }
}

/// An estimate of the candidate's gain.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GainEstimate {
    /// The gain on the observed results, with bounds that hold for any missing ones.
    pub interval: Interval,
    /// The one-sided p-value for the gain; `None` unless the design has a single look.
    pub p_value: Option<f64>,
    /// The total number of units per agent at which the observed scores would give a decision;
    /// `None` if there is one already, or if they would give none within the design's limit.
    pub projected_count: Option<u64>,
}
