//! Integration tests of the ladder: gates, sealed games, and replay from a run directory.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::{Path, PathBuf};

use insta::assert_snapshot;
use rungs_alfworld_ladder::Alfworld;
use rungs_api::alfworld::evaluate_policy;
use rungs_harness::{
    Catalog, Design, Error, Job, Outcome, Overrides, Plugins, RunDirectory, RungSummary,
};
use rungs_packet::text_game::{Composer, Evidence, Plan, Request, Stage, TaskKind, Verdict};
use rungs_packet::{Component, Fault, Input, Step, Uncertainty};
use serde_json::{Value, json};

fn get_data_path(directory: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/alfworld").join(directory)
}

fn build_catalog(games: Option<PathBuf>) -> Catalog {
    Catalog::default().with(Alfworld::new(games))
}

fn select_designs(catalog: &Catalog, rung: &str, set: Value) -> Result<Vec<Design>, Error> {
    let set = serde_json::from_value(set).unwrap();
    catalog.select_designs(&[rung], &Overrides { set, ..Overrides::default() })
}

fn run_rung(catalog: &Catalog, rung: &str, set: Value) -> Result<RungSummary, Error> {
    Ok(Job::default().summarise(&select_designs(catalog, rung, set)?)?.rungs.remove(0))
}

#[test]
fn registry_matches_lock_file() {
    build_catalog(None).check_registry().unwrap_or_else(|error| panic!("{error}"));
}

#[test]
fn games_directory_selects_registration() {
    let select_ids = |games: Option<&str>, target| {
        let designs = select_designs(&build_catalog(games.map(PathBuf::from)), target, json!({}));
        let ids = designs?.into_iter().map(|design| design.registration().id.clone());
        Ok::<_, Error>(ids.collect::<Vec<_>>().join(" "))
    };
    assert_snapshot!(select_ids(Some("games"), "alfworld").unwrap(), @"alfworld-a0 alfworld-b1 alfworld-b2 alfworld-b3 alfworld-b3-all alfworld-b4");
    assert_eq!(select_ids(None, "alfworld").unwrap().matches("-generated").count(), 6);
    assert_eq!(select_ids(None, "alfworld-b3").unwrap(), "alfworld-b3-generated");
    assert_eq!(
        select_ids(Some("games"), "alfworld-b3-generated").unwrap(),
        "alfworld-b3-generated"
    );
    assert!(
        select_ids(None, "alfworld-b3-15-steps").unwrap_err().to_string().contains("invalidated")
    );
}

#[test]
fn unadmitted_schema_plays_no_confirmation_games() {
    let catalog = build_catalog(None);
    let passed = run_rung(&catalog, "alfworld-b3", json!({})).unwrap();
    assert_eq!((passed.outcome, passed.exploratory), (Outcome::Passed, false));
    assert!(passed.metrics.contains_key("unseen.schema.won"));
    for set in [
        json!({ "steps": 6 }),
        json!({ "relic.trigger": 29 }),
        json!({ "control": "forced-null" }),
        json!({ "control": "shuffled-rewards" }),
    ] {
        let unadmitted = run_rung(&catalog, "alfworld-b3", set.clone()).unwrap();
        let confirmation = unadmitted.metrics.iter().filter(|(name, _)| name.contains("seen."));
        let confirmation: Vec<_> = confirmation.map(|(name, &value)| (&**name, value)).collect();
        assert_eq!(confirmation, [("seen.schema.admitted", 0.0), ("unseen.schema.admitted", 0.0)]);
        assert_ne!(unadmitted.outcome, Outcome::Passed, "{set}");
    }
}

#[test]
fn b4_finds_plans_abstains_on_withheld_stage_and_ignores_thread_count() {
    let temp_directory = tempfile::tempdir().unwrap();
    let [single_threaded, multi_threaded] = [1, 3].map(|threads| {
        let small = json!({ "discovery.search": 4, "games.admission": 10, "training.steps": 25 });
        let set = serde_json::from_value(small).unwrap();
        let catalog = build_catalog(None);
        let overrides =
            Overrides { replications: Some(6), seed: None, set, ..Overrides::default() };
        let designs = catalog.select_designs(&["alfworld-b4"], &overrides).unwrap();
        let output_directory = temp_directory.path().join(threads.to_string());
        Job { threads, ..Job::default() }
            .run_designs(&catalog, &designs, &output_directory)
            .unwrap()
    });
    let read_manifest = |run: &RunDirectory| fs::read(run.path().join("run.json")).unwrap();
    assert!(read_manifest(&single_threaded) == read_manifest(&multi_threaded));
    assert_snapshot!(single_threaded.read_summary().unwrap().rungs[0].notes.join("\n"));
}

#[test]
fn base_policy_learns_with_larger_budget() {
    let dqn = json!({
        "episodes": 1500, "annealing": 700, "update_every": 8,
        "rewards": { "relevant": 0.2, "cost": 0.01 },
    });
    let trained = run_rung(&build_catalog(None), "alfworld-a0", json!({ "dqn": dqn })).unwrap();
    assert!(trained.metrics["validation.dqn.won"] > 0.15, "{:?}", trained.metrics);
}

/// A RELIC that submits a failing schema, and then either admits it or requests a retry.
struct NonconformingRelic {
    retries: bool,
}

