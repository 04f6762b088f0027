//! Fuzzes the parser of state extensions, and tracks the features of each accepted one.
#![no_main]

use rand::RngExt;
use rand::seq::IndexedRandom;
use rungs_api::augment::{TrackerBatch, Transition, parse_extension};
use rungs_stats::Seed;

const NUMBERS: [f64; 6] = [0.0, 1.0, 2.0, -0.5, f64::MAX, f64::MIN];

fn track_features(text: &str) -> rungs_api::Result<()> {
    let extension = parse_extension(text)?;
    let tracker = rungs_features::Tracker::new(&extension).unwrap();
    (0..extension.features.len()).for_each(|index| drop(tracker.get_domain(index)));
    let mut batch = TrackerBatch::new(extension.clone(), 1).unwrap();
    let rng = &mut Seed::new("fuzz").to_stream();
    for step in 0..24 {
        let mut inputs = Vec::new();
        for (index, input) in extension.inputs.iter().enumerate() {
            inputs.push(match input.labels.choose(rng) {
                Some(_) if rng.random_ratio(1, 20) => batch.encode_label(index, "77")?,
                Some(label) => batch.encode_label(index, label)?,
                None => *NUMBERS.choose(rng).unwrap(),
            });
        }
        let transition = if step % 6 == 0 { Transition::Reset } else { Transition::Step };
        let values = batch.update_features(&[transition], &inputs).unwrap();
        assert_eq!(values.len(), extension.features.len());
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    drop(track_features(text).map_err(|error| error.to_string()));
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    rungs_fuzz::mutate_json(data, size, max_size, seed)
});
