//! Fuzzes the `.pomdp` parser. Each accepted model is simulated, and converted to a belief model.
#![no_main]

use rungs_stats::Seed;
use rungs_worlds::finite::{Behaviour, Model};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(model) = Model::parse_file("fuzz.pomdp", bytes) else { return };
    drop(model.sample_episodes(2, 10, Behaviour::Uniform, &mut Seed::new("fuzz").to_stream()));
    let spaces = model.build_spaces();
    let values: Vec<f64> = (0..spaces.observation[0].labels.len()).map(|i| i as f64).collect();
    if let Some(belief_model) = model.build_belief_model(&values) {
        belief_model.check_dimensions(spaces.actions.len()).unwrap();
    }
});
