//! The responses to sequences of primitives.

use rungs_stats::Seed;

use super::{Null, Settings, decoys::DecoyProbes, random::RandomSource};

#[derive(Debug, Clone)]
pub(super) struct Probe {
    response_count: u32,
    completion: f64,
    null: Option<Null>,
    sequence: Vec<u32>,
    /// The decoys, or `None` if `sequence` is the registered probe.
    decoys: Option<DecoyProbes>,
}

/// The hidden state of an episode.
pub(super) struct HiddenState {
    pub regime: u32,
    probed: bool,
    nuisance: Option<u32>,
}

impl HiddenState {
    #[inline]
    pub(super) fn sample_initial(regime_count: u32, random: &mut impl RandomSource) -> Self {
        Self { regime: random.sample_index(regime_count), probed: false, nuisance: None }
    }
}

const INVALID_RESPONSE_PROBABILITY: f64 = 1.0 / 3.0;
/// Slightly below the contract's default threshold, so that this decoy is difficult to reject.
const DECOY_COMPLETION_RATE: f64 = 0.8;

impl Probe {
    pub(super) fn new(settings: &Settings, completion: f64, seed: Seed) -> Self {
        let completion = if settings.null == Some(Null::ProbeStalls) { 0.5 } else { completion };
        let hidden = settings.hidden_probe.map(|hidden| DecoyProbes::new(hidden, seed));
        let (decoys, sequence) = hidden.unzip();
        let sequence = sequence.unwrap_or_else(|| settings.get_probe().to_vec());
        Self {
            response_count: settings.responses,
            completion,
            null: settings.null,
            sequence,
            decoys,
        }
    }

    pub(super) fn is_hidden(&self) -> bool {
        self.decoys.is_some()
    }

    /// Returns the probe's primitives, or `None` if the world has no probe.
    pub(super) fn sequence(&self) -> Option<&[u32]> {
        (self.null != Some(Null::NoProbe)).then_some(&self.sequence)
    }

    /// Runs `sequence` and returns its response. Without decoys, only the probe responds.
    #[inline]
    pub(super) fn run_sequence(
        &self,
        sequence: &[u32],
        hidden: &mut HiddenState,
        random: &mut impl RandomSource,
    ) -> Option<u32> {
        let is_probe = self.sequence().is_some_and(|probe| {
            sequence == probe
                || (self.null == Some(Null::PartSuffices) && sequence == &probe[probe.len() - 1..])
        });
        let (completion, defect) = match &self.decoys {
            _ if is_probe => (self.completion, self.null),
            None => return None,
            Some(decoys) if sequence == decoys.low_completion => (DECOY_COMPLETION_RATE, None),
            Some(decoys) if sequence == decoys.resampling => (1.0, Some(Null::ProbeDisturbs)),
            Some(decoys) => {
                return decoys.sample_response(
                    sequence,
                    self.response_count,
                    &mut hidden.nuisance,
                    random,
                );
            }
        };
        if !random.sample_bool(completion) {
            return None;
        }
        if defect == Some(Null::ProbeDisturbs) && !std::mem::replace(&mut hidden.probed, true) {
            hidden.regime = random.sample_index(self.response_count);
        }
        Some(match defect {
            Some(Null::ProbeGarbles) if random.sample_bool(INVALID_RESPONSE_PROBABILITY) => {
                self.response_count
            }
            Some(Null::ProbeRandom) => random.sample_index(self.response_count),
            Some(Null::ProbeConstant) => 0,
            _ => hidden.regime,
        })
    }

    /// Returns whether a valid response equals the current regime.
    pub(super) fn is_informative(&self) -> bool {
        !matches!(self.null, Some(Null::ProbeRandom | Null::ProbeConstant | Null::NoProbe))
    }

    /// Returns the probability of each valid response.
    pub(super) fn compute_response_rates(&self) -> Vec<f64> {
        let compute_rate = |response| match self.null {
            Some(Null::ProbeConstant) => f64::from(response == 0),
            Some(Null::ProbeGarbles) => {
                (1.0 - INVALID_RESPONSE_PROBABILITY) / f64::from(self.response_count)
            }
            _ => 1.0 / f64::from(self.response_count),
        };
        (0..self.response_count).map(|response| self.completion * compute_rate(response)).collect()
    }
}
