//! Tests of workspace invariants.

use std::{collections::BTreeMap, path::Path, process::Command};

use rungs_harness::Plugins;
use serde_json::Value;

use crate::support::{Sandbox, get_workspace_root};

const COMPONENTS: [&str; 4] = ["crates/clic", "crates/optic", "crates/relic", "crates/dial-url"];
const LADDERS: [&str; 4] =
    ["runners/agentic", "runners/dial-url", "runners/alfworld", "runners/extend"];

/// Whether the crate in the directory `from` may depend on the crate in `to`.
fn is_edge_allowed(from: &str, to: &str) -> bool {
    let is_foundation = ["crates/packet", "crates/stats"].contains(&to);
    let is_reader = ["crates/table", "crates/logs"].contains(&to);
    match from {
        "crates/packet" | "crates/stats" | "crates/table" | "registry" => false,
        "crates/features" => is_foundation,
        "crates/logs" => is_foundation || ["crates/features", "crates/table"].contains(&to),
        "crates/testkit" => is_foundation || ["crates/features", "crates/worlds"].contains(&to),
        _ if from.starts_with("crates/") => is_foundation || to == "crates/features",
        "runners/harness" => is_foundation || to == "registry",
        "runners/process" => is_foundation || to == "runners/harness",
        // A ladder holds no user command, so it has no use for a reader of users' files.
        _ if LADDERS.contains(&from) => {
            to == "runners/harness" || (to.starts_with("crates/") && !is_reader)
        }
        "runners/api" => !["runners/report", "runners/cli", "runners/python"].contains(&to),
        "runners/report" => is_foundation || ["runners/harness", "runners/api"].contains(&to),
        "runners/cli" | "runners/python" => {
            let is_excluded = COMPONENTS.contains(&to) || LADDERS.contains(&to);
            !is_excluded && to != "runners/python"
        }
        _ => false,
    }
}

/// Returns the non-development dependencies between the workspace's crates, as directories.
fn list_dependency_edges() -> Vec<(String, String)> {
    let arguments = ["metadata", "--format-version=1", "--no-deps", "--offline"];
    let output =
        Command::new(env!("CARGO")).args(arguments).current_dir(get_workspace_root()).output();
    let metadata: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    let root = metadata["workspace_root"].as_str().unwrap();
    let to_relative = |path: &Path| path.strip_prefix(root).unwrap().display().to_string();
    let mut edges = Vec::new();
    for package in metadata["packages"].as_array().unwrap() {
        let from = Path::new(package["manifest_path"].as_str().unwrap()).parent().unwrap();
        for dependency in package["dependencies"].as_array().unwrap() {
            if let Some(to) = dependency["path"].as_str().filter(|_| dependency["kind"] != "dev") {
                edges.push((to_relative(from), to_relative(Path::new(to))));
            }
        }
    }
    edges
}

/// Returns the text of each Rust file under `directory`, by path.
fn read_sources(directory: &Path) -> BTreeMap<String, String> {
    let mut sources = BTreeMap::new();
    for path in directory.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            sources.extend(read_sources(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            sources.insert(path.display().to_string(), std::fs::read_to_string(path).unwrap());
        }
    }
    sources
}

/// Returns the files under `directory` that contain one of the lower-case `terms`, in any case.
fn find_files_containing(directory: &str, terms: &[&str]) -> Vec<String> {
    let mut sources = read_sources(&get_workspace_root().join(directory));
    sources.retain(|_, text| terms.iter().any(|term| text.to_lowercase().contains(term)));
    sources.into_keys().collect()
}

#[test]
fn crate_dependencies_follow_architecture() {
    let mut edges = list_dependency_edges();
    assert!(edges.contains(&("crates/relic".into(), "crates/stats".into())));
    edges.retain(|(from, to)| !is_edge_allowed(from, to));
    assert_eq!(edges, [], "docs/architecture.md forbids these dependencies");
}

#[test]
fn dependency_rule_rejects_forbidden_edges() {
    for (from, to) in [
        ("crates/relic", "crates/worlds"),
        ("crates/relic", "crates/text-skills"),
        ("crates/table", "crates/packet"),
        ("crates/dial-url", "crates/table"),
        ("runners/harness", "runners/agentic"),
        ("runners/agentic", "crates/logs"),
        ("runners/agentic", "runners/dial-url"),
        ("runners/report", "runners/alfworld"),
        ("runners/api", "runners/cli"),
        ("runners/cli", "crates/relic"),
        ("runners/python", "runners/agentic"),
        ("runners/unlisted", "crates/packet"),
    ] {
        assert!(!is_edge_allowed(from, to), "{from} -> {to}");
    }
}

#[test]
fn relic_names_no_alfworld_object() {
    let objects = ["fridge", "microwave", "sinkbasin", "desklamp", "drawer", "receptacle"];
    assert_ne!(find_files_containing("crates/text-skills/src", &objects).len(), 0);
    assert_eq!(find_files_containing("crates/relic/src", &objects), [""; 0]);
}

#[test]
fn report_names_no_ladder() {
    let ids = ["\"agentic", "\"dial-url", "\"alfworld"];
    assert_ne!(find_files_containing("runners/agentic/src", &ids).len(), 0);
    assert_eq!(find_files_containing("runners/report/src", &ids), [""; 0]);
}

#[test]
fn python_uses_cli_only_for_console_script() {
    let sources = read_sources(&get_workspace_root().join("runners/python/src"));
    let text: String = sources.into_values().collect();
    assert_eq!(text.matches("rungs_cli").count(), 1);
    assert!(text.contains("rungs_cli::main("));
}

#[test]
fn builtin_rungs_are_valid_and_locked() {
    let catalog = rungs_api::catalog::DataPaths::default().build_catalog(&Plugins::default());
    catalog.check_registry().unwrap_or_else(|error| panic!("{error}"));
    let files = get_workspace_root().join("registry/rungs").read_dir().unwrap();
    assert_eq!(catalog.list_rungs().unwrap().len(), files.count());
}

#[test]
fn help_includes_example_for_every_command() {
    let (sandbox, mut pending, mut command_count) = (Sandbox::new(), vec![String::new()], 0);
    while let Some(command) = pending.pop() {
        let help = sandbox.capture_stdout(&format!("{command} --help"));
        assert!(help.contains("Example"), "`rungs{command} --help` has no example");
        let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1);
        let names = listed.map_while(|line| line.split_whitespace().next());
        pending
            .extend(names.filter(|&name| name != "help").map(|name| format!("{command} {name}")));
        command_count += 1;
    }
    assert!(command_count > 10);
}
