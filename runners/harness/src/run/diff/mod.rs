//! Comparison of two run directories: changed settings, and differences of metrics.

mod estimate;
mod settings;
mod tallies;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rungs_stats::{Level, Moments};
use serde::Serialize;

use super::lines::ValidationMode;
use crate::{Catalog, Error, Job, Ladder, Measure, RunDirectory, StoredRung};
use estimate::DifferenceEstimator;
pub use settings::SettingChange;
pub(super) use settings::describe_changes;
use tallies::{TallyReader, get_moments, open_journal};

/// The differences between the runs A and B.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RunDiff {
    /// The rungs that both runs have.
    pub rungs: Vec<RungDiff>,
    /// The ids of the rungs that only one run has.
    pub unmatched: Vec<String>,
}

/// The differences in one rung.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RungDiff {
    /// The rung's id in A and in B.
    pub ids: [String; 2],
    /// The settings, sizes and inputs that differ.
    pub settings: Vec<SettingChange>,
    /// The compared metrics. Their intervals have 95% simultaneous coverage.
    pub differences: Vec<MetricDifference>,
}

/// The mean of one measure, for one split and arm, in both runs.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct MetricDifference {
    /// The split.
    pub split: String,
    /// The arm.
    pub arm: String,
    /// The measure.
    pub measure: String,
    /// The mean in A; `null` if no case is eligible.
    pub a: Option<f64>,
    /// The mean in B; `null` if no case is eligible.
    pub b: Option<f64>,
    /// The mean in B minus the mean in A; `null` if either is.
    pub estimate: Option<f64>,
    /// The bounds of `estimate`; `null` if there are too few cases.
    pub interval: Option<[f64; 2]>,
    /// Whether the interval pairs the runs' blocks of cases.
    pub paired: bool,
    /// Whether the runs have the same sums for this metric.
    pub identical: bool,
}

