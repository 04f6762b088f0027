//! Validated settings, and the construction of worlds from them.

use rand::RngExt;
use rungs_packet::optic::MAX_LENGTH;
use rungs_stats::Seed;

use super::error::{Error, MAX_SIZE};
use super::{HiddenProbe, Null, Settings, World, payoff::Payoff, probe::Probe};

const MAX_REWARD: f64 = 1e9;

impl Settings {
    /// Validates the settings and returns the [`Family`] that they define.
    ///
    /// # Errors
    /// Returns the error for the first invalid setting.
    pub fn into_family(self) -> Result<Family, Error> {
        for (key, size) in [("responses", self.responses), ("actions", self.actions)] {
            if !(2..=MAX_SIZE).contains(&size) {
                return Err(Error::Size(key, size));
            }
        }
        let probabilities = [
            ("good", Some(self.good)),
            ("poor", Some(self.poor)),
            ("tied", Some(self.tied)),
            ("completion", Some(self.completion)),
            ("boundary.share", Some(self.boundary.share)),
            ("boundary.good", self.boundary.good),
            ("boundary.poor", self.boundary.poor),
            ("boundary.completion", self.boundary.completion),
        ];
        for (key, probability) in probabilities {
            if let Some(probability) =
                probability.filter(|probability| !(0.0..=1.0).contains(probability))
            {
                return Err(Error::Probability(key, probability));
            }
        }
        let [min, max] = self.reward_range;
        if !(min < max && min.abs().max(max.abs()) <= MAX_REWARD) {
            return Err(Error::Bounds("reward_range", "distinct rewards in [-1e9, 1e9]"));
        }
        if self.runner_up.is_some_and(|[min_gap, max_gap]| {
            !(0.0 <= min_gap && min_gap <= max_gap && max_gap <= 1.0)
        }) {
            return Err(Error::Bounds("runner_up", "gaps in [0, 1]"));
        }
        if self.drift.is_some_and(|[earliest, latest]| earliest > latest) {
            return Err(Error::Bounds("drift", "episode counts"));
        }
        if let Some(HiddenProbe { primitives, max_length }) = self.hidden_probe
            && !((3..=MAX_SIZE).contains(&primitives) && (2..=MAX_SIZE).contains(&max_length))
        {
            return Err(Error::HiddenProbe);
        }
        self.validate_probe().map(|()| Family(self))
    }

    fn validate_probe(&self) -> Result<(), Error> {
        let Some(probe) = &self.probe else { return Ok(()) };
        if self.hidden_probe.is_some() {
            Err(Error::ProbeConflict("`hidden_probe`, which samples the probe"))
        } else if !(1..=MAX_LENGTH).contains(&probe.len()) || probe.iter().any(|&p| p >= MAX_SIZE) {
            Err(Error::Probe)
        } else if probe.len() == 1 && self.null == Some(Null::PartSuffices) {
            Err(Error::ProbeConflict("`null = \"part-suffices\"` if it has only one primitive"))
        } else {
            Ok(())
        }
    }
}

/// Validated settings: the public parameters of the worlds, and a factory for them.
#[derive(Debug, Clone, PartialEq)]
pub struct Family(Settings);

impl Family {
    /// Builds the world at `index` of a split, with random streams derived from `seed`.
    pub fn build_world(&self, index: u64, seed: Seed) -> World {
        let (settings, overrides) = (&self.0, &self.0.boundary);
        let count_boundary_worlds = |worlds: u64| (worlds as f64 * overrides.share + 1e-9) as u64;
        let boundary = count_boundary_worlds(index + 1) > count_boundary_worlds(index);
        let resolve_setting = |boundary_value: Option<f64>, default| {
            boundary_value.filter(|_| boundary).unwrap_or(default)
        };
        let rewards = [
            resolve_setting(overrides.good, settings.good),
            resolve_setting(overrides.poor, settings.poor),
        ];
        World {
            seed,
            boundary,
            simulator_truth: None,
            payoff: Payoff::new(settings, rewards, seed.derive_child("payoff")),
            probe: Probe::new(
                settings,
                resolve_setting(overrides.completion, settings.completion),
                seed.derive_child("probe"),
            ),
            drift: (settings.drift).map(|[first, last]| {
                seed.derive_child("drift").to_stream().random_range(first..=last)
            }),
        }
    }

    /// Returns the number of probe responses.
    pub fn response_count(&self) -> u32 {
        self.0.responses
    }

    /// Returns the number of actions.
    pub fn action_count(&self) -> u32 {
        self.0.actions
    }

    /// Returns the minimum and maximum reward.
    pub fn reward_range(&self) -> [f64; 2] {
        self.0.reward_range
    }

    /// Returns the number of primitives.
    pub fn primitive_count(&self) -> u32 {
        let count_registered = || self.0.get_probe().iter().max().map_or(0, |max| max + 1);
        self.0.hidden_probe.map_or_else(count_registered, |hidden| hidden.primitives)
    }

    /// Returns the probe sequence given to OPTIC, or `None` if the probe is hidden.
    pub fn registered_probe(&self) -> Option<&[u32]> {
        self.0.hidden_probe.is_none().then(|| self.0.get_probe())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::regime::Boundary;

    #[test]
    fn boundary_worlds_are_evenly_spaced() {
        let boundary = Boundary { share: 0.25, ..Boundary::default() };
        let family = Settings { boundary, ..Settings::default() }.into_family().unwrap();
        let boundary_indices =
            (0..12).filter(|&index| family.build_world(index, Seed::new("")).is_boundary());
        assert_eq!(boundary_indices.collect::<Vec<_>>(), [3, 7, 11]);
    }

    #[test]
    fn validation_errors_report_setting_key() {
        let make_default = Settings::default;
        let invalid_settings = [
            Settings { actions: 1, ..make_default() },
            Settings { poor: -0.1, ..make_default() },
            Settings { reward_range: [1.0, 1.0], ..make_default() },
            Settings { runner_up: Some([0.3, 0.1]), ..make_default() },
            Settings { drift: Some([2, 1]), ..make_default() },
            Settings {
                hidden_probe: Some(HiddenProbe { primitives: 2, max_length: 2 }),
                ..make_default()
            },
        ];
        let keys = invalid_settings.map(|settings| settings.into_family().unwrap_err().key());
        assert_eq!(keys, ["actions", "poor", "reward_range", "runner_up", "drift", "hidden_probe"]);
    }
}
