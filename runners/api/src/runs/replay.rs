//! Reproducing a run, or re-evaluating it with changed components.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rungs_extend::{Extend, SingleRun, learner::Learner};
use rungs_harness::{
    Job, Ladder, Registration, ReplayResult, Reproduction, RunDirectory, Settings, StoredRung,
};

use crate::Result;
use crate::catalog::DataPaths;
use crate::components::{ExternalComponents, WORLD};
use crate::error::ensure_input;

/// The options of [`replay_run`].
#[derive(Clone, Default)]
pub struct ReplayOptions {
    /// Overrides of the components' settings.
    pub set: Settings,
    /// Whether to list changed verdicts even for an external component that the run used.
    pub verdicts: bool,
    /// The directory of official ALFWorld games, if the run used them.
    pub games: Option<PathBuf>,
    /// The external components.
    pub components: ExternalComponents,
}

/// The result of [`replay_run`].
pub enum Replay {
    /// Nothing was changed, and every packet equals the recorded one.
    Reproduced(Reproduction),
    /// The changed components re-evaluated the retained cases, with one result per rung.
    Reevaluated(Vec<ReplayResult>),
}

/// Reruns the run directory at `path`, or only the components that `options` changes.
///
/// # Errors
/// If an option is invalid or a component faults, or, with the class `Check`, if a packet differs.
pub fn replay_run(job: &Job, path: &Path, options: &ReplayOptions) -> Result<Replay> {
    let changes = collect_changes(path, options)?;
    if !changes.is_empty() {
        let directory = RunDirectory::open(path)?;
        let mut ladders = directory.rungs().iter().map(|rung| &rung.registration().ladder);
        ensure_input!(
            !ladders.all(|ladder| ladder.starts_with(Extend::default().id())),
            "in `extend`, a changed component changes the episodes, so it cannot be replayed on recorded ones: repeat the run with the change"
        );
    }
    let data = DataPaths { games: options.games.clone(), ..DataPaths::default() };
    let single_run = SingleRun::new(options.components.plugins().clone(), Some(path.to_owned()));
    let catalog = options.components.build_catalog(&data).with(single_run).with(Learner);
    Ok(match changes.is_empty() {
        true => Replay::Reproduced(job.reproduce_run(&catalog, path)?),
        false => Replay::Reevaluated(job.replay_run(&catalog, path, &changes)?),
    })
}

/// Returns the settings that differ from the run. An external role that it used is no change.
fn collect_changes(path: &Path, options: &ReplayOptions) -> Result<Settings> {
    let mut set = options.set.clone();
    if options.components.iter_ids().next().is_none() {
        return Ok(set);
    }
    let directory = RunDirectory::open(path)?;
    let registrations = directory.rungs().iter().map(StoredRung::registration);
    let recorded: BTreeSet<_> =
        registrations.flat_map(Registration::list_external_components).collect();
    let (existing, added): (Vec<_>, Vec<_>) =
        options.components.iter_ids().partition(|id| recorded.contains(id));
    for id in added {
        ensure_input!(
            id.role != WORLD,
            "this run did not use `{id}`, and a replay cannot replace its worlds"
        );
        for (key, value) in id.to_settings() {
            ensure_input!(
                set.insert(key, value.clone()).is_none_or(|previous| previous == value),
                "a replay takes one new component for `{}`",
                id.role
            );
        }
    }
    if options.verdicts || !set.is_empty() {
        for id in existing.into_iter().filter(|id| id.role != WORLD) {
            set.entry(&id.role).or_insert_with(|| Settings::new().into());
        }
        ensure_input!(!set.is_empty(), "--verdicts needs a component other than `world`");
    }
    Ok(set)
}
