use rungs_alfworld::{Library, Rooms, Split, TaskType, Wording, household};
use rungs_packet::text_game::Stage::{self, *};
use rungs_stats::{Seed, Stream};

use super::*;
use crate::admission::to_task_kind;

/// Takes random navigation and manipulation actions, and then repeats `look`.
struct RandomPlayer(Stream, u32);

impl Player for RandomPlayer {
    fn choose_command<'a>(&mut self, turn: Turn<'a>) -> Option<&'a str> {
        use rand::seq::IteratorRandom;
        let Some(remaining) = self.1.checked_sub(1) else { return Some("look") };
        self.1 = remaining;
        let verbs: &[_] =
            if remaining % 2 == 0 { &["take", "move", "put", "open"] } else { &["go"] };
        let matching = turn
            .admissible
            .iter()
            .filter(|command| verbs.iter().any(|verb| command.starts_with(verb)));
        Some(matching.choose(&mut self.0).unwrap_or(&"inventory"))
    }
}

/// Returns whether the task's schema wins after `random_steps`. Panics on an invalid command.
fn can_recover(game: &Game, random_steps: u32) -> bool {
    let stages: &[Stage] = match game.task_type() {
        TaskType::PickAndPlace => &[Find, Take, Reach, Place],
        TaskType::LookInLight => &[Find, Take, Reach, Use],
        TaskType::Clean => &[Find, Take, ApplySinkbasin, Reach, Place],
        TaskType::Heat => &[Find, Take, ApplyMicrowave, Reach, Place],
        TaskType::Cool => &[Find, Take, ApplyFridge, Reach, Place],
        TaskType::PickTwo => &[Find, Take, Reach, Place, Find, Take, Reach, Place],
    };
    let schema = Schema::new(to_task_kind(game.task_type()), stages, 3, Arc::default()).unwrap();
    let mut player =
        schema.extend_policy(RandomPlayer(Seed::new(game.task()).to_stream(), random_steps));
    let mut episode = Episode::new(game);
    assert_eq!(run_episode(&mut episode, &mut player, 300, |_, _, _| {}), 0, "{}", game.task());
    episode.won() || is_dead_end(episode)
}

/// Returns whether no receptacle accepts the held object, which can occur in official games.
fn is_dead_end(mut episode: Episode) -> bool {
    let start = Episode::new(episode.game());
    start.admissible().iter().filter_map(|command| command.strip_prefix("go to ")).all(
        |receptacle| {
            episode.step(&format!("go to {receptacle}"));
            episode.step(&format!("open {receptacle}"));
            let is_manipulation = |command: &str| {
                ["take", "move", "put"].iter().any(|verb| command.starts_with(verb))
            };
            !episode.admissible().iter().any(is_manipulation)
        },
    )
}

#[test]
fn schema_recovers_from_random_states_in_generated_games() {
    for index in 0..240 {
        let task = TaskType::ALL[index as usize % 6];
        let game = household(Seed::new("meddling").derive_index(index), Rooms::Seen, task);
        assert!(can_recover(&game, index as u32 / 6), "{index}: {}", game.task());
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn schema_recovers_in_current_and_legacy_official_games() {
    let data = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data/alfworld");
    for (directory, split, wording) in [
        ("games", Split::ValidTrain, Wording::Current),
        ("games-legacy", Split::ValidUnseen, Wording::Legacy),
    ] {
        let library = Library::from_path(format!("{data}/{directory}")).unwrap();
        let games = library.load_games(|entry| entry.split == Some(split)).unwrap();
        assert!(games.len() >= 6);
        for (entry, game) in games {
            assert_eq!(game.wording(), wording);
            assert!([0, 7, 30].into_iter().all(|steps| can_recover(&game, steps)), "{}", entry.id);
        }
    }
}

#[test]
fn counts_invalid_commands() {
    struct InvalidCommandPlayer;
    impl Player for InvalidCommandPlayer {
        fn choose_command<'a>(&mut self, _: Turn<'a>) -> Option<&'a str> {
            Some("win")
        }
    }
    let game = household(Seed::new("rude"), Rooms::Seen, TaskType::Heat);
    assert_eq!(record_episode(&game, InvalidCommandPlayer, 4, |_| None).invalid, 4);
}
