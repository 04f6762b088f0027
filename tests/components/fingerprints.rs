//! Tests that a run, its shards and its lock identify the external components.

use std::fs;

use super::{format_component_flag, format_serve_flag};
use crate::support::{Sandbox, get_workspace_root};

const JOB: &str = "run agentic-0d --replications 8 --keep 1";

/// Writes a RELIC script to `name`, with `comment` as its only variable part, and returns its flag.
fn write_program(sandbox: &Sandbox, id: &str, name: &str, comment: &str) -> String {
    sandbox.write_file(name, format!("exec \"$0.rungs\" serve # {comment}\n"));
    let link = sandbox.resolve_path(&format!("{name}.rungs"));
    if !link.exists() {
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_rungs"), link).unwrap();
    }
    format_component_flag(id, &format!("sh ./{name} 2>>stderr"))
}

/// Converts the finished run `name` to the state of one that was killed in its last block.
fn interrupt_run(sandbox: &Sandbox, name: &str) {
    let partial = format!("{name}.partial");
    fs::rename(sandbox.resolve_path(name), sandbox.resolve_path(&partial)).unwrap();
    for (file, bytes) in sandbox.read_files(&partial) {
        if file.ends_with("packets.jsonl") {
            sandbox.write_file(&format!("{partial}/{file}"), &bytes[..bytes.len() - 100]);
        }
    }
}

#[test]
fn merge_rejects_changed_program_and_accepts_moved_program() {
    let sandbox = Sandbox::new();
    let run_shard = |shard, name, comment| {
        let flag = write_program(&sandbox, "relic", name, comment);
        sandbox.capture_stdout(&format!("{JOB} --shard {shard}/2 --out {name}.run {flag}"));
    };
    run_shard(1, "first", "v1");
    run_shard(2, "moved", "v1");
    run_shard(2, "changed", "v2");
    let error = sandbox.capture_stderr(2, "merge first.run changed.run --out mixed");
    assert!(error.contains("external component `relic` differs from that of first.run"), "{error}");
    sandbox.capture_stdout("merge first.run moved.run --out merged");
    let flag = write_program(&sandbox, "relic", "first", "v1");
    sandbox.capture_stdout(&format!("{JOB} --out unsharded {flag}"));
    sandbox.assert_directories_equal("unsharded", "merged");
}

#[test]
fn resume_rejects_changed_program() {
    let sandbox = Sandbox::new();
    let format_line = |comment| {
        format!("{JOB} --out run --resume {}", write_program(&sandbox, "relic", "relic", comment))
    };
    sandbox.capture_stdout(&format_line("v1"));
    let expected = sandbox.read_files("run");
    let assert_rejected = || {
        let error = sandbox.capture_stderr(2, &format_line("v2"));
        assert!(error.contains("the external component `relic` has changed"), "{error}");
    };
    assert_rejected();
    interrupt_run(&sandbox, "run");
    assert_rejected();
    sandbox.capture_stdout(&format_line("v1"));
    assert!(sandbox.read_files("run") == expected, "the resumed run differs");
}

#[test]
fn stored_shards_without_fingerprints_resume_and_merge() {
    let sandbox = Sandbox::new();
    let source = get_workspace_root().join("tests/stored/external-shards");
    for (name, bytes) in sandbox.read_files(source.to_str().unwrap()) {
        fs::create_dir_all(sandbox.resolve_path(&name).parent().unwrap()).unwrap();
        sandbox.write_file(&name, bytes);
    }
    let expected = sandbox.read_files("2");
    interrupt_run(&sandbox, "2");
    let flag = format_serve_flag("relic");
    for shard in [1, 2] {
        sandbox.capture_stdout(&format!(
            "ablate agentic-0d --replications 4 --keep 0 --shard {shard}/2 --out {shard} --resume {flag}"
        ));
    }
    assert!(sandbox.read_files("2") == expected, "the resumed run differs");
    sandbox.capture_stdout("merge 1 2 --out merged");
    assert_eq!(sandbox.capture_json(&format!("replay merged {flag}"))["reproduced"], true);
}

