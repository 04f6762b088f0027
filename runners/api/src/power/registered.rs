//! Power analysis for a registration, simulated on random streams other than the registered ones.

use rungs_harness::{Catalog, Job, Outcome, Overrides, RungSummary};
use rungs_stats::{Level, Moments, wilson};
use serde::Serialize;

use crate::Result;

/// The default number of simulated runs is chosen to total this many cases per split.
const TARGET_CASE_COUNT: u64 = 5000;
const MIN_DEFAULT_RUNS: u64 = 10;
const MAX_DEFAULT_RUNS: u64 = 100;

/// The estimated power of a registration.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PowerEstimate {
    /// The rung's id.
    pub id: String,
    /// The number of simulated runs, each at the registered size.
    pub rehearsals: u64,
    /// The fraction of runs that passed.
    pub passed: f64,
    /// The 95% Monte Carlo confidence interval of `passed`.
    pub interval: [f64; 2],
    /// Each arm in each split, for ladders that measure admissions and trials.
    pub arms: Vec<ArmPowerEstimate>,
    /// Each gate in each split.
    pub gates: Vec<GatePowerEstimate>,
}

/// One arm's estimated admission probability and cost per world.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ArmPowerEstimate {
    /// The split.
    pub split: String,
    /// The arm.
    pub arm: String,
    /// The probability of admission, given valid upstream packets.
    pub admitted: f64,
    /// The mean decision trials in an evaluated world.
    pub trials: f64,
}

/// The estimated power of one gated endpoint.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct GatePowerEstimate {
    /// The split.
    pub split: String,
    /// The arm, or the difference of two arms.
    pub arm: String,
    /// The measure.
    pub measure: String,
    /// The gate's bounds, formatted as text.
    pub gate: String,
    /// The fraction of runs in which the gate was met.
    pub met: f64,
}

/// Runs the rung or file `target` `run_count` times. Each run uses its own stream derived from
/// `seed`, so the registered streams are never sampled.
///
/// # Errors
/// If the registration is invalid or a run fails.
pub fn estimate_power(
    catalog: &Catalog,
    job: &Job,
    target: &str,
    run_count: Option<u64>,
    seed: &str,
) -> Result<PowerEstimate> {
    let parsed = catalog.find_runnable_rung(target)?;
    let registration = &parsed.registration;
    let cases =
        (0..registration.splits.len()).map(|split| registration.get_case_count(split)).max();
    let default_run_count = TARGET_CASE_COUNT
        .div_ceil(cases.unwrap_or(1).max(1))
        .clamp(MIN_DEFAULT_RUNS, MAX_DEFAULT_RUNS);
    let run_count = run_count.unwrap_or(default_run_count).max(1);
    let mut runs: Vec<RungSummary> = Vec::new();
    for run_index in 0..run_count {
        let mut parsed = parsed.clone();
        let seed = Some(format!("{seed}/rehearsal {run_index}"));
        Overrides { seed, ..Overrides::default() }.apply_to(&mut parsed);
        runs.extend(job.summarise(&[catalog.build_design(parsed)?])?.rungs);
    }

    let compute_pooled_mean = |split: &str, arm: &str, measure: &str| {
        let mut total = Moments::default();
        for row in runs.iter().flat_map(|run| &run.rows) {
            if [&row.split, &row.arm, &row.measure] == [split, arm, measure] {
                total.count += row.figure.cases;
                total.sum += row.figure.estimate * row.figure.cases as f64;
            }
        }
        (total.count > 0).then(|| total.mean())
    };
    let mut arms = Vec::new();
    for split in registration.splits.iter().map(|split| &split.name) {
        for arm in registration.arms.iter().map(|arm| &arm.name) {
            let measures = compute_pooled_mean(split, arm, "admitted")
                .zip(compute_pooled_mean(split, arm, "trials"));
            arms.extend(measures.map(|(admitted, trials)| ArmPowerEstimate {
                split: split.clone(),
                arm: arm.clone(),
                admitted,
                trials,
            }));
        }
    }
    let count_runs =
        |predicate: &dyn Fn(&RungSummary) -> bool| runs.iter().filter(|run| predicate(run)).count();
    let endpoints = runs.iter().take(1).flat_map(|run| run.endpoints.iter().enumerate());
    let gates = endpoints.filter(|(_, result)| result.endpoint.is_gate()).map(|(index, result)| {
        let met = count_runs(&|run| run.endpoints[index].outcome == Some(Outcome::Passed));
        GatePowerEstimate {
            split: result.split.clone(),
            arm: result.endpoint.format_subject(),
            measure: result.endpoint.measure.clone(),
            gate: result.endpoint.format_bounds(),
            met: met as f64 / run_count as f64,
        }
    });
    let passed = count_runs(&|run| run.outcome == Outcome::Passed);
    let passed = wilson(passed as u64, run_count, Level::default());
    Ok(PowerEstimate {
        id: registration.id.clone(),
        rehearsals: run_count,
        passed: passed.estimate,
        interval: [passed.low, passed.high],
        arms,
        gates: gates.collect(),
    })
}
