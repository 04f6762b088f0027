//! Tests of external components and worlds: crates, subprocesses, replay and packets.

mod extend;
mod faults;
mod fingerprints;
mod packets;
mod replay;

use std::{fs, path::Path, process::Command};

use serde_json::Value;

use crate::support::{Sandbox, get_workspace_root};

/// Returns a `--component` flag that serves the built-in component for `role` as a subprocess.
fn format_serve_flag(role: &str) -> String {
    format_component_flag(
        role,
        &format!("{} serve", shlex::try_quote(env!("CARGO_BIN_EXE_rungs")).unwrap()),
    )
}

/// Returns a `--component` flag that runs the Python example for `role`.
fn format_example_flag(role: &str) -> String {
    let script = get_workspace_root().join(format!("examples/my_{role}.py"));
    format_component_flag(
        role,
        &format!("python3 {}", shlex::try_quote(script.to_str().unwrap()).unwrap()),
    )
}

fn format_component_flag(role: &str, command: &str) -> String {
    format!("--component {}", shlex::try_quote(&format!("{role}={command}")).unwrap())
}

/// Returns the `case`, `body` and `uncertainty` of every verdict in the run `directory`.
fn read_verdicts(sandbox: &Sandbox, directory: &str) -> Vec<[Value; 3]> {
    let packets = sandbox.capture_json(&format!("packet show {directory}"));
    let all_packets = packets.as_array().unwrap().iter();
    let verdicts =
        all_packets.filter(|packet| packet["kind"].as_str().unwrap().ends_with(".verdict"));
    verdicts.map(|packet| ["case", "body", "uncertainty"].map(|key| packet[key].clone())).collect()
}

fn assert_subprocess_matches_builtin(rung: &str, roles: &[&str]) {
    let sandbox = Sandbox::new();
    let flags = roles.iter().map(|role| format_serve_flag(role)).collect::<Vec<_>>().join(" ");
    let in_process = sandbox.capture_json(&format!("run {rung} --out inside"));
    let subprocess = sandbox.capture_json(&format!("run {rung} --out outside {flags}"));
    assert_eq!(in_process["rungs"][0]["metrics"], subprocess["rungs"][0]["metrics"]);
    let expected = read_verdicts(&sandbox, "inside");
    assert!(!expected.is_empty() && read_verdicts(&sandbox, "outside") == expected, "{rung}");
    assert!(
        sandbox
            .capture_stdout("packet show outside")
            .contains(&format!("by {}/external", roles[0]))
    );
}

#[test]
fn served_components_match_in_process_verdicts() {
    assert_subprocess_matches_builtin("agentic-0d.2 --replications 6", &["clic", "optic", "relic"]);
    assert_subprocess_matches_builtin("agentic-0a --replications 2", &["relic", "clic", "optic"]);
    let short_run_flags = "--set monitor.episodes=300 --set world.drift=[50,50]";
    assert_subprocess_matches_builtin(
        &format!("agentic-1d --replications 1 {short_run_flags}"),
        &["monitor", "relic"],
    );
    assert_subprocess_matches_builtin("dial-url-0", &["dial-url"]);
    assert_subprocess_matches_builtin("dial-url-1 --replications 1", &["dial-url"]);
}

#[test]
#[ignore = "trains a TextDQN several times"]
fn composer_matches_when_served_and_replayed() {
    assert_subprocess_matches_builtin("alfworld-b3 --replications 2", &["relic"]);
    let sandbox = Sandbox::new();
    sandbox.capture_stdout("run alfworld-b3 --replications 2 --out run");
    assert_eq!(sandbox.capture_json("replay run")["reproduced"], true);
    let changed =
        &sandbox.capture_json("replay run --set relic.trigger=2")["rungs"][0]["changed"][0];
    assert_eq!(changed["recorded"]["extension"]["trigger"], 3);
    assert_eq!(changed["replayed"]["extension"]["trigger"], 2);
}

