//! Checkpoints: a signature, a format number, and every weight as a little-endian `f32`.

use crate::{CheckpointError, Network};
use crate::{features::ROW_COUNT, network::HIDDEN_SIZE};

const SIGNATURE: &[u8] = b"rungs-text-dqn\0";
/// The format version. Increment it whenever the features or the network's shape change.
const FORMAT_VERSION: u8 = 1;
const HEADER_BYTES: usize = SIGNATURE.len() + 1;

impl Network {
    /// The length of every checkpoint.
    const CHECKPOINT_BYTES: usize = HEADER_BYTES + ROW_COUNT * HIDDEN_SIZE * 4;

    /// Serializes this network as a checkpoint.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [SIGNATURE, &[FORMAT_VERSION]].concat();
        bytes.extend(self.rows.as_flattened().iter().flat_map(|weight| weight.to_le_bytes()));
        bytes
    }

    /// Deserializes a checkpoint.
    ///
    /// # Errors
    /// Returns an error if `bytes` has the wrong signature, format version or length, or contains a
    /// weight that is not finite.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, CheckpointError> {
        let Some([format, weights @ ..]) = bytes.strip_prefix(SIGNATURE) else {
            return Err(CheckpointError::Signature);
        };
        if *format != FORMAT_VERSION {
            return Err(CheckpointError::Format { found: *format, expected: FORMAT_VERSION });
        }
        let (found, expected) = (bytes.len(), Self::CHECKPOINT_BYTES);
        if found != expected {
            return Err(CheckpointError::Length { found, expected });
        }
        let weights: Vec<f32> =
            weights.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
        match weights.iter().position(|weight| !weight.is_finite()) {
            Some(index) => Err(CheckpointError::Weight(HEADER_BYTES + 4 * index)),
            None => Ok(Self { rows: weights.as_chunks().0.to_vec() }),
        }
    }
}

#[cfg(test)]
mod tests {
    use rungs_stats::Seed;

    use super::*;

    #[test]
    fn checkpoint_round_trips_and_rejects_corruption() {
        let network = Network::from_seed(Seed::new("checkpoint"));
        let bytes = network.to_bytes();
        assert_eq!(Network::from_bytes(&bytes), Ok(network));
        let get_error_message = |corrupt_bytes: fn(&mut Vec<u8>)| {
            let mut bytes = bytes.clone();
            corrupt_bytes(&mut bytes);
            Network::from_bytes(&bytes).unwrap_err().to_string()
        };
        insta::assert_snapshot!(get_error_message(Vec::clear), @"this is not a TextDQN checkpoint");
        insta::assert_snapshot!(get_error_message(|bytes| bytes[15] = 2), @"the checkpoint has format 2, and this version reads format 1");
        insta::assert_snapshot!(get_error_message(|bytes| bytes.truncate(99)), @"a checkpoint has exactly 1048592 bytes, and this one has 99");
        insta::assert_snapshot!(get_error_message(|bytes| bytes[20..24].fill(255)), @"the weight at byte 20 of the checkpoint is not a finite number");
    }
}
