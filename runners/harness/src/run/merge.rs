//! Merging of shards into a run directory identical to that of an unsharded run.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use super::directory::{
    MANIFEST, Manifest, PACKETS, REGISTRATION, StoredRung, format_input_name, get_rung_directory,
};
use super::journal::Journal;
use super::lines::ValidationMode;
use super::resume::find_changed_component;
use super::staging::Staging;
use super::verify::check_registration;
use crate::block::iter_block_spans;
use crate::files::write_file_atomically;
use crate::summary::Totals;
use crate::{Catalog, Error, Job, RunDirectory, RungSummary, Shard, Summary};

impl Job<'_> {
    /// Merges `shards` into `output_directory`. Each path is a shard or a directory of shards.
    ///
    /// # Errors
    /// Reports every missing, duplicate or foreign shard, or the first one that fails verification.
    pub fn merge_shards(
        &self,
        catalog: &Catalog,
        shards: &[PathBuf],
        output_directory: &Path,
    ) -> Result<RunDirectory, Error> {
        let shard_paths =
            shards.iter().map(|path| find_finished_runs(path)).collect::<Result<Vec<_>, _>>()?;
        let shards = shard_paths.iter().flatten().map(|path| RunDirectory::open(path));
        let (shards, pool) = (
            validate_and_sort_shards(shards.collect::<Result<_, _>>()?)?,
            self.build_thread_pool()?,
        );
        let manifest =
            Manifest { shard: None, files: BTreeMap::new(), ..shards[0].manifest.clone() };
        // Merging is fast, so partial output is deleted on failure and overwritten after a kill.
        Staging::open_directory(output_directory, manifest, true)?
            .into_non_resumable()
            .write_and_commit(catalog, |staging| {
                let mut summary = Summary::default();
                for (index, entry) in shards[0].manifest.rungs.iter().enumerate() {
                    let parts: Vec<_> = shards.iter().map(|shard| &shard.rungs()[index]).collect();
                    check_registration(parts[0], entry)?;
                    let directory = get_rung_directory(staging, &entry.id);
                    summary.rungs.push(pool.install(|| merge_rung(self, &parts, &directory))?);
                }
                let first_error = pool.install(|| {
                    shards.par_iter().find_map_first(|shard| shard.check_files().err())
                });
                first_error.map_or(Ok(summary), Err)
            })
    }
}

/// Returns `path` if it is a run directory, or else the runs inside it. Skips incomplete runs.
fn find_finished_runs(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut directories = vec![path.to_owned()];
    if !path.join(MANIFEST).exists() {
        let entries =
            path.read_dir().and_then(|listing| listing.map(|entry| Ok(entry?.path())).collect());
        directories = entries.map_err(Error::wrap_read_error(path))?;
        directories.sort();
    }
    directories.retain(|directory| {
        directory.join(MANIFEST).exists() && directory.extension().is_none_or(|e| e != "partial")
    });
    Ok(directories)
}

fn validate_and_sort_shards(directories: Vec<RunDirectory>) -> Result<Vec<RunDirectory>, Error> {
    let identify_run = |directory: &RunDirectory| {
        let plans: Vec<_> = directory.rungs().iter().map(|rung| rung.plan.digest()).collect();
        directory.shard().map(|shard| (shard.count, plans))
    };
    // The expected run is the one with the most shards; the first wins ties.
    let runs: Vec<_> = directories.iter().map(identify_run).collect();
    let count_shards = |run: &&_| runs.iter().flatten().filter(|other| other == run).count();
    let Some(expected) = runs.iter().flatten().rev().max_by_key(count_shards) else {
        return Err(Error::Input("there is no finished shard to merge".into()));
    };
    let reference = runs.iter().position(|run| run.as_ref() == Some(expected)).unwrap_or_default();
    let reference_path = directories[reference].path().display().to_string();
    let reference_inputs: Vec<_> =
        directories[reference].rungs().iter().map(|rung| rung.plan().inputs.clone()).collect();
    let describe_mismatch = |directory: &RunDirectory| {
        let mut pairs = directory.rungs().iter().zip(&reference_inputs);
        match pairs.find_map(|(rung, inputs)| find_changed_component(&rung.plan().inputs, inputs)) {
            Some(id) => {
                format!("its external component `{id}` differs from that of {reference_path}")
            }
            None => "it is not a shard of the same run".into(),
        }
    };
    let (mut by_shard, mut errors) = (BTreeMap::<Shard, RunDirectory>::new(), Vec::new());
    for (directory, run) in directories.into_iter().zip(&runs) {
        let path = directory.path().display().to_string();
        match directory.shard().filter(|_| run.as_ref() == Some(expected)) {
            None => errors.push(format!("{path} is foreign: {}", describe_mismatch(&directory))),
            Some(shard) => errors.extend(by_shard.insert(shard, directory).map(|duplicate| {
                format!("shard {shard} is repeated: {} and {path}", duplicate.path().display())
            })),
        }
    }
    let all_shards = (1..=expected.0).map(|index| Shard { index, count: expected.0 });
    errors.extend(
        all_shards.filter(|s| !by_shard.contains_key(s)).map(|s| format!("shard {s} is missing")),
    );
    if errors.is_empty() {
        return Ok(by_shard.into_values().collect());
    }
    Err(Error::Input(format!("cannot merge:\n  {}", errors.join("\n  "))))
}

fn merge_rung(job: &Job, parts: &[&StoredRung], directory: &Path) -> Result<RungSummary, Error> {
    let (first, plan) = (parts[0], parts[0].plan());
    write_file_atomically(
        &directory.join(REGISTRATION),
        first.registration().to_toml()?.as_bytes(),
    )?;
    for name in plan.files.keys() {
        write_file_atomically(&directory.join(name), &first.read_file(name)?)?;
    }
    for (name, &digest) in &plan.inputs {
        write_file_atomically(
            &directory.join(format_input_name(digest)),
            &first.read_input(name)?,
        )?;
    }

    let path = directory.join(PACKETS);
    let mut file = BufWriter::new(File::create(&path).map_err(Error::wrap_write_error(&path))?);
    let mut copy_line = |line: &str| {
        job.check_interrupt()?;
        file.write_all(line.as_bytes()).map_err(Error::wrap_write_error(&path))
    };
    let mut journals =
        vec![Journal::open(&first.get_packets_path(), ValidationMode::Full, &mut copy_line)?];
    for part in &parts[1..] {
        // Only the first shard's header is copied; all shards have the same plan.
        journals.push(Journal::open(&part.get_packets_path(), ValidationMode::Full, &mut |_| {
            job.check_interrupt()
        })?);
    }
    let mut totals = vec![Totals::default(); plan.splits.len()];
    for span in iter_block_spans(plan) {
        let tally = journals[Shard::get_owner_index(parts.len() as u32, &span)]
            .read_block(&span, &mut copy_line)?;
        totals[span.split].add_tally(tally.body());
    }
    journals.iter_mut().try_for_each(Journal::expect_eof)?;
    file.flush()
        .and_then(|()| file.get_ref().sync_all())
        .map_err(Error::wrap_write_error(&path))?;
    Ok(RungSummary::from_totals(first.registration(), plan, &totals))
}
