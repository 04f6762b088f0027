//! Compares the planner with breadth-first search, on small random games that have every quirk.

use std::{collections::VecDeque, fmt::Write};

use rand::{Rng, RngExt};
use rungs_stats::Seed;
use rustc_hash::FxHashSet;

use super::find_plan;
use crate::{Episode, Game, bit_matrix::BitMatrix, game::CompiledGame, state::State};

const RECEPTACLES: [(&str, &str); 5] = [
    ("drawer_bar_1", "drawertype"),
    ("drawer_bar_2", "drawertype"),
    ("shelf_bar_1", "shelftype"),
    ("fridge_bar_1", "fridgetype"),
    ("microwave_bar_1", "microwavetype"),
];
const OBJECTS: [(&str, &str); 3] =
    [("apple_bar_1", "appletype"), ("apple_bar_2", "appletype"), ("knife_bar_1", "knifetype")];
const IN_DRAWER: &str =
    "(objecttype ?o appletype) (inreceptacle ?o ?r) (receptacletype ?r drawertype)";
const SECOND_IN_DRAWER: &str = "(objecttype ?p appletype) (inreceptacle ?p ?r) (not (= ?o ?p))";
/// The knife is the lamp, so that the lamp is portable.
const UNDER_LAMP: &str = "(objecttype ?o knifetype) (toggleable ?o) (istoggled ?o) \
    (inreceptacle ?o ?r) (receptacleatlocation ?r ?l) (atlocation ?a ?l) \
    (objecttype ?p appletype) (holds ?a ?p)";

/// Generates a game with `goal`. Each optional fact has its own probability, so some are unwinnable.
fn generate_game(goal: &str, rng: &mut impl Rng) -> Game {
    let mut facts = String::new();
    let mut add_fact = |is_true: bool, fact: String| {
        if is_true {
            write!(facts, "({fact})").unwrap();
        }
    };
    for (id, kind) in RECEPTACLES {
        add_fact(true, format!("receptacletype {id} {kind}"));
        add_fact(true, format!("receptacleatlocation {id} loc_bar_{}", rng.random_range(1..5)));
        add_fact(rng.random_bool(0.3), format!("openable {id}"));
        add_fact(rng.random_bool(0.5), format!("cancontain {kind} appletype"));
        add_fact(rng.random_bool(0.3), format!("cancontain {kind} knifetype"));
    }
    for (id, kind) in OBJECTS {
        add_fact(true, format!("objecttype {id} {kind}"));
        for probability in [1.0, 0.3] {
            let (receptacle, _) = RECEPTACLES[rng.random_range(0..RECEPTACLES.len())];
            add_fact(rng.random_bool(probability), format!("inreceptacle {id} {receptacle}"));
        }
        let location = rng.random_range(0..5);
        add_fact(rng.random_bool(0.7), format!("objectatlocation {id} loc_bar_{location}"));
        add_fact(rng.random_bool(0.9), format!("pickupable {id}"));
        // Traits that the goal does not mention would only enlarge the breadth-first search.
        let is_apple = kind == "appletype";
        for predicate in ["heatable", "coolable", "sliceable", "toggleable"] {
            let is_relevant = goal.contains(predicate) && is_apple != (goal == UNDER_LAMP);
            add_fact(is_relevant && rng.random_bool(0.8), format!("{predicate} {id}"));
        }
        add_fact(is_apple && rng.random_bool(0.3), format!("iscool {id}"));
    }
    let receptacles = RECEPTACLES.map(|(id, _)| id).join(" ");
    let objects = OBJECTS.map(|(id, _)| id).join(" ");
    let problem = format!(
        "(define (problem random) (:domain alfred)
         (:objects agent1 - agent {receptacles} - receptacle {objects} - object
           loc_bar_0 loc_bar_1 loc_bar_2 loc_bar_3 loc_bar_4 - location appletype knifetype - otype
           drawertype shelftype fridgetype microwavetype - rtype)
         (:init (atlocation agent1 loc_bar_0) {facts})
         (:goal (exists (?o ?p - object ?r - receptacle ?l - location ?a - agent) (and {goal}))))"
    );
    Game::parse_problem(&problem).unwrap()
}