impl Job<'_> {
    /// Compares the runs at `paths`. Rungs are matched by id, unless each run has only one. If
    /// `measures` is empty, compares those of the endpoints and of the ladder's ablations.
    ///
    /// # Errors
    /// Fails if a run is a shard or was modified, the runs share no rung, or a measure is unknown.
    pub fn diff_runs(
        &self,
        catalog: &Catalog,
        paths: [&Path; 2],
        measures: &[String],
    ) -> Result<RunDiff, Error> {
        let open_run = |path| -> Result<RunDirectory, Error> {
            let (run, _) = self.verify_directory(path, ValidationMode::TerminatorsOnly)?;
            run.read_summary().map(|_| run)
        };
        let runs = [open_run(paths[0])?, open_run(paths[1])?];
        let rungs = runs.each_ref().map(RunDirectory::rungs);
        let mut pairs = match rungs {
            [[a], [b]] => vec![[a, b]],
            _ => match_names(rungs, |rung| &rung.registration().id)
                .into_iter()
                .map(|[a, b]| [&rungs[0][a], &rungs[1][b]])
                .collect(),
        };
        pairs.retain(|[a, b]| a.registration().ladder == b.registration().ladder);
        if pairs.is_empty() {
            let [a, b] = paths.map(Path::display);
            return Err(Error::Input(format!("{a} and {b} have no rung in common")));
        }
        let shared: BTreeSet<_> =
            pairs.iter().flat_map(|&pair| list_shared_measures(pair)).map(|m| &*m.name).collect();
        if let Some(name) = measures.iter().find(|name| !shared.contains(name.as_str())) {
            let known = shared.into_iter().collect::<Vec<_>>().join(", ");
            return Err(Error::Input(format!("unknown measure `{name}`; both runs have: {known}")));
        }
        let is_unmatched = |rung: &&StoredRung| {
            !pairs.iter().flatten().any(|matched| std::ptr::eq(*matched, *rung))
        };
        let unmatched = rungs.into_iter().flatten().filter(is_unmatched);
        let diff_pair = |pair: &[&StoredRung; 2]| {
            let ladder = catalog.find_ladder(&pair[0].parsed).ok().map(|ladder| &**ladder);
            self.diff_rungs(ladder, *pair, &select_measures(ladder, *pair, measures))
        };
        Ok(RunDiff {
            rungs: pairs.iter().map(diff_pair).collect::<Result<_, _>>()?,
            unmatched: unmatched.map(|rung| rung.registration().id.clone()).collect(),
        })
    }

    fn diff_rungs(
        &self,
        ladder: Option<&dyn Ladder>,
        rungs: [&StoredRung; 2],
        measures: &[&Measure],
    ) -> Result<RungDiff, Error> {
        let [a, b] = rungs.map(StoredRung::registration);
        let splits = match_names([&a.splits[..], &b.splits[..]], |split| &split.name);
        let arms = match_names([&a.arms[..], &b.arms[..]], |arm| &arm.name);
        let check_interrupt = &mut |_: &str| self.check_interrupt();
        let mut totals = Vec::new();
        for rung in rungs {
            totals.push(open_journal(rung)?.read_totals(None, check_interrupt)?);
        }
        // The multiplicity must not depend on which metrics turn out to differ.
        let level = Level::default().jointly(splits.len() * arms.len() * measures.len());
        let mut differences = Vec::new();
        let mut tallies = [TallyReader::open(rungs[0])?, TallyReader::open(rungs[1])?];
        for split in &splits {
            let mut rows = Vec::new();
            for (arm, measure) in arms.iter().flat_map(|arm| measures.iter().map(move |m| (arm, m)))
            {
                let arm = &a.arms[arm[0]].name;
                let sums =
                    [0, 1].map(|side| totals[side][split[side]].get_moments(arm, &measure.name));
                let estimator = sums[0]
                    .zip(sums[1])
                    .map(|both| DifferenceEstimator::new(measure.scale, both.into()));
                rows.push((arm, &*measure.name, sums, estimator));
            }
            let [plan_a, plan_b] = [0, 1].map(|side| &rungs[side].plan().splits[split[side]]);
            if a.root_seed() == b.root_seed() && plan_a == plan_b {
                while let [Some(left), Some(right)] =
                    [tallies[0].read_tally(split[0])?, tallies[1].read_tally(split[1])?]
                {
                    self.check_interrupt()?;
                    for (arm, measure, _, estimator) in &mut rows {
                        let sums =
                            [&left, &right].map(|tally| get_moments(tally.body(), arm, measure));
                        estimator.iter_mut().for_each(|estimator| estimator.add_block(sums));
                    }
                }
            }
            for (arm, measure, sums, estimator) in rows.into_iter().filter(|row| row.2 != [None; 2])
            {
                let interval = estimator.as_ref().map(|e| e.compute_interval(level));
                let bounds = interval.map(|interval| [interval.low, interval.high]);
                differences.push(MetricDifference {
                    split: plan_a.name.clone(),
                    arm: arm.clone(),
                    measure: measure.into(),
                    a: sums[0].map(Moments::mean),
                    b: sums[1].map(Moments::mean),
                    estimate: interval.map(|interval| interval.estimate),
                    interval: bounds.filter(|bounds| bounds.iter().all(|bound| bound.is_finite())),
                    paired: estimator.as_ref().is_some_and(DifferenceEstimator::is_paired),
                    identical: estimator.as_ref().is_some_and(DifferenceEstimator::is_identical),
                });
            }
        }
        let settings = settings::list_setting_changes(ladder, rungs, &splits, &arms);
        Ok(RungDiff { ids: [a.id.clone(), b.id.clone()], settings, differences })
    }
}

/// Returns the indices, in both lists, of each item whose name is in both.
fn match_names<T>([a, b]: [&[T]; 2], get_name: fn(&T) -> &String) -> Vec<[usize; 2]> {
    let indices: BTreeMap<_, _> = b.iter().map(get_name).zip(0..).collect();
    (0..).zip(a).filter_map(|(index, item)| Some([index, *indices.get(get_name(item))?])).collect()
}

fn list_shared_measures([a, b]: [&StoredRung; 2]) -> Vec<&Measure> {
    let is_shared = |measure: &&Measure| {
        b.plan()
            .measures
            .iter()
            .any(|other| (&other.name, other.scale) == (&measure.name, measure.scale))
    };
    a.plan().measures.iter().filter(is_shared).collect()
}

fn select_measures<'a>(
    ladder: Option<&dyn Ladder>,
    rungs: [&'a StoredRung; 2],
    names: &[String],
) -> Vec<&'a Measure> {
    let mut selected: BTreeSet<_> = names.iter().map(String::as_str).collect();
    if selected.is_empty() {
        let endpoints = rungs.iter().flat_map(|rung| &rung.registration().endpoints);
        selected.extend(endpoints.map(|endpoint| &*endpoint.measure));
        selected.extend(rungs[0].registration().metrics.iter().map(|metric| &*metric.name));
        if let Some(ladder) = ladder {
            selected.extend(ladder.default_ablation_measures());
            selected.insert(ladder.cost_measure());
        }
    }
    let mut measures = list_shared_measures(rungs);
    measures.retain(|measure| selected.contains(&*measure.name));
    measures
}
