//! Verifying, comparing and reading run directories.

use std::path::Path;

use rungs_extend::{SingleRun, learner::Learner};
use rungs_harness::{Job, Plugins, RunDiff, RunDirectory, StoredRung};
use rungs_packet::Sealed;
use serde::Serialize;

use crate::Result;
use crate::catalog::build_default_catalog;
use crate::error::ensure_input;

/// The contents of an intact run directory.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verification {
    /// The number of packets that were checked.
    pub packet_count: u64,
    /// The rungs, in the order in which they ran.
    pub rungs: Vec<VerifiedRung>,
}

/// One rung of an intact run directory.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct VerifiedRung {
    /// The rung's id.
    pub id: String,
    /// Whether the run deviated from the lock.
    pub exploratory: bool,
}

/// Verifies the integrity of the run directory at `path`.
///
/// # Errors
/// If it is not a run directory, or, with the class `Check`, if it was modified.
pub fn verify_run(path: &Path) -> Result<Verification> {
    let (directory, packet_count) = rungs_harness::verify_run(path)?;
    let rungs = directory.rungs().iter().map(StoredRung::plan).map(|plan| VerifiedRung {
        id: plan.rung.clone(),
        exploratory: !plan.departures.is_empty(),
    });
    Ok(Verification { packet_count, rungs: rungs.collect() })
}

/// Returns a lazy iterator over the packets of `rung`, or of every rung, in the run at `path`.
///
/// # Errors
/// If the run cannot be opened, or has no such rung.
pub fn read_packets(
    path: &Path,
    rung: Option<&str>,
) -> Result<Box<dyn Iterator<Item = Result<Sealed>> + Send + Sync>> {
    let directory = RunDirectory::open(path)?;
    let ids: Vec<_> = directory.rungs().iter().map(|stored| &*stored.registration().id).collect();
    if let Some(rung) = rung {
        ensure_input!(ids.contains(&rung), "the run has no rung {rung}, only {}", ids.join(", "));
    }
    let is_selected = |stored: &&StoredRung| rung.is_none_or(|id| stored.registration().id == id);
    let files = directory.rungs().iter().filter(is_selected).map(StoredRung::read_packets);
    let files = files.collect::<Result<Vec<_>, _>>()?;
    Ok(Box::new(files.into_iter().flatten().map(|packet| Ok(packet?))))
}

/// Compares the run directories at `paths` on `measures`, or on the default ones if it is empty.
///
/// # Errors
/// If the runs share no rung or a measure is unknown, or, with the class `Check`, if one was modified.
pub fn diff_runs(job: &Job, paths: [&Path; 2], measures: &[String]) -> Result<RunDiff> {
    let catalog =
        build_default_catalog().with(SingleRun::new(Plugins::default(), None)).with(Learner);
    Ok(job.diff_runs(&catalog, paths, measures)?)
}