fn write_registration(sandbox: &Sandbox, splits: &str, arms: &str) {
    let header = "id = 'mine'\nladder = 'agentic'\nquestion = '?'\nexpected = 'not-tested'";
    sandbox.write_file(
        "mine.toml",
        format!("{header}\nreplications = 2\nsplits = [{splits}]\narms = [{arms}]\n"),
    );
}

/// Returns `split/arm/producer` for each RELIC verdict on the first case of the run `directory`.
fn list_producers(sandbox: &Sandbox, directory: &str) -> Vec<String> {
    let packets =
        sandbox.capture_json(&format!("packet show {directory} --kind relic.verdict --index 0"));
    let format_packet = |packet: &serde_json::Value| {
        [&packet["case"]["split"], &packet["case"]["arm"], &packet["producer"]]
            .map(|value| value.as_str().unwrap())
            .join("/")
    };
    packets.as_array().unwrap().iter().map(format_packet).collect()
}

#[test]
fn arm_or_split_that_disables_external_stays_built_in() {
    let sandbox = Sandbox::new();
    let flag = write_program(&sandbox, "relic", "relic", "");
    let (plain, built_in) = ("{ name = 'a' }", "{ name = 'b', set = { relic.external = false } }");
    write_registration(&sandbox, plain, &format!("{plain}, {built_in}"));
    sandbox.capture_stdout(&format!("run mine.toml --out arms {flag}"));
    assert_eq!(list_producers(&sandbox, "arms"), ["a/a/relic/external", "a/b/relic"]);
    write_registration(&sandbox, &format!("{plain}, {built_in}"), plain);
    sandbox.capture_stdout(&format!("run mine.toml --out splits {flag}"));
    assert_eq!(list_producers(&sandbox, "splits"), ["a/a/relic/external", "b/a/relic"]);
    write_registration(&sandbox, plain, built_in);
    let error = sandbox.capture_stderr(2, &format!("run mine.toml {flag}"));
    assert!(error.contains("no arm uses the component `relic`"), "{error}");
}

#[test]
fn lock_covers_named_component_of_each_arm() {
    let sandbox = Sandbox::new();
    let format_arm = |name| format!("{{ name = '{name}', set = {{ relic.external = '{name}' }} }}");
    let arms = format!("{{ name = 'base' }}, {}, {}", format_arm("x"), format_arm("y"));
    write_registration(&sandbox, "{ name = 's' }", &arms);
    let x_flag = write_program(&sandbox, "relic:x", "x", "x");
    let flags = format!("{x_flag} {}", write_program(&sandbox, "relic:y", "y", "y"));
    let error = sandbox.capture_stderr(2, &format!("register mine.toml {x_flag}"));
    assert!(error.contains("give --component relic:y=COMMAND"), "{error}");
    sandbox.capture_stdout(&format!("register mine.toml {flags}"));

    let run = sandbox.capture_json(&format!("run mine.toml --out run {flags}"));
    assert_eq!(run["rungs"][0]["exploratory"], false);
    assert_eq!(
        list_producers(&sandbox, "run"),
        ["s/base/relic", "s/x/relic/external:x", "s/y/relic/external:y"]
    );
    assert!(sandbox.capture_stdout("verify run").contains("mine: as registered"));
    assert_eq!(sandbox.capture_json(&format!("replay run {flags}"))["reproduced"], true);

    write_program(&sandbox, "relic:y", "y", "changed");
    let run = sandbox.capture_json(&format!("run mine.toml {flags}"));
    assert_eq!(
        run["rungs"][0]["departures"][0],
        "its values or its external components differ from the lock"
    );
    let error = sandbox.capture_stderr(2, &format!("register mine.toml {flags}"));
    assert!(error.contains("different digest"), "{error}");
}
