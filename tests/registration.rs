//! Tests of registering a user-defined rung, and of its validation errors.

use insta::assert_snapshot;

use crate::support::Sandbox;

pub(crate) const RUNG: &str = r#"id = "mine"
ladder = "agentic"
question = "Is half the budget enough?"
expected = "passed"
replications = 8
splits = [{ name = "admission" }]

[settings.relic]
trials = 40

[[arms]]
name = "active"

[[arms]]
name = "fixed"
set = { relic.variant = "fixed" }

[[endpoints]]
arm = "active"
measure = "admitted"
at_least = 0.5
"#;

fn capture_registration_error(from: &str, to: &str) -> String {
    let sandbox = Sandbox::new();
    assert!(RUNG.contains(from));
    sandbox.write_file("mine.toml", RUNG.replacen(from, to, 1));
    let message = sandbox.capture_stderr(2, "register mine.toml");
    assert!(!sandbox.resolve_path("rungs.lock").exists());
    message
}

#[test]
fn unknown_key_or_invalid_value_reports_line_number() {
    let edits = [
        ("replications", "replicatons"),
        ("trials = 40", "trails = 40"),
        ("[settings.relic]", "[settings.relik]"),
        ("trials = 40", "trials = -3"),
        ("trials = 40", "trials = 400"),
        ("trials = 40", "level = 95"),
        ("trials = 40", "trials = 40 40"),
        (r#"relic.variant = "fixed""#, r#"relic.variant = "fxed""#),
        (r#"relic.variant = "fixed""#, "world.good = 1.5"),
        (r#"relic.variant = "fixed""#, "clic.level = 0.8"),
        (r#"ladder = "agentic""#, r#"ladder = "agent""#),
        (r#"id = "mine""#, r#"id = "../mine""#),
        (r#"id = "mine""#, r#"id = "agentic-0a""#),
        ("replications = 8", "replications = 0"),
        (r#"name = "fixed""#, r#"name = "active""#),
        (r#"arm = "active""#, r#"arm = "actve""#),
    ];
    // Drop the list of valid values after the cause, which changes as features are added.
    let extract_cause = |(from, to)| {
        capture_registration_error(from, to)
            .split([';', '\n'])
            .next()
            .unwrap()
            .split(", expected one")
            .next()
            .unwrap()
            .to_owned()
    };
    assert_snapshot!(edits.map(extract_cause).join("\n"));
}

#[test]
fn rejects_gate_with_constant_outcome() {
    let edits = [
        ("at_least = 0.5", "at_least = 0"),
        ("at_least = 0.5", "at_least = 1.5"),
        ("at_least = 0.5", "at_least = 0.6\nat_most = 0.4"),
        ("at_least = 0.5", "at_least = 0.51\nat_most = 0.6"),
        ("at_least = 0.5", "at_least = 0.75\nwhole_interval = true"),
        ("at_least = 0.5", "at_least = 0.1\nminus = \"active\""),
        (
            "at_least = 0.5",
            "at_least = 0.5\n[[endpoints]]\narm = \"active\"\nmeasure = \"admitted\"\nat_most = 0.2",
        ),
        ("at_least = 0.5", ""),
        ("\"admitted\"\nat_least = 0.5", "\"trials\"\nat_least = 0"),
        ("trials = 40", "trials = 3"),
        (r#"relic.variant = "fixed""#, "clic.threshold = 0.3"),
    ];
    assert_snapshot!(edits.map(|(from, to)| capture_registration_error(from, to)).concat());
}

#[test]
fn arms_differing_only_by_explicit_default_are_equal() {
    let games = "games = { source = 'generated', admission = 8 }, purpose = 'seen', steps = 30, \
                 discovery.search = 4, relic.trigger = 3";
    for (ladder, measure, settings, key, default, other) in [
        ("agentic", "admitted", "", "relic.variant", "'active'", "'fixed'"),
        ("agentic", "admitted", "", "world.actions", "2", "3"),
        ("agentic", "admitted", "", "interface_level", "0.95", "0.9"),
        ("dial-url", "correct", "world = 'long-memory'", "episodes", "120", "60"),
        (
            "dial-url",
            "correct",
            "world = 'long-memory'",
            "dial-url.external",
            "false",
            "false, steps = 9",
        ),
        ("alfworld", "won", games, "relic.longest", "8", "7"),
        ("alfworld", "won", games, "training.steps", "50", "40"),
    ] {
        let sandbox = Sandbox::new();
        let write_registration = |value: &str| {
            let rung = format!(
                "id = 'twins'\nladder = '{ladder}'\nquestion = '?'\nexpected = 'passed'\n\
                 replications = 40\nsettings = {{ {settings} }}\nsplits = [{{ name = 'test' }}]\n\
                 arms = [{{ name = 'a' }}, {{ name = 'b', set = {{ {key} = {value} }} }}]\n\
                 endpoints = [{{ arm = 'a', minus = 'b', measure = '{measure}', at_least = 0.1 }}]"
            );
            sandbox.write_file("twins.toml", rung);
        };
        write_registration(default);
        let error = sandbox.capture_stderr(2, "register twins.toml");
        assert!(error.contains("the two arms have the same settings"), "{key}: {error}");
        write_registration(other);
        assert!(sandbox.capture_stdout("register twins.toml").contains("Registered twins"));
    }
}

#[test]
fn run_is_exploratory_unless_values_match_lock() {
    let sandbox = Sandbox::new();
    let is_exploratory = |flags: &str| {
        let rung = &sandbox.capture_json(&format!("run mine.toml {flags}"))["rungs"][0];
        rung["exploratory"].as_bool().unwrap()
    };
    sandbox.write_file("mine.toml", RUNG);
    assert!(is_exploratory(""));
    sandbox.capture_stdout("register mine.toml");
    assert!(!is_exploratory("--replications 8 --threads 1"));
    for flags in ["--replications 9", "--seed 1", "--set relic.batch=10"] {
        assert!(is_exploratory(flags), "{flags}");
    }

    let resaved =
        format!("\u{feff}# A comment.\n{RUNG}").replace('\n', "\r\n").replace("0.5", "0.50");
    sandbox.write_file("mine.toml", &resaved);
    assert!(!is_exploratory(""));
    sandbox.write_file(
        "mine.toml",
        resaved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    assert!(!is_exploratory(""));

    sandbox.write_file("mine.toml", RUNG.replace("0.5", "0.25"));
    assert!(is_exploratory(""));
    assert!(
        sandbox.capture_stderr(2, "register mine.toml").contains("give the changed rung a new id")
    );
}

#[test]
fn check_fails_only_on_unexpected_outcome() {
    let sandbox = Sandbox::new();
    sandbox.write_file("mine.toml", RUNG);
    sandbox.capture_stdout("run mine.toml agentic-0b --check --keep 0");
    let failure = sandbox.capture_stderr(1, "run mine.toml --check --set control=shuffled-rewards");
    assert!(failure.contains("mine: fell short, expected: passed"), "{failure}");
}

#[test]
fn show_output_round_trips_through_run() {
    let sandbox = Sandbox::new();
    sandbox.write_file("copy.toml", sandbox.capture_stdout("show AGENTIC-0A"));
    assert_eq!(
        sandbox.capture_json("run copy.toml --keep 0")["rungs"],
        sandbox.capture_json("run agentic-0a --keep 0")["rungs"]
    );
}

#[test]
fn run_prints_question_endpoints_outcome_and_limits() {
    assert_snapshot!(Sandbox::new().capture_stdout("run agentic-0d.2 --out here --keep 0"));
}
