//! Execution of designs into a run directory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::ThreadPool;

use super::directory::{
    FORMAT_VERSION, MANIFEST, Manifest, ManifestEntry, RunDirectory, get_rung_directory,
};
use super::execute::{execute_rung, write_registration};
use super::lines::ValidationMode;
use super::resume::reconcile_design;
use super::staging::{Staging, resolve_destination};
use crate::{Catalog, Design, Error, Event, Experiment, Job, Preamble, Summary};

impl Job<'_> {
    /// Runs `designs` and creates `output_directory` atomically.
    ///
    /// # Errors
    /// Fails if `output_directory` is in use, a component faults, a write fails or the job is
    /// stopped. In the last two cases, `<output_directory>.partial` is kept for `resume`.
    /// Resuming a finished run verifies it, and fails like [`verify_run`](crate::verify_run).
    pub fn run_designs(
        &self,
        catalog: &Catalog,
        designs: &[Design],
        output_directory: &Path,
    ) -> Result<RunDirectory, Error> {
        self.launch_designs(designs, output_directory, |staging, designs, pool| {
            staging.write_and_commit(catalog, |path| {
                let mut summary = Summary::default();
                for design in designs {
                    let directory = get_rung_directory(path, &design.registration().id);
                    let prepare = || design.ladder.prepare_experiment(design, self.should_stop);
                    let scored =
                        pool.install(|| execute_rung(self, design, &directory, prepare))?;
                    scored.iter().for_each(|rung| (self.on_event)(Event::Scored(rung)));
                    summary.rungs.extend(scored);
                }
                Ok(summary)
            })
        })
    }

    /// Like [`Job::run_designs`], but `prepare` replaces the ladder's preparation of `design`.
    ///
    /// `prepare` runs on the calling thread, unless a finished run is resumed. It gets the staging
    /// directory, and the files that it leaves there become part of the run. If it has created
    /// `evidence_file` there, that directory is also kept after a fault.
    ///
    /// # Errors
    /// Fails like `run_designs`, or if `prepare` does.
    pub fn run_prepared_design<E: Experiment + Send>(
        &self,
        design: &Design,
        output_directory: &Path,
        evidence_file: &'static str,
        prepare: impl FnOnce(&Path) -> Result<(E, Preamble), Error>,
    ) -> Result<RunDirectory, Error> {
        let designs = std::slice::from_ref(design);
        self.launch_designs(designs, output_directory, |mut staging, _, pool| {
            staging.evidence_file = Some(evidence_file);
            staging.write_and_commit(&Catalog::default(), |path| {
                let directory = get_rung_directory(path, &design.registration().id);
                // A resumed run is compared with this file, also after a fault in `prepare`.
                write_registration(design, &directory)?;
                let (experiment, preamble) = prepare(path)?;
                let scored = pool.install(|| {
                    execute_rung(self, design, &directory, || Ok((Box::new(experiment), preamble)))
                })?;
                Ok(Summary { rungs: scored.into_iter().collect() })
            })
        })
    }

    /// Opens the staging directory of `designs` and calls `execute`, or verifies a finished run.
    fn launch_designs(
        &self,
        designs: &[Design],
        output_directory: &Path,
        execute: impl FnOnce(Staging, &[&Design], &ThreadPool) -> Result<RunDirectory, Error>,
    ) -> Result<RunDirectory, Error> {
        let finished = self.resume && output_directory.join(MANIFEST).exists();
        let previous_directory = match finished {
            true => output_directory.to_owned(),
            false => resolve_destination(output_directory)?.with_added_extension("partial"),
        };
        let mut replacements = Vec::new();
        if self.resume && previous_directory.join(MANIFEST).exists() {
            let previous = Manifest::from_directory(&previous_directory)?;
            for design in designs {
                replacements.push(reconcile_design(design, &previous, &previous_directory)?);
            }
        }
        let select_design =
            |(index, design)| replacements.get(index).and_then(Option::as_ref).unwrap_or(design);
        let designs: Vec<&Design> = designs.iter().enumerate().map(select_design).collect();
        let make_entry = |design: &&Design| ManifestEntry {
            id: design.registration().id.clone(),
            registration: design.digest(),
        };
        let rungs: Vec<_> = designs.iter().map(make_entry).collect();
        let mut ids = BTreeSet::new();
        if let Some(duplicate) = rungs.iter().find(|rung| !ids.insert(rung.id.to_lowercase())) {
            return Err(Error::Input(format!("duplicate rung id `{}`", duplicate.id)));
        }
        let manifest =
            Manifest { format: FORMAT_VERSION, rungs, shard: self.shard, files: BTreeMap::new() };
        if finished {
            manifest
                .check_resumable(&Manifest::from_directory(output_directory)?, output_directory)?;
            return Ok(self.verify_directory(output_directory, ValidationMode::Full)?.0);
        }
        let pool = self.build_thread_pool()?;
        execute(Staging::open_directory(output_directory, manifest, self.resume)?, &designs, &pool)
    }

    /// Runs `designs` and returns the summary without keeping a run directory.
    ///
    /// # Errors
    /// Fails like [`Job::run_designs`].
    pub fn summarise(&self, designs: &[Design]) -> Result<Summary, Error> {
        let job = Job { keep: 0, shard: None, ..*self };
        job.run_in_temporary_directory(designs, RunDirectory::read_summary)
    }

    /// Runs `designs` in a temporary directory, which is deleted after `read_results` returns.
    pub(super) fn run_in_temporary_directory<T>(
        &self,
        designs: &[Design],
        read_results: impl FnOnce(&RunDirectory) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let temporary =
            tempfile::tempdir().map_err(Error::wrap_write_error(&std::env::temp_dir()))?;
        read_results(&self.run_designs(
            &Catalog::default(),
            designs,
            &temporary.path().join("run"),
        )?)
    }
}