#[test]
fn subprocess_run_is_exploratory_reuses_process_and_omits_command() {
    let sandbox = Sandbox::new();
    let command =
        format!("echo >> starts; exec '{}' serve # my-secret", env!("CARGO_BIN_EXE_rungs"));
    let flag = format_component_flag("relic", &command);
    let run =
        sandbox.capture_json(&format!("run agentic-0d --out run --keep 2 --threads 1 {flag}"));
    assert_eq!(run["rungs"][0]["exploratory"], true);
    assert_eq!(sandbox.read_file("starts"), "\n");
    let files: Value = serde_json::from_str(&sandbox.read_file("run/run.json")).unwrap();
    for name in files["files"].as_object().unwrap().keys() {
        let text = sandbox.read_file(&format!("run/{name}"));
        assert!(
            !text.contains("my-secret") && !text.contains(env!("CARGO_BIN_EXE_rungs")),
            "{name}"
        );
    }

    sandbox.capture_stdout("verify run");
    let error = sandbox.capture_stderr(2, "replay run");
    assert!(error.contains("give --component relic=COMMAND"), "{error}");
    assert_eq!(sandbox.read_file("starts"), "\n");
}

#[test]
fn rejects_command_in_registration() {
    let sandbox = Sandbox::new();
    let rung =
        fs::read_to_string(get_workspace_root().join("registry/rungs/agentic-0d.toml")).unwrap();
    sandbox.write_file(
        "mine.toml",
        rung.replace("[settings.relic]", "[settings.relic]\nexternal = 'touch ran'"),
    );
    assert!(
        sandbox
            .capture_stderr(2, "run mine.toml")
            .contains("a command is given only by --component")
    );
    assert!(!sandbox.resolve_path("ran").exists());
}

#[test]
fn ablation_compares_external_component_with_builtin() {
    let sandbox = Sandbox::new();
    let run = sandbox.capture_json(&format!(
        "ablate agentic-0d --replications 8 --keep 0 {}",
        format_example_flag("relic")
    ));
    let get_trials = |arm| &run["rungs"][0]["metrics"][format!("admission.{arm}.trials")];
    assert_eq!([get_trials("base"), get_trials("relic=external")], [320.0, 640.0]);
}

#[test]
fn subprocess_world_supports_scoring_controls_and_replay() {
    let (sandbox, world) = (Sandbox::new(), format_example_flag("world"));
    let run = sandbox
        .capture_json(&format!("run agentic-0d --replications 6 --keep 1 --out run {world}"));
    let get_metric =
        |name| run["rungs"][0]["metrics"][format!("admission.{name}")].as_f64().unwrap();
    // The means in the script give 0.6 * 0.7 + 0.4 * 0.9 and 0.6 * 0.3 + 0.4 * 0.9.
    assert!((get_metric("fixed.value") - 0.78).abs() < 1e-9);
    assert!((get_metric("fixed.baseline") - 0.54).abs() < 1e-9);
    assert_eq!(["shuffled.admitted", "forced-null.admitted"].map(get_metric), [0.0, 0.0]);
    assert_eq!(
        sandbox.capture_json(&format!("replay run --threads 1 {world}"))["reproduced"],
        true
    );
    assert!(
        sandbox.capture_stderr(2, "replay run --set relic.trials=9").contains("--component world=")
    );
}

#[test]
fn world_probe_can_have_any_length() {
    let sandbox = Sandbox::new();
    let world = format_example_flag("world");
    for (rung, probe, flag) in [
        ("agentic-0a", "[0]", ""),
        ("agentic-0d.2", "[3]", ""),
        ("agentic-1a", "[2,0,2,1]", ""),
        ("agentic-0d", "[0]", &*world),
    ] {
        let out = format!("{rung}-run");
        sandbox.capture_stdout(&format!(
            "run {rung} --replications 2 --set world.probe={probe} --out {out} {flag}"
        ));
        let verdicts = sandbox.capture_json(&format!("packet show {out} --kind optic.verdict"));
        assert_eq!(verdicts[0]["body"]["extension"]["sequence"].to_string(), probe, "{rung}");
    }
    for flags in [
        "[]",
        "[16]",
        "[0] --set world.null=part-suffices",
        "[0] --set 'world.hidden_probe={primitives=3,max_length=2}'",
    ] {
        let error = sandbox.capture_stderr(2, &format!("run agentic-0d --set world.probe={flags}"));
        assert!(error.contains("`world.probe`"), "{error}");
    }
}

