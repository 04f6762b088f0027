//! Tests of several files as one log.

use std::fs;

use rungs_logs::{LogOptions, Source, read_log};

use crate::support::format_episodes;

/// Writes `files` to a directory, and reads `paths` in it. Returns the episodes or the error.
fn render_files(files: &[(&str, &str)], paths: &[&str]) -> String {
    let directory = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = directory.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let source = Source::Paths(paths.iter().map(|path| directory.path().join(path)).collect());
    match read_log(&source, &LogOptions::default()) {
        Ok((episodes, _)) => format_episodes(&episodes),
        Err(error) => error.to_string().replace(directory.path().to_str().unwrap(), "DIR"),
    }
}

#[test]
fn shards_are_one_log_in_natural_order() {
    let files = [
        ("part-10.csv", "step,obs,episode\n1,d,1\n"),
        ("part-2.csv", "episode,step,obs\n0,0,a\n0,1,b\n1,0,c\n"),
        ("_SUCCESS", ""),
        (".ipynb_checkpoints/part-2.csv", "episode,step,obs\n0,0,a\n"),
        ("metadata.json", "{}"),
        ("README.md", "Logs"),
    ];
    assert_eq!(render_files(&files, &[""]), "a b | c d");
    assert_eq!(render_files(&files, &["part-2.csv", "part-10.csv"]), "a b | c d");
}

#[test]
fn history_ends_with_file_unless_steps_continue() {
    for (first, second, expected) in [
        ("obs\na\nb\n", "obs\nc\nd\n", "a b | c d"),
        ("episode,obs\n0,a\n0,b\n", "episode,obs\n0,c\n0,d\n", "a b | c d"),
        ("step,obs\n0,a\n1,b\n", "step,obs\n0,c\n1,d\n", "a b | c d"),
        ("step,obs\n0,a\n1,b\n", "step,obs\n2,c\n3,d\n", "a b c d"),
    ] {
        assert_eq!(
            render_files(&[("a.csv", first), ("b.csv", second)], &[""]),
            expected,
            "{second}"
        );
    }
}

#[test]
fn lerobot_metadata_tables_are_not_read() {
    let files = [
        ("meta/info.json", "{}"),
        ("meta/episodes.jsonl", r#"{"episode_index": 0}"#),
        ("data/chunk-000/file-000.csv", "episode_index,observation.state\n0,1\n0,2\n"),
    ];
    assert_eq!(render_files(&files, &[""]), "1 2");
}

#[test]
fn errors_name_the_file() {
    let first = ("a.csv", "obs,reward\n1,0\n2,1\n");
    let messages = [
        render_files(&[first, ("b.csv", "obs,reward\n1,0\n2,lots\n")], &[""]),
        render_files(&[first, ("b.csv", "obs\n1\n")], &[""]),
        render_files(&[first, ("b.csv", "obs,reward,action\n1,0,a\n")], &[""]),
        render_files(&[first, ("b.csv", "x,y\n1,0\n")], &[""]),
        render_files(&[first, ("b.jsonl", "{}")], &[""]),
        render_files(&[first], &["a.csv", "./a.csv"]),
        render_files(&[first], &["", "a.csv"]),
        render_files(&[("notes.txt", "")], &[""]),
    ];
    insta::assert_snapshot!(messages.join("\n"));
}
