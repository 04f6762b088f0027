//! RELIC's settings and their validation.

use rungs_stats::{Level, sequential::BetMixture, wilson};
use serde::{Deserialize, Serialize};

use crate::error::{Error, MAX_TRIALS};
use crate::sequential::{Allocation, Design};

/// How RELIC gathers evidence and decides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Variant {
    /// Uses the exact mean of every cell.
    Exact,
    /// Every cell gets `trials`.
    Fixed,
    /// Every cell gets `uniform_trials`.
    Uniform,
    /// After `trials`, undecided contexts get batches while the estimated policy is differentiated.
    Active,
    /// After `trials`, each context gets the extra trials in its task: a control for `Active`.
    MatchedRandom,
    /// Every cell gets `trials`, and point estimates are treated as exact: the ungated control.
    PointEstimate,
    /// The anytime-valid gate, with batches for the undecided comparisons.
    Sequential,
    /// The same gate, with batches for every cell: a control for `Sequential`.
    SequentialUniform,
}

/// RELIC's table in a registration. Trials are counted for each cell: a context and an action.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// How evidence is gathered.
    pub variant: Variant,
    /// The simultaneous coverage of the cells' intervals. In the anytime-valid gate it is also one
    /// minus the probability of a false admission.
    pub level: Level,
    /// Trials in the first sample.
    pub trials: u32,
    /// Trials under `Uniform`.
    pub uniform_trials: u32,
    /// Trials in each further batch.
    pub batch: u32,
    /// The maximum trials per cell. The anytime-valid gate may reallocate them between cells.
    pub max_trials: u32,
    /// The minimum mean difference, as a fraction of the reward range, to justify another batch.
    pub margin: f64,
    /// In the anytime-valid gate, the largest negligible gap, as a fraction of the reward range.
    pub tolerance: f64,
    /// In the anytime-valid gate, one minus the probability of a futility stop at a larger gap.
    pub power: Level,
    /// The gap, as a fraction of the range, that the anytime-valid gate is tuned to detect fastest.
    /// A misspecified value increases the trial count and does not affect validity.
    pub expected_gap: Option<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            variant: Variant::Active,
            level: Level::default(),
            trials: 80,
            uniform_trials: 120,
            batch: 20,
            max_trials: 160,
            margin: 0.08,
            tolerance: 0.1,
            power: Level::default(),
            expected_gap: None,
        }
    }
}

impl Settings {
    /// Validates the settings.
    ///
    /// # Errors
    /// Returns an error for the first invalid setting.
    pub fn into_validated(self) -> Result<ValidatedSettings, Error> {
        let counts = [
            ("trials", self.trials),
            ("uniform_trials", self.uniform_trials),
            ("batch", self.batch),
            ("max_trials", self.max_trials),
        ];
        if let Some(&(key, value)) = counts.iter().find(|(_, n)| !(1..=MAX_TRIALS).contains(n)) {
            return Err(Error::Trials { key, value });
        } else if !(0.0..1.0).contains(&self.margin) {
            return Err(Error::Margin(self.margin));
        }
        if let Some((key, value)) = find_invalid_gap(self.tolerance, self.expected_gap) {
            return Err(Error::Gap { key, value });
        }
        let (key, trials) = match self.variant {
            Variant::Exact | Variant::PointEstimate => return Ok(ValidatedSettings(self)),
            Variant::Sequential | Variant::SequentialUniform => counts[3],
            Variant::Fixed => counts[0],
            Variant::Uniform => counts[1],
            Variant::Active | Variant::MatchedRandom if self.max_trials < self.trials => {
                return Err(Error::MaxTrials {
                    max_trials: self.max_trials,
                    initial_trials: self.trials,
                });
            }
            Variant::Active | Variant::MatchedRandom => counts[3],
        };
        // The intervals for all successes and for all failures are symmetric about 0.5.
        if wilson(trials.into(), trials.into(), self.level.jointly(4)).low <= 0.5 {
            return Err(Error::Unreachable { key, trials });
        }
        Ok(ValidatedSettings(self))
    }

    pub(crate) fn get_initial_trials(&self) -> u32 {
        match self.variant {
            Variant::Uniform => self.uniform_trials,
            Variant::Sequential | Variant::SequentialUniform => self.batch.min(self.max_trials),
            _ => self.trials,
        }
    }

    pub(crate) fn build_design(&self, allocation: Allocation) -> Design {
        Design {
            level: self.level,
            power: self.power,
            tolerance: Some(self.tolerance),
            bet_mixture: self
                .expected_gap
                .map_or_else(BetMixture::default, BetMixture::from_expected_gap),
            allocation,
            batch: self.batch.into(),
            max_batch: MAX_TRIALS.into(),
            ..Design::default()
        }
    }
}

/// Returns the key and value of the first of `tolerance` and `expected` that is outside (0, 1).
pub(crate) fn find_invalid_gap(
    tolerance: f64,
    expected: Option<f64>,
) -> Option<(&'static str, f64)> {
    let gaps =
        [("tolerance", tolerance)].into_iter().chain(expected.map(|gap| ("expected_gap", gap)));
    gaps.into_iter().find(|&(_, gap)| !(0.0 < gap && gap < 1.0))
}

/// Settings that passed validation.
#[derive(Debug, Clone, PartialEq)]
pub struct ValidatedSettings(pub(crate) Settings);

impl ValidatedSettings {
    /// Returns the validated values.
    pub fn settings(&self) -> &Settings {
        &self.0
    }

    /// Returns the trial budget of a task with `cell_count` cells.
    pub fn compute_budget(&self, cell_count: u64) -> u64 {
        cell_count * u64::from(self.0.max_trials.max(self.0.get_initial_trials()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn validation_error_reports_setting_key() {
        let create_defaults = Settings::default;
        let invalid = [
            Settings { batch: 0, ..create_defaults() },
            Settings { margin: 1.0, ..create_defaults() },
            Settings { max_trials: 79, ..create_defaults() },
            Settings { variant: Variant::Fixed, trials: 6, ..create_defaults() },
            Settings { tolerance: 0.0, ..create_defaults() },
        ];
        let keys = invalid.map(|settings| settings.into_validated().unwrap_err().key());
        assert_eq!(keys, ["batch", "margin", "max_trials", "trials", "tolerance"]);
    }
}