#[test]
fn plugin_world_is_selectable_as_variant() {
    use rungs_harness::{Ablation, Job, Overrides, Plugins};
    let easy = rungs_worlds::regime::Settings { good: 1.0, completion: 1.0, ..Default::default() };
    let build_world = move |_: &_| Ok(Box::new(easy.clone().into_family().unwrap()) as Box<_>);
    let plugins = Plugins::default().with_part::<rungs_agentic::Worlds>("easy", build_world);
    let catalog = rungs_api::catalog::DataPaths::default().build_catalog(&plugins);
    let overrides = Overrides { replications: Some(4), ..Overrides::default() };
    let design =
        Ablation::of("agentic-0d").swap("world", "easy").design(&catalog, &overrides).unwrap();
    let summary = Job::default().summarise(&[design]).unwrap();
    assert_eq!(summary.rungs[0].metrics["admission.world=easy.value"], 1.0);
}

#[test]
fn conformance_accepts_python_examples_and_rejects_false_positives() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.capture_json(&format!("conform --worlds 50 {}", format_example_flag("relic")))["conforms"],
        true
    );
    assert_eq!(
        sandbox.capture_json(&format!("conform {}", format_example_flag("world")))["conforms"],
        true
    );
    let valid_source =
        fs::read_to_string(get_workspace_root().join("examples/my_relic.py")).unwrap();
    sandbox.write_file(
        "eager.py",
        valid_source.replace("radius = (maximum - minimum)", "radius = 0.0"),
    );
    let error =
        sandbox.capture_stderr(1, "conform --worlds 50 --component relic='python3 eager.py'");
    assert!(error.contains("false-positive rate too high: where rewards are shuffled"), "{error}");
}

#[test]
fn docs_match_python_example_source() {
    let read_source = |path| fs::read_to_string(get_workspace_root().join(path)).unwrap();
    for file in ["examples/python-relic/even.py", "examples/python-relic/test_even.py"] {
        assert!(read_source("docs/components.md").contains(&read_source(file)), "{file} differs");
    }
}

#[test]
fn docs_list_all_packet_kinds() {
    let page = fs::read_to_string(get_workspace_root().join("docs/packets.md")).unwrap();
    let names = rungs_packet::list_kinds().iter().map(|kind| kind.name);
    let missing: Vec<_> = names.filter(|name| !page.contains(&format!("`{name}`"))).collect();
    assert!(missing.is_empty(), "{missing:?}");
}

fn run_checked_command(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}\n{text}");
    text
}

#[test]
#[ignore = "compiles a crate and its dependencies from scratch, which takes about a minute"]
fn external_crate_tests_pass_with_git_dependency() {
    let temp_directory = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let repository = temp_directory.join("rungs.git");
    drop(fs::remove_dir_all(&repository));
    run_checked_command(Command::new("git").args(["init", "--quiet", "--bare"]).arg(&repository));
    let identity = "-c user.name=test -c user.email=test -c commit.gpgsign=false";
    for line in ["add --all".into(), format!("{identity} commit --quiet --no-verify -m test")] {
        let mut git = Command::new("git");
        git.args(line.split(' ')).current_dir(get_workspace_root());
        run_checked_command(
            git.env("GIT_DIR", &repository).env("GIT_WORK_TREE", get_workspace_root()),
        );
    }

    let (sandbox, url) = (Sandbox::new(), format!("file://{}", repository.display()));
    run_checked_command(
        Command::new("cp")
            .arg("-R")
            .arg(get_workspace_root().join("examples/my-relic/."))
            .arg(sandbox.resolve_path("")),
    );
    sandbox.write_file(
        "Cargo.toml",
        sandbox.read_file("Cargo.toml").replace("file:///path/to/rungs", &url),
    );
    // The workspace lock file pins the other dependencies to versions that are already cached.
    fs::copy(get_workspace_root().join("Cargo.lock"), sandbox.resolve_path("Cargo.lock")).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["test", "--lib", "--config", "profile.dev.debug=false", "--target-dir"]);
    cargo.arg(temp_directory.join("outside")).current_dir(sandbox.resolve_path(""));
    let test_output =
        run_checked_command(cargo.env("INSTA_UPDATE", "no").env_remove("INSTA_WORKSPACE_ROOT"));
    assert!(test_output.contains("3 passed"), "{test_output}");
}