fn request_admission() -> Step<Composer> {
    Step::Request(Request::Admission { stages: vec![Stage::Find], trigger: 3 })
}

impl Component<Composer> for NonconformingRelic {
    fn start(&mut self, _: &Input<Composer>) -> Result<Step<Composer>, Fault> {
        Ok(request_admission())
    }

    fn observe(&mut self, evidence: &Evidence) -> Result<Step<Composer>, Fault> {
        let (stages, comparison) = (vec![Stage::Find], evidence.comparison.unwrap());
        let extension = Plan { kind: TaskKind::Place, stages, trigger: 3, comparison };
        let admit = Step::Conclude(Verdict::Admitted { extension }, Uncertainty::Exact);
        Ok(if self.retries { request_admission() } else { admit })
    }
}

#[test]
fn plugin_relic_cannot_bypass_or_retry_registered_gate() {
    let plugins = Plugins::default()
        .with("insists", |_| Ok(NonconformingRelic { retries: false }))
        .with("retries", |_| Ok(NonconformingRelic { retries: true }));
    let catalog = Catalog::default().with(Alfworld::new(None).with_plugins(plugins));
    let get_fault =
        |name| run_rung(&catalog, "alfworld-b3", json!({ "relic.variant": name })).unwrap_err();
    assert_snapshot!(get_fault("insists"), @"fault in relic: the component admitted a schema that did not pass the gate");
    assert_snapshot!(get_fault("retries"), @"fault in relic: the component requested the admission games twice");
}

#[test]
fn validation_error_reports_setting_key() {
    let invalid_settings = [
        json!({ "steps": 2 }),
        json!({ "steps": 1001 }),
        json!({ "relic.trigger": 30 }),
        json!({ "relic.longest": 1 }),
        json!({ "relic.variant": "searched" }),
        json!({ "relic.gate.variant": "interval" }),
        json!({ "games.tasks": ["tidy_up"] }),
        json!({ "games.tasks": [] }),
        json!({ "games.admission": 0 }),
        json!({ "games.source": "official" }),
        json!({ "relic.supplied": ["find", "place"] }),
        json!({ "relic.gate.success": 75 }),
        json!({ "dqn.discount": 2 }),
    ];
    let get_error_message =
        |set| run_rung(&build_catalog(None), "alfworld-b3", set).unwrap_err().to_string();
    assert_snapshot!(invalid_settings.map(get_error_message).join("\n"));
}

#[test]
fn rejects_per_arm_game_partition() {
    let mut parsed = build_catalog(None).find_rung("alfworld-b3").unwrap();
    parsed.registration.arms[1].set.insert("games.admission".into(), 2.into());
    let error = build_catalog(None).build_design(parsed).map(drop).unwrap_err();
    assert!(error.to_string().contains("neither `purpose` nor `games`"));
}

#[test]
#[ignore = "needs ../shared/data"]
fn b4_meets_targets_on_official_games_and_replays_from_run_directory() {
    let (catalog, temp_directory) =
        (build_catalog(Some(get_data_path("games"))), tempfile::tempdir().unwrap());
    let designs =
        catalog.select_designs(&["alfworld-b3", "alfworld-b4"], &Overrides::default()).unwrap();
    let directory =
        Job::default().run_designs(&catalog, &designs, &temp_directory.path().join("run")).unwrap();
    let rungs = directory.read_summary().unwrap().rungs;
    assert!(rungs.iter().all(|rung| rung.outcome == Outcome::Passed && !rung.exploratory));
    let [b3, b4] = [0, 1].map(|rung| &directory.rungs()[rung].plan().files);
    assert_eq!(b3, b4, "both freeze the same checkpoint");

    let replay = evaluate_policy(&get_data_path("games/valid_unseen"), directory.path(), None, 50)
        .unwrap()
        .total;
    let steps = rungs[1].metrics["unseen.found.steps"];
    assert_eq!((replay.won, replay.steps as f64 / 134.0), (134, steps));
    let legacy =
        evaluate_policy(&get_data_path("games-legacy"), directory.path(), None, 50).unwrap().total;
    assert_eq!((legacy.games, legacy.won, legacy.invalid), (6, 6, 0));
    let b3_evaluation =
        evaluate_policy(&get_data_path("games/train"), directory.path(), Some("alfworld-b3"), 50)
            .unwrap();
    assert_eq!(b3_evaluation.total.without_schema, 45);
}

#[test]
#[ignore = "needs ../shared/data"]
fn partial_or_leaking_dataset_marks_run_exploratory() {
    let temp_directory = tempfile::tempdir().unwrap();
    let library = rungs_alfworld::Library::from_path(get_data_path("games/train")).unwrap();
    for split in ["valid_seen", "train"] {
        fs::create_dir(temp_directory.path().join(split)).unwrap();
        fs::copy(&library.entries()[0].path, temp_directory.path().join(split).join("a.tw-pddl"))
            .unwrap();
        let result =
            run_rung(&build_catalog(Some(temp_directory.path().into())), "alfworld-b3", json!({}));
        match split {
            "train" => assert_snapshot!(result.unwrap().departures.join("\n")),
            _ => assert!(result.unwrap_err().to_string().contains("has no `train` games")),
        }
    }
}
