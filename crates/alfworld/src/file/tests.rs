use std::fmt::Write;

use crate::{Episode, Game, TaskType};

const GALLEY: &str = include_str!("../../fixtures/galley.pddl");

fn edit_fixture(from: &str, to: &str) -> String {
    assert!(GALLEY.contains(from), "galley.pddl does not contain {from:?}");
    GALLEY.replacen(from, to, 1)
}

fn replace_fixture_goal(goal: &str) -> String {
    format!("{} (:goal {goal}))", GALLEY.split_once("(:goal").unwrap().0)
}

fn start_episode(problem: &str) -> Episode {
    Episode::new(&Game::parse_problem(problem).unwrap())
}

/// Executes `commands`, which must be admissible, and returns the `won` flag after each one.
fn collect_won_flags(problem: &str, commands: &[&str]) -> Vec<bool> {
    let mut episode = start_episode(problem);
    let mut run_command = |command| {
        assert!(episode.step(command), "{command}");
        episode.won()
    };
    commands.iter().map(|command| run_command(command)).collect()
}

#[test]
fn edge_case_transcript_matches_snapshot() {
    let commands = "look|go to drawer 3|go to countertop 1|take apple 2 from countertop 1|\
        put apple 2 in/on countertop 1|take apple 2 from drawer 2|put apple 2 in/on countertop 1|\
        look|take torch 1 from drawer 3|examine torch 1|put torch 1 in/on countertop 1|use torch 1|\
        take torch 1 from countertop 1|examine torch 1|put torch 1 in/on countertop 1|\
        take mug 1 from countertop 1|examine mug 1|put mug 1 in/on countertop 1|\
        take knife 1 from drawer 3|close drawer 3|go to fridge 1|slice apple 1 with knife 1|\
        go to drawer 3|put knife 1 in/on countertop 1|go to microwave 1|open fridge 1|\
        take apple 1 from fridge 1|examine apple 1|heat apple 1 with microwave 1|Inventory|\
        \t inventory |help|go to sink 1|clean apple 1 with sink 1|examine apple 1|\
        put apple 1 in/on sinkbasin 1|take apple 1 from sinkbasin 1";
    let mut episode = start_episode(GALLEY);
    let mut transcript = episode.observation().to_owned();
    for command in commands.split('|') {
        episode.step(command);
        let won = if episode.won() { " (won)" } else { "" };
        write!(transcript, "\n> {command:?}\n{}{won}", episode.observation()).unwrap();
    }
    insta::assert_snapshot!(format!("{transcript}\n{:?}", episode.admissible()));
}

#[test]
fn introduction_lists_receptacles_at_start_location() {
    let episode = start_episode(&edit_fixture("agent1 loc_bar_0", "agent1 loc_bar_3"));
    let expected =
        "\n\nYou are facing the sink 1, and sinkbasin 1. Next to it, you see nothing.\n\n";
    assert!(episode.observation().contains(expected), "{}", episode.observation());
}

#[test]
fn warns_once_on_other_release_syntax() {
    let mut episode = start_episode(GALLEY);
    episode.step("move to countertop 1");
    assert_eq!(episode.take_warning(), None);
    episode.step("move apple 1 to countertop 1");
    assert_eq!(episode.observation(), "Nothing happens.");
    insta::assert_snapshot!(episode.take_warning().unwrap(), @"`move` does nothing in this game, which expects `put OBJECT in/on RECEPTACLE`: ALFWorld 0.4 renamed `put ... in/on` to `move ... to`");
    episode.reset();
    episode.step("move apple 1 to countertop 1");
    assert_eq!(episode.take_warning(), None);
}

const LAMP_GOAL: &str = "(and
    (exists (?x - object ?r - receptacle ?a - agent ?l - location)
        (and (objectType ?x DeskLampType) (toggleable ?x) (isToggled ?x) (inReceptacle ?x ?r)
             (receptacleAtLocation ?r ?l) (atLocation ?a ?l)))
    (exists (?x - object ?a - agent) (and (objectType ?x MugType) (holds ?a ?x))))";
const PICK_TWO_GOAL: &str = "(exists (?r - receptacle ?p ?q - object)
    (and (objectType ?p AppleType) (objectType ?q AppleType) (not (= ?q ?p))
         (inReceptacle ?p ?r) (inReceptacle ?q ?r) (receptacleType ?r FridgeType)))";

#[test]
fn light_goal_requires_agent_at_lamp_location() {
    let commands =
        ["go to drawer 2", "use desklamp 1", "take mug 1 from countertop 1", "go to sink 1"];
    assert_eq!(
        collect_won_flags(&replace_fixture_goal(LAMP_GOAL), &commands),
        [false, false, true, false]
    );
}

#[test]
fn pick_two_goal_requires_both_objects() {
    let problem = replace_fixture_goal(PICK_TWO_GOAL);
    assert_eq!(start_episode(&problem).game().task_type(), TaskType::PickTwo);
    let commands = [
        "go to drawer 2",
        "take apple 2 from drawer 2",
        "go to fridge 1",
        "open fridge 1",
        "put apple 2 in/on fridge 1",
    ];
    assert_eq!(collect_won_flags(&problem, &commands), [false, false, false, false, true]);
}

