//! Tests published models against independently computed exact gains.

use rungs_dial_url::{Settings, diagnose_distribution, diagnose_episodes};
use rungs_packet::dial::Finding;
use rungs_stats::Seed;
use rungs_worlds::finite::{Behaviour, Model, ParseError};
use std::path::Path;

/// Returns each file's name, parsed model and true gain. An invalid file has no gain.
fn load_models() -> Vec<(String, Result<Model, ParseError>, Option<f64>)> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/pomdp");
    let read_file = |name| {
        std::fs::read_to_string(directory.join(name)).expect("failed to read ../shared/data")
    };
    let truth = read_file("truth.csv");
    let rows = truth.lines().skip(1).map(|line| line.split(',').collect::<Vec<_>>());
    rows.map(|row| (row[0].into(), Model::parse_pomdp(&read_file(row[0])), row[4].parse().ok()))
        .collect()
}

#[test]
#[ignore = "needs ../shared/data"]
fn computes_exact_gains_and_rejects_invalid_models() {
    let mut errors = Vec::new();
    for (name, model, truth) in load_models() {
        let Some(truth) = truth else {
            errors.push(format!("{name}, {}", model.unwrap_err()));
            continue;
        };
        let distribution = model.unwrap().compute_distribution(25).unwrap();
        let gain = diagnose_distribution(&distribution, &Settings::default())
            .unwrap()
            .memory
            .gain
            .estimate;
        assert!((gain - truth).abs() < 1e-5, "{name}: {gain}");
    }
    insta::assert_snapshot!(errors.join("\n"));
}

#[test]
#[ignore = "needs ../shared/data"]
fn default_rule_has_high_power_and_low_error_rate() {
    let (mut found, mut with_memory, mut misclassified) = (0, 0, Vec::new());
    for (name, model, truth) in load_models() {
        let (Ok(model), Some(truth)) = (model, truth) else { continue };
        let revealed = model.clone().into_fully_observable();
        for (episodes, replication) in
            [12, 120].into_iter().flat_map(|size| (0..3).map(move |i| (size, i)))
        {
            let diagnose_memory = |model: &Model| {
                let log = model.sample_episodes(
                    episodes,
                    25,
                    Behaviour::Uniform,
                    &mut Seed::new(&name).derive_index(replication).to_stream(),
                );
                diagnose_episodes(&log, &Settings::default()).unwrap().memory.finding
            };
            let hidden = diagnose_memory(&model);
            if truth > 0.02 && matches!(hidden, Finding::Absent | Finding::Negligible)
                || diagnose_memory(&revealed) == Finding::Present
            {
                misclassified.push(name.clone());
            }
            if truth > 0.02 && episodes == 120 {
                with_memory += 1;
                found += u32::from(hidden == Finding::Present);
            }
        }
    }
    assert!(misclassified.len() <= 1, "{misclassified:?}");
    assert!(100 * found >= 85 * with_memory, "{found} of {with_memory}");
}
