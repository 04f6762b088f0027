//! Reproduction of a stored run: rerun its rungs and compare the results.

use std::path::Path;

use rungs_packet::run::{Plan, Tally};
use rungs_packet::{Digest, Payload, Sealed};

use super::lines::{LineReader, ValidationMode, peek_kind};
use crate::{Catalog, Error, Job, Measure, Overrides, RunDirectory, StoredRung};

/// The result of a reproduction in which every compared packet matched.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reproduction {
    /// The number of packets that were compared.
    pub packet_count: u64,
    /// The ids of the superseded rungs, which were verified but not rerun.
    pub superseded: Vec<String>,
}

impl Job<'_> {
    /// Verifies the run at `path`, reruns it from the directory's contents, and compares the
    /// packets. Checkpoints are compared by their digests in the plan. Reports and the
    /// plan's descriptive text may change between releases and are not compared.
    ///
    /// # Errors
    /// Returns [`Error::Check`] at the first difference, or another error if the rerun fails.
    pub fn reproduce_run(&self, catalog: &Catalog, path: &Path) -> Result<Reproduction, Error> {
        // A reproduced packet is valid, so full validation runs only to diagnose a failure.
        let reproduced = self.verify_directory(path, ValidationMode::TerminatorsOnly).and_then(
            |(original, _)| {
                let (superseded, runnable): (Vec<_>, Vec<_>) = original
                    .rungs()
                    .iter()
                    .partition(|rung| rung.registration().find_successor().is_some());
                if !superseded.is_empty() {
                    self.verify_directory(path, ValidationMode::Full)?;
                }
                let superseded = superseded.iter().map(|rung| rung.plan().rung.clone()).collect();
                let Some(first) = runnable.first() else {
                    return Ok(Reproduction { packet_count: 0, superseded });
                };
                let designs = runnable
                    .iter()
                    .map(|rung| catalog.build_stored_design(rung, &Overrides::default()));
                let designs = designs.collect::<Result<Vec<_>, _>>()?;
                let job = Job { keep: first.plan().kept, shard: original.shard(), ..*self };
                job.run_in_temporary_directory(&designs, |rerun| compare_runs(&runnable, rerun))
                    .map(|packet_count| Reproduction { packet_count, superseded })
            },
        );
        if matches!(reproduced, Err(Error::Check(_))) {
            self.verify_directory(path, ValidationMode::Full)?;
        }
        reproduced
    }
}

/// Returns the number of packets of `original`, if each matches that of `rerun`.
fn compare_runs(original: &[&StoredRung], rerun: &RunDirectory) -> Result<u64, Error> {
    let mut packet_count = 0;
    for (recorded, reproduced) in original.iter().zip(rerun.rungs()) {
        let mut recorded_lines = LineReader::open(&recorded.get_packets_path())?;
        let mut reproduced_lines = LineReader::open(&reproduced.get_packets_path())?;
        while let Some(line) = recorded_lines.read_line()? {
            packet_count += 1;
            if !reproduced_lines
                .read_line()?
                .is_some_and(|new| are_lines_equivalent([&line, &new], &recorded.plan().measures))
            {
                let location = recorded_lines.make_error(
                    "the program, its data or a process has changed, or the directory was rewritten",
                );
                return Err(Error::Check(format!("the replay differs from {location}")));
            }
        }
    }
    Ok(packet_count)
}

/// Returns whether two lines have equal results for the measures in `recorded`.
fn are_lines_equivalent([original, rerun]: [&str; 2], recorded: &[Measure]) -> bool {
    fn parse_payload<T: Payload + Clone>(line: &str) -> Option<(T, Vec<Digest>)> {
        let sealed = Sealed::from_json(line).ok()?;
        Some((sealed.open::<T>().ok()?.body().clone(), sealed.parents))
    }
    let is_recorded = |name: &str| recorded.iter().any(|measure| measure.name == name);
    let normalize_plan = |line| {
        let (mut plan, parents) = parse_payload::<Plan>(line)?;
        plan.measures.retain(|measure| is_recorded(&measure.name));
        plan.measures.sort_by(|a, b| a.name.cmp(&b.name));
        plan.measures.iter_mut().for_each(|measure| measure.meaning = "".into());
        plan.departures.iter_mut().for_each(String::clear);
        Some((Plan { notes: Vec::new(), ..plan }, parents))
    };
    let normalize_tally = |line| {
        let (mut tally, parents) = parse_payload::<Tally>(line)?;
        tally.arms.values_mut().for_each(|row| row.retain(|name, _| is_recorded(name)));
        tally.arms.retain(|_, row| !row.is_empty());
        // Skip the first parent: it is the plan, whose digest covers its descriptive text.
        Some((tally, parents.get(1..)?.to_vec()))
    };
    match peek_kind(original) {
        _ if original == rerun => true,
        Plan::KIND => {
            normalize_plan(original).is_some_and(|original| normalize_plan(rerun) == Some(original))
        }
        Tally::KIND => normalize_tally(original)
            .is_some_and(|original| normalize_tally(rerun) == Some(original)),
        _ => false,
    }
}
