//! The settings of a family of regime worlds.

use serde::{Deserialize, Serialize};

/// The default of [`Settings::probe`].
const DEFAULT_PROBE: [u32; 2] = [0, 1];

/// The `world` table in a registration.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The number of regimes, which is also the number of probe responses.
    pub responses: u32,
    /// The number of actions.
    pub actions: u32,
    /// The reward probability of the regime's best action.
    pub good: f64,
    /// The reward probability of the other actions.
    pub poor: f64,
    /// Bounds on the gap between `good` and the second-best action, sampled per regime. If set, the
    /// means of the other actions decrease linearly from the second-best mean to `poor`.
    pub runner_up: Option<[f64; 2]>,
    /// The distribution of a reward around its mean.
    pub rewards: Rewards,
    /// The minimum and maximum reward. `good`, `poor` and gaps are fractions of this range.
    pub reward_range: [f64; 2],
    /// The mean reward of every action where the `tied` control applies.
    pub tied: f64,
    /// The probability that a run of the probe completes.
    pub completion: f64,
    /// The registered probe's primitives, in order. Defaults to `[0, 1]`.
    pub probe: Option<Vec<u32>>,
    /// Hides the probe among decoys, so that OPTIC does not receive its sequence.
    pub hidden_probe: Option<HiddenProbe>,
    /// Enables drift. The number of deployed episodes before it is sampled between these bounds.
    pub drift: Option<[u64; 2]>,
    /// The settings of the worlds that are closer to the gates' thresholds.
    pub boundary: Boundary,
    /// The null condition applied to every world, if any.
    pub null: Option<Null>,
}

/// The settings for a hidden probe.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HiddenProbe {
    /// The number of primitives, at least 3.
    pub primitives: u32,
    /// The maximum probe length. The length is sampled uniformly from `2..=max_length`.
    pub max_length: u32,
}

/// The distribution of a reward around its mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rewards {
    /// The reward is either the minimum or the maximum of the range.
    Binary,
    /// The reward is uniform on the widest interval within the range that is centred on its mean.
    Uniform,
}

/// The fraction of boundary worlds, and their setting overrides.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Boundary {
    /// The fraction of each split that is boundary worlds, at evenly spaced indices.
    pub share: f64,
    /// Overrides `good`.
    pub good: Option<f64>,
    /// Overrides `poor`.
    pub poor: Option<f64>,
    /// Overrides `completion`.
    pub completion: Option<f64>,
}

/// A null condition: a world in which nothing should be admitted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Null {
    /// Every action has the same mean reward in every episode.
    NoRegime,
    /// The regime shifts the mean rewards of all actions equally.
    CommonLift,
    /// The same action is best after every response.
    SameBest,
    /// Half the probe's runs do not complete.
    ProbeStalls,
    /// One third of the probe's responses are outside the alphabet.
    ProbeGarbles,
    /// The probe's response is uniformly random.
    ProbeRandom,
    /// The probe's response is constant.
    ProbeConstant,
    /// The probe's first run resamples the regime.
    ProbeDisturbs,
    /// The probe's last primitive alone returns the same response as the full sequence.
    PartSuffices,
    /// No sequence of primitives is a probe.
    NoProbe,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            responses: 2,
            actions: 2,
            good: 0.7,
            poor: 0.3,
            runner_up: None,
            rewards: Rewards::Binary,
            reward_range: [0.0, 1.0],
            tied: 0.5,
            completion: 0.995,
            probe: None,
            hidden_probe: None,
            drift: None,
            boundary: Boundary::default(),
            null: None,
        }
    }
}

impl Settings {
    /// Returns the probe, which applies unless `hidden_probe` is set.
    pub(super) fn get_probe(&self) -> &[u32] {
        self.probe.as_deref().unwrap_or(&DEFAULT_PROBE)
    }
}
