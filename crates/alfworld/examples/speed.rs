//! Benchmarks loading and stepping on one core, for `benchmarks/alfworld_speed.py`.
//!
//! Usage: `speed GAME...`. Prints one JSON object.

use std::{env, error::Error, hint::black_box, time::Instant};

use rand::RngExt;
use rungs_alfworld::{Episode, Game};
use rungs_stats::Seed;

const LOAD_COUNT: usize = 200;
const EPISODE_COUNT: usize = 10_000;
const STEPS_PER_EPISODE: usize = 50;

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<_> = env::args_os().skip(1).collect();
    let rng = &mut Seed::new("speed").to_stream();
    let (mut load_seconds, mut step_seconds) = (0.0, 0.0);
    let mut command = String::new();
    for path in &paths {
        let start_time = Instant::now();
        for _ in 0..LOAD_COUNT {
            black_box(Episode::new(&Game::from_file(path)?));
        }
        load_seconds += start_time.elapsed().as_secs_f64();

        let mut episode = Episode::new(&Game::from_file(path)?);
        let start_time = Instant::now();
        for _ in 0..EPISODE_COUNT {
            episode.reset();
            for _ in 0..STEPS_PER_EPISODE {
                // Simulate an agent: read the observation and all commands, then send a string.
                black_box(episode.observation());
                let admissible = episode.admissible();
                admissible.iter().for_each(|command| _ = black_box(command));
                command.clear();
                command.extend(admissible.get(rng.random_range(0..admissible.len())));
                assert!(episode.step(&command));
            }
        }
        step_seconds += start_time.elapsed().as_secs_f64();
    }
    let metrics = serde_json::json!({
        "load_seconds": load_seconds / (paths.len() * LOAD_COUNT) as f64,
        "steps_per_second": (paths.len() * EPISODE_COUNT * STEPS_PER_EPISODE) as f64 / step_seconds,
    });
    println!("{metrics}");
    Ok(())
}