fn list_admissible(game: &CompiledGame, state: &State) -> Vec<usize> {
    let mut admissible = BitMatrix::new(1, game.commands.len());
    state.compute_admissible(game, &mut admissible);
    admissible.iter_row(0).collect()
}

/// Returns the length of the shortest plan by breadth-first search.
fn find_min_plan_length(game: &CompiledGame, root: &State, is_slicing: bool) -> Option<usize> {
    let mut visited = FxHashSet::default();
    let mut queue = VecDeque::from([(root.clone(), 0)]);
    while let Some((state, depth)) = queue.pop_front() {
        if state.is_won(game) {
            return Some(depth);
        }
        for id in list_admissible(game, &state) {
            let mut successor = state.clone();
            // Closing a receptacle enables no command but `open`.
            if game.commands.get_text(id).starts_with("close")
                || !successor.apply_action(&game.definition, game.commands.get_action(id))
            {
                continue;
            }
            // `removed` affects only observations, and `objects_by_location` only slicing.
            successor.removed.clone_from(&root.removed);
            if !is_slicing {
                successor.objects_by_location.clone_from(&root.objects_by_location);
            }
            if visited.insert(successor.clone()) {
                queue.push_back((successor, depth + 1));
            }
        }
    }
    None
}

/// Checks the plans for `goal` after random walks in `game_count` random games.
fn check_plans(goal: &str, game_count: usize) {
    let rng = &mut Seed::new(goal).to_stream();
    let is_slicing = goal.contains("issliced");
    let mut winnable_count = 0;
    for index in 0..game_count {
        let game = generate_game(goal, rng);
        let mut episode = Episode::new(&game);
        for _ in 0..rng.random_range(0..40) {
            episode.step_by_index(rng.random_range(0..episode.admissible().len()));
        }
        let state = episode.create_snapshot().state;
        let mut length = find_plan(&game.0, &state).map(|plan| plan.len());
        // With slicing a plan need not be shortest, so executing it is the only check.
        if !is_slicing || length.is_none() {
            assert_eq!(length, find_min_plan_length(&game.0, &state, is_slicing), "game {index}");
        }
        winnable_count += usize::from(length.is_some());
        while let Some(previous_length @ 1..) = length {
            let command = episode.find_plan().unwrap()[0].to_owned();
            assert!(episode.step(&command), "game {index}: {command}");
            length = Some(episode.find_plan().unwrap().len());
            assert!(length < Some(previous_length), "game {index}: {command}");
        }
        assert_eq!(episode.won(), length.is_some(), "game {index}");
    }
    assert!((game_count / 5..game_count).contains(&winnable_count), "{winnable_count} winnable");
}

#[test]
fn plan_is_shortest_and_exists_exactly_if_goal_is_reachable() {
    check_plans(IN_DRAWER, 150);
    check_plans(&format!("{IN_DRAWER} {SECOND_IN_DRAWER}"), 150);
    check_plans(&format!("{IN_DRAWER} (heatable ?o) (ishot ?o)"), 150);
    check_plans(&format!("{IN_DRAWER} (coolable ?o) (iscool ?o)"), 150);
    check_plans(&format!("{IN_DRAWER} (toggleable ?o) (istoggled ?o)"), 50);
    check_plans(UNDER_LAMP, 150);
}

#[test]
fn slicing_plan_exists_exactly_if_goal_is_reachable() {
    let sliced = format!("{IN_DRAWER} (sliceable ?o) (issliced ?o)");
    check_plans(&sliced, 40);
    check_plans(&format!("{sliced} (heatable ?o) (ishot ?o)"), 40);
    check_plans(&format!("{sliced} {SECOND_IN_DRAWER} (sliceable ?p) (issliced ?p)"), 40);
}
