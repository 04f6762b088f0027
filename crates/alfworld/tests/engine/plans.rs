//! Tests of the planner on full-size games.

use rand::RngExt;
use rungs_alfworld::{Episode, Game, Library, Rooms, TaskType, household};
use rungs_stats::Seed;

use crate::official::get_data_directory;

/// Executes `random_step_count` random commands, then the first command of a new plan at each step
/// until the game is won. Returns the number of planned steps, or `None` in a dead end.
fn follow_planner(game: &Game, random_step_count: usize, seed: Seed) -> Option<usize> {
    let mut rng = seed.to_stream();
    let mut episode = Episode::new(game);
    for _ in 0..random_step_count {
        episode.step_by_index(rng.random_range(0..episode.admissible().len()));
    }
    if episode.find_plan().is_none() {
        assert_held_object_has_no_placement(episode);
        return None;
    }
    let find_plan = |episode: &Episode| -> Vec<String> {
        let plan = episode.find_plan().unwrap_or_else(|| panic!("{game:?} has no plan"));
        plan.into_iter().map(str::to_owned).collect()
    };
    let step_count = find_plan(&episode).len();
    for remaining_count in (1..=step_count).rev() {
        let plan = find_plan(&episode);
        assert_eq!((plan.len(), episode.won()), (remaining_count, false), "{game:?}: {plan:?}");
        assert!(episode.step(&plan[0]), "{game:?}: {plan:?}");
    }
    assert!(episode.won(), "{game:?}");
    Some(step_count)
}

/// Visits and opens every receptacle, and asserts that no object can be taken or placed.
fn assert_held_object_has_no_placement(mut episode: Episode) {
    let game = episode.game().clone();
    let initial_episode = Episode::new(&game);
    let commands = initial_episode.admissible().iter();
    for receptacle in commands.filter_map(|command| command.strip_prefix("go to ")) {
        episode.step(&format!("go to {receptacle}"));
        episode.step(&format!("open {receptacle}"));
        let is_transfer =
            |command: &str| ["take ", "move ", "put "].iter().any(|verb| command.starts_with(verb));
        assert!(!episode.admissible().iter().any(is_transfer), "{game:?}: {receptacle}");
    }
}

#[test]
fn planner_wins_generated_games_after_random_commands() {
    for (index, task_type) in (0..60).zip(TaskType::ALL.into_iter().cycle()) {
        let seed = Seed::new("plans").derive_index(index);
        let game = household(seed, Rooms::Seen, task_type);
        assert!(follow_planner(&game, 5 * index as usize, seed).is_some(), "{game:?}");
    }
}

#[test]
fn snapshot_plan_ignores_later_commands() {
    let mut episode = Episode::new(&household(Seed::new("plans"), Rooms::Seen, TaskType::Heat));
    let snapshot = episode.create_snapshot();
    let plan = snapshot.find_plan().unwrap();
    assert!(plan.iter().all(|command| episode.step(command)));
    assert_eq!(episode.find_plan(), Some(Vec::new()));
    assert_eq!(snapshot.find_plan(), Some(plan));
}

#[test]
#[ignore = "needs ../shared/data"]
fn planner_wins_official_games_in_half_the_steps_of_the_reference_expert() {
    for directory in ["games", "games-legacy"] {
        let library = Library::from_path(get_data_directory().join(directory)).unwrap();
        let games = library.load_games(|_| true).unwrap();
        for random_step_count in [0, 10, 200] {
            let step_counts: Vec<_> = games
                .iter()
                .filter_map(|(entry, game)| {
                    follow_planner(game, random_step_count, Seed::new(&entry.id))
                })
                .collect();
            assert!(random_step_count > 0 || step_counts.len() == games.len());
            let mean = step_counts.iter().sum::<usize>() as f64 / step_counts.len() as f64;
            assert!(mean <= 20.4 / 2.0, "{directory}, {random_step_count} random steps: {mean}");
        }
    }
}
