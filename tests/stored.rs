//! Backward compatibility: every later release must fully load the files that a release wrote.
//! Add fixtures to `tests/stored`; never regenerate them.

use std::{collections::BTreeSet, fs};

use rungs_packet::{Sealed, list_kinds};

use crate::support::{Sandbox, get_workspace_root};

fn resolve_fixture_path(name: &str) -> String {
    get_workspace_root().join("tests/stored").join(name).display().to_string()
}

#[test]
fn stored_packets_cover_all_kinds_and_validate() {
    let mut found = BTreeSet::new();
    for line in fs::read_to_string(resolve_fixture_path("packets.jsonl")).unwrap().lines() {
        let packet = Sealed::from_json(line).unwrap();
        packet.validate_contents().unwrap();
        found.insert((packet.kind, packet.version));
    }
    let missing =
        list_kinds().iter().filter(|kind| !found.contains(&(kind.name.into(), kind.version)));
    let lines: Vec<_> = missing.map(|kind| (kind.example)().to_line()).collect();
    assert!(lines.is_empty(), "add to tests/stored/packets.jsonl:\n{}\n", lines.join("\n"));
}

#[test]
fn stored_run_verifies_and_checkpoint_loads() {
    let (sandbox, directory) = (Sandbox::new(), resolve_fixture_path("run-format-1"));
    let verified =
        sandbox.capture_json(&format!("verify {}", shlex::try_quote(&directory).unwrap()));
    assert_eq!(verified["rungs"].as_array().unwrap().len(), 3);
    let run = rungs_harness::RunDirectory::open(directory.as_ref()).unwrap();
    let trained = &run.rungs()[2];
    let checkpoint = trained.read_file(trained.plan().files.keys().next().unwrap()).unwrap();
    assert!(rungs_text_dqn::Network::from_bytes(&checkpoint).unwrap().to_bytes() == checkpoint);
}

#[test]
fn replay_reproduces_stored_run() {
    let line =
        format!("replay {}", shlex::try_quote(&resolve_fixture_path("run-format-1")).unwrap());
    assert_eq!(Sandbox::new().capture_json(&line)["packets"], 138);
}

#[test]
fn stored_registration_matches_lock() {
    let file = resolve_fixture_path("registration/half-budget.toml");
    let shown = Sandbox::new().capture_json(&format!("show {}", shlex::try_quote(&file).unwrap()));
    assert_eq!(shown["registered"], true);
}
