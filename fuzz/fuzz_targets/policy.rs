//! Fuzzes the parser of policy files, and runs each accepted policy.
//!
//! The digest of each input is recomputed, and its `requests`, which the parser ignores, are served.
#![no_main]

use rand::seq::IndexedRandom;
use rungs_api::extend::{PolicyFile, PolicyRunner};
use rungs_packet::Sealed;
use rungs_stats::Seed;
use serde_json::{Value, json};

fn update_digest(text: &str) -> Option<Value> {
    let mut file: Value = serde_json::from_str(text).ok()?;
    let digest = Sealed::from_value(file.get("policy")?.clone()).ok()?.compute_content_digest();
    *file.pointer_mut("/policy/digest")? = json!(digest);
    Some(file)
}

fn run_policy(text: &str, requests: &[Value]) -> rungs_api::Result<()> {
    let file = PolicyFile::from_json(text)?;
    let mut runner = PolicyRunner::new(&file, "fuzz")?;
    let rng = &mut Seed::new("fuzz").to_stream();
    for step in 0..24 {
        let columns = file.policy().spaces.observation.iter();
        let observation = columns.map(|column| json!(column.labels.choose(rng))).collect();
        let action = match step % 4 {
            0 => runner.reset(Some(&observation)),
            _ => runner.step(&observation, *[0.0, 0.1, -1.0, f64::MAX].choose(rng).unwrap()),
        };
        assert!(file.actions().contains(action.unwrap()));
    }
    let lines: String = requests.iter().map(|request| format!("{request}\n")).collect();
    runner.serve_lines(lines.as_bytes(), std::io::sink())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let result = match update_digest(text) {
        Some(file) => run_policy(&file.to_string(), file["requests"].as_array().map_or(&[], |r| r)),
        None => run_policy(text, &[]),
    };
    drop(result.map_err(|error| error.to_string()));
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    rungs_fuzz::mutate_json(data, size, max_size, seed)
});
