//! Tests of generated households that use only the text interface.

use std::collections::{BTreeMap, BTreeSet};

use rungs_alfworld::{Episode, Game, Rooms, TaskType, household};
use rungs_stats::Seed;

fn generate_games(rooms: Rooms, task_type: TaskType, count: u64) -> impl Iterator<Item = Game> {
    let seed = Seed::new("tests").derive_child(task_type.name());
    (0..count).map(move |index| household(seed.derive_index(index), rooms, task_type))
}

fn filter_admissible(episode: &Episode, prefix: &str) -> Vec<String> {
    episode
        .admissible()
        .iter()
        .filter(|command| command.starts_with(prefix))
        .map(str::to_owned)
        .collect()
}

/// Follows `route`, opening receptacles, and executes the first command that satisfies `predicate`.
fn search_and_execute(
    episode: &mut Episode,
    route: &[String],
    predicate: impl Fn(&str) -> bool,
) -> String {
    for go_command in route {
        episode.step(go_command);
        filter_admissible(episode, "open ").iter().for_each(|open| assert!(episode.step(open)));
        if let Some(command) =
            filter_admissible(episode, "").into_iter().find(|command| predicate(command))
        {
            episode.step(&command);
            return command;
        }
    }
    panic!("{:?} cannot be won", episode.game());
}

fn solve_game(game: &Game) -> Episode {
    let stop_words = "put a some two find look at examine the clean hot heat cool";
    let mut tokens = game.task().trim_end_matches('.').split(' ');
    let item = tokens
        .find(|token| !stop_words.split(' ').any(|stop_word| stop_word == *token))
        .expect("the task text names an item");
    let target = tokens.next_back().expect("the task text names a target");
    let verb = match game.task_type() {
        TaskType::Clean => Some("clean "),
        TaskType::Heat => Some("heat "),
        TaskType::Cool => Some("cool "),
        _ => None,
    };
    let mut episode = Episode::new(game);
    let route = filter_admissible(&episode, "go to ");
    let (take, from, to) =
        (format!("take {item} "), format!(" from {target} "), format!(" to {target} 1"));
    for _ in 0..=usize::from(game.task_type() == TaskType::PickTwo) {
        search_and_execute(&mut episode, &route, |command| {
            command.starts_with(&take) && !command.contains(&from)
        });
        if let Some(verb) = verb {
            search_and_execute(&mut episode, &route, |command| command.starts_with(verb));
        }
        assert!(!episode.won(), "{game:?} was won early");
        search_and_execute(&mut episode, &route, |command| match game.task_type() {
            TaskType::LookInLight => command.starts_with("use "),
            _ => command.starts_with("move ") && command.ends_with(&to),
        });
    }
    episode
}

#[test]
fn generated_games_are_solvable_from_task_text() {
    for task_type in TaskType::ALL {
        let mut task_prefixes = BTreeSet::new();
        for game in generate_games(Rooms::Seen, task_type, 300).chain(generate_games(
            Rooms::Unseen,
            task_type,
            100,
        )) {
            assert!(solve_game(&game).won(), "{game:?}");
            task_prefixes.insert(game.task()[..5].to_owned());
        }
        assert_eq!(task_prefixes.len(), 2, "{task_type} must have two task templates");
    }
}

#[test]
fn seen_and_unseen_floor_plans_are_disjoint() {
    let collect_layouts = |rooms| -> BTreeSet<_> {
        generate_games(rooms, TaskType::PickAndPlace, 1500)
            .map(|game| filter_admissible(&Episode::new(&game), "go "))
            .collect()
    };
    let (seen, unseen) = (collect_layouts(Rooms::Seen), collect_layouts(Rooms::Unseen));
    assert_eq!((seen.len(), unseen.len()), (96, 32));
    assert!(seen.is_disjoint(&unseen));
}

#[test]
fn initial_placements_follow_catalogue_order() {
    let mut counts = BTreeMap::<_, usize>::new();
    for game in generate_games(Rooms::Seen, TaskType::Heat, 300) {
        for receptacle in ["fridge", "microwave"] {
            let mut episode = Episode::new(&game);
            episode.step(&format!("go to {receptacle} 1"));
            episode.step(&format!("open {receptacle} 1"));
            for item in ["egg", "fork"] {
                *counts.entry((item, receptacle)).or_default() +=
                    episode.observation().matches(item).count();
            }
        }
    }
    assert!(counts[&("egg", "fridge")] > 3 * counts[&("egg", "microwave")], "{counts:?}");
    assert_eq!(counts[&("fork", "fridge")], 0);
}

/// Registered results depend on the generator, so this snapshot detects unintended changes.
#[test]
fn seeded_household_matches_snapshot() {
    let game = household(Seed::new("pinned"), Rooms::Seen, TaskType::Cool);
    insta::assert_snapshot!(format!(
        "{}\n{}",
        game.compute_digest(),
        Episode::new(&game).observation()
    ));
}
