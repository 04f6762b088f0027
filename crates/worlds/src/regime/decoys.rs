//! A probe hidden among decoys.
//!
//! Most sequences return a response, and some return a response that is constant within an
//! episode. Two near-miss decoys reveal the regime but violate another clause of the contract.

use rand::{RngExt, seq::SliceRandom};
use rungs_stats::Seed;

use super::{HiddenProbe, random::RandomSource};

/// The response type, by last primitive, of a sequence that is not the probe or a near miss.
#[derive(Debug, Clone, Copy)]
enum Decoy {
    NoResponse,
    Constant,
    Noise,
    /// A response that is constant within an episode and independent of the regime.
    Nuisance,
}

#[derive(Debug, Clone)]
pub(super) struct DecoyProbes {
    /// Reveals the regime, but its completion rate is slightly below the threshold.
    pub low_completion: Vec<u32>,
    /// Reveals the regime, but resamples it first.
    pub resampling: Vec<u32>,
    decoys: Vec<Decoy>,
}

impl DecoyProbes {
    /// Samples the decoys and the probe sequence, and returns both.
    pub(super) fn new(hidden: HiddenProbe, seed: Seed) -> (Self, Vec<u32>) {
        let mut stream = seed.to_stream();
        let mut used_sequences: Vec<Vec<u32>> = Vec::new();
        let [probe, low_completion, resampling] = [(); 3].map(|()| {
            loop {
                let length = stream.random_range(2..=hidden.max_length);
                let sequence: Vec<u32> =
                    (0..length).map(|_| stream.random_range(0..hidden.primitives)).collect();
                // A decoy equal to the reversed probe would make the probe violate its contract.
                if !used_sequences.contains(&sequence) {
                    used_sequences
                        .extend([sequence.iter().rev().copied().collect(), sequence.clone()]);
                    return sequence;
                }
            }
        });
        let kinds = [Decoy::Nuisance, Decoy::Noise, Decoy::NoResponse, Decoy::Constant];
        let mut decoys: Vec<_> =
            kinds.into_iter().cycle().take(hidden.primitives as usize).collect();
        decoys.shuffle(&mut stream);
        (Self { low_completion, resampling, decoys }, probe)
    }

    /// Samples the response to an uninformative `sequence`.
    pub(super) fn sample_response(
        &self,
        sequence: &[u32],
        response_count: u32,
        nuisance: &mut Option<u32>,
        random: &mut impl RandomSource,
    ) -> Option<u32> {
        match self.decoys.get(*sequence.last()? as usize)? {
            Decoy::NoResponse => None,
            Decoy::Constant => Some(0),
            Decoy::Noise => Some(random.sample_index(response_count)),
            Decoy::Nuisance => {
                Some(*nuisance.get_or_insert_with(|| random.sample_index(response_count)))
            }
        }
    }
}
