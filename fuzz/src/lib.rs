//! Code that several fuzz targets share.

mod json_mutator;

pub use json_mutator::mutate_json;
use rand::RngExt;
use rungs_alfworld::{Episode, Game};
use rungs_stats::Seed;

/// Plays `game` with random commands. Asserts that each list of admissible commands is sorted and
/// free of duplicates, and that the selected command is accepted.
pub fn play_random_episode(game: &Game) {
    let rng = &mut Seed::new("fuzz").to_stream();
    let mut episode = Episode::new(game);
    for _ in 0..60 {
        let admissible = episode.admissible();
        assert!(admissible.iter().is_sorted_by(|a, b| a < b), "{admissible:?}");
        let command = admissible.get(rng.random_range(0..admissible.len())).unwrap().to_owned();
        assert!(episode.step(&command), "{command:?}");
    }
}

/// Replaces libFuzzer's panic hook by one that ignores a panic in a dependency, which the table
/// readers convert to an error. If they do not catch it, libFuzzer still reports it.
pub fn ignore_caught_dependency_panics() {
    let abort_process = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| {
        let file = info.location().map_or("", |location| location.file());
        if !file.contains("/registry/src/") && !file.starts_with("/rustc/") {
            abort_process(info);
        }
    }));
}
