//! Tests that run directories are deterministic, never overwritten, and verified against edits.

use std::{fs, process::Stdio};

use rungs_packet::{Digest, Sealed};
use serde_json::Value;

use crate::{registration::RUNG, support::Sandbox};

const PACKETS: &str = "rungs/mine/packets.jsonl";

fn create_finished_run() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_file("mine.toml", RUNG);
    sandbox.capture_stdout("run mine.toml --out run --keep 1");
    sandbox.capture_stdout("verify run");
    sandbox
}

#[test]
fn output_is_independent_of_thread_count() {
    let sandbox = Sandbox::new();
    for threads in [1, 2] {
        sandbox.capture_stdout(&format!("run agentic-0d.2 dial-url-1 --replications 20 --keep 3 --threads {threads} --out {threads}"));
    }
    sandbox.assert_directories_equal("1", "2");
}

#[test]
fn packet_retention_does_not_affect_estimates() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.capture_json("run agentic-0d.2 --keep 0")["rungs"],
        sandbox.capture_json("run agentic-0d.2 --keep 9")["rungs"]
    );
}

#[test]
fn long_search_retains_verdicts_and_drops_evidence() {
    let sandbox = Sandbox::new();
    sandbox.capture_stdout("run agentic-1c --replications 1 --out run");
    let packets = sandbox.read_file("run/rungs/agentic-1c/packets.jsonl");
    assert!(packets.len() < 1 << 20 && packets.matches(r#""kind":"optic.verdict""#).count() == 6);
    sandbox.capture_stdout("verify run");
}

#[test]
fn run_accepts_empty_directory_and_never_overwrites() {
    let sandbox = create_finished_run();
    let before = sandbox.read_files("run");
    assert!(sandbox.capture_stderr(2, "run agentic-0a --out run").contains("never overwrites"));
    assert!(
        sandbox.capture_stderr(2, "run agentic-0a --out mine.toml").contains("never overwrites")
    );
    assert_eq!(sandbox.read_files("run"), before);
    fs::create_dir(sandbox.resolve_path("empty")).unwrap();
    sandbox.capture_stdout("run mine.toml --out empty/ --keep 1");
    sandbox.assert_directories_equal("run", "empty");
}

#[test]
fn reports_unwritable_output_directory() {
    assert!(
        create_finished_run()
            .capture_stderr(1, "run mine.toml --out mine.toml/run")
            .contains("cannot write mine.toml/run")
    );
}

#[test]
fn run_completes_with_closed_stdout() {
    let sandbox = create_finished_run();
    let mut command = sandbox.build_command("run mine.toml --out piped --keep 1");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
    sandbox.assert_directories_equal("run", "piped");
}

/// Replaces the run file `name` with `contents` and updates its digest in `run.json`, so that only
/// content checks can detect the change.
fn replace_file_and_digest(sandbox: &Sandbox, name: &str, contents: &str) {
    sandbox.write_file(&format!("run/{name}"), contents);
    let mut manifest: Value = serde_json::from_str(&sandbox.read_file("run/run.json")).unwrap();
    manifest["files"][name] = Digest::from_bytes(contents.as_bytes()).to_string().into();
    sandbox.write_file("run/run.json", manifest.to_string());
}

#[test]
fn report_from_other_release_passes_verify_and_replay() {
    let sandbox = create_finished_run();
    replace_file_and_digest(&sandbox, "report.html", "<p>An earlier look.</p>");
    replace_file_and_digest(&sandbox, "summary.csv", "other,columns\n");
    sandbox.capture_stdout("verify run");
    assert_eq!(sandbox.capture_json("replay run")["reproduced"], true);
}

#[test]
fn verify_reports_crlf_conversion() {
    let sandbox = create_finished_run();
    for name in sandbox.read_files("run").keys().map(|name| format!("run/{name}")) {
        sandbox.write_file(&name, sandbox.read_file(&name).replace('\n', "\r\n"));
    }
    assert!(sandbox.capture_stderr(1, "verify run").contains("its lines now end in CRLF"));
    sandbox.capture_stdout("packet check run");
}

/// Returns one copy of `value` per leaf, with that leaf changed. Only the first element of an array
/// and the first 16 fields of an object are mutated.
fn generate_mutants(value: &Value) -> Vec<Value> {
    let mutate_child = |key: &dyn serde_json::value::Index, inner: &Value| -> Vec<Value> {
        let replace_child = |mutant| {
            let mut parent = value.clone();
            parent[key] = mutant;
            parent
        };
        generate_mutants(inner).into_iter().map(replace_child).collect()
    };
    match value {
        Value::Object(fields) => {
            fields.iter().take(16).flat_map(|(key, inner)| mutate_child(key, inner)).collect()
        }
        Value::Array(items) => {
            items.iter().take(1).flat_map(|inner| mutate_child(&0, inner)).collect()
        }
        Value::Number(n) => vec![
            n.as_u64().map_or_else(|| (n.as_f64().unwrap() + 0.001).into(), |n| (n + 1).into()),
        ],
        Value::String(text) => vec![format!("{text}0").into()],
        Value::Bool(flag) => vec![(!flag).into()],
        Value::Null => vec![0.into()],
    }
}

fn is_rejected(sandbox: &Sandbox) -> bool {
    matches!(
        rungs_harness::verify_run(&sandbox.resolve_path("run")),
        Err(rungs_harness::Error::Check(_))
    )
}

#[test]
fn verify_detects_mutated_packet_values() {
    let sandbox = create_finished_run();
    let text = sandbox.read_file(&format!("run/{PACKETS}"));
    let mut kinds = std::collections::BTreeSet::new();
    for line in text.lines().filter(|line| kinds.insert(Sealed::from_json(line).unwrap().kind)) {
        for mutant in generate_mutants(&serde_json::from_str(line).unwrap()).into_iter().step_by(3)
        {
            // Serialize in canonical field order if possible, so that order alone fails no check.
            let edited = serde_json::from_value::<Sealed>(mutant.clone())
                .map_or(mutant.to_string(), |sealed| sealed.to_line());
            replace_file_and_digest(&sandbox, PACKETS, &text.replacen(line, &edited, 1));
            assert!(is_rejected(&sandbox), "{mutant}");
        }
    }
    replace_file_and_digest(&sandbox, PACKETS, &text);
    assert!(!is_rejected(&sandbox));
}

#[test]
fn verify_detects_dropped_duplicated_or_resealed_packets() {
    let sandbox = create_finished_run();
    let text = sandbox.read_file(&format!("run/{PACKETS}"));
    for line in text.split_inclusive('\n') {
        let mut resealed = Sealed::from_json(line).unwrap();
        resealed.producer = "somebody".into();
        resealed.digest = resealed.compute_content_digest();
        // A tally has no child packets, so a change is detected by comparing sums with the summary.
        if resealed.kind == "run.tally" {
            resealed.body["arms"]["active"]["trials"][1] = 0.into();
            resealed.digest = resealed.compute_content_digest();
        }
        for replacement in [String::new(), line.repeat(2), resealed.to_line() + "\n"] {
            replace_file_and_digest(&sandbox, PACKETS, &text.replacen(line, &replacement, 1));
            assert!(is_rejected(&sandbox), "{replacement:.200} for {line:.200}");
        }
    }
}

#[test]
fn verify_detects_mutated_summary_or_registration() {
    let sandbox = create_finished_run();
    let summary = sandbox.read_file("run/summary.json");
    for mutant in generate_mutants(&serde_json::from_str(&summary).unwrap()) {
        replace_file_and_digest(&sandbox, "summary.json", &mutant.to_string());
        assert!(is_rejected(&sandbox), "{mutant}");
    }
    replace_file_and_digest(&sandbox, "summary.json", &summary);
    let name = "rungs/mine/registration.toml";
    replace_file_and_digest(
        &sandbox,
        name,
        &sandbox.read_file(&format!("run/{name}")).replace("trials = 40", "trials = 41"),
    );
    assert!(sandbox.capture_stderr(1, "verify run").contains("the registration is not the one"));
}

#[test]
fn verify_detects_modified_missing_or_added_files() {
    let sandbox = create_finished_run();
    for (name, bytes) in sandbox.read_files("run") {
        let path = format!("run/{name}");
        sandbox.write_file(&path, [&bytes[..], b"#"].concat());
        assert!(sandbox.capture_stderr(1, "verify run").contains(&name), "{name}");
        fs::remove_file(sandbox.resolve_path(&path)).unwrap();
        assert!(sandbox.capture_stderr(1, "verify run").contains(&name), "{name}");
        sandbox.write_file(&path, bytes);
    }
    sandbox.write_file("run/notes.txt", "");
    assert!(sandbox.capture_stderr(1, "verify run").contains("notes.txt was added"));
    assert!(sandbox.capture_stderr(2, "verify nowhere").contains("not a run directory"));
}
