//! Fuzzes the parser with a complete `game.tw-pddl` file.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match rungs_alfworld::Game::from_bytes(bytes) {
        Ok(game) => rungs_fuzz::play_random_episode(&game),
        Err(error) => drop(error.to_string()),
    }
});
