//! Fuzzes the TextDQN checkpoint parser, and command selection with each accepted checkpoint.
//!
//! A checkpoint is about 1 MB, so each input is tested unchanged, and then as a header followed by
//! weights that are repeated up to the expected length.
#![no_main]

use rungs_packet::text_game::{Player, Turn};
use rungs_text_dqn::{CheckpointError, Network};

const HEADER_BYTES: usize = 16;
const TURN: Turn<'_> = Turn {
    task: "put a spatula in drawer.",
    observation: "On the shelf 1, you see a spatula 2.",
    admissible: &["go to drawer 1", "look", "take spatula 2 from shelf 1"],
};

fn check_checkpoint(bytes: &[u8]) -> Result<(), CheckpointError> {
    let network = Network::from_bytes(bytes).inspect_err(|error| drop(error.to_string()))?;
    let mut player = network.create_player();
    for _ in 0..3 {
        assert!(TURN.admissible.contains(&player.choose_command(TURN).unwrap()));
    }
    assert!(network.to_bytes() == bytes);
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Err(CheckpointError::Length { expected, .. }) = check_checkpoint(bytes)
        && let (header, weights @ [_, ..]) = bytes.split_at(HEADER_BYTES)
    {
        let weights = weights.repeat(expected.div_ceil(weights.len()));
        drop(check_checkpoint(&[header, &weights].concat()[..expected]));
    }
});
