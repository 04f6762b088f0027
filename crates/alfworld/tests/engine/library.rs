//! Tests of listing game directories.

use std::{fs, path::Path};

use rungs_alfworld::{Cause, Library, Split};
use tempfile::TempDir;

fn create_game_directory(files: &[&str]) -> TempDir {
    let root = TempDir::new().expect("temporary directory is created");
    for path in files.iter().map(|file| root.path().join(file)) {
        fs::create_dir_all(path.parent().expect("`path` has a parent"))
            .expect("directory is created");
        fs::write(path, r#"{"solvable": false}"#).expect("file is written");
    }
    root
}

fn list_entries(path: &Path) -> Vec<(String, Option<Split>)> {
    let library = Library::from_path(path).expect("`path` contains games");
    library.entries().iter().map(|entry| (entry.id.clone(), entry.split)).collect()
}

#[test]
fn official_game_id_is_independent_of_opened_path() {
    let game = "json_2.1.1/valid_seen/task-1/trial_1/game.tw-pddl";
    let root = create_game_directory(&[
        game,
        "json_2.1.1/valid_seen/task-1/trial_1/._game.tw-pddl",
        "json_2.1.1/valid_seen/task-1/trial_1/traj_data.json",
        "json_2.1.1/valid_seen/task-AppleSliced-None/trial_1/game.tw-pddl",
        "json_2.1.1/valid_seen/pick_and_place_with_movable_recep-Pen/trial_1/game.tw-pddl",
    ]);
    for opened in Path::new(game).ancestors() {
        let expected = ("valid_seen/task-1/trial_1".to_owned(), Some(Split::ValidSeen));
        assert_eq!(list_entries(&root.path().join(opened)), [expected], "{opened:?}");
    }
}

#[test]
fn lists_unofficial_directory_sorted_by_id() {
    let root = create_game_directory(&["train/a/b/c/z.tw-pddl", "train/a/b/c/one/game.tw-pddl"]);
    let expected = [("one".to_owned(), None), ("z.tw-pddl".to_owned(), None)];
    assert_eq!(list_entries(&root.path().join("train/a/b/c")), expected);
}

#[test]
fn skips_unsolvable_games_and_reports_malformed_paths() {
    let root = create_game_directory(&["a.tw-pddl", "b.tw-pddl", "c.tw-pddl"]);
    fs::write(root.path().join("c.tw-pddl"), "").unwrap();
    let library = Library::from_path(root.path()).unwrap();
    assert!(library.load_games(|entry| entry.id != "c.tw-pddl").unwrap().is_empty());
    let error = library.load_games(|_| true).unwrap_err().to_string();
    assert!(error.ends_with("c.tw-pddl: the file is empty"), "{error}");
}

#[test]
fn rejects_empty_missing_and_duplicate_directories() {
    let get_error_cause = |path: &Path| Library::from_path(path).unwrap_err().cause;
    let empty = create_game_directory(&["notes.txt"]);
    assert!(matches!(get_error_cause(empty.path()), Cause::NoGames));
    assert!(matches!(get_error_cause(&empty.path().join("missing")), Cause::Io(_)));
    let duplicated =
        create_game_directory(&["old/train/t/1/game.tw-pddl", "new/train/t/1/game.tw-pddl"]);
    assert!(matches!(get_error_cause(duplicated.path()), Cause::Duplicate(_)));
}
