//! Tests of official games against transcripts recorded from the reference engine.

use std::{fs, path::PathBuf};

use rungs_alfworld::{Cause, Episode, Game, Library, Split, Wording};
use serde::Deserialize;
use serde_json::Value;

pub(crate) fn get_data_directory() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/alfworld")
}

#[derive(Deserialize)]
struct TranscriptLine {
    game: Option<String>,
    command: Option<String>,
    observation: String,
    admissible_commands: Vec<String>,
    won: bool,
}

/// Replays the directory `transcripts` against `games`, and returns the number of files replayed.
fn replay_transcripts(transcripts: &str, games: &str) -> usize {
    let files = walkdir::WalkDir::new(get_data_directory().join(transcripts)).min_depth(2);
    let files: Vec<_> =
        files.into_iter().map(|file| file.expect("directory is readable").into_path()).collect();
    for file in &files {
        let mut current_episode = None;
        for (line_index, line) in
            fs::read_to_string(file).expect("file is readable").lines().enumerate()
        {
            let line: TranscriptLine =
                serde_json::from_str(line).expect("transcript line is valid");
            if let Some(game) = &line.game {
                let game = Game::from_file(get_data_directory().join(games).join(game))
                    .expect("official game loads");
                // A second episode of the same game also tests `reset`.
                current_episode.get_or_insert_with(|| Episode::new(&game)).reset();
            }
            let episode = current_episode.as_mut().expect("transcript starts with a reset");
            if let Some(command) = &line.command {
                episode.step(command);
            }
            let location = format!("{}:{}", file.display(), line_index + 1);
            assert_eq!(episode.observation(), line.observation, "{location}");
            assert_eq!(
                Vec::from_iter(episode.admissible().iter()),
                line.admissible_commands,
                "{location}"
            );
            assert_eq!(episode.won(), line.won, "{location}");
        }
    }
    files.len()
}

#[test]
#[ignore = "needs ../shared/data"]
fn replay_matches_reference_transcripts() {
    assert!(replay_transcripts("transcripts", "games") >= 67);
    assert!(replay_transcripts("transcripts-legacy", "games-legacy") >= 6);
}

#[test]
#[ignore = "needs ../shared/data"]
fn task_type_matches_directory_name() {
    let loaded = Library::from_path(get_data_directory().join("games"))
        .unwrap()
        .load_games(|_| true)
        .unwrap();
    let count_games = |split| loaded.iter().filter(|(entry, _)| entry.split == Some(split)).count();
    let splits = [Split::Train, Split::ValidTrain, Split::ValidSeen, Split::ValidUnseen];
    assert_eq!(splits.map(count_games), [54, 105, 140, 134]);
    for (entry, game) in &loaded {
        assert!(entry.id.contains(&format!("/{}-", game.task_type())), "{}", entry.id);
        assert!(!Episode::new(game).won(), "{}", entry.id);
    }
}

fn read_first_game(games: &str) -> Value {
    let library = Library::from_path(get_data_directory().join(games))
        .expect("data directory contains games");
    serde_json::from_slice(&fs::read(&library.entries()[0].path).expect("readable")).expect("JSON")
}

/// Parses an official game after replacing `from` with `to` in its field `key`.
fn parse_edited_game(key: &str, from: &str, to: &str) -> Result<Game, Cause> {
    let mut game = read_first_game("games");
    let text = game[key].as_str().expect("field `key` is a string");
    assert!(text.contains(from), "{key} does not contain {from:?}");
    game[key] = text.replace(from, to).into();
    Game::from_bytes(game.to_string().as_bytes())
}

#[test]
#[ignore = "needs ../shared/data"]
fn rejects_edited_domain_and_grammar() {
    for (from, to) in [("(not (holdsAny ?a))", ""), ("; (objectAtLocation ?o ?l)", "(full ?r)")] {
        assert!(
            matches!(parse_edited_game("pddl_domain", from, to), Err(Cause::EditedDomain)),
            "{from}"
        );
    }
    for (from, to) in [
        ("You arrive", "You get"),
        ("You arrive", "You  arrive"),
        ("You arrive", "you arrive"),
        ("  look:", "  peek:"),
        ("holdsany(a", "holds any(a"),
        ("holdsany(a:agent)", "holdsany(a:agent) # a remark"),
        ("action look {", "# action look {"),
        ("Your task is to: ", "Goal: "),
    ] {
        assert!(
            matches!(parse_edited_game("grammar", from, to), Err(Cause::EditedGrammar)),
            "{to}"
        );
    }
    assert!(matches!(
        parse_edited_game("grammar", "is to: ", "is to: #intro#"),
        Err(Cause::TaskMarkup('#'))
    ));

    let mut mixed = read_first_game("games-legacy");
    assert_eq!(Game::from_bytes(mixed.to_string().as_bytes()).unwrap().wording(), Wording::Legacy);
    mixed["pddl_domain"] = read_first_game("games")["pddl_domain"].take();
    assert!(matches!(Game::from_bytes(mixed.to_string().as_bytes()), Err(Cause::MixedReleases)));
}

#[test]
#[ignore = "needs ../shared/data"]
fn digest_is_independent_of_encoding_and_formatting() {
    // `Value` sorts its keys, so the key order already differs from the downloaded file's.
    let pretty = format!("{:#}", read_first_game("games"));
    let digest = Game::from_bytes(pretty.as_bytes()).unwrap().compute_digest();
    let with_bom = format!("\u{feff}{}", pretty.replace('\n', "\r\n"));
    let utf16: Vec<_> = with_bom.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let equivalent_games = [
        Game::from_bytes(with_bom.as_bytes()),
        Game::from_bytes(&utf16),
        parse_edited_game("pddl_domain", "\n", " ; a remark\r\n\t"),
        parse_edited_game("pddl_domain", "atLocation", "ATLOCATION"),
        parse_edited_game("pddl_problem", "\n", "\r\n"),
        parse_edited_game("grammar", "\n        ]", "\n\n\t]"),
        parse_edited_game("grammar", "\n", "\r\n"),
        parse_edited_game("grammar", "\"rhs\": ", "\"rhs\"\n  :"),
        parse_edited_game("grammar", " :: ", "::"),
        parse_edited_game("grammar", "\"toggleable(o:object) & ", "\"toggleable(o: object)&"),
        parse_edited_game("grammar", "\naction ", " # \"Your task is to: rest\"\naction  "),
        parse_edited_game("grammar", "\"look.feedback\":", "# a remark\n\"look.feedback\":"),
    ];
    for game in equivalent_games {
        assert_eq!(game.unwrap().compute_digest(), digest);
    }
    let reworded = parse_edited_game("grammar", "is to: ", "is to: please ").unwrap();
    assert!(reworded.task().starts_with("please "));
    assert_ne!(reworded.compute_digest(), digest);
}

#[test]
#[ignore = "needs ../shared/data"]
fn help_text_keeps_edited_indentation() {
    let mut episode = Episode::new(&parse_edited_game("grammar", "  look:", "\tlook:").unwrap());
    episode.step("help");
    assert!(episode.observation().starts_with("Available commands:\n\tlook: "));
}
