//! The staging directory of a run in progress, a sibling of the destination until it completes.

use std::{
    collections::BTreeMap,
    fs::{self, File, TryLockError},
    io::ErrorKind,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use rungs_packet::Digest;

use super::directory::{MANIFEST, Manifest, RunDirectory, SUMMARY};
use crate::files::{is_absent_or_empty, open_regular_file, to_pretty_json, write_file_atomically};
use crate::{Catalog, Error, Summary};

pub(super) struct Staging {
    pub path: PathBuf,
    /// The output path as given by the caller; `destination` is its canonical form.
    output_directory: PathBuf,
    destination: PathBuf,
    manifest: Manifest,
    resumed: bool,
    /// Whether partial output is kept after an interrupt or a write error.
    resumable: bool,
    /// The name of a file whose existence keeps the partial output after a fault, too.
    pub evidence_file: Option<&'static str>,
    // Prevents two processes from resuming the same run. Other runs and shards do not contend.
    _lock: Option<File>,
}

impl Staging {
    pub(super) fn open_directory(
        output_directory: &Path,
        manifest: Manifest,
        resume: bool,
    ) -> Result<Self, Error> {
        let destination = resolve_destination(output_directory)?;
        if !is_absent_or_empty(&destination) {
            let output_directory = output_directory.display();
            return Err(Error::Input(format!(
                "{output_directory} exists and is not empty; a run never overwrites"
            )));
        }
        if is_irreplaceable(&destination) {
            let (output_directory, suggestion) =
                (output_directory.display(), output_directory.join("run"));
            return Err(Error::Input(format!(
                "a run replaces its empty output directory, and {output_directory} is the working directory or a mount point: use --out {}",
                suggestion.display()
            )));
        }
        let path = destination.with_added_extension("partial");
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .map_err(Error::wrap_write_error(output_directory))?;
        let resumed = match fs::create_dir(&path) {
            Ok(()) => false,
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                return Err(Error::wrap_write_error(&path)(error));
            }
            Err(_) if resume => true,
            Err(_) => {
                let message = "contains an unfinished run: continue it with --resume, or remove it";
                return Err(Error::Input(format!("{} {message}", path.display())));
            }
        };
        // Locking is best-effort, because some cluster file systems do not support it.
        let lock = File::open(&path).ok();
        if lock
            .as_ref()
            .is_some_and(|lock| matches!(lock.try_lock(), Err(TryLockError::WouldBlock)))
        {
            return Err(Error::Input(format!("another process is writing {}", path.display())));
        }
        if path.join(MANIFEST).exists() {
            manifest.check_resumable(&Manifest::from_directory(&path)?, &path)?;
        }
        write_file_atomically(&path.join(MANIFEST), &to_pretty_json(&manifest))?;
        let output_directory = output_directory.to_owned();
        Ok(Self {
            path,
            output_directory,
            destination,
            manifest,
            resumed,
            resumable: true,
            evidence_file: None,
            _lock: lock,
        })
    }

    /// Makes any failure delete the partial output.
    pub(super) fn into_non_resumable(self) -> Self {
        Self { resumable: false, ..self }
    }

    /// Calls `write_rungs` on the staging directory, then commits it to `destination`.
    pub(super) fn write_and_commit(
        self,
        catalog: &Catalog,
        write_rungs: impl FnOnce(&Path) -> Result<Summary, Error>,
    ) -> Result<RunDirectory, Error> {
        let result =
            write_rungs(&self.path).and_then(|summary| self.commit_directory(&summary, catalog));
        let is_kept = match result {
            Err(Error::Interrupted | Error::Write { .. }) => self.resumable,
            Err(Error::Fault(_)) => {
                self.evidence_file.is_some_and(|name| self.path.join(name).exists())
            }
            _ => false,
        };
        if result.is_err() && !is_kept && !self.resumed {
            // Ignore a cleanup failure so that the original error is reported.
            drop(fs::remove_dir_all(&self.path));
        }
        result
    }

    fn commit_directory(
        &self,
        summary: &Summary,
        catalog: &Catalog,
    ) -> Result<RunDirectory, Error> {
        if self.manifest.shard.is_none() {
            write_file_atomically(&self.path.join(SUMMARY), &to_pretty_json(summary))?;
            let mut directory = RunDirectory::open(&self.path)?;
            directory.presentations = catalog.list_presentations();
            for (name, bytes) in
                catalog.reporter.map_or(Ok(Vec::new()), |render| render(&directory))?
            {
                write_file_atomically(&self.path.join(name), &bytes)?;
            }
        }
        let manifest =
            Manifest { files: compute_file_digests(&self.path)?, ..self.manifest.clone() };
        write_file_atomically(&self.path.join(MANIFEST), &to_pretty_json(&manifest))?;
        // `rename` replaces only an empty directory, so a concurrent run is never overwritten.
        fs::rename(&self.path, &self.destination)
            .map_err(Error::wrap_write_error(&self.destination))?;
        RunDirectory::open(&self.output_directory)
    }
}

/// Returns the canonical form of `output_directory`, which need not exist.
pub(super) fn resolve_destination(output_directory: &Path) -> Result<PathBuf, Error> {
    let destination =
        fs::canonicalize(output_directory).or_else(|_| std::path::absolute(output_directory));
    Ok(destination.map_err(Error::wrap_write_error(output_directory))?.components().collect())
}

/// Returns whether `path` is a mount point or the working directory, which must not be replaced.
fn is_irreplaceable(path: &Path) -> bool {
    let get_device = |path: &Path| fs::metadata(path).map(|metadata| metadata.dev()).ok();
    let is_mounted = get_device(path)
        .is_some_and(|device_id| path.parent().and_then(get_device) != Some(device_id));
    is_mounted || std::env::current_dir().is_ok_and(|current| current == path)
}

impl Manifest {
    pub(super) fn check_resumable(&self, previous: &Self, directory: &Path) -> Result<(), Error> {
        let cause = if self.shard != previous.shard {
            "it was started as another shard"
        } else if !self.iter_ids().eq(previous.iter_ids()) {
            "it was started with other rungs"
        } else if self.rungs != previous.rungs {
            "the registration has changed since it was started"
        } else {
            return Ok(());
        };
        Err(Error::Input(format!("cannot resume {}: {cause}", directory.display())))
    }
}

/// Computes the digest of every file under `root` except the manifest, keyed by relative path.
pub(super) fn compute_file_digests(root: &Path) -> Result<BTreeMap<String, Digest>, Error> {
    let (mut digests, mut pending_prefixes) = (BTreeMap::new(), vec![String::new()]);
    while let Some(prefix) = pending_prefixes.pop() {
        let directory = root.join(&prefix);
        for entry in fs::read_dir(&directory).map_err(Error::wrap_read_error(&directory))? {
            let entry = entry.map_err(Error::wrap_read_error(&directory))?;
            let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
            // Skip hidden files, which file managers create.
            if name.starts_with('.') || (prefix.is_empty() && name == MANIFEST) {
                continue;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending_prefixes.push(format!("{prefix}{name}/"));
            } else {
                let digest = Digest::from_reader(open_regular_file(&path)?)
                    .map_err(Error::wrap_read_error(&path))?;
                digests.insert(format!("{prefix}{name}"), digest);
            }
        }
    }
    Ok(digests)
}
