//! Runs the examples in the documentation.
//!
//! In a `console` block, each `$ ` command must succeed and print the lines below it, in order;
//! `...` marks omitted output. A block after `<!-- file: NAME -->` is first written to `NAME`.

use std::{env, fs, path::Path, process::Command};

use crate::support::{Sandbox, get_workspace_root};

fn run_page(page: &str) -> Result<usize, String> {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(
        get_workspace_root().join("examples"),
        sandbox.resolve_path("examples"),
    )
    .unwrap();
    let (mut lines, mut file, mut commands) = (page.lines(), None, 0);
    while let Some(line) = lines.next() {
        if let Some(rest) = line.strip_prefix("<!-- file: ") {
            file = rest.strip_suffix(" -->");
        } else if let Some(language) = line.strip_prefix("```") {
            let block: String = lines
                .by_ref()
                .take_while(|&block_line| block_line != "```")
                .flat_map(|block_line| [block_line, "\n"])
                .collect();
            if let Some(name) = file.take() {
                sandbox.write_file(name, block);
            } else if language == "console" {
                for example in format!("\n{}", block.replace("\\\n", "")).split("\n$ ").skip(1) {
                    run_example(&sandbox, example)?;
                    commands += 1;
                }
            }
        }
    }
    Ok(commands)
}

fn run_example(sandbox: &Sandbox, example: &str) -> Result<(), String> {
    let (command, expected_output) = example.split_once('\n').unwrap_or((example, ""));
    let binary_directory = Path::new(env!("CARGO_BIN_EXE_rungs")).parent().unwrap().display();
    let output = Command::new("sh")
        .args(["-c", &format!("exec 2>&1; {command}")])
        .current_dir(sandbox.resolve_path(""))
        .env("PATH", format!("{binary_directory}:{}", env::var("PATH").unwrap()))
        .env_remove("ALFWORLD_DATA")
        .output()
        .unwrap();
    let actual_output = String::from_utf8_lossy(&output.stdout);
    let mut rest = actual_output.lines();
    let mut expected = expected_output
        .lines()
        .map(|line| line.trim().trim_end_matches("..."))
        .filter(|line| !line.is_empty());
    match expected.find(|line| !rest.any(|actual_line| actual_line.contains(line))) {
        None if output.status.success() => Ok(()),
        None => Err(format!("`{command}` failed:\n{actual_output}")),
        Some(line) => Err(format!("`{command}` does not print\n{line}\nbut\n{actual_output}")),
    }
}

#[test]
fn doc_examples_match_actual_output() {
    let docs =
        get_workspace_root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = docs
        .chain([get_workspace_root().join("README.md")])
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let (mut commands, mut failures) = (0, Vec::new());
    for page in pages {
        match run_page(&fs::read_to_string(&page).unwrap()) {
            Ok(count) => commands += count,
            Err(failure) => failures.push(format!("{}: {failure}", page.display())),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(commands > 0);
}

#[test]
fn detects_outdated_example() {
    assert_eq!(run_page("```console\n$ echo one\none\n```\n"), Ok(1));
    assert!(run_page("```console\n$ echo one\ntwo\n```\n").is_err());
    assert!(run_page("```console\n$ rungs walk\n```\n").is_err());
}