#[test]
fn sliced_goal_requires_slice_command() {
    let problem = replace_fixture_goal(
        "(exists (?r - receptacle ?o ?unused - object) (and (sliceable ?o) (isSliced ?o)
            (objectType ?o AppleType) (inReceptacle ?o ?r) (receptacleType ?r FridgeType)))",
    );
    let commands = [
        "go to drawer 3",
        "take knife 1 from drawer 3",
        "go to fridge 1",
        "slice apple 1 with knife 1",
    ];
    assert_eq!(collect_won_flags(&problem, &commands), [false, false, false, true]);
}

#[test]
fn rejects_unsupported_goals() {
    for problem in [
        edit_fixture("(isHot ?o)", "(isHot ?o) (isClean ?o)"),
        edit_fixture("(isHot ?o)", "(not (isHot ?o))"),
        edit_fixture("(isHot ?o)", "(or (isHot ?o))"),
        edit_fixture("(isHot ?o)", "(opened ?r)"),
        edit_fixture("(isHot ?o)", "(objectType ?o MugType)"),
        edit_fixture("(isHot ?o)", "(exists (?m - object) (inReceptacleObject ?o ?m))"),
        edit_fixture("(isHot ?o)", "(exists (?m - object) (isHot ?m))"),
        edit_fixture("(inReceptacle ?o ?r)", ""),
        replace_fixture_goal(&PICK_TWO_GOAL.replace("(not (= ?q ?p))", "")),
        replace_fixture_goal(&PICK_TWO_GOAL.replace("?q AppleType", "?q MugType")),
        replace_fixture_goal(&LAMP_GOAL.replace("(atLocation ?a ?l)", "")),
        replace_fixture_goal(&"(and ".repeat(100_000)),
    ] {
        let result = Game::parse_problem(&problem);
        assert!(matches!(result, Err(crate::Cause::UnknownGoal)), "{result:?}");
    }
}

#[test]
fn digest_depends_on_content_not_formatting() {
    let compute_digest = |problem: &str| Game::parse_problem(problem).unwrap().compute_digest();
    let reordered =
        edit_fixture("Apple_bar_1 Apple_bar_2 Mug_bar_1", "Mug_bar_1 APPLE_bar_2\nApple_bar_1");
    assert_eq!(compute_digest(&reordered), compute_digest(GALLEY));
    assert_ne!(compute_digest(&edit_fixture("(isCool Apple_bar_2)", "")), compute_digest(GALLEY));
}

#[test]
fn rejects_problem_truncated_at_any_offset() {
    assert!((0..GALLEY.trim_end().len()).all(|end| Game::parse_problem(&GALLEY[..end]).is_err()));
}

#[test]
fn parse_errors_match_snapshot() {
    let concat_items =
        |count, format_item: fn(usize) -> String| (0..count).map(format_item).collect::<String>();
    let declare_objects = |count| concat_items(count, |n| format!("Pen_bar_{n} ")) + "Apple_bar_3";
    let oversized = edit_fixture("Apple_bar_3", &declare_objects(600)).replace(
        "(isCool Apple_bar_2)",
        &concat_items(600, |n| format!("(pickupable Pen_bar_{n})")),
    );
    let problems = [
        edit_fixture("(:domain alfred)", "(:domain blocks)"),
        edit_fixture("(isCool Apple_bar_2)", "(isRipe Apple_bar_2)"),
        edit_fixture("(isCool Apple_bar_2)", "(isCool Pear_bar_2)"),
        edit_fixture("(isCool Apple_bar_2)", "(isCool Fridge_bar_1)"),
        edit_fixture("(isCool Apple_bar_2)", "(isCool)"),
        edit_fixture("(isCool Apple_bar_2)", "(isCool \u{1b}[2J\u{a0})"),
        edit_fixture("(isCool Apple_bar_2)", "(holds agent1 Apple_bar_2)"),
        edit_fixture("(isCool Apple_bar_2)", "(objectType Apple_bar_2 MugType)"),
        edit_fixture("(atLocation agent1 loc_bar_0)", ""),
        edit_fixture("agent1 -", "agent1 agent2 -"),
        edit_fixture("Apple_bar_3", "Apple_bar_2"),
        edit_fixture("- location", "- place"),
        edit_fixture("Apple_bar_3", &declare_objects(5000)),
        oversized,
        GALLEY.replace("Torch_bar_1", "Torch"),
        format!("{GALLEY})"),
    ];
    let files: [&[u8]; 8] = [
        b" \n",
        b"\xff\x00",
        br#"{"pddl_domain": "(def"#,
        b"(define (problem galley))",
        br#"{"task_type": "pick_and_place_simple"}"#,
        br#"{"pddl_domain": "", "grammar": "", "pddl_problem": "", "solvable": null}"#,
        br#"{"pddl_domain": "", "grammar": "", "pddl_problem": "", "solvable": true}"#,
        &vec![b' '; super::MAX_BYTES + 1],
    ];
    let games = problems
        .iter()
        .map(|problem| Game::parse_problem(problem))
        .chain(files.map(Game::from_bytes));
    insta::assert_snapshot!(
        games.map(|game| format!("{}\n", game.unwrap_err())).collect::<String>()
    );
}
