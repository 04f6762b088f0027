//! Fuzzes the PDDL problem alone, since few mutations of a full file pass the domain digest check.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    match rungs_alfworld::Game::parse_problem(text) {
        Ok(game) => rungs_fuzz::play_random_episode(&game),
        Err(error) => drop(error.to_string()),
    }
});
