use rungs_dial_url_ladder::DialUrl;
use rungs_harness::{Catalog, Job, Outcome, Overrides, RungSummary};

const COIN_MODEL: &str =
    "states: 2 actions: 1 observations: 2\nT: * identity\nO: * 0.9 0.1 0.1 0.9";

fn build_catalog() -> Catalog {
    Catalog::default().with(DialUrl::default())
}

fn run_rung(
    catalog: &Catalog,
    target: &str,
    replications: Option<u64>,
) -> Result<RungSummary, String> {
    let overrides = Overrides { replications, ..Overrides::default() };
    let summary = catalog
        .select_designs(&[target], &overrides)
        .and_then(|designs| Job::default().summarise(&designs));
    summary.map(|mut summary| summary.rungs.remove(0)).map_err(|error| error.to_string())
}

/// Runs a custom rung with `settings`, in a directory with `coin.pomdp` and an invalid `bad.pomdp`.
fn run_custom_rung(settings: &str) -> Result<RungSummary, String> {
    let directory = tempfile::tempdir().expect("failed to create a temporary directory");
    let rung = format!(
        "id = 'own'\nladder = 'dial-url'\nquestion = '?'\nexpected = 'passed'\nreplications = 10\n\
         splits = [{{ name = 'w' }}]\narms = [{{ name = 'a' }}]\n\
         endpoints = [{{ arm = 'a', measure = 'correct', at_least = 0.9 }}]\n[settings]\n{settings}"
    );
    for (name, text) in [
        ("own.toml", &*rung),
        ("coin.pomdp", COIN_MODEL),
        ("bad.pomdp", &COIN_MODEL.replace("0.1", "0.2")),
    ] {
        std::fs::write(directory.path().join(name), text).expect("failed to write a fixture file");
    }
    let result =
        run_rung(&build_catalog(), &directory.path().join("own.toml").to_string_lossy(), None);
    result.map_err(|error| error.replace(&*directory.path().to_string_lossy(), "."))
}

#[test]
fn registrations_match_lock_file() {
    build_catalog().check_registry().unwrap_or_else(|error| panic!("{error}"));
}

#[test]
fn first_two_rungs_pass_with_reported_gains() {
    assert_eq!(run_rung(&build_catalog(), "dial-url-0", None).unwrap().outcome, Outcome::Passed);
    let rung = run_rung(&build_catalog(), "dial-url-1", None).unwrap();
    assert_eq!(rung.outcome, Outcome::Passed);
    for (world, reported) in [("direct", -0.019), ("quotient", -0.003), ("pomdp", 0.089)] {
        assert!((rung.metrics[&format!("{world}.large.gain")] - reported).abs() < 0.01, "{world}");
        assert_eq!(rung.metrics[&format!("{world}.small.abstained")], 1.0);
    }
}

#[test]
fn superseded_rung_is_listed_but_never_run() {
    let error = run_rung(&build_catalog(), "dial-url-2", None).unwrap_err();
    assert!(error.contains("run `dial-url-3`"), "{error}");
    let designs = build_catalog().select_designs(&["dial-url"], &Overrides::default()).unwrap();
    let ids: Vec<_> = designs.iter().map(|design| design.registration().id.as_str()).collect();
    assert_eq!(ids, ["dial-url-0", "dial-url-1", "dial-url-3"]);
    assert!(build_catalog().find_rung("dial-url-2").is_ok());
}

#[test]
fn scan_detects_memory_missed_by_held_out_rule() {
    for world in ["aliased", "long-memory"] {
        let held_out =
            run_custom_rung(&format!("world = '{world}'\ndial-url.variant = 'held-out'")).unwrap();
        assert_eq!(held_out.outcome, Outcome::FellShort);
        assert!(held_out.metrics["w.a.under_accommodated"] >= 0.9, "{world}");
        assert_eq!(
            run_custom_rung(&format!("world = '{world}'")).unwrap().outcome,
            Outcome::Passed
        );
    }
}

#[test]
fn registration_accepts_model_file() {
    let rung = run_custom_rung("world = 'coin.pomdp'").unwrap();
    assert_eq!((rung.outcome, rung.metrics["w.a.memory"]), (Outcome::Passed, 1.0));
}

#[test]
fn controls_and_removal_eliminate_memory_finding() {
    for (change, memory, correct) in [
        ("world = 'composite'\ncontrol = 'forced-null'\nepisodes = 400", 0.0, Some(1.0)),
        ("world = 'long-memory'\ncontrol = 'shuffled-rewards'", 0.0, None),
        ("world = 'pomdp'\ndial-url.variant = 'removed'", 0.0, Some(0.0)),
    ] {
        let metrics = run_custom_rung(change).unwrap().metrics;
        assert_eq!(
            (metrics["w.a.memory"], metrics.get("w.a.correct").copied()),
            (memory, correct),
            "{change}"
        );
    }
}

#[test]
fn adds_splits_from_model_directory_and_rejects_invalid_file() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("coin.v1.POMDP"), COIN_MODEL).unwrap();
    std::fs::write(directory.path().join("bad.pomdp"), "states: 2").unwrap();
    let run_with_models =
        |path| run_rung(&Catalog::default().with(DialUrl::new(vec![path])), "dial-url-3", Some(1));
    let rung = run_with_models(directory.path().into()).unwrap();
    assert!(rung.exploratory);
    assert_eq!(rung.metrics["coin-v1.scan-120.memory"], 1.0);
    assert_eq!(rung.metrics["coin-v1-revealed.scan-120.memory"], 0.0);
    assert!(
        run_with_models(directory.path().join("bad.pomdp"))
            .unwrap_err()
            .contains("bad.pomdp, line 1")
    );
}

#[test]
fn invalid_settings_report_line_number() {
    let errors = [
        "world = 'ring'",
        "world = 'bad.pomdp'",
        "world = 'direct'\nepisode = 3",
        "world = 'direct'\nepisodes = 0",
        "world = 'direct'\nsteps = 1",
        "world = 'fold'\ndial-url.variant = 'exact'",
        "world = 'direct'\ndial-url.memory_threshold = 0",
        "world = 'direct'\ndial-url.episode_threshold = 0",
        "world = 'direct'\ndial-url.duration_threshold = 1",
        "world = 'direct'\ndial-url.duration_tolerance = -0.1",
        "world = 'direct'\ndial-url.lags = 0",
    ];
    insta::assert_snapshot!(
        errors.map(|settings| run_custom_rung(settings).unwrap_err()).join("\n")
    );
}
