//! Integrity verification of a run directory.

use std::path::Path;

use super::directory::{
    MANIFEST, ManifestEntry, SUMMARY, format_input_name, make_digest_mismatch_error,
};
use super::journal::Journal;
use super::lines::ValidationMode;
use super::staging::compute_file_digests;
use crate::registration::lock;
use crate::{Error, Job, RunDirectory, RungSummary, StoredRung, Summary};

/// Verifies every digest and parent chain, the registrations against the lock, and the summary
/// against the tallies. Returns the run directory and the number of packets verified.
///
/// Digests detect modification but do not authenticate: a directory with every digest recomputed
/// passes, and only a replay distinguishes it from the original run.
///
/// # Errors
/// Returns [`Error::Check`] for the first modification found.
pub fn verify_run(path: &Path) -> Result<(RunDirectory, u64), Error> {
    Job::default().verify_directory(path, ValidationMode::Full)
}

impl Job<'_> {
    pub(super) fn verify_directory(
        &self,
        path: &Path,
        mode: ValidationMode,
    ) -> Result<(RunDirectory, u64), Error> {
        if !path.join(MANIFEST).exists() && path.join("rungs").is_dir() {
            return Err(Error::Check(format!("{} is missing", path.join(MANIFEST).display())));
        }
        let (directory, pool) = (RunDirectory::open(path)?, self.build_thread_pool()?);
        if directory.manifest.files.is_empty() {
            let path = path.display();
            return Err(Error::Check(format!(
                "{path} is unfinished: its {MANIFEST} lists no file"
            )));
        }
        let (packet_count, files) =
            pool.join(|| self.check_packets(&directory, mode), || directory.check_files());
        // Report a packet error first, because it has a line number.
        let packet_count = packet_count?;
        files.map(|()| (directory, packet_count))
    }

    /// Verifies the packets and the summary derived from them, and returns the packet count.
    fn check_packets(&self, directory: &RunDirectory, mode: ValidationMode) -> Result<u64, Error> {
        let (mut packet_count, mut rescored) = (0, Summary::default());
        let count_packet = &mut |_: &str| {
            packet_count += 1;
            self.check_interrupt()
        };
        for (rung, entry) in directory.rungs().iter().zip(&directory.manifest.rungs) {
            check_registration(rung, entry)?;
            let mut journal = Journal::open(&rung.get_packets_path(), mode, count_packet)?;
            let totals = journal.read_totals(directory.shard(), count_packet)?;
            rescored.rungs.push(RungSummary::from_totals(
                rung.registration(),
                rung.plan(),
                &totals,
            ));
        }
        if directory.shard().is_none() && directory.read_summary()? != rescored {
            return directory.reject_file(SUMMARY, "does not match the packets");
        }
        Ok(packet_count)
    }
}

impl RunDirectory {
    fn reject_file<T>(&self, name: &str, reason: &str) -> Result<T, Error> {
        Err(Error::Check(format!("{} {reason}", self.path().join(name).display())))
    }

    /// Verifies every file's digest against `run.json`, and against any plan that lists it.
    pub(super) fn check_files(&self) -> Result<(), Error> {
        let (listed, found) = (&self.manifest.files, compute_file_digests(self.path())?);
        let mut expected: Vec<_> =
            listed.iter().map(|(name, digest)| (name.clone(), digest)).collect();
        for (rung, ManifestEntry { id, .. }) in self.rungs().iter().zip(&self.manifest.rungs) {
            let saved = rung.plan().files.iter().map(|(name, digest)| (name.clone(), digest));
            let inputs =
                rung.plan().inputs.values().map(|digest| (format_input_name(*digest), digest));
            expected.extend(
                saved
                    .chain(inputs)
                    .map(|(name, file_digest)| (format!("rungs/{id}/{name}"), file_digest)),
            );
        }
        for (name, digest) in expected {
            match found.get(&name) {
                None => return self.reject_file(&name, "is missing"),
                Some(actual) if actual != digest => {
                    return Err(make_digest_mismatch_error(&self.path().join(name)));
                }
                Some(_) => {}
            }
        }
        let added = found.keys().find(|&name| !listed.contains_key(name));
        added.map_or(Ok(()), |name| self.reject_file(name, "was added after the run"))
    }
}

pub(super) fn check_registration(rung: &StoredRung, entry: &ManifestEntry) -> Result<(), Error> {
    let (plan, id) = (rung.plan(), &rung.registration().id);
    let digest = rung.registration().compute_digest(&plan.inputs);
    let built_in = lock::load_built_in()?.get(id).copied();
    let cause = if digest != rung.plan.origin().registration {
        "the registration is not the one that the packets were made under"
    } else if digest != entry.registration || *id != entry.id {
        "the registration is not the one that run.json lists"
    } else if plan.departures.is_empty()
        && (plan.locked != Some(digest) || built_in.is_some_and(|d| d != digest))
    {
        "the run departs from the lock, but is not labelled exploratory"
    } else {
        return Ok(());
    };
    Err(Error::Check(format!("{}: {cause}", rung.directory.display())))
}
