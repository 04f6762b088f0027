//! Fuzzes the parser of an environment's description of its spaces.
#![no_main]

use rungs_api::extend::SpaceDescription;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(response) = serde_json::from_str(text) else { return };
    match SpaceDescription::from_value(&response) {
        Ok(description) => assert_eq!(description.actions.len(), description.spaces.actions.len()),
        Err(error) => drop(error.to_string()),
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    rungs_fuzz::mutate_json(data, size, max_size, seed)
});
